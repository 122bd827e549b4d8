import java.util.ArrayDeque;

public class Monitors {
    static final Object lock = new Object();
    static long counter;

    static synchronized void bump() {
        counter++;
    }

    static boolean nest(Object object, int depth) throws InterruptedException {
        synchronized (object) {
            if (depth > 0) return nest(object, depth - 1) && Thread.holdsLock(object);
            System.gc();
            object.wait(1);
            return true;
        }
    }

    static boolean holdAll(Object[] objects, int index) {
        if (index == objects.length) return Thread.holdsLock(objects[0]);
        synchronized (objects[index] = new Object()) {
            return holdAll(objects, index + 1);
        }
    }

    static class Channel {
        final ArrayDeque<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 2) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    public static void main(String[] args) throws Exception {
        Show.inParallel(4, () -> { for (int i = 0; i < 50_000; i++) bump(); });
        Show.inParallel(4, () -> {
            for (int i = 0; i < 2000; i++) {
                synchronized (lock) {
                    long before = counter;
                    if (i % 100 == 0) Thread.yield();
                    counter = before + new int[1].length;
                }
            }
        });
        Show.line(counter, nest(lock, 300), Thread.holdsLock(lock), holdAll(new Object[100], 0));

        Object hashed = new Object();
        synchronized (hashed) {
            int hash = hashed.hashCode();
            Show.line(nest(hashed, 2), hash == hashed.hashCode());
        }

        Channel channel = new Channel();
        for (int producer = 0; producer < 3; producer++) Show.start(() -> { for (int i = 0; i < 300; i++) channel.put(i); });
        int sum = 0;
        for (int i = 0; i < 900; i++) sum += channel.take();
        Show.line(sum);

        Show.effect("wait", lock::wait);
        Show.effect("notify", lock::notify);
        synchronized (lock) {
            Show.effect("negative", () -> lock.wait(-1));
            Show.start(() -> Show.effect("another's lock", lock::notifyAll)).join();
        }
    }
}
