import java.util.stream.Stream;

public class Exceptions {
    static final StringBuilder log = new StringBuilder();

    record Resource(String name) implements AutoCloseable {
        public void close() {
            throw new IllegalStateException(name);
        }
    }

    static int unwind(int depth) {
        try {
            if (depth == 0) throw new UnsupportedOperationException("bottom");
            return unwind(depth - 1);
        } catch (IllegalArgumentException e) {
            return -1;
        } finally {
            log.append(depth);
        }
    }

    static int finallyWins() {
        for (int i = 0; ; i++) {
            try {
                try {
                    throw new Error();
                } finally {
                    if (i < 3) continue;
                }
            } finally {
                if (i == 3) return i;
            }
        }
    }

    /** The handler sees each local as it was at the throw. */
    static String locals(int[] array, int divisor) {
        long a = 1;
        double b = 1;
        Object c = "old";
        try {
            a = 2;
            a += array.length;
            b = 2;
            b += array[1];
            c = "new";
            a /= divisor;
            c = (Integer) c;
        } catch (RuntimeException e) {
            return a + " " + b + " " + c + " " + e.getClass();
        }
        return "unreached";
    }

    static synchronized void throwLocked(Object lock) {
        synchronized (lock) {
            throw new Error("locked");
        }
    }

    static Object frames(Throwable e) {
        return Stream.of(e.getStackTrace()).takeWhile(frame -> !frame.getClassName().equals("Show")).toList();
    }

    public static void main(String[] args) {
        Show.value("unwind", () -> unwind(5));
        Show.line(log, finallyWins());
        Show.line(locals(null, 0), locals(new int[1], 0), locals(new int[2], 0), locals(new int[2], 1));
        Show.effect("locked", () -> throwLocked(log));
        Show.line(Thread.holdsLock(log), Thread.holdsLock(Exceptions.class));
        try (var _ = new Resource("a"); var _ = new Resource("b")) {
            unwind(2);
        } catch (RuntimeException e) {
            Show.line(e, e.getSuppressed(), frames(e));
        }
        try {
            Integer.parseInt(args[0]);
        } catch (NumberFormatException | IndexOutOfBoundsException e) {
            Show.line(e, frames(e));
        }
        try {
            unwind(2000);
        } catch (RuntimeException e) {
            Show.line("deep trace", e.getStackTrace().length);
        }
        Show.value("cast", () -> (String) (Object) 1);
        Show.value("cast of ours", () -> (Runnable) (Object) new Resource("c"));
        Show.value("cast of an array", () -> (long[]) (Object) new String[0][]);
        int caught = 0;
        for (int i = 0; i < 2000; i++) {
            try {
                caught += 0 / (i & 1);
            } catch (ArithmeticException e) {
                caught++;
            }
        }
        Show.line(caught);
    }
}
