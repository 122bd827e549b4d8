// options: -Xbatch
// stress interval: 50000
import java.lang.invoke.MethodHandles;
import java.lang.ref.PhantomReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;

/** Native methods that routines or optimised code stand for: first hot, then with what they must leave to the VM. */
public class NativeRoutines {
    static final Class<?>[] CLASSES = {String.class, CharSequence.class, int.class, Object.class, int[].class, Object[].class, String[].class};
    static final Object[] OBJECTS = {"a", 1, new int[2], new String[3], null, List.of()};
    static final boolean[] FLAGS = {true, false, true};

    static class Pair {
        int number = 7;
        String text = "seven";

        Pair copy() {
            try {
                return (Pair) clone();
            } catch (CloneNotSupportedException e) {
                return null;
            }
        }
    }

    static class CloneablePair extends Pair implements Cloneable {}

    /** Runs the code with small numbers until it is optimised, and then with -1. */
    static void hot(String label, IntFunction<Object> code) {
        int hash = 0;
        for (int i = 0; i < 20_000; i++) hash = 31 * hash + String.valueOf(code.apply(i % 42)).hashCode();
        try {
            Show.line(label, hash, code.apply(-1));
        } catch (RuntimeException e) {
            Show.line(label, hash, e.getClass());
        }
    }

    static Class<?> type(int i) {
        return i < 0 ? null : CLASSES[i % CLASSES.length];
    }

    static Object object(int i) {
        return OBJECTS[Math.abs(i) % OBJECTS.length];
    }

    public static void main(String[] args) {
        hot("clone", i -> {
            Pair pair = i < 0 ? new Pair() : new CloneablePair(), copy = pair.copy();
            return copy == null ? "refused" : copy != pair && copy.number == 7 && copy.text == "seven";
        });
        hot("clone arrays", i -> {
            long[] longs = i < 0 ? null : new long[i + 1];
            longs[i] = i;
            Thread.State[] states = Thread.State.values();
            states[i % 2] = null;
            return longs.clone()[i] + " " + states[1] + FLAGS.clone()[i % 3] + OBJECTS.clone()[i % 2];
        });
        hot("new array", i -> Array.getLength(Array.newInstance(String.class, i)));
        hot("any new array", i -> Array.newInstance(i < 0 ? void.class : type(i), 2).getClass());
        hot("length", i -> Array.getLength(i < 0 ? "a" : OBJECTS[2 + i % 2]));
        hot("copy", i -> Arrays.copyOf(i < 0 ? OBJECTS : new Object[] {"a"}, 3, String[].class)[0]);
        hot("instance", i -> type(i).isInstance(object(i)));
        hot("assignable", i -> type(i / 7).isAssignableFrom(type(i)) ^ CharSequence.class.isAssignableFrom(type(i)));
        hot("assignable from own", i -> type(i).isAssignableFrom(OBJECTS[i % 4].getClass()));
        hot("relatives", i -> type(i).getSuperclass() + " " + type(i).isHidden());
        hot("references", i -> {
            var weak = new WeakReference<>(object(i));
            var phantom = new PhantomReference<>(object(i), null);
            if (i % 5 == 0) weak.clear();
            if (i % 7 == 0) phantom.clear();
            return (weak.get() == null) + " " + weak.refersTo(object(i / 2)) + phantom.refersTo(null);
        });
        hot("locks", i -> {
            Object lock = new Object();
            synchronized (i < 0 ? OBJECTS : lock) {
                lock.notifyAll();
                return Thread.holdsLock(lock) && !Thread.holdsLock(OBJECTS);
            }
        });
        hot("caller", i -> MethodHandles.lookup().lookupClass());
        hot("exact", i -> Math.multiplyExact(i < 0 ? Long.MIN_VALUE : -3L << 50, (long) i));
        hot("refused", i -> {
            char[] chars = new char[64];
            "0123456789".repeat(5).getChars(0, i, chars, 1);
            Arrays.fill(i < 0 ? null : new int[i], i);
            return Arrays.hashCode(chars);
        });
        hot("filled", i -> {
            int[] ints = i < 0 ? null : new int[i];
            Arrays.fill(ints, i);
            return Arrays.hashCode(ints);
        });
    }
}
