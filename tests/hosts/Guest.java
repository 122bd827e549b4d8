/** What guest.c calls. */
public class Guest {
    static long wide;
    static int[] none;

    void own() {}

    static void exit() {
        System.exit(5);
    }

    /** On HotSpot each of these is a signal. */
    static void fail() {
        for (Runnable failure : new Runnable[] {() -> none[0]++, () -> wide = 1 / wide, Guest::recurse}) {
            try {
                failure.run();
            } catch (RuntimeException | StackOverflowError error) {
                System.out.println(error.getClass().getSimpleName());
            }
        }
    }

    static void recurse() {
        recurse();
    }
}
