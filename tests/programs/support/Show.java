import java.util.Arrays;
import java.util.function.BooleanSupplier;

/** Prints what some code returned or threw, on one line. */
final class Show {
    interface Value {
        Object get() throws Throwable;
    }

    interface Action {
        void run() throws Throwable;
    }

    static void line(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static void value(String label, Value code) {
        try {
            line(label, code.get());
        } catch (Throwable e) {
            line(label, e, e.getCause() == null ? "" : e.getCause());
        }
    }

    static void effect(String label, Action code) {
        value(label, () -> {
            code.run();
            return "done";
        });
    }

    /** For exceptions whose message is not the same on every run or every VM. */
    static void thrown(String label, Action code) {
        try {
            code.run();
            line(label, "nothing thrown");
        } catch (Throwable e) {
            line(label, e.getClass(), e.getCause() == null ? "" : e.getCause().getClass());
        }
    }

    static Thread start(Action code) {
        return Thread.ofPlatform().start(() -> {
            try {
                code.run();
            } catch (Throwable e) {
                e.printStackTrace();
            }
        });
    }

    static void inParallel(int count, Action code) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) threads[i] = start(code);
        for (Thread thread : threads) thread.join();
    }

    /** Waits for a condition, and says whether it came about in time. */
    static boolean eventually(BooleanSupplier condition) throws InterruptedException {
        long deadline = System.nanoTime() + 20_000_000_000L;
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) return false;
            Thread.sleep(2);
        }
        return true;
    }

    static boolean afterCollections(BooleanSupplier condition) throws InterruptedException {
        return eventually(() -> {
            System.gc();
            return condition.getAsBoolean();
        });
    }
}
