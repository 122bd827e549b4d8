// options: --enable-native-access=ALL-UNNAMED
// stress interval: 50000
import java.io.Closeable;
import java.lang.constant.ClassDesc;
import java.lang.ref.WeakReference;

/** Mishaps that must leave nothing behind: no broken class, no loader kept alive, no memory that grows. */
public class LastingHarm {
    static class Resource implements Closeable {
        public void close() {}
    }

    interface Limits {
        int MOST = 42;
    }

    static class Limited implements Limits {}

    static class Lazy {
        static String greeting = new String("initialised with an exception pending");
    }

    static native int inheritedConstant(Class<?> type);
    static native String callWhileThrowing(Throwable exception);
    static native boolean reusesLocals(Object seed);

    static Object atTheLimit() {
        try {
            return atTheLimit();
        } catch (StackOverflowError error) {
            return new Resource();
        }
    }

    /** A short-lived plugin is the first to reach a library's reference to a class that is missing. */
    static WeakReference<Object> failFromAPlugin(Loader library) {
        library.withRun("Library", code -> code.ldc(ClassDesc.of("Missing")).areturn());
        Loader plugin = new Loader() {
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                return library.loadClass(name);
            }
        };
        Class<?> run = plugin.withRun("Plugin", code -> code.invokestatic(ClassDesc.of("Library"), "run", Loader.RETURNS_OBJECT).areturn());
        Show.thrown("first", () -> Loader.run(run));
        return new WeakReference<>(plugin);
    }

    public static void main(String[] arguments) throws Exception {
        Resource.class.getDeclaredMethods();
        Show.value("first made near the stack's limit", () -> atTheLimit().getClass());

        Loader library = new Loader();
        var plugin = failFromAPlugin(library);
        Show.line("plugin unloaded", Show.afterCollections(() -> plugin.refersTo(null)));
        Show.value("again", () -> Loader.run(library.loadClass("Library")));

        System.loadLibrary("LastingHarm");
        Show.line(inheritedConstant(Limited.class));
        Show.value("call while throwing", () -> callWhileThrowing(new IllegalStateException("kept")));
        Show.line(seen, Lazy.greeting, reusesLocals("seed"));
    }

    static String seen;

    static void note(Throwable exception) {
        seen = exception.getMessage().intern();
    }
}
