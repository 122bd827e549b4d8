import static java.lang.constant.ConstantDescs.*;

import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;

public class ClassLoaders {
    public static class Counter implements IntSupplier {
        static int count;

        public int getAsInt() { return ++count; }
    }

    public static void accept(Counter counter) {}

    static class Recording extends Loader {
        final List<String> asked = new ArrayList<>();

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            asked.add(name);
            return switch (name) {
                case "Impostor" -> String.class;
                case "Nothing" -> null;
                case "Throws" -> throw new IllegalStateException(name);
                default -> super.loadClass(name, resolve);
            };
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = Loader.bytesOf("ClassLoaders$Counter");
        Loader loader = new Loader();
        Class<?> copy = loader.define(bytes);
        var theirs = (IntSupplier) copy.getConstructor().newInstance();
        Show.line(theirs.getAsInt(), theirs.getAsInt(), new Counter().getAsInt(), theirs instanceof Counter,
                  Class.forName(copy.getName(), false, loader) == copy, copy.arrayType().getClassLoader() == loader);
        Show.thrown("cast", () -> accept((Counter) theirs));
        Show.thrown("defined twice", () -> loader.define(bytes));

        var takesCounter = MethodTypeDesc.of(CD_void, ClassDesc.of(copy.getName()));
        Class<?> caller = loader.withRun("Caller", code ->
            code.aconst_null().invokestatic(ClassDesc.of("ClassLoaders"), "accept", takesCounter).aconst_null().areturn());
        Show.thrown("loader constraint", () -> Loader.run(caller));

        for (String name : List.of("Absent", "Impostor", "Nothing", "Throws", "java.util.BitSet")) {
            Recording recording = new Recording();
            Class<?> user = recording.withRun("User", code -> code.ldc(ClassDesc.of(name)).areturn());
            Show.value(name, () -> Loader.run(user));
            Show.thrown(name, () -> Loader.run(user));
            Show.line(recording.asked.stream().filter(name::equals).count());
        }

        Show.value("own superclass", () -> loader.define("Loop", c -> c.withSuperclass(ClassDesc.of("Loop"))));
        Show.thrown("final superclass", () -> loader.define("Text", c -> c.withSuperclass(CD_String)));
        Show.thrown("interface as superclass", () -> loader.define("Odd", c -> c.withSuperclass(CD_List)));
        Show.thrown("sealed", () -> loader.define("Intruder", c -> c.withInterfaceSymbols(CD_ConstantDesc)));
        Show.thrown("prohibited", () -> loader.define("java.lang.Mine", c -> {}));
        Show.line(String.class.getClassLoader(), java.sql.Date.class.getClassLoader().getName(),
                  ClassLoaders.class.getClassLoader().getName(), String.class.getPackage(), java.sql.Date.class.getModule());
    }
}
