import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.lang.ref.WeakReference;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

public class HiddenClasses {
    private static String secret = "secret";

    static class Template implements Callable<Object> {
        static int instances;

        Template() { instances++; }

        public Object call() throws Exception {
            Object data = MethodHandles.classData(MethodHandles.lookup(), "_", Object.class);
            boolean traced = Stream.of(new Throwable().getStackTrace()).anyMatch(f -> f.getMethodName().equals("call"));
            return secret + " " + data + " " + instances + " " + traced + " " + (getClass() == Template.class);
        }
    }

    static Class<?> define(Object data, ClassOption... options) throws Exception {
        Lookup lookup = MethodHandles.lookup();
        return lookup.defineHiddenClassWithClassData(Loader.bytesOf("HiddenClasses$Template"), data, true, options).lookupClass();
    }

    static Object call(Class<?> hidden) throws Exception {
        return ((Callable<?>) hidden.getDeclaredConstructor().newInstance()).call();
    }

    public static void main(String[] args) throws Exception {
        Class<?> first = define("one", ClassOption.NESTMATE), second = define(2, ClassOption.NESTMATE);
        Show.line(call(first), call(first), call(second));
        Show.line(first.isHidden(), first.getName().matches("HiddenClasses\\$Template/0x\\p{XDigit}+"), first.getCanonicalName(),
                  first.getNestHost(), first.getName().equals(second.getName()), first.arrayType().isHidden());
        Show.thrown("by name", () -> Class.forName(first.getName()));
        Show.thrown("no nestmate", () -> call(define("outside")));

        var strong = new WeakReference<>(define("strong", ClassOption.STRONG));
        var weak = new WeakReference<>(define("weak"));
        Show.line("unloaded", Show.afterCollections(() -> weak.refersTo(null)), strong.refersTo(null));
    }
}
