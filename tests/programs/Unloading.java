// options: -Xmx48m
import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;

/** A loader goes when nothing of it is in use, and not before. */
public class Unloading {
    public static class Guest implements IntSupplier {
        static final byte[] ballast = new byte[1 << 20];

        public int getAsInt() { return ballast.length; }
    }

    static final byte[] BYTES = Loader.bytesOf("Unloading$Guest");

    static IntSupplier guest() throws Exception {
        return (IntSupplier) new Loader().define(BYTES).getConstructor().newInstance();
    }

    public static void main(String[] args) throws Exception {
        Object[] kept = {guest()};
        var loader = new WeakReference<>(kept[0].getClass().getClassLoader());
        System.gc();
        Show.line("kept by an instance", !loader.refersTo(null), ((IntSupplier) kept[0]).getAsInt());
        kept[0] = java.lang.reflect.Array.newInstance(kept[0].getClass(), 0);
        System.gc();
        Show.line("kept by an array", !loader.refersTo(null));
        kept[0] = null;
        Show.line("unloaded", Show.afterCollections(() -> loader.refersTo(null)));

        // Together their statics are more than the heap holds.
        long sum = 0;
        for (int i = 0; i < 150; i++) sum += guest().getAsInt();
        Show.line(sum);
    }
}
