import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static jdk.incubator.vector.VectorOperators.*;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import jdk.incubator.vector.*;

// options: --add-modules=jdk.incubator.vector -Xbatch -XX:CompileThresholdScaling=0.01 -XX:CompilationMode=quick-only
// stress interval: 20000
/** The Vector API in registers, and wherever its objects must exist after all. */
public class VectorApi {
    public static VectorSpecies<?> next;

    /** Each species has its own copy of this class, in which it is a constant. */
    @SuppressWarnings("unchecked")
    public static class Kernels implements Runnable {
        static final VectorSpecies<Object> S = (VectorSpecies<Object>) next;
        static final boolean FLOATING = Set.of(float.class, double.class).contains(S.elementType());
        static final int N = S.length(), LENGTH = 3 * N + 1, CASES = 14;
        static final Object A = random(1), B = random(2);
        static final MemorySegment MEMORY = Arena.ofAuto().allocate(256);
        static final VectorShuffle<Object> SHUFFLE = S.shuffleFromOp(lane -> 3 * lane + 1);
        static final boolean[] FLAGS = new boolean[LENGTH];

        static Object random(int seed) {
            Object array = Array.newInstance(S.elementType(), LENGTH);
            Random random = new Random(seed);
            for (int i = 0; i < LENGTH; i++) {
                long bits = random.nextInt(4) == 0 ? i % 3 : random.nextLong();
                switch (array) {
                    case byte[] bytes -> bytes[i] = (byte) bits;
                    case short[] shorts -> shorts[i] = (short) bits;
                    case int[] ints -> ints[i] = (int) bits;
                    case long[] longs -> longs[i] = bits;
                    default -> Array.setFloat(array, i, bits % 999 / 4f);
                }
            }
            return array;
        }

        static Object arithmetic(Vector<Object> a, Vector<Object> b, int p) {
            Vector<Object> c = a.add(b).mul(a.sub(S.broadcast(p))).min(b.neg()).max(a.abs().neg());
            return c.add(b, a.lt(b)).lanewise(NEG, a.eq(b)).addIndex(2);
        }

        static Object special(Vector<Object> a, Vector<Object> b, int p) {
            if (FLOATING) {
                return a.abs().lanewise(SQRT).lanewise(FMA, a, b).div(b).lanewise(FMA, b, b, a.lt(b));
            }
            Vector<Object> c = a.lanewise(LSHL, p).lanewise(XOR, b.lanewise(ASHR, 3)).lanewise(OR, a.lanewise(LSHR, p));
            return List.of(c.lanewise(ROL, p).lanewise(AND_NOT, b.lanewise(BIT_COUNT)).lanewise(REVERSE_BYTES),
                    a.lanewise(SADD, b).lanewise(UMIN, b).lanewise(SUSUB, c),
                    a.lanewise(SSUB, b).lanewise(UMAX, b).lanewise(SUADD, c).lanewise(ROR, b));
        }

        static Object masks(Vector<Object> a, Vector<Object> b, int p) {
            VectorMask<Object> m = a.compare(GE, b).xor(VectorMask.fromLong(S, 0x9e3779b97L * p));
            VectorMask<Object> n = a.compare(FLOATING ? NE : UGT, b, m).or(VectorMask.fromArray(S, FLAGS, 1).not());
            m.intoArray(FLAGS, p % N);
            long counts = m.trueCount() + 99 * m.firstTrue() + 9999 * n.lastTrue() + (m.laneIsSet(p % N) ? 7 : 0);
            return List.of(counts, m.toLong(), m.anyTrue(), n.allTrue(), n.andNot(m), a.blend(b, n));
        }

        static Object reductions(Vector<Object> a, Vector<Object> b, int p) {
            long sum = a.reduceLanesToLong(ADD) + b.reduceLanesToLong(ADD, a.lt(b));
            return List.of(sum, a.reduceLanesToLong(MIN, a.lt(b)), b.reduceLanesToLong(MAX),
                    b.reduceLanesToLong(FLOATING ? MIN : MUL));
        }

        static Object lanes(Vector<Object> a, Vector<Object> b, int p) {
            Vector<Object> c = a.rearrange(SHUFFLE).add(b.rearrange(SHUFFLE, a.lt(b))).slice(p % N, b);
            return switch ((Vector<?>) c) {
                case ByteVector v -> v.withLane(5, v.lane(N - 1)).selectFrom(v);
                case ShortVector v -> v.withLane(p % N, v.lane(3)).selectFrom(v, v.neg());
                case IntVector v -> v.withLane(0, v.lane(p % N)).selectFrom(v, v.not());
                case LongVector v -> v.withLane(N - 1, v.lane(0));
                case FloatVector v -> v.withLane(1, v.lane(N - 1));
                case DoubleVector v -> v.withLane(0, v.lane(p % N));
                default -> null;
            };
        }

