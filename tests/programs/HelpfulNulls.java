import java.util.List;
import java.util.function.Supplier;

/** Prints the message of a NullPointerException from each kind of instruction and expression. */
public class HelpfulNulls {
    static HelpfulNulls shared;
    static int[][][][][][][] deep = new int[1][1][1][1][1][1][];
    HelpfulNulls next;
    long wide;
    int[] indexes = {0};

    interface Action { void run() throws Throwable; }

    static void show(Action action) {
        try {
            action.run();
            System.out.println("no exception");
        } catch (Throwable e) {
            System.out.println(e.getMessage());
        }
    }

    static <T> T nothing() { return null; }
    static int zero() { return 0; }
    void call(String a, long b, Object[] c, StringBuilder d, List<?> e) {}
    static void parameter(long first, String second) { second.length(); }
    static void reassigned(String text) { text = nothing(); text.length(); }
    void own(int index, Object[][] rows) { rows[indexes[index]][0].hashCode(); }
    static void either(boolean first, String a, String b) { (first ? a : b).length(); }
    static void looped(String text) { for (int i = 0; i < 2; i++) { text.length(); text = null; } }
    static void handled(String text) { try { throw new Error(); } catch (Error e) { text.length(); } }
    static void switched(int key, String text) { switch (key) { case 1 -> zero(); case 2 -> text.length(); default -> {} } }

    public static void main(String[] args) {
        HelpfulNulls loop = new HelpfulNulls();
        loop.next = new HelpfulNulls();
        show(() -> shared.next = loop);
        show(() -> loop.next.next.wide = 1);
        show(() -> loop.next.next.wide += 1);
        show(() -> shared.call("", 1, null, null, null));
        show(() -> { byte[] bytes = null; bytes[0]++; });
        show(() -> { double[] doubles = null; doubles[0] = 1; });
        show(() -> { Object[] objects = null; zero(); int length = objects.length; });
        show(() -> deep[0][0][0][0][0][0][0] = 1);
        show(() -> deep[zero()][0][0][0][0][args.length][0] = 1);
        show(() -> { throw null; });
        show(() -> { synchronized (shared) { zero(); } });
        show(() -> HelpfulNulls.<String>nothing().length());
        show(() -> { int unboxed = HelpfulNulls.<Integer>nothing(); });
        show(() -> HelpfulNulls.<Supplier<?>>nothing().get());
        show(() -> new HelpfulNulls().next.next.hashCode());
        show(() -> parameter(1, null));
        show(() -> reassigned(""));
        show(() -> loop.own(0, new Object[1][1]));
        show(() -> either(true, null, ""));
        show(() -> looped(""));
        show(() -> handled(null));
        show(() -> switched(2, null));
        show(() -> { throw new NullPointerException(); });
        show(() -> { throw NullPointerException.class.getConstructor().newInstance(); });
        show(() -> System.arraycopy(null, 0, null, 0, 0));
        show(() -> ((java.util.function.Function<String, Integer>) String::length).apply(null));
    }
}
