import java.lang.ref.WeakReference;

/** In code that runs once, a local keeps its object even after its last use. Guards such as lock files rely on it. */
public class UnusedLocals {
    public static void main(String[] arguments) {
        Object guard = new Object();
        var watcher = new WeakReference<>(guard);
        System.gc();
        Show.line("in scope", watcher.refersTo(null));
        guard = null;
        System.gc();
        Show.line("overwritten", watcher.refersTo(null));
    }
}
