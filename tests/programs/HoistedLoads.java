// stress interval: 20000

/** Loads in loops that are safe only behind a test. */
public class HoistedLoads {
    /** Only a small value may index the cache of boxes. */
    static int boxed(int value, int turns) {
        int sum = 0;
        for (int i = 0; i < turns; i++) sum += Integer.valueOf(value).hashCode();
        return sum;
    }

    public static void main(String[] args) {
        Show.line(Hot.run(i -> boxed(i % 2 == 0 ? i & 63 : Integer.MAX_VALUE - i, 9)));
    }
}
