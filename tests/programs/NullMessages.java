import java.util.List;

/** A NullPointerException says what was null, and what could not be done with it. */
public class NullMessages {
    static NullMessages shared;
    static long[][] table = new long[2][];
    NullMessages next;
    int number;
    double[] reals;

    static NullMessages none(String text, int[] numbers) { return null; }

    void own() { next.next.number++; }

    static int parameter(long padding, List<String> list) { return list.size(); }

    public static void main(String[] args) {
        NullMessages one = new NullMessages();
        Show.value("static", () -> shared.number);
        Show.value("store", () -> one.next.reals = null);
        Show.effect("this", one::own);
        Show.value("length", () -> one.reals.length);
        Show.value("element", () -> table[1][0]);
        Show.value("index", () -> table[one.number][0] = 1);
        Show.value("result", () -> none("", null).toString());
        Show.value("parameter", () -> parameter(0, null));
        Show.value("either", () -> (one.number == 0 ? shared : one.next).number);
        Show.value("cast", () -> ((String) (Object) shared).substring(1, 2));
        Show.value("unboxing", () -> { Integer boxed = null; return boxed + 1; });
        Show.effect("lock", () -> { synchronized (shared) {} });
        Show.effect("throw", () -> { throw null; });
        Show.effect("explicit", () -> { throw new NullPointerException(); });
        Show.effect("in the JDK", () -> "text".contains(null));
        Show.effect("hidden frame", () -> { java.util.function.Consumer<String> trim = String::trim; trim.accept(null); });
    }
}
