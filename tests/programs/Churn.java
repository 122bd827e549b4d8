// options: -Xmx32m
// stress interval: 20000
import java.util.Random;

/** Objects keep their fields and identity while several threads churn through many times the heap. */
public class Churn {
    static final class Node {
        final long id;
        final int hash;
        Node next;
        long[] payload;

        Node(long id, boolean hashed) {
            this.id = id;
            hash = hashed ? System.identityHashCode(this) : 0;
            payload = new long[] {id};
        }

        boolean intact() {
            return payload[0] == id && (hash == 0 || hash == System.identityHashCode(this));
        }
    }

    static long churn() {
        Random random = new Random(1);
        Node[] table = new Node[4000];
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            Node node = new Node(i, i % 5 == 0), old = table[random.nextInt(table.length)];
            if (old != null) {
                if (!old.intact() || old.next != null && !old.next.intact()) throw new AssertionError(old.id);
                sum += old.id + (old.next == null ? 0 : old.next.id);
                node.next = old.next = new Node(-i, false);
                (old.payload = new long[1 + random.nextInt(i % 5000 == 0 ? 100_000 : 60)])[0] = old.id;
            }
            table[random.nextInt(table.length)] = node;
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Show.inParallel(3, () -> Show.line(churn()));

        Node chain = null;
        for (int i = 0; i < 100_000; i++) {
            Node node = new Node(i, false);
            node.next = chain;
            chain = node;
        }
        System.gc();
        int length = 0;
        for (; chain != null && chain.intact(); chain = chain.next) length++;
        Show.line(length);
    }
}
