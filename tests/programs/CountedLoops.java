import java.util.Arrays;
import java.util.Random;

// options: -Xbatch -XX:-OmitStackTraceInFastThrow
/** Loops that can be run several trips at a time or not at all, and those that only look so. */
public class CountedLoops {
    static final int LENGTH = 300;

    /** Two arrays of each type, which may be the same. */
    static class Data {
        final Random random = new Random(1);
        final int[] i = random.ints(LENGTH).map(x -> x >> (x & 31)).toArray(), j;
        final long[] l = random.longs(LENGTH).map(x -> x >> (x & 63)).toArray(), m;
        final double[] d = new double[LENGTH], e;
        final float[] f = new float[LENGTH], g;
        final short[] s = new short[LENGTH], t;
        final char[] c = new char[LENGTH], k;
        final byte[] a = new byte[LENGTH], b;
        final boolean[] z = new boolean[LENGTH], y;

        Data(boolean shared, boolean unusual) {
            double[] oddities = {Double.NaN, -0.0, 0.0, 1e300, -3e9, 2.5, Double.NEGATIVE_INFINITY};
            for (int n = 0; n < LENGTH; n++) {
                d[n] = unusual && n % 3 == 0 ? oddities[random.nextInt(oddities.length)] : random.nextGaussian() * 99;
                f[n] = (float) d[n];
                s[n] = (short) random.nextInt();
                c[n] = (char) random.nextInt();
                a[n] = (byte) random.nextInt();
                z[n] = random.nextBoolean();
            }
            Data other = shared ? this : new Data(true, unusual);
            j = other.i;
            m = other.l;
            e = other.d;
            g = other.f;
            t = other.s;
            k = other.c;
            b = other.a;
            y = other.z;
        }

        int digest() {
            return Arrays.deepHashCode(new Object[] {i, j, l, m, d, e, f, g, s, t, c, k, a, b, z, y});
        }
    }

    interface Loop {
        Object run(Data x, int from, int to, int p);
    }

    interface Effect {
        void run(Data x, int from, int to, int p);
    }

    static final Data WARM = new Data(false, false);
    static final Data[] DATA = {new Data(false, false), new Data(true, false), new Data(false, true)};
    static final int[][] CASES = {
        {9, 280, 0}, {9, 280, 1}, {40, 250, -1}, {40, 250, 7}, {40, 250, -9}, {40, 250, 33}, {11, 11, 3}, {50, 20, 3},
        {10, 13, 2}, {10, 18, 2}, {10, 19, 2}, {10, 42, 2}, {10, 75, 2}, {9, 301, 0}, {-1, 200, 0},
    };

    static void value(String name, Loop loop) {
        for (int round = 0; round < 3000; round++) {
            loop.run(WARM, 10, 190, round & 7);
        }
        int digest = 0;
        for (int[] bounds : CASES) {
            for (Data data : DATA) {
                Object result;
                try {
                    result = loop.run(data, bounds[0], bounds[1], bounds[2]);
                } catch (RuntimeException e) {
                    result = e.toString();
                }
                digest = 31 * digest + result.hashCode() + data.digest();
            }
        }
        Show.line(name, digest);
        Arrays.setAll(DATA, n -> new Data(n == 1, n == 2));
    }

    static void effect(String name, Effect loop) {
        value(name, (x, from, to, p) -> {
            loop.run(x, from, to, p);
            return 0;
        });
    }

