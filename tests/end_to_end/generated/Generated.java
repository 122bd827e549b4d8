import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Random;

/** What generated classes build on, and the program that runs those from one seed up to another. */
public abstract class Generated {
    interface Marked {}

    interface Applies {
        long apply(int a, double b);
    }

    static class Node implements Applies {
        boolean booleanField;
        volatile boolean booleanVolatile;
        byte byteField;
        volatile byte byteVolatile;
        short shortField;
        volatile short shortVolatile;
        char charField;
        volatile char charVolatile;
        int intField;
        volatile int intVolatile;
        long longField;
        volatile long longVolatile;
        float floatField;
        volatile float floatVolatile;
        double doubleField;
        volatile double doubleVolatile;
        Node NodeField;
        volatile Node NodeVolatile;

        Node(long value, Node next) {
            longField = value;
            NodeField = next == null ? this : next;
            NodeVolatile = this;
        }

        public long apply(int a, double b) { return a + (long) b + longField; }
    }

    static class Leaf extends Node {
        Leaf(long value, Node next) { super(value, next); }

        public long apply(int a, double b) { return ((Applies) new Node(a, this)).apply(intField, -b); }
    }

    static final class Twig extends Leaf implements Marked {
        Twig(long value, Node next) { super(~value, next); }

        public long apply(int a, double b) { return super.apply(a >> 1, b) ^ 5; }
    }

    /** Short-lived, for escape analysis. */
    static final class Box {
        boolean booleanField;
        byte byteField;
        short shortField;
        char charField;
        int intField;
        long longField;
        float floatField;
        double doubleField;
        Node NodeField = first;
        Box inner;

        Box(int a, double b) {
            intField = a;
            doubleField = b;
        }

        Box plus(Box other) { return new Box(intField + other.intField, doubleField - other.longField); }

        synchronized int swap(int value) {
            poke();
            int old = intField;
            intField = value / divisor;
            return old;
        }

        Box innermost() { return inner == null ? this : inner; }
    }

    static final class Thrown extends RuntimeException {
        final int value;

