import java.lang.annotation.*;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

/** Prints what reflection says of classes, members and arrays, and how it fails. */
public class ClassQueries {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.METHOD, ElementType.FIELD, ElementType.PARAMETER, ElementType.TYPE_USE})
    @interface Mark { long value() default 7; }

    sealed interface Shape permits Point, Line {}
    @Mark(1) record Point<T>(@Mark(2) int x, List<@Mark(3) T> rest) implements Shape {}
    private static final class Line implements Shape, Comparable<Line> {
        protected volatile @Mark long[] ends;
        static final String NAME = "line";
        public int compareTo(@Mark(4) Line other) { return 0; }
        static <E extends Exception> double widen(double value, Object... rest) throws E, java.io.IOException { return value; }
        static void fail() { throw new IllegalStateException("failed"); }
    }
    abstract static class Abstract { public Abstract() {} }

    static void show(Callable<Object> query) {
        try {
            System.out.println(Arrays.deepToString(new Object[] {query.call()}));
        } catch (Throwable e) {
            System.out.println(e + (e.getCause() == null ? "" : " from " + e.getCause()));
        }
    }

    static <T> Object sorted(T[] items, java.util.function.Function<T, String> text) {
        return Arrays.stream(items).map(text).sorted().toList();
    }

    static Object set(Object array, int index, Object value) {
        Array.set(array, index, value);
        return array;
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        Object anonymous = new Object() {};
        for (Class<?> c : List.of(ClassQueries.class, Shape.class, Point.class, Line.class, Mark.class, Local.class,
                anonymous.getClass(), Line[][].class, int.class, void.class)) {
            show(() -> new Object[] {c, c.getSimpleName(), c.getModifiers(), c.accessFlags(), c.isRecord(), c.isHidden(),
                c.getInterfaces(), c.getDeclaringClass(), c.getEnclosingMethod(), c.getNestHost(), c.getAnnotations(),
                c.getDeclaredClasses(), c.getNestMembers(), c.getPermittedSubclasses(), c.toGenericString(),
                c.getDeclaredFields(), c.getDeclaredConstructors(), c.getModule().isNamed(), c.desiredAssertionStatus()});
        }
        show(() -> sorted(Line.class.getDeclaredMethods(), Method::toGenericString));
        for (RecordComponent part : Point.class.getRecordComponents()) {
            show(() -> new Object[] {part, part.getAccessor(), part.getAnnotatedType(), part.getGenericSignature()});
        }
        show(() -> Point.class.getDeclaredConstructors()[0].getParameters());
        show(() -> Line.class.getDeclaredField("ends").getAnnotatedType());
        show(() -> Line.class.getMethod("compareTo", Line.class).getParameterAnnotations());
        show(() -> Mark.class.getMethod("value").getDefaultValue());

        Method widen = Line.class.getDeclaredMethod("widen", double.class, Object[].class);
        show(() -> widen.invoke(null, 'a', null));
        show(() -> widen.invoke(null, true, null));
        show(() -> widen.invoke(null, 1, "text"));
        show(() -> Line.class.getDeclaredMethod("fail").invoke(null));
        show(() -> Object.class.getMethod("toString").invoke(List.of(1)));
        show(() -> Comparable.class.getMethod("compareTo", Object.class).invoke("a", "c"));
        show(() -> String.class.getConstructor(char[].class).newInstance(new char[] {'o', 'k'}));
        show(() -> Abstract.class.getConstructor().newInstance());

        show(() -> Array.newInstance(int[].class, 2, 1));
        show(() -> Array.newInstance(void.class, 1));
        show(() -> Array.newInstance(int.class, 0, -3));
        show(() -> Array.newInstance(int.class, new int[256]));
        show(() -> Array.getLength("text"));
        show(() -> Array.getDouble(new byte[] {-1}, 0));
        show(() -> Array.getFloat(new long[] {1L << 40}, 0));
        show(() -> Array.getChar(new byte[1], 0));
        show(() -> Array.getInt(new Integer[1], 0));
        show(() -> Array.get(new boolean[] {true}, 0));
        show(() -> Array.get(new short[1], 1));
        show(() -> set(new long[1], 0, 'a'));
        show(() -> set(new int[1], 0, null));
        show(() -> set(new String[1], 0, 1));
        show(() -> { double[] array = {0}; Array.setFloat(array, 0, 0.5f); return array; });

        show(() -> Class.forName("[[Ljava.lang.String;"));
        show(() -> Class.forName("no.such.Type"));
        show(() -> Class.forName("[Lno.such.Type;", false, null));
        show(() -> Package.getPackage("java.util").getName());
        show(() -> Package.getPackage("java.nothing"));
        byte[] bytes = ClassQueries.class.getResourceAsStream("ClassQueries$Abstract.class").readAllBytes();
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        show(() -> new Object[] {hidden.isHidden(), hidden.getName().split("/")[0], hidden.getNestHost() == hidden, hidden.getModifiers()});
        show(() -> { try { return hidden.getDeclaringClass(); } catch (LinkageError e) { return e.getClass(); } });
    }
}