    static void elements() {
        effect("ints", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = (x.j[n] * p + (x.i[n] >>> 3) ^ -x.j[n] << p) - Math.abs(x.i[n] >> p);
        });
        effect("longs", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.l[n] = Math.max(x.m[n] * x.l[n], x.m[n] >> p) + Long.rotateLeft(x.m[n], 9);
        });
        effect("bits", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = Long.bitCount(x.l[n]) + (Integer.reverseBytes(x.j[n]) >>> x.i[n]);
        });
        effect("floats", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.f[n] = Math.fma(x.g[n], p, x.f[n]) / 3 - Math.min(-x.g[n], x.f[n]);
        });
        effect("doubles", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.d[n] = Math.sqrt(Math.abs(x.e[n])) * Math.max(Math.rint(x.d[n]), -0.0);
        });
        effect("bytes", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.a[n] = (byte) (x.a[n] * x.b[n] + p ^ x.b[n] << 3);
        });
        effect("shifted bytes", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.a[n] = (byte) ((x.b[n] >> 2) + (x.a[n] >>> 3) + ((x.b[n] & 255) >> 1));
        });
        effect("far shifts", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.a[n] = (byte) ((x.b[n] >> 9) + (x.a[n] >>> 27) + (x.b[n] << 8) + (x.a[n] << p));
        });
        effect("averages", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.s[n] = (short) ((x.s[n] + x.t[n] >> 1) + Math.min(x.t[n], 99) + Math.abs(x.s[n]));
        });
        effect("chars", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.c[n] = (char) ((x.k[n] >> 3) + Math.max(x.c[n], x.s[n]) + (x.a[n] & 255));
        });
        effect("booleans", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.z[n] ^= x.y[n] & p > 1;
        });
        effect("widening", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.l[n] = (long) x.a[n] + x.c[n] + (long) x.i[n] * (byte) x.s[n];
        });
        effect("narrowing", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.a[n] = (byte) ((int) x.l[n] + x.c[n] + (int) x.d[n] + (int) x.f[n]);
        });
        effect("to floating", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.d[n] = (float) x.e[n] + (float) x.i[n] + x.s[n] + (double) x.j[n] + x.g[n];
        });
        effect("long conversions", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.l[n] = (long) (x.d[n] + x.m[n]);
        });
        effect("fills", (x, from, to, p) -> {
            for (int n = from; n < to; n++) {
                x.s[n] = (short) p;
                x.d[n] = -1.5;
            }
        });
        effect("counters", (x, from, to, p) -> {
            for (int n = from, other = p; n <= to; n++, other += 3) {
                x.i[n] = n * other;
                x.a[n] = (byte) n;
            }
        });
        effect("choices", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[n] < p ? x.j[n] & 7 : x.j[n] > 999 ? p : n;
        });
        effect("floating choices", (x, from, to, p) -> {
            for (int n = from; n < to; n++) {
                float v = x.g[n];
                x.f[n] = !(v >= 1) ? 0 : v;
            }
        });
        effect("some stores", (x, from, to, p) -> {
            for (int n = from; n < to; n++) if (x.j[n] > 0) x.i[n] = p;
        });
        effect("divisions", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[n] / 8 + x.j[n] % 7 + 9 / (x.i[n] | p | 1);
        });
    }

    static void dependences() {
        effect("ahead", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[n + 1] + 1;
        });
        effect("behind", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[n - 3] + 1;
        });
        effect("far behind", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.i[n - 8] + x.i[n - 9];
        });
        effect("any distance", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.a[n + p] += x.b[n];
        });
        effect("two stores", (x, from, to, p) -> {
            for (int n = from; n < to; n++) {
                x.s[n] = (short) n;
                x.t[p + n] = x.s[n - p];
            }
        });
        effect("fixed element", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[50] + n;
        });
        effect("element at the bound", (x, from, to, p) -> {
            for (int n = from; n < to && n < x.j.length; n++) x.s[n] = (short) (x.j[to] + x.i[p]);
        });
        effect("fixed store", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[50] += x.j[n];
        });
        effect("down", (x, from, to, p) -> {
            for (int n = to - 1; n >= from; n--) x.l[n] = x.m[n + p] * 3 + n;
        });
        effect("reversed", (x, from, to, p) -> {
            for (int n = from; n < to; n++) x.i[n] = x.j[289 - n];
        });
        effect("strided", (x, from, to, p) -> {
            for (int n = from; n < to; n += 2) x.i[n] += x.j[n + 1];
        });
        value("previous", (x, from, to, p) -> {
            int last = p;
            for (int n = from; n < to; n++) {
                int next = x.j[n];
                x.i[n] = next - last;
                last = next;
            }
            return last;
        });
        value("running sum", (x, from, to, p) -> {
            int sum = 0;
            for (int n = from; n < to; n++) x.i[n] = sum += x.j[n];
            return sum;
        });
    }

    static void reductions() {
        value("of ints", (x, from, to, p) -> {
            int sum = p, least = p, most = -5, flips = p, product = 1;
            for (int n = from; n < to; n++) {
                sum = sum - x.i[n] + x.a[n] * x.s[n];
                least = Math.min(least, x.i[n]);
                most = Math.max(x.c[n], most);
                flips ^= x.j[n];
                product *= x.i[n] | 1;
            }
            return Arrays.asList(sum, least, most, flips, product);
        });
        value("of longs", (x, from, to, p) -> {
            long sum = p, most = p, all = -1, any = 0;
            for (int n = from; n < to; n++) {
                sum += x.i[n];
                most = Math.max(most, x.l[n]);
                all &= x.m[n] | 0x55;
                any |= x.l[n] & 1L << n;
            }
            return Arrays.asList(sum, most, all, any);
        });
        value("in order", (x, from, to, p) -> {
            float sum = p;
            for (int n = from; n < to; n++) sum += x.f[n] * x.g[n];
            return sum;
        });
        value("floating extremes", (x, from, to, p) -> {
            double least = p;
            for (int n = from; n < to; n++) least = Math.min(least, Math.abs(x.d[n]) - 9);
            return least;
        });
        value("counts", (x, from, to, p) -> {
            int count = 0, most = p;
            for (int n = from; n < to; n++) {
                int v = x.i[n];
                if (x.a[n] > p) count++;
                if (v > most) most = v;
            }
            return Arrays.asList(count, most);
        });
        value("hashes", (x, from, to, p) -> {
            int hash = p, other = 1, flipped = 2;
            for (int n = from; n < to; n++) hash = 31 * hash + x.a[n];
            for (int n = from; n < to; n++) other = other + x.i[n] ^ x.j[n];
            for (int n = from; n < to; n++) flipped = x.i[n] - flipped;
            long wide = p, odd = p;
            for (int n = to - 1; n >= from; n--) wide = wide * 1_000_003 - x.c[n] + n;
            for (int n = from; n < to; n++) odd = x.z[n] ? 3 * odd + x.l[n] : odd;
            return Arrays.asList(hash, other, flipped, wide, odd);
        });
        value("search", (x, from, to, p) -> {
            int n = from;
            while (n < to && x.a[n] != p) n++;
            return n;
        });
        value("last value", (x, from, to, p) -> {
            int n = from, last = 0;
            do {
                last = x.i[n] = x.j[n] + 1;
            } while (++n < to);
            return last + n;
        });
    }

    static void counting() {
        value("idle", (x, from, to, p) -> {
            int n = from, steps = p;
            long wide = p;
            for (; n < to; n += 7, steps -= 3) wide += to;
            for (; n >= p; n -= 11) steps++;
            return Arrays.asList(n, steps, wide);
        });
        value("idle at the edge", (x, from, to, p) -> {
            int n = Integer.MAX_VALUE - 400 + from, steps = 0;
            for (int limit = Integer.MAX_VALUE - 301 + to; n < limit && steps < 999; n += 5) steps++;
            for (n = Integer.MIN_VALUE + to; n > Integer.MIN_VALUE + (from & 63); n--) steps++;
            return Arrays.asList(n, steps);
        });
        value("counters that wrap", (x, from, to, p) -> {
            int sum = 0;
            for (int n = Integer.MAX_VALUE - to; n < Integer.MAX_VALUE - (from & 63); n++) sum += x.i[n + to - Integer.MAX_VALUE] ^ n + 99;
            return sum;
        });
    }

    public static void main(String[] args) {
        elements();
        dependences();
        reductions();
        counting();
    }
}
