import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

public class Threads {
    static final Object lock = new Object();
    static volatile boolean stop;

    static void interrupt(String label, Thread.State state, Show.Action blocking) throws Exception {
        Thread thread = Show.start(() -> {
            Show.effect(label, blocking);
            Show.line(Thread.interrupted());
        });
        Show.line(state, Show.eventually(() -> thread.getState() == state));
        thread.interrupt();
        thread.join();
        Thread.currentThread().interrupt();
        Show.effect(label + ", interrupted before", blocking);
        Show.line(Thread.interrupted(), thread.getState(), thread.isAlive());
    }

    static void spin() {
        while (!stop) {}
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        Show.line(main.getName(), main.getThreadGroup(), main.getPriority(), main.isDaemon(), main.getState());
        Show.start(() -> {}).join();
        interrupt("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(100_000));
        interrupt("wait", Thread.State.WAITING, () -> { synchronized (lock) { lock.wait(); } });
        interrupt("timed wait", Thread.State.TIMED_WAITING, () -> { synchronized (lock) { lock.wait(100_000); } });
        interrupt("park", Thread.State.WAITING, () -> { do LockSupport.park(); while (!Thread.currentThread().isInterrupted()); });

        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkNanos(1000);
        LockSupport.parkUntil(System.currentTimeMillis() + 2);
        long before = System.nanoTime();
        Thread.sleep(20);
        Show.line("slept", System.nanoTime() - before >= 20_000_000);

        synchronized (lock) {
            Thread blocked = Show.start(() -> { synchronized (lock) {} });
            Show.line("blocked", Show.eventually(() -> blocked.getState() == Thread.State.BLOCKED));
            Show.effect("started twice", blocked::start);
        }

        // A loop without calls must still stop for the collector, and show its stack.
        Thread spinner = Show.start(Threads::spin);
        Show.line(Show.eventually(() -> Stream.of(spinner.getStackTrace()).anyMatch(f -> f.getMethodName().equals("spin"))));
        System.gc();
        Show.line(Thread.getAllStackTraces().containsKey(spinner));
        stop = true;
        spinner.join();

        var inherited = new InheritableThreadLocal<String>();
        inherited.set("from main");
        Thread.ofPlatform().name("failing").uncaughtExceptionHandler((t, e) -> Show.line(t.getName(), e)).start(() -> {
            throw new Error(inherited.get());
        }).join();
        ScopedValue<String> scoped = ScopedValue.newInstance();
        ScopedValue.where(scoped, "outer").run(() -> {
            ScopedValue.where(scoped, "inner").run(() -> Show.line(scoped.get()));
            Show.line(scoped.get());
        });
        for (int i = 0; i < 20; i++) Show.inParallel(10, Thread::yield);
        Show.line(scoped.isBound());
    }
}
