import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

/** Lambdas, concatenation, record methods and pattern switches behave as if the JDK had linked them. */
public class Bootstraps {
    interface Marker {}
    interface Widening { double apply(byte b, short s, char c, int i, long l, float f); }
    interface Named<T> { T name(T given); }
    interface Texts { String name(String given); }
    interface Both extends Named<String>, Texts {}
    interface Portable extends Serializable { long apply(Integer value); }

    record Empty() {}
    record All(boolean z, byte b, char c, short s, int i, long j, float f, double d, String text, int[] array) {}
    record Pair<A>(A first, A second) {}

    static class Loud {
        final String text;
        Loud(String text) { this.text = text; }
        public String toString() { System.out.println("toString " + text); return text; }
        public boolean equals(Object other) { System.out.println("equals " + text); return true; }
        public int hashCode() { System.out.println("hashCode " + text); return 7; }
    }

    static double sum(int b, float s, long c, double i, float l, double f) { return b + s + c + i + l + f; }
    static <T> T same(T value) { return value; }
    private int twice(int value) { return 2 * value; }

    static void describe(Object lambda) {
        Class<?> type = lambda.getClass();
        System.out.println(type.getName().replaceAll("/.*", "") + " " + type.isHidden() + " " + type.isSynthetic() + " "
                + type.getModifiers() + " " + type.getNestHost() + " " + Arrays.toString(type.getInterfaces()) + " "
                + (type.getProtectionDomain() == Bootstraps.class.getProtectionDomain()));
        List<Member> members = new ArrayList<>(List.of(type.getDeclaredFields()));
        members.addAll(List.of(type.getDeclaredMethods()));
        members.addAll(List.of(type.getDeclaredConstructors()));
        members.stream().map(member -> member.getModifiers() + " " + member.toString().replaceAll("/0x\\w+", "")).sorted()
                .forEach(System.out::println);
    }

    static Object copy(Object value) throws Exception {
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(value);
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    static void attempt(Supplier<?> action) {
        try {
            System.out.println(action.get());
        } catch (RuntimeException e) {
            System.out.println(e.getClass() + " " + e.getStackTrace()[0].getMethodName());
        }
    }

    static Runnable constant() { return () -> {}; }

    @SuppressWarnings({"unchecked", "rawtypes"})
    static void lambdas() throws Exception {
        long wide = 1L << 40;
        String text = "captured";
        Widening widening = Bootstraps::sum;
        System.out.println(widening.apply((byte) -1, (short) -2, 'a', 4, wide, 0.5f));
        Function<Integer, Integer> bound = new Bootstraps()::twice;
        ToLongFunction<Integer> unboxing = Bootstraps::same;
        Predicate<Boolean> truth = Bootstraps::same;
        IntFunction<Comparable<?>> boxing = Math::abs;
        Function<String, StringBuilder> constructor = StringBuilder::new;
        Consumer<List<Long>> discarding = List::size;
        discarding.accept(List.of());
        System.out.println(bound.apply(4) + " " + unboxing.applyAsLong(5) + " " + truth.test(true) + " " + boxing.apply(-6)
                + " " + constructor.apply("made") + " " + (constant() == constant()));
        attempt(() -> ((Function) bound).apply("wrong"));
        attempt(() -> bound.apply(null));
        attempt(() -> unboxing.applyAsLong(null));

        Both both = given -> given + text;
        Portable portable = value -> value + wide + text.length();
        Object marked = (Supplier<String> & Marker & Serializable) text::trim;
        System.out.println(((Named<String>) both).name("a ") + " " + ((Portable) copy(portable)).apply(1) + " "
                + ((Supplier<?>) copy(marked)).get());
        List.of(widening, bound, constant(), both, portable, marked).forEach(Bootstraps::describe);
    }

    static void concatenations(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object none) {
        System.out.println(z + "" + b + c + s + "|" + i + j + f + d + none + new Loud(null) + "\u0001\u0002\0" + new Loud("é"));
        String wide = c + "€" + j, narrow = "" + none, text = "text";
        System.out.println(wide.chars().sum() + " " + narrow + " " + ("" + text == text) + " " + (text + "" + "").length());
    }

    static String classify(Object value) {
        return switch (value) {
            case null -> "null";
            case Pair(String first, String second) when first.equals(second) -> "twins";
            case Pair<?> pair -> "pair";
            case int[] numbers when numbers.length > 0 -> "numbers";
            case CharSequence text -> switch (text.toString()) {
                case "one" -> "1";
                case String other when other.isEmpty() -> "empty";
                default -> "text";
            };
            default -> "other";
        };
    }

    public static void main(String[] args) throws Exception {
        lambdas();
        concatenations(true, Byte.MIN_VALUE, 'c', Short.MIN_VALUE, Integer.MIN_VALUE, Long.MIN_VALUE, -0f, 1e-300, null);
        concatenations(false, (byte) 0, '\u0100', (short) 0, 0, 0, Float.NaN, 0.1, List.of(1));
        Supplier<All> all = () -> new All(true, (byte) -1, 'c', (short) -2, 3, -4, Float.NaN, -0.0, "text", null);
        All other = new All(true, (byte) -1, 'c', (short) -2, 3, -4, Float.NaN, 0.0, "text", null);
        System.out.println(all.get() + " " + all.get().hashCode() + " " + all.get().equals(all.get()) + " " + other.equals(all.get())
                + " " + other.equals(null) + " " + new Empty() + " " + new Empty().hashCode() + " " + new Empty().equals(new Empty()));
        var loud = new Pair<>(new Loud("first"), new Loud(null));
        System.out.println(loud.toString() + loud.hashCode() + loud.equals(new Pair<>(1, 2)));
        for (Object value : new Object[] {null, new Pair<>("a", "a"), new Pair<>("a", "b"), new int[1], new int[0], "one", "", "two", 1}) {
            System.out.println(classify(value));
        }
    }
}
