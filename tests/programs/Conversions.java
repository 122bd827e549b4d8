/** Casts between all primitive types, and the narrowing that fields and arrays do. */
public class Conversions {
    static byte aByte;
    static char aChar;
    static short aShort;

    public static void main(String[] args) {
        long[] integers = {
            0, -1, 127, 128, 255, 32768, 65535, (1 << 24) + 1, 1L << 31, -(1L << 31) - 1, (1L << 53) + 1,
            (1L << 60) + (1L << 36) + 1, Long.MIN_VALUE, Long.MAX_VALUE
        };
        for (long l : integers) {
            int i = (int) l;
            Show.line(l, i, (byte) i, (short) i, (int) (char) i, (long) i, (float) i, (double) i, (float) l, (double) l);
            aByte += l;
            aChar -= l;
            aShort ^= l;
            aByte >>>= 1;
            Show.line(aByte, (int) aChar, aShort, Float.intBitsToFloat(i), Double.longBitsToDouble(l));
        }
        double[] reals = {
            0.0, -0.0, 0.5, -0.99, 255.9, 2147483647.5, 2147483648.0, -2147483648.5, -2147483649.0, 9.223372036854775e18,
            0x1p63, -0x1p63, -1e19, 1e-46, 3.5e38, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
        };
        for (double d : reals) {
            float f = (float) d;
            Show.line(d, f, (double) f, (int) d, (long) d, (int) f, (long) f, (byte) d, (int) (char) f, (short) d);
            Show.line(Math.round(d), Math.round(f), Float.floatToIntBits(f), Double.doubleToLongBits(d));
            Show.line(Float.float16ToFloat(Float.floatToFloat16(f)));
        }
    }
}
