import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;

/** More arguments of each kind than any CPU has registers for, through each kind of call. */
public class ManyArguments {
    interface Mixed {
        String take(byte a, double b, long c, float d, Object e, short f, double g, char h, float i, long j, boolean k,
                    double l, int m, float n, String o, double p, long q, float r, int[] s, double t, int u, float v);
    }

    static String spell(byte a, double b, long c, float d, Object e, short f, double g, char h, float i, long j, boolean k,
                        double l, int m, float n, String o, double p, long q, float r, int[] s, double t, int u, float v) {
        System.gc();
        return Arrays.deepToString(new Object[] {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v});
    }

    static class Locked implements Mixed {
        public synchronized String take(
                byte a, double b, long c, float d, Object e, short f, double g, char h, float i, long j, boolean k,
                double l, int m, float n, String o, double p, long q, float r, int[] s, double t, int u, float v) {
            return Late.pass(this, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v);
        }
    }

    /** Objects move while the first call waits for this class. */
    static class Late {
        static {
            System.gc();
        }

        static String pass(
                Mixed unused, byte a, double b, long c, float d, Object e, short f, double g, char h, float i, long j,
                boolean k, double l, int m, float n, String o, double p, long q, float r, int[] s, double t, int u, float v) {
            return spell(a, t, q, v, e, f, p, h, r, j, k, l, u, n, o, g, c, i, s, b, m, d);
        }
    }

    static String call(Mixed mixed) {
        return mixed.take((byte) -1, 2.5, 3L << 40, 4.5f, new StringBuilder("e"), (short) -6, 7.5, 'h', 9.5f, -10, true,
                          12.5, -13, 14.5f, new String("o"), 16.5, 17L << 33, 18.5f, new int[] {19}, 20.5, 21, 22.5f);
    }

    public static void main(String[] args) throws Exception {
        Method take = Mixed.class.getMethods()[0];
        var handle = MethodHandles.lookup().unreflect(take).bindTo(new Locked());
        Class<?>[] types = {Mixed.class};
        ClassLoader loader = Mixed.class.getClassLoader();
        Mixed[] ways = {
            new Locked(),
            ManyArguments::spell,
            (Mixed) Proxy.newProxyInstance(loader, types, (_, method, values) -> method.invoke(new Locked(), values)),
            (Mixed) Proxy.newProxyInstance(loader, types, (_, _, values) -> handle.invokeWithArguments(values)),
        };
        for (Mixed way : ways) Show.line(call(way), call(way));

        var widest = MethodHandles.identity(long[].class).asCollector(long[].class, 126);
        Object[] values = new Object[126];
        Arrays.setAll(values, i -> (long) i << 30);
        Show.value("widest", () -> widest.invokeWithArguments(values));
    }
}
