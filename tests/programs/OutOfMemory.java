// options: -Xmx16m -XX:MaxDirectMemorySize=1m
// stress interval: 50000
import java.nio.ByteBuffer;

public class OutOfMemory {
    static Object[] chain;

    /** The handler lets go before it allocates. */
    static String fill(int size) {
        try {
            while (true) chain = new Object[] {chain, new byte[size]};
        } catch (OutOfMemoryError e) {
            chain = null;
            return e.toString();
        }
    }

    public static void main(String[] args) throws Exception {
        Show.line("start");
        for (int round = 0; round < 2; round++) {
            for (int size : new int[] {100, 10_000, 3_000_000}) Show.line(size, fill(size));
        }
        Show.start(() -> Show.line("in a thread", fill(1000))).join();
        Show.value("one array", () -> new long[10_000_000].length);
        Show.value("the longest", () -> new long[Integer.MAX_VALUE].length);
        Show.value("two dimensions", () -> new int[5000][5000].length);
        Show.thrown("direct", () -> ByteBuffer.allocateDirect(2 << 20));
        Show.line(new byte[6_000_000].length, Runtime.getRuntime().maxMemory() <= 16 << 20);
    }
}
