import java.util.function.IntToLongFunction;

/** Runs code until it is optimised, in any mode. */
final class Hot {
    /** Returns a checksum of the results. The pauses let a background compilation finish. */
    static long run(IntToLongFunction code) {
        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            sum = sum * 31 + code.applyAsLong(i);
            if (i % 10_000 == 9_000) pause();
        }
        return sum;
    }

    private static void pause() {
        try {
            Thread.sleep(4);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
