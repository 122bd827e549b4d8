import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

public class Atomics {
    record Link(Link next, int depth) {}

    static volatile int left, right;
    static volatile boolean published;
    static int payload, guarded;

    /** Each thread stores and then loads, so one of them must see the other's store. */
    static int reorderings(int rounds) throws InterruptedException {
        int[] leftSaw = new int[rounds + 1], rightSaw = new int[rounds + 1];
        Thread other = Show.start(() -> { for (int i = 1; i <= rounds; i++) { right = i; rightSaw[i] = left; } });
        for (int i = 1; i <= rounds; i++) { left = i; leftSaw[i] = right; }
        other.join();
        int count = 0;
        for (int i = 1; i <= rounds; i++) {
            int missed = leftSaw[i] + 1;
            if (missed <= rounds && rightSaw[missed] < i) count++;
        }
        return count;
    }

    public static void main(String[] args) throws Exception {
        var ints = new AtomicInteger();
        var longs = new AtomicLongArray(3);
        var adder = new LongAdder();
        var stack = new AtomicReference<>(new Link(null, 0));
        var map = new ConcurrentHashMap<Integer, Integer>();
        var lock = new ReentrantLock();
        Show.inParallel(4, () -> {
            for (int i = 0; i < 3000; i++) {
                ints.incrementAndGet();
                longs.addAndGet(i % 3, 1L << 33);
                adder.add(i);
                stack.updateAndGet(top -> new Link(top, top.depth + 1));
                map.merge(i % 50, 1, Integer::sum);
                lock.lock();
                guarded++;
                lock.unlock();
            }
        });
        int links = 0;
        for (Link link = stack.get(); link != null; link = link.next) links++;
        Show.line(ints, longs, adder, links, map.get(7), guarded);

        Thread reader = Show.start(() -> {
            while (!published) Thread.onSpinWait();
            Show.line(payload);
        });
        payload = 42;
        published = true;
        reader.join();
        Show.line("reorderings", reorderings(1_000_000));

        try (var pool = Executors.newFixedThreadPool(3)) {
            var six = CompletableFuture.supplyAsync(() -> 6, pool);
            Show.line(six.thenCombineAsync(CompletableFuture.supplyAsync(() -> 7, pool), (a, b) -> a * b).get());
        }
        Show.line(IntStream.range(0, 10_000).parallel().mapToLong(i -> (long) i * i).sum());
    }
}
