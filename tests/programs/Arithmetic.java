/** Every operator on every pair of corner values. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 2, -7, 31, 32, 33, 4096, 0x12345678, Integer.MIN_VALUE, Integer.MAX_VALUE};
    static final long[] LONGS = {0, 1, -1, -7, 63, 64, 1L << 31, 1L << 32, -0x123456789abL, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] REALS = {
        0.0, -0.0, 1, -1, 0.1, -2.5, 3e9, 1e300, Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE,
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
    };

    static void ints(int a, int b) {
        Show.line("int", a, b, a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b, a < b, a >= b, a == b);
        Show.line(Math.min(a, b), Math.max(a, b), Integer.rotateLeft(a, b), Integer.compareUnsigned(a, b));
        try {
            Show.line(a / b, a % b, Integer.divideUnsigned(a, b), Math.multiplyExact(a, b), Math.addExact(a, b));
        } catch (ArithmeticException e) {
            Show.line(e);
        }
    }

    static void longs(long a, long b) {
        Show.line("long", a, b, a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b, a <= b, a > b, a != b);
        Show.line(Math.min(a, b), Math.multiplyHigh(a, b), Math.unsignedMultiplyHigh(a, b), Long.rotateRight(a, (int) b));
        try {
            Show.line(a / b, a % b, Long.remainderUnsigned(a, b));
        } catch (ArithmeticException e) {
            Show.line(e);
        }
    }

    static void floats(float a, float b) {
        Show.line("float", a, b, a + b, a - b, a * b, a / b, a % b, Math.min(a, b), Math.max(a, b));
        Show.line(a < b, a <= b, a > b, a >= b, a == b, a != b, !(a < b), !(a >= b));
    }

    static void doubles(double a, double b) {
        Show.line("double", a, b, a + b, a - b, a * b, a / b, a % b, Math.min(a, b), Math.max(a, b), Math.copySign(a, b));
        Show.line(a < b, a <= b, a > b, a >= b, a == b, a != b, !(a < b), !(a >= b));
    }

    public static void main(String[] args) {
        for (int a : INTS) {
            Show.line(a, -a, ~a, a / -1, a % -1, a / 8, a % 8, a / 7, a / Integer.MIN_VALUE, a << 33, a * 9, a + 4097);
            Show.line(Math.abs(a), Integer.bitCount(a), Integer.numberOfLeadingZeros(a), Integer.numberOfTrailingZeros(a));
            Show.line(Integer.reverseBytes(a), Short.reverseBytes((short) a), (int) Character.reverseBytes((char) a));
            for (int b : INTS) ints(a, b);
        }
        for (long a : LONGS) {
            Show.line(a, -a, ~a, a / -1, a % -1, a / 8, a % 8, a / 10, a >>> 65, a & 0xffffffffL, a + 0x80000000L);
            Show.line(Long.bitCount(a), Long.numberOfLeadingZeros(a), Long.numberOfTrailingZeros(a), Long.reverseBytes(a));
            for (long b : LONGS) longs(a, b);
        }
        for (double a : REALS) {
            Show.line(a, -a, -(float) a, Math.abs(a), Math.sqrt(a), Math.floor(a), Math.ceil(a), Math.rint(a));
            Show.line(Math.fma(a, 0.1, -0.01), StrictMath.sin(a), StrictMath.log(a), StrictMath.pow(a, 0.3));
            for (double b : REALS) {
                floats((float) a, (float) b);
                doubles(a, b);
            }
        }
    }
}
