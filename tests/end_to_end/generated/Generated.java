/** What generated classes build on, and the program that runs those named by its arguments. */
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
            NodeField = next;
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

    static Node first;
    /** Every call and every turn of a loop uses some, so that programs end soon. */
    static int fuel;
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
    static void seen(RuntimeException e) { mix(e instanceof Thrown t ? t.value : e.getClass().getName().hashCode()); }

    /** Takes in what the last call left in the fields, and gives them new values. */
    static void refuel() {
        fuel = 400;
        if (first != null) {
            seen(first);
            mix(first.byteField + first.shortField + first.charField + first.intVolatile + first.longVolatile);
            seen(first.doubleField + first.floatField);
        }
        first = NodeStatic = new Leaf(seen(longStatic) + seen(intStatic), new Twig(3, null));
        for (int i = 0; i < 8; i++) {
            booleanArray[i] = !seen(booleanArray[i]);
            byteArray[i] = (byte) (seen(byteArray[i]) + checksum);
            shortArray[i] = (short) (seen(shortArray[i]) + checksum);
            charArray[i] = (char) (seen(charArray[i]) + checksum);
            intArray[i] = seen(intArray[i]) + (int) checksum >> 4 * i;
            longArray[i] = seen(longArray[i]) + checksum >> 8 * i;
            seen(floatArray[i]);
            seen(doubleArray[i]);
            floatArray[i] = intArray[i] / 3f;
            doubleArray[i] = longArray[i] / 7d;
            NodeArray[i] = new Node(i, seen(NodeArray[i]) == null ? null : first);
        }
        floatStatic = floatArray[5];
        doubleStatic = doubleArray[5];
    }

    static void report(String method) {
        refuel();
        System.out.println(method.concat(" ").concat(Long.toHexString(checksum)));
    }

    abstract void run();

    public static void main(String[] classes) throws Exception {
        for (String name : classes) {
            // A class prints the same whatever ran before it.
            first = null;
            booleanStatic = false;
            checksum = longStatic = intStatic = shortStatic = byteStatic = 0;
            charStatic = 0;
            for (int i = 0; i < 8; i++) {
                booleanArray[i] = false;
                doubleArray[i] = floatArray[i] = longArray[i] = intArray[i] = shortArray[i] = byteArray[i] = 0;
                charArray[i] = 0;
                NodeArray[i] = null;
            }
            ((Generated) Class.forName(name).getConstructor().newInstance()).run();
        }
    }
}
