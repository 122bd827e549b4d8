/** Values that the optimiser keeps alive though no local holds them. */
public class LiveRanges {
    static double sink;

    /** The conversion is computed before the branch, and after it only the loop's back edge wants it. */
    static double onlyOnBackEdge(int seed, int count, boolean flag) {
        sink = seed;
        if (flag) sink += Math.sqrt(count);
        else System.identityHashCode(sink);
        double carried = 0.5, sum = 0;
        for (int i = 0; i < count; i++) {
            sum += carried;
            carried = seed;
        }
        return sum;
    }

    public static void main(String[] arguments) {
        double total = 0;
        for (int i = 0; i < 5000; i++) total += onlyOnBackEdge(i, i % 5, i % 2 == 0);
        System.out.println(total);
    }
}
