import static java.lang.StackWalker.Option.*;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.function.Supplier;

public class StackWalking {
    static final StackWalker WALKER = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);

    static List<String> frames() {
        return WALKER.walk(frames -> frames.map(f -> f + " " + f.getByteCodeIndex() + " " + f.getMethodType()).toList());
    }

    static long count(int depth) {
        if (depth > 0) return count(depth - 1);
        return WALKER.walk(frames -> frames.peek(_ -> WALKER.walk(inner -> inner.findFirst())).count());
    }

    static class Callee {
        static final List<String> IN_INITIALISER = frames();
        final List<String> inConstructor = frames();

        static Class<?> caller() { return WALKER.getCallerClass(); }

        static boolean seesReflection(StackWalker walker) {
            return walker.walk(frames -> frames.anyMatch(f -> f.getClassName().equals("java.lang.reflect.Method")));
        }
    }

    public static void main(String[] args) throws Throwable {
        Supplier<Object> lambda = () -> frames();
        var handle = MethodHandles.lookup().findStatic(StackWalking.class, "frames", MethodType.methodType(List.class));
        Show.line(frames(), lambda.get(), handle.invoke(), StackWalking.class.getDeclaredMethod("frames").invoke(null));
        Show.line(Callee.IN_INITIALISER, new Callee().inConstructor, count(300));
        Show.line(Callee.caller(), Callee.class.getDeclaredMethod("caller").invoke(null));
        var seesReflection = Callee.class.getDeclaredMethod("seesReflection", StackWalker.class);
        for (StackWalker walker : List.of(WALKER, StackWalker.getInstance(SHOW_REFLECT_FRAMES), StackWalker.getInstance(SHOW_HIDDEN_FRAMES))) {
            Show.line(seesReflection.invoke(null, walker));
        }
        Show.line(StackWalker.getInstance(DROP_METHOD_INFO).walk(frames -> frames.map(f -> f.getClassName()).toList()).size());
        Show.thrown("no classes", () -> StackWalker.getInstance().getCallerClass());
        Show.thrown("escaped stream", () -> WALKER.walk(frames -> frames).count());
        Show.line(List.of(1).stream().map(_ -> Thread.currentThread().getStackTrace()[2].getModuleName()).toList());
    }
}