        static Object conversions(Vector<Object> a, Vector<Object> b, int p) {
            return List.of(a.castShape(ByteVector.SPECIES_64, 0), a.castShape(ShortVector.SPECIES_128, 0),
                    a.castShape(IntVector.SPECIES_256, 0), a.castShape(DoubleVector.SPECIES_128, 0),
                    a.castShape(FloatVector.SPECIES_128, 0), a.reinterpretShape(LongVector.SPECIES_128, 0),
                    a.reinterpretAsBytes().convert(ZERO_EXTEND_B2I, 1));
        }

        static Object memory(Vector<Object> a, Vector<Object> b, int p) {
            a.intoMemorySegment(MEMORY, p, FLOATING ? LITTLE_ENDIAN : BIG_ENDIAN);
            b.intoMemorySegment(MEMORY, p, LITTLE_ENDIAN, a.lt(b));
            return S.fromMemorySegment(MEMORY, p, LITTLE_ENDIAN);
        }

        /** The last case throws while vectors are live. */
        static Object loop(int p) {
            Vector<Object> sum = S.zero(), last = S.broadcast(1);
            VectorMask<Object> seen = S.maskAll(false);
            try {
                for (int i = 0; i < 3 * N + (p == CASES - 1 ? 1 : 0); i += N) {
                    Vector<Object> swapped = sum.add(S.fromArray(A, i));
                    seen = seen.xor(swapped.lt(last));
                    sum = last;
                    last = p % 3 == 0 ? swapped.neg() : swapped;
                }
            } catch (IndexOutOfBoundsException e) {
                return List.of(e.getMessage(), sum, last, seen);
            }
            return List.of(sum, last, seen);
        }

        static Object call(int kernel, int p) {
            Vector<Object> a = S.fromArray(A, p % N), b = S.fromArray(B, 2 * N - p % N);
            return switch (kernel) {
                case 0 -> arithmetic(a, b, p);
                case 1 -> special(a, b, p);
                case 2 -> masks(a, b, p);
                case 3 -> reductions(a, b, p);
                case 4 -> lanes(a, b, p);
                case 5 -> conversions(a, b, p);
                case 6 -> memory(a, b, p);
                default -> loop(p);
            };
        }

        public void run() {
            List<Integer> digests = new ArrayList<>();
            for (int kernel = 0; kernel < 8; kernel++) {
                for (int round = 0; round < 60; round++) {
                    call(kernel, round % (CASES - 1));
                }
                int digest = 0;
                for (int p = 0; p < CASES; p++) {
                    digest = 31 * digest + call(kernel, p).toString().hashCode();
                }
                digests.add(digest);
            }
            System.out.println(S + " " + digests);
        }
    }

    static void tails(int length, int start) {
        VectorSpecies<Integer> ints = IntVector.SPECIES_128;
        VectorSpecies<Byte> bytes = ByteVector.SPECIES_128;
        for (int i = start; i < length; i += ints.length()) {
            VectorMask<Integer> m = ints.indexInRange(i, length);
            IntVector.fromArray(ints, INTS, i, m).add(i).intoArray(INTS, i, m);
        }
        for (int i = start; i < length; i += bytes.length()) {
            VectorMask<Byte> m = bytes.indexInRange(i, length);
            ByteVector.fromArray(bytes, BYTES, i, m).add((byte) i).intoArray(BYTES, i, m);
        }
    }

    static final int[] INTS = new int[41];
    static final byte[] BYTES = new byte[41];
    static Object escaped;

    /** Long enough to be replaced while it runs, with vectors live across collections and calls. */
    static Object lasting() {
        LongVector sum = LongVector.broadcast(LongVector.SPECIES_256, 3).addIndex(5), other = null;
        for (int i = 0; i < 20_000; i++) {
            sum = sum.mul(3).add(i);
            escaped = new long[100];
            if (i % 5000 == 4999) {
                System.gc();
                other = sum;
            }
        }
        synchronized (sum) {
            return List.of(sum, other);
        }
    }

    public static void main(String[] args) throws Exception {
        for (VectorSpecies<?> species : List.of(ByteVector.SPECIES_128, ShortVector.SPECIES_256, IntVector.SPECIES_64,
                LongVector.SPECIES_256, FloatVector.SPECIES_128, DoubleVector.SPECIES_256)) {
            next = species;
            ((Runnable) new Loader().define(Loader.bytesOf("VectorApi$Kernels")).getConstructor().newInstance()).run();
        }
        for (int round = 0; round < 200; round++) {
            escaped = IntVector.broadcast(IntVector.SPECIES_512, round).addIndex(1);
            tails(41 - round % 3, round % 7 - 2);
        }
        Show.line(escaped, INTS, BYTES, lasting());
        for (VectorSpecies<Float> floats : List.of(FloatVector.SPECIES_128, FloatVector.SPECIES_256)) {
            Show.line(Math.round(1000 * FloatVector.broadcast(floats, 2).lanewise(EXP).lanewise(ATAN2, 3).lane(3)));
        }
        Show.effect("past the end", () -> tails(43, 0));
    }
}