        Thrown(int value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    static boolean booleanStatic;
    static final boolean[] booleanArray = new boolean[8];
    static byte byteStatic;
    static final byte[] byteArray = new byte[8];
    static short shortStatic;
    static final short[] shortArray = new short[8];
    static char charStatic;
    static final char[] charArray = new char[8];
    static int intStatic;
    static final int[] intArray = new int[8];
    static long longStatic;
    static final long[] longArray = new long[8];
    static float floatStatic;
    static final float[] floatArray = new float[8];
    static double doubleStatic;
    static final double[] doubleArray = new double[8];
    static Node NodeStatic;
    static final Node[] NodeArray = new Node[8];

    /** For counted loops: three arrays of each type, which are {@link #SLACK} longer than {@link #limit}. */
    static boolean[][] booleanRows;
    static byte[][] byteRows;
    static short[][] shortRows;
    static char[][] charRows;
    static int[][] intRows;
    static long[][] longRows;
    static float[][] floatRows;
    static double[][] doubleRows;
    static Node[][] NodeRows;

    static final int SLACK = 8, PHASES = 5;

    // These stay the same until a method is hot. Then each phase changes some, for a while.
    static int surprises, divisor, offset, limit, stride;
    static Node maybeNull, maybeLeaf;
    static Object[] maybeLeaves;

    static Generated program;
    static Random random;
    static Node first;
    static Box escaped;
    /** Every call and every turn of an uncounted loop uses some, so that programs end soon. */
    static int fuel;
    static int refuellings, pokesUntilSurprise, tracesWanted, longTurns;
    static long checksum;

    static void mix(long value) { checksum = Long.rotateLeft(checksum ^ value, 23) * 0x2545f4914f6cdd1dL + 1; }

    static boolean seen(boolean value) { mix(value ? 1 : 0); return value; }
    static byte seen(byte value) { mix(value); return value; }
    static short seen(short value) { mix(value); return value; }
    static char seen(char value) { mix(value); return value; }
    static int seen(int value) { mix(value); return value; }
    static long seen(long value) { mix(value); return value; }
    static float seen(float value) { mix(Float.floatToIntBits(value)); return value; }
    static double seen(double value) { mix(Double.doubleToLongBits(value)); return value; }
    static Node seen(Node value) { mix(value == null ? -1 : value.longField + value.intField); return value; }
    static void seen(Node[] values) { for (Node value : values) seen(value); }
    static void seen(boolean[] values) { mix(Arrays.hashCode(values)); }
    static void seen(byte[] values) { mix(Arrays.hashCode(values)); }
    static void seen(short[] values) { mix(Arrays.hashCode(values)); }
    static void seen(char[] values) { mix(Arrays.hashCode(values)); }
    static void seen(int[] values) { mix(Arrays.hashCode(values)); }
    static void seen(long[] values) { mix(Arrays.hashCode(values)); }
    static void seen(float[] values) { mix(Arrays.hashCode(values)); }
    static void seen(double[] values) { mix(Arrays.hashCode(values)); }

    static void seen(Box box) {
        mix(box.byteField + box.shortField + box.charField + box.intField + box.longField + box.innermost().intField);
        seen(box.booleanField ? box.floatField : box.doubleField);
        seen(box.NodeField);
    }

    static void seen(RuntimeException e) {
        mix(e instanceof Thrown t ? t.value : e.getClass().getName().hashCode());
        if (--tracesWanted < 0) return;
        for (StackTraceElement frame : e.getStackTrace()) {
            if (frame.getClassName().startsWith("Seed")) mix(frame.getLineNumber());
        }
    }

    /** How often a long loop turns: a few times, but once in each phase long enough for on-stack replacement. */
    static int turns() {
        int turns = longTurns;
        longTurns = 3;
        return turns;
    }

    /** Lets the surprise come while the caller is running. */
    static void poke() {
        if (--pokesUntilSurprise == 0) program.surprise();
    }

    static boolean sometimes() { return random.nextInt(4) == 0; }

    void surprise() {
        surprises = random.nextInt() & random.nextInt();
        if (sometimes()) divisor = random.nextInt(-1, 1);
        if (sometimes()) offset = new int[] {-1, 1, 9, Integer.MAX_VALUE, Integer.MIN_VALUE}[random.nextInt(5)];
        if (sometimes()) limit = new int[] {0, 1, -1, limit + SLACK, limit + SLACK + 1, Integer.MIN_VALUE}[random.nextInt(6)];
        if (sometimes()) stride = random.nextInt(1, 5);
        if (sometimes()) maybeNull = null;
        if (sometimes()) maybeLeaf = sometimes() ? new Node(1, null) : new Twig(2, null);
        if (sometimes()) maybeLeaves = new Twig[2];
        int change = random.nextInt(8);
        for (Object[] rows : new Object[][] {
            booleanRows, byteRows, shortRows, charRows, intRows, longRows, floatRows, doubleRows, NodeRows
        }) {
            if (change < 2) rows[change] = rows[2];
            if (change == 2) rows[1] = Array.newInstance(rows[0].getClass().componentType(), 5);
            if (change == 3) rows[2] = null;
        }
        changeShape(random.nextInt(4));
    }

    /** Ends the last surprise. */
    static void calm(int length) {
        surprises = offset = 0;
        divisor = 7;
        stride = 2;
        limit = length;
        maybeNull = maybeLeaf = new Leaf(length, null);
        maybeLeaves = new Node[2];
        length += SLACK;
        booleanRows = new boolean[3][length];
        byteRows = new byte[3][length];
        shortRows = new short[3][length];
        charRows = new char[3][length];
        intRows = new int[3][length];
        longRows = new long[3][length];
        floatRows = new float[3][length];
        doubleRows = new double[3][length];
        NodeRows = new Node[3][length];
        for (int row = 0; row < 3; row++) {
            for (int i = 0; i < length; i++) {
                long bits = random.nextLong();
                bits >>= bits & 32;
                booleanRows[row][i] = bits < 0;
                byteRows[row][i] = (byte) bits;
                shortRows[row][i] = (short) bits;
                charRows[row][i] = (char) bits;
                intRows[row][i] = (int) bits;
                longRows[row][i] = bits;
                floatRows[row][i] = (short) bits / 3f;
                doubleRows[row][i] = (int) bits / 7d;
                NodeRows[row][i] = i % 5 == 0 ? first : maybeLeaf;
            }
        }
    }

    /** Takes in what the last call left in the fields, and gives some new values. */
    static void refuel() {
        fuel = 100;
        seen(first);
        mix(first.byteField + first.shortField + first.charField + first.intVolatile + first.longVolatile);
        seen(first.doubleField + first.floatField);
        seen(escaped);
        first = NodeStatic = new Leaf(seen(longStatic) + seen(intStatic), new Twig(3, null));
        int i = refuellings++ & 7;
        booleanArray[i] = !seen(booleanArray[i]);
        byteArray[i] = (byte) (seen(byteArray[i]) + checksum);
        shortArray[i] = (short) (seen(shortArray[i]) + checksum);
        charArray[i] = (char) (seen(charArray[i]) + checksum);
        intArray[i] = seen(intArray[i]) + (int) checksum >> 4 * i;
        longArray[i] = seen(longArray[i]) + checksum >> 8 * i;
        seen(floatArray[i]);
        seen(doubleArray[i]);
        floatStatic = floatArray[i] = intArray[i] / 3f;
        doubleStatic = doubleArray[i] = longArray[i] / 7d;
        seen(NodeArray[i]);
        NodeArray[i] = new Node(i, first);
    }

    /** A class prints the same whatever ran before it. */
    static void reset(int seed) {
        random = new Random(seed * 0x9e3779b97f4a7c15L);
        first = new Node(0, null);
        escaped = new Box(0, 0);
        booleanStatic = false;
        checksum = longStatic = refuellings = intStatic = shortStatic = byteStatic = 0;
        charStatic = 0;
        for (int i = 0; i < 8; i++) {
            booleanArray[i] = false;
            doubleArray[i] = floatArray[i] = longArray[i] = intArray[i] = shortArray[i] = byteArray[i] = 0;
            charArray[i] = 0;
            NodeArray[i] = first;
        }
    }

    /** Calls each large method once. */
    abstract void round();

    /** Makes another class the receiver of some calls. It may be loaded only now. */
    void changeShape(int choice) {}

    /** Prints one line. Most programs get hot only where thresholds are low; a few run long enough for any. */
    static void run(int seed) throws Exception {
        reset(seed);
        program = (Generated) Class.forName("Seed".concat(Integer.toString(seed))).getConstructor().newInstance();
        int scale = seed % 100 == 1 ? 100 : 1, length = random.nextInt(4) == 0 ? random.nextInt(70, 140) : random.nextInt(40);
        StringBuilder line = new StringBuilder().append(seed);
        for (int phase = 0; phase < PHASES; phase++) {
            calm(length);
            pokesUntilSurprise = 0;
            int rounds = (phase == 0 ? 150 : 40) * scale;
            longTurns = sometimes() ? 1500 * scale : 3;
            for (int round = 0; round < rounds; round++) {
                if (phase > 0 && round == rounds - 12) pokesUntilSurprise = random.nextInt(1, 8);
                if (round == rounds - 12) tracesWanted = 2;
                poke();
                program.round();
            }
            line.append(' ').append(Long.toHexString(checksum));
        }
        tracesWanted = 0;
        System.out.println(line);
    }

    public static void main(String[] range) throws Exception {
        for (int seed = Integer.parseInt(range[0]); seed < Integer.parseInt(range[1]); seed++) run(seed);
    }
}
