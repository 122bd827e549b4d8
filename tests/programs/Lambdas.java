import java.io.*;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

public class Lambdas {
    interface Marker {}

    private int base = 100;

    IntSupplier capturing(long wide, double real, String text) {
        return () -> base++ + (int) wide + (int) real + text.length();
    }

    public static void main(String[] args) throws Exception {
        IntSupplier captured = new Lambdas().capturing(1, 2.5, "abc");
        Function<Integer, Function<Integer, Integer>> curried = a -> b -> a * b;
        IntFunction<long[]> arrays = long[]::new;
        Supplier<List<String>> lists = ArrayList::new;
        ToLongFunction<String> widened = String::length;
        Show.line(captured.getAsInt(), captured.getAsInt(), curried.apply(6).apply(7), arrays.apply(2), lists.get(),
                  widened.applyAsLong("four"), captured.getClass().isHidden(), captured.getClass().getNestHost());

        var bytes = new ByteArrayOutputStream();
        String suffix = args.length + "!";
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject((UnaryOperator<String> & Serializable & Marker) text -> text + suffix);
        }
        Object copy = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        Show.line(copy instanceof Marker, ((UnaryOperator<String>) copy).apply("read back "));

        Show.line(Stream.of("to be or not to be".split(" ")).collect(Collectors.groupingBy(w -> w, TreeMap::new, Collectors.counting())));
        Show.line(IntStream.iterate(1, i -> i * 3).limit(7).boxed().gather(Gatherers.windowFixed(3)).toList());

        Object nothing = null;
        byte tiny = -1;
        char letter = 'π';
        float single = 0.1f;
        Show.line("a" + nothing + tiny + letter + single + (1L << args.length + 40) + (suffix == null) + 1e-7 * base() + suffix);
        Show.line(String.format(Locale.ROOT, "%5d|%-6s|%.3f|%x", 42, "ab", Math.PI, -1L), ("x" + suffix).intern() == "x0!");
    }

    static int base() {
        return 3;
    }
}
