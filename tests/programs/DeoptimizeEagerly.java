// options: -XX:-OmitStackTraceInFastThrow
// stress interval: 20000
import java.util.Arrays;

/** Optimised code meets what its profile never saw, and goes on with every value intact. */
public class DeoptimizeEagerly {
    static class Cell {
        int count;
        double weight;
        Cell next;

        Cell(int count, double weight) {
            this.count = count;
            this.weight = weight;
        }

        int size() { return count; }

        public String toString() { return count + "/" + weight + (next == null ? "" : next == this ? " itself" : " " + next.count); }
    }

    static class Twice extends Cell {
        Twice() { super(4, 0); }

        int size() { return 2 * count; }
    }

    static Object escaped;
    static int effects;

    static long allKinds(int i, long l, float f, double d, String s, boolean rare) {
        byte b = (byte) (i * 3);
        char c = (char) -i;
        // The operands before the conditional wait on the stack.
        return l * 3 + (long) (f / 2 + (d * 2 + (rare ? s.length() + b + c : 1))) + i;
    }

    static int checks(Cell cell, Object object, int[] array, int index, int divisor, Object[] store) {
        effects = 1;
        int sum = cell.size();
        effects = 2;
        sum += ((Cell) object).count;
        effects = 3;
        sum += array[index];
        effects = 4;
        sum /= divisor;
        effects = 5;
        store[0] = cell;
        effects = 6;
        return sum + new int[divisor].length;
    }

    static int replaced(int i, boolean rare) {
        Cell first = new Cell(i, 0.5), second = new Cell(i + 1, i / 4.0);
        long[] longs = {i, -1, 1L << 40};
        byte[] bytes = {(byte) i, -2};
        Object[] both = {first, second, first};
        first.next = second;
        second.next = second;
        first.count += 7;
        if (rare) Show.line(both, both[0] == both[2], first.next == both[1], longs, bytes);
        return first.count + second.count + (int) longs[0] + bytes[0];
    }

    static int lockedAndReplaced(int i, boolean rare) {
        Cell outer = new Cell(i, 1), inner = new Cell(2, 2);
        synchronized (outer) {
            synchronized (inner) {
                synchronized (outer) {
                    if (rare) {
                        escaped = outer;
                        outer.notifyAll();
                        Show.line(Thread.holdsLock(outer), Thread.holdsLock(inner));
                    }
                    outer.count += inner.count;
                }
            }
            if (rare) Show.line(Thread.holdsLock(outer), Thread.holdsLock(inner));
        }
        return outer.count;
    }

    synchronized int inSynchronized(int divisor) {
        return inStaticSynchronized(divisor) + 1;
    }

    static synchronized int inStaticSynchronized(int divisor) {
        if (divisor < 0) Show.line(Thread.holdsLock(DeoptimizeEagerly.class));
        return 100 / divisor;
    }

    static int fill(int[] array, int limit) {
        for (int i = 0; i < limit; i++) array[i] = i + limit;
        return array[0];
    }

    static long longLoop(int turns) {
        Cell cell = new Cell(0, 0);
        long sum = 0;
        synchronized (cell) {
            for (int i = 0; i < turns; i++) {
                sum += i ^ cell.count++;
                cell.weight += i % 3;
                if (i == turns - 5) Show.line(cell, Thread.holdsLock(cell));
            }
        }
        return sum + cell.count;
    }

    public static void main(String[] args) {
        Show.line(Hot.run(i -> allKinds(i, i * 77L, i, i / 3.0, "x", false)), allKinds(99, -1L << 40, 1.5f, 1e9, "four", true));

        Cell cell = new Cell(3, 0);
        int[] array = {1, 2};
        Object[] store = new Object[1];
        for (Show.Value surprise : new Show.Value[] {
            () -> checks(null, cell, array, 0, 1, store), () -> checks(new Twice(), cell, array, 0, 1, store),
            () -> checks(cell, "text", array, 0, 1, store), () -> checks(cell, cell, array, 2, 1, store),
            () -> checks(cell, cell, array, 0, 0, store), () -> checks(cell, cell, array, 0, 1, new String[1]),
            () -> checks(cell, cell, array, 0, -1, store),
        }) {
            Hot.run(i -> checks(cell, cell, array, i & 1, 1, store));
            Show.value("checks", surprise);
            Show.line(effects);
        }

        Show.line(Hot.run(i -> replaced(i, false)), replaced(300, true));
        Show.line(Hot.run(i -> lockedAndReplaced(i, false)), lockedAndReplaced(5, true), Thread.holdsLock(escaped));

        var shared = new DeoptimizeEagerly();
        for (int divisor : new int[] {-1, 0}) {
            Hot.run(i -> shared.inSynchronized(i + 1) + new DeoptimizeEagerly().inSynchronized(3));
            Show.value("synchronized", () -> shared.inSynchronized(divisor));
            Show.line(Thread.holdsLock(shared), Thread.holdsLock(DeoptimizeEagerly.class));
        }

        int[] row = new int[20];
        Hot.run(i -> fill(row, 20));
        Show.value("past the end", () -> fill(row, 21));
        Show.line(Arrays.toString(row), longLoop(3_000_000));
    }
}
