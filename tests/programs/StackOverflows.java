import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

public class StackOverflows {
    static final Object lock = new Object();
    static int entered, left;

    static int plain(int depth) {
        return plain(depth + 1) + 1;
    }

    static double wide(long a, double b, Object c, long d, double e, Object f, long g, double h, Object i, long j) {
        return a * b + wide(j, h, i, a, b, c, d, e, f, g) + d * e;
    }

    static void locked() {
        synchronized (lock) {
            entered++;
            try {
                locked();
            } finally {
                left++;
            }
        }
    }

    /** Calls into the VM with less and less room. */
    static int allocating(Object previous) {
        return allocating(new int[2][1].clone()) + System.identityHashCode(previous);
    }

    static void retrying(int[] retries) {
        try {
            retrying(retries);
        } catch (StackOverflowError e) {
            if (retries[0]-- > 0) retrying(retries);
        }
    }

    static void all() throws Throwable {
        Show.thrown("plain", () -> plain(0));
        Show.thrown("wide", () -> wide(1, 2, lock, 3, 4, lock, 5, 6, lock, 7));
        Show.thrown("locked", StackOverflows::locked);
        Show.line(entered == left, Thread.holdsLock(lock));
        Show.thrown("allocating", () -> allocating(null));
        Show.thrown("retrying", () -> retrying(new int[] {20}));
        var handle = MethodHandles.lookup().findStatic(StackOverflows.class, "plain", MethodType.methodType(int.class, int.class));
        Show.thrown("handle", () -> handle.invoke(0));
    }

    public static void main(String[] args) throws Throwable {
        for (int i = 0; i < 3; i++) all();
        Thread.ofPlatform().stackSize(200_000).start(() -> Show.effect("small stack", StackOverflows::all)).join();
        try {
            plain(0);
        } catch (StackOverflowError e) {
            Show.line(e, e.getStackTrace().length, e.getStackTrace()[5]);
        }
    }
}
