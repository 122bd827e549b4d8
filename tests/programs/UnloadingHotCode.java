// stress interval: 20000
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Neither optimised code nor a profile keeps alive the classes that it has seen, or mistakes others for them. */
public class UnloadingHotCode {
    public static class Plugin implements IntUnaryOperator {
        static final Object CONSTANT = new Object();
        static int calls;

        public int applyAsInt(int value) { return value + calls++ + (CONSTANT == null ? 1 : 0); }
    }

    static int host(IntUnaryOperator plugin, int value) { return plugin.applyAsInt(value) + 1; }

    static WeakReference<Class<?>> useOnce() throws Exception {
        Class<?> copy = new Loader().define(Loader.bytesOf("UnloadingHotCode$Plugin"));
        var plugin = (IntUnaryOperator) copy.getConstructor().newInstance();
        Show.line(Hot.run(i -> host(plugin, i)));
        return new WeakReference<>(copy);
    }

    public static void main(String[] args) throws Exception {
        List<Boolean> unloaded = new ArrayList<>();
        for (int i = 0; i < 5; i++) {
            var used = useOnce();
            unloaded.add(Show.afterCollections(() -> used.get() == null));
        }
        Show.line(unloaded, Hot.run(i -> host(value -> -value, i)));
    }
}
