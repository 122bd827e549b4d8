import java.io.*;
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.stream.Stream;

public class Reflection {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.METHOD, ElementType.FIELD, ElementType.PARAMETER, ElementType.TYPE_USE,
             ElementType.RECORD_COMPONENT})
    @interface Tag {
        String value() default "π";
        long[] numbers() default {1L << 40};
        double real() default 0.5;
    }

    @Tag("class")
    static class Sample<T extends Comparable<T>> implements Serializable {
        static final int CONSTANT = 3;
        @Tag private List<@Tag("element") T> items = new ArrayList<>();
        protected volatile long wide = -1;
        transient char letter = 'x';

        Sample() {}

        private Sample(int fails) throws IOException { throw new IOException("in " + fails); }

        @Tag(real = 2) double add(@Tag("first") long a, float... rest) { return a + rest.length; }
    }

    sealed interface Shape permits Point, Colour {}
    record Point(@Tag int x, List<String> names) implements Shape, Serializable {}
    enum Colour implements Shape { RED { }, GREEN }

    static List<String> sorted(Object[] items) {
        return Stream.of(items).map(Object::toString).sorted().toList();
    }

    static String tag(Tag tag) {
        return tag.value() + Arrays.toString(tag.numbers()) + tag.real();
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        Class<?>[] classes = {
            Sample.class, Tag.class, Shape.class, Point.class, Colour.RED.getClass(), Local.class,
            new Object() {}.getClass(), int.class, void.class, Point[][].class, byte[].class
        };
        for (Class<?> c : classes) {
            Show.line(c.toGenericString(), c.getSimpleName(), c.getCanonicalName(), c.getModifiers(), c.getSuperclass(),
                      c.getInterfaces(), c.getDeclaringClass(), c.getEnclosingMethod(), c.getNestHost(), c.isRecord(),
                      c.getPermittedSubclasses(), c.getRecordComponents(), c.getComponentType(), c.getModule().getName());
            Show.line(c.getDeclaredFields(), sorted(c.getDeclaredMethods()), sorted(c.getDeclaredConstructors()));
        }
        Show.line(sorted(Reflection.class.getDeclaredClasses()), sorted(Reflection.class.getNestMembers()));

        Field items = Sample.class.getDeclaredField("items"), wide = Sample.class.getDeclaredField("wide");
        Method add = Sample.class.getDeclaredMethod("add", long.class, float[].class);
        var element = ((AnnotatedParameterizedType) items.getAnnotatedType()).getAnnotatedActualTypeArguments()[0];
        for (AnnotatedElement it : List.of(Sample.class, items, add, add.getParameters()[0], element,
                                           Point.class.getRecordComponents()[0])) {
            Show.line(tag(it.getAnnotation(Tag.class)));
        }
        Show.line(items.getGenericType(), add.isVarArgs(), Point.class.getDeclaredConstructors()[0].getParameters());

        var sample = new Sample<String>();
        wide.setInt(sample, 5);
        Show.line(wide.get(sample), wide.getDouble(sample), add.invoke(sample, 'a', new float[2]));
        Show.effect("narrowing", () -> wide.getInt(sample));
        Show.thrown("wrong argument", () -> add.invoke(sample, 1.0, null));
        Show.effect("wrong count", () -> add.invoke(sample));
        Show.effect("wrong receiver", () -> add.invoke("text", 1, null));
        Show.effect("final", () -> Sample.class.getDeclaredField("CONSTANT").set(null, 4));
        Show.effect("throwing", () -> Sample.class.getDeclaredConstructor(int.class).newInstance(9));
        Show.thrown("closed", () -> String.class.getDeclaredField("value").setAccessible(true));
        Show.value("native", () -> Object.class.getMethod("getClass").invoke(sample));
        for (String name : List.of("[[I", "[Ljava.lang.String;", "java/lang/String", "int", "[LAbsent;", "[V", "")) {
            Show.value(name, () -> Class.forName(name));
        }
        Show.value("array", () -> Array.getLong(new char[] {'a'}, 0));
        Show.thrown("array", () -> Array.setLong(new int[1], 0, 1));
        Show.thrown("array", () -> Array.get(new int[1], 1));

        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(List.of(sample, new Point(1, List.of("p")), Colour.RED));
        }
        var copy = (List<?>) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        Show.line(Arrays.hashCode(bytes.toByteArray()), wide.get(copy.get(0)), copy.get(1), copy.get(2) == Colour.RED);
    }
}
