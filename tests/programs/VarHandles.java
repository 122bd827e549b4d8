import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

public class VarHandles {
    boolean flag;
    byte tiny, neighbour = 9;
    short small;
    char letter;
    int whole;
    long wide;
    float single;
    double real;
    String text;
    final int fixed = 1;
    static long shared;

    static void exercise(String name, Object first, Object second) throws Exception {
        var holder = new VarHandles();
        VarHandle handle = MethodHandles.lookup().unreflectVarHandle(VarHandles.class.getDeclaredField(name));
        handle.setRelease(holder, first);
        Show.line(name, handle.getAcquire(holder), handle.getAndSet(holder, second), handle.getVolatile(holder),
                  handle.compareAndSet(holder, first, first), handle.compareAndExchange(holder, second, first));
        Show.value("add", () -> handle.getAndAdd(holder, second));
        Show.value("xor", () -> handle.getAndBitwiseXor(holder, second));
        Show.line(handle.get(holder), holder.neighbour);
    }

    public static void main(String[] args) throws Exception {
        exercise("flag", true, false);
        exercise("tiny", (byte) -3, (byte) -128);
        exercise("small", (short) -3, (short) 300);
        exercise("letter", 'π', 'b');
        exercise("whole", -3, Integer.MIN_VALUE);
        exercise("wide", -3L, 1L << 40);
        exercise("single", -0f, 1.5f);
        exercise("real", -2.5, 1e300);
        exercise("text", "first", "second");

        var lookup = MethodHandles.lookup();
        VarHandle counter = lookup.findStaticVarHandle(VarHandles.class, "shared", long.class);
        VarHandle bytes = MethodHandles.arrayElementVarHandle(byte[].class);
        byte[] array = new byte[12];
        Show.inParallel(3, () -> {
            for (int i = 0; i < 3001; i++) {
                counter.getAndAdd(1L);
                bytes.getAndAdd(array, i % 4, (byte) 1);
                VarHandle.fullFence();
            }
        });
        MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN).set(array, 3, 0x0102030405060708L);
        Show.line(shared, array, MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN).get(array, 5));

        ByteBuffer direct = ByteBuffer.allocateDirect(16).put(array);
        Show.line(direct.getDouble(3), direct.order(ByteOrder.BIG_ENDIAN).flip().asShortBuffer().get(2));
        Show.value("bounds", () -> bytes.get(array, 12));
        Show.thrown("final", () -> lookup.findVarHandle(VarHandles.class, "fixed", int.class).set(new VarHandles(), 2));
        Show.thrown("store check", () -> MethodHandles.arrayElementVarHandle(Object[].class).setVolatile(new String[1], 0, 1));
        Show.thrown("type", () -> counter.set("text"));
    }
}
