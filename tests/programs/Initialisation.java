import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** When classes are initialised, in what order, and what other threads see meanwhile (JVMS 5.5). */
public class Initialisation {
    static int note(String name) {
        Show.line("initialising", name);
        return 1;
    }

    interface WithDefault { int A = note("WithDefault"); default void method() {} }
    interface Without { int B = note("Without"); }
    static class Parent { static int inherited = note("Parent"); }
    static class Child extends Parent implements Without, WithDefault {
        static final String CONSTANT = "constant";
        static { note("Child"); }
    }

    static class Ping { static int value = Pong.value + 1; }
    static class Pong { static int value = Ping.value + 10; }

    static class Broken {
        static int value = Integer.parseInt("broken");
        static void method() {}
    }
    static class HeirOfBroken extends Broken {}
    static class Fatal { static { if (true) throw new AssertionError("fatal"); } }

    static final CountDownLatch started = new CountDownLatch(1);
    static final AtomicInteger runs = new AtomicInteger(), sum = new AtomicInteger();

    /** Its own thread runs {@code read} first, which must not open the way for the others. */
    static class Slow {
        static int value;

        static int get() { return value; }

        static {
            runs.incrementAndGet();
            read();
            started.countDown();
            Show.effect("sleep", () -> Thread.sleep(100));
            value = 7;
        }
    }

    static int read() {
        return Slow.get() + Slow.value;
    }

    public static void main(String[] args) throws Exception {
        Show.line(Child.CONSTANT, new Child[1].length, Child.class, (Object) args instanceof Child);
        Show.line(Class.forName("Initialisation$Child", false, Child.class.getClassLoader()));
        Show.line(Child.inherited);
        new Child();
        Show.line(Child.B, Ping.value, Pong.value);
        for (int i = 0; i < 2; i++) {
            Show.value("field", () -> Broken.value);
            Show.effect("method", () -> Broken.method());
            Show.thrown("heir", () -> new HeirOfBroken());
            Show.value("error", () -> new Fatal());
        }
        Thread first = Show.start(() -> sum.addAndGet(read()));
        started.await();
        Show.inParallel(4, () -> sum.addAndGet(read()));
        first.join();
        Show.line(runs, sum);
    }
}
