import java.lang.reflect.Array;
import java.util.Arrays;

public class ArrayOperations {
    static Object counting(Class<?> type, int length) {
        Object array = Array.newInstance(type, length);
        for (int i = 0; i < length; i++) {
            if (type == boolean.class) Array.set(array, i, i % 3 == 0);
            else if (type == char.class) Array.set(array, i, (char) ('a' + i));
            else Array.set(array, i, (byte) (i - 5));
        }
        return array;
    }

    static void copy(Object from, int start, Object to, int at, int length) {
        Show.effect("copy", () -> System.arraycopy(from, start, to, at, length));
    }

    public static void main(String[] args) {
        Class<?>[] types = {
            boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class, Object.class
        };
        for (Class<?> type : types) {
            long hash = 0;
            for (int length : new int[] {0, 1, 2, 3, 7, 8, 9, 16, 17, 33, 64, 70}) {
                for (int shift = -3; shift <= 3; shift++) {
                    Object array = counting(type, 80);
                    System.arraycopy(array, 4, array, 4 + shift, length);
                    hash = hash * 31 + Arrays.deepHashCode(new Object[] {array});
                }
            }
            Show.line(type, hash, Array.newInstance(type, 2, 1));
        }

        int[] ints = {1, 2, 3};
        String[] strings = new String[3];
        copy(ints, -1, ints, 0, 1);
        copy(ints, 0, ints, 2, 2);
        copy(ints, 0, ints, 0, -1);
        copy(ints, 3, ints, 3, 0);
        copy(ints, 1, ints, 1, Integer.MAX_VALUE);
        copy(strings, 2, strings, 0, 2);
        copy(ints, 0, new long[3], 0, 1);
        copy(ints, 0, strings, 0, 0);
        copy("text", 0, ints, 0, 0);
        copy(null, 0, ints, 0, 0);
        copy(new Object[] {"a", 1, "c"}, 0, strings, 0, 3);
        Show.line(ints.clone(), strings.clone(), strings.clone().getClass());

        for (int index : new int[] {-1, 3, Integer.MIN_VALUE, Integer.MAX_VALUE}) {
            Show.value("load", () -> ints[index]);
            Show.value("store", () -> strings[index] = "x");
        }
        Show.value("store check", () -> ((Object[]) strings)[0] = 1);
        Show.value("store check", () -> ((Object[]) new Number[1][])[0] = new Integer[] {1});
        Show.value("store check", () -> ((Object[]) new Number[1][])[0] = ints);
        Show.value("negative", () -> new byte[-ints[1]]);
        Show.value("negative", () -> new long[0][-ints[2]]);
        Show.line(new int[2][1][2], new String[2][0][3], new double[2][1][]);
        for (Object array : new Object[] {ints, strings, new int[0][], new Runnable[0], new Integer[0][]}) {
            Show.line(array.getClass(), array instanceof Object[], array instanceof Cloneable[], array instanceof Cloneable,
                      array instanceof Comparable[], array instanceof Number[][], array instanceof int[]);
        }

        // An old array is the only way to these young objects.
        Object[] old = new Object[300_000];
        System.gc();
        for (int i = 0; i < old.length; i += 1000) System.arraycopy(new Object[] {"n" + i, new int[i / 4]}, 0, old, i, 2);
        long sum = 0;
        for (int i = 0; i < old.length; i += 1000) sum += old[i].hashCode() + ((int[]) old[i + 1]).length;
        Show.line(sum);
    }
}
