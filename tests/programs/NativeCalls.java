import java.nio.ByteBuffer;
import java.util.Arrays;

/** Calls to C and back, with libNativeCalls.c. */
public class NativeCalls {
    static native String mixed(boolean z, byte b, char c, short s, int i, long j, float f, double d, String t, double d2,
                               float f2, long j2, double d3, float f3, double d4, float f4, double d5, byte b2, float f5, String t2);
    static native boolean narrowBoolean(int bits);
    static native byte narrowByte(int bits);
    static native char narrowChar(int bits);
    static native short narrowShort(int bits);
    static native float half(float value);
    static native double half(double value);
    static native long grüße_(long[] values);
    static native int registered(int value);
    static native void unbound();
    native Object[] callBack(int form);
    native void fields();
    synchronized native boolean locks(Object other);
    static native String strings(String text);
    static native int[] arrays(int[] values);
    static native boolean references(Object object);
    static native void raise(boolean own);
    static native int recurse(int depth);
    static native ByteBuffer buffer(ByteBuffer source);

    byte tiny = -2;
    long wide = 1L << 40;
    String text = "field";
    static double real = 1.5;
    final String made;

    NativeCalls() { made = "plain"; }

    NativeCalls(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
                float f2, double d2, float f3, double d3, float f4, double d4, float f5, long j2) {
        made = all(z, b, c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, j2);
    }

    static String all(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
                      float f2, double d2, float f3, double d3, float f4, double d4, float f5, long j2) {
        System.gc();
        return Arrays.toString(new Object[] {z, b, c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, j2});
    }

    String own(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
               float f2, double d2, float f3, double d3, float f4, double d4, float f5, long j2) {
        return "base " + all(z, b, c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, j2);
    }

    static class Derived extends NativeCalls {
        String own(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
                   float f2, double d2, float f3, double d3, float f4, double d4, float f5, long j2) {
            return "derived " + j2;
        }
    }

    public String toString() { return made; }

    static void fail() { throw new IllegalStateException("from Java"); }

    public static void main(String[] args) {
        System.loadLibrary("NativeCalls");
        Show.line(mixed(true, (byte) -1, '\uffff', (short) -2, -3, -4L << 40, 5.5f, 6.5, "t", 7.5, 8.5f, 9L << 33, 10.5, 11.5f,
                        12.5, 13.5f, 14.5, (byte) -15, 16.5f, null));
        for (int bits : new int[] {0, 2, 0x100, 0x18080}) {
            Show.line(narrowBoolean(bits), narrowByte(bits), (int) narrowChar(bits), narrowShort(bits));
        }
        Show.line(half(3f), half(5d), grüße_(new long[] {1, 1L << 40}), registered(20));
        Show.effect("unbound", NativeCalls::unbound);
        NativeCalls self = new Derived();
        for (int form = 0; form < 3; form++) Show.line(self.callBack(form));
        self.fields();
        Show.line(self.tiny, self.wide, self.text, real, self.locks(args), Thread.holdsLock(self), Thread.holdsLock(args));
        Show.line(strings("aπ\0😀").chars().toArray(), references(self));
        int[] values = {1, 2, 3, 4};
        Show.line(arrays(values), values);
        Show.effect("own", () -> raise(true));
        Show.effect("passed on", () -> raise(false));
        Show.line(recurse(20));
        Show.thrown("endless", () -> recurse(-1));
        ByteBuffer direct = ByteBuffer.allocateDirect(8).putLong(0x0102030405060708L);
        Show.line(buffer(direct).getInt(), buffer(direct).capacity());
    }
}
