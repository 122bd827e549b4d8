import static java.lang.foreign.ValueLayout.*;
import static java.nio.file.StandardOpenOption.*;

import java.lang.foreign.*;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.*;

/** Each way to touch a mapped file past its end throws, and leaves the VM sound. */
public class TruncatedMapping {
    static final int SIZE = 1 << 18, GONE = SIZE / 2;
    static volatile long sink;

    static void attempt(String name, Runnable access) {
        String kept = new StringBuilder(name).append(':').toString();
        try {
            access.run();
            // HotSpot delivers the error late, at the next return from the VM.
            Thread.yield();
            Thread.sleep(1);
            System.out.println(kept + " no fault");
        } catch (InternalError | InterruptedException error) {
            System.gc();
            System.out.println(kept + " " + error);
        }
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.createTempFile("truncated", ".bin");
        try (var channel = FileChannel.open(file, READ, WRITE, DELETE_ON_CLOSE); var arena = Arena.ofConfined()) {
            MemorySegment map = channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE, arena);
            map.fill((byte) 7);
            channel.truncate(GONE / 2);
            MemorySegment heap = MemorySegment.ofArray(new int[SIZE / 4]);
            VarHandle ints = JAVA_INT.varHandle();
            OfInt swapped = JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN);

            attempt("what is left", () -> sink = map.get(JAVA_LONG, 8));
            attempt("get byte", () -> sink = map.get(JAVA_BYTE, GONE));
            attempt("get double", () -> sink = (long) map.get(JAVA_DOUBLE, GONE));
            attempt("set long", () -> map.set(JAVA_LONG, GONE, 1L << 40));
            attempt("get volatile", () -> sink = (int) ints.getVolatile(map, (long) GONE));
            attempt("set volatile", () -> ints.setVolatile(map, (long) GONE, 1));
            attempt("exchange", () -> sink = (int) ints.getAndSet(map, (long) GONE, 1));
            attempt("buffer", () -> sink = map.asByteBuffer().getInt(GONE));
            attempt("copy out", () -> heap.copyFrom(map));
            attempt("copy in", () -> map.asSlice(GONE).copyFrom(heap.asSlice(GONE)));
            attempt("copy swapping", () -> MemorySegment.copy(map, swapped, 0, heap, JAVA_INT, 0, SIZE / 4));
            attempt("fill", () -> map.asSlice(GONE).fill((byte) 1));
            System.out.println(Long.toHexString(map.get(JAVA_LONG, 0)));
        }
    }
}
