// stress interval: 20000
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntUnaryOperator;
import java.util.stream.*;

/** Down-calls and up-calls with every kind of argument and result, across threads and collections. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_INT, JAVA_INT);

    static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), type, options);
    }

    static MethodHandle own(String name, Class<?> result, Class<?> parameter) throws Exception {
        return MethodHandles.lookup().findStatic(ForeignCalls.class, name, MethodType.methodType(result, parameter));
    }

    static MemorySegment pointerTo(IntUnaryOperator operator, Arena arena) throws Exception {
        var apply = MethodHandles.lookup().findVirtual(IntUnaryOperator.class, "applyAsInt", UNARY.toMethodType());
        return LINKER.upcallStub(apply.bindTo(operator), UNARY, arena);
    }

    static double show(Object[] values) {
        System.out.println(Arrays.toString(values));
        return 0.125;
    }

    static void manyArguments(Arena arena) throws Throwable {
        var type = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_DOUBLE, JAVA_SHORT, JAVA_FLOAT, JAVA_INT,
                JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_BYTE, JAVA_DOUBLE, JAVA_CHAR, JAVA_FLOAT, JAVA_INT,
                JAVA_DOUBLE, JAVA_LONG, JAVA_FLOAT, JAVA_BYTE, JAVA_FLOAT, JAVA_SHORT, JAVA_DOUBLE, JAVA_LONG);
        var values = new ArrayList<Object>(List.of((byte) -1, 2.5, (short) -3, 4.5f, -5, 6.5, 7L << 33, 8.5f, (byte) -9,
                10.5, 'k', 12.5f, -13, 14.5, -15L << 33, 16.5f, (byte) -17, 18.5f, (short) -19, 20.5, 21L << 33));
        System.out.println(link("crowd", type).invokeWithArguments(values));
        var target = own("show", double.class, Object[].class).asCollector(Object[].class, values.size());
        values.addFirst(LINKER.upcallStub(target.asType(type.toMethodType()), type, arena));
        System.out.println(link("relay_crowd", type.insertArgumentLayouts(0, ADDRESS)).invokeWithArguments(values));
    }

    static MemorySegment collectAndKeep(MemorySegment value) {
        System.gc();
        return value;
    }

    static void structure(String name, Arena arena, MemoryLayout... members) throws Throwable {
        StructLayout layout = MemoryLayout.structLayout(members);
        MemorySegment value = arena.allocate(layout);
        for (int i = 0; i < layout.byteSize() / 4; i++) value.setAtIndex(JAVA_FLOAT, i, i + 1.5f);
        var type = FunctionDescriptor.of(layout, layout);
        var callback = LINKER.upcallStub(own("collectAndKeep", MemorySegment.class, MemorySegment.class), type, arena);
        var direct = (MemorySegment) link(name, type).invoke(arena, value);
        var relayed = (MemorySegment) link("relay_" + name, type.insertArgumentLayouts(0, ADDRESS)).invoke(arena, callback, value);
        System.out.println(name + " " + Arrays.toString(direct.toArray(JAVA_INT)) + " " + direct.mismatch(relayed));
    }

    static void variadics() throws Throwable {
        var type = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_INT);
        var values = new ArrayList<Object>(List.of(0));
        for (int pairs = 1; pairs <= 10; pairs++) {
            type = type.appendArgumentLayouts(JAVA_LONG, JAVA_DOUBLE);
            values.set(0, pairs);
            values.addAll(List.of((long) pairs, pairs + 0.25));
            if (pairs % 3 != 1) continue;
            System.out.println(link("sum_pairs", type, Linker.Option.firstVariadicArg(1)).invokeWithArguments(values));
        }
    }

    static void errnoAndTheHeap(Arena arena) throws Throwable {
        Linker.Option errno = Linker.Option.captureCallState("errno"), critical = Linker.Option.critical(true);
        var type = FunctionDescriptor.of(JAVA_FLOAT, JAVA_INT);
        MemorySegment outside = arena.allocate(Linker.Option.captureStateLayout());
        System.out.println(link("fail_with", type, errno).invoke(outside, 41) + " " + outside.get(JAVA_INT, 0));
        var square = link("square_all", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT), critical);
        for (var memory : List.of(MemorySegment.ofArray(new int[] {1, 2, 3, 4}), arena.allocateFrom(JAVA_INT, 5, 6, 7, 8))) {
            square.invoke(memory.asSlice(4), 2);
            Object result = link("fail_with", type, errno, critical).invoke(memory.asSlice(12), 43);
            System.out.println(result + " " + Arrays.toString(memory.toArray(JAVA_INT)));
        }
    }

    static int relay(MemorySegment callback, int value) {
        class Linked {
            static final MethodHandle RELAY = link("relay", UNARY.insertArgumentLayouts(0, ADDRESS));
        }
        try {
            return (int) Linked.RELAY.invokeExact(callback, value);
        } catch (Throwable problem) {
            throw new AssertionError(problem);
        }
    }

    static void nesting(Arena arena) throws Throwable {
        var self = new MemorySegment[1];
        self[0] = pointerTo(depth -> {
            int[] kept = {depth};
            if (depth > 0) return relay(self[0], depth - 1) + kept[0];
            System.gc();
            var names = StackWalker.getInstance().walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).toList());
            System.out.println(names);
            return 100;
        }, arena);
        System.out.println(relay(self[0], 3));
    }

    static void foreignThreads(Arena arena) throws Throwable {
        var seen = new LinkedHashSet<Thread>();
        var callback = pointerTo(value -> {
            seen.add(Thread.currentThread());
            System.gc();
            return Thread.currentThread().isDaemon() ? 10 * value : -1;
        }, arena);
        var onNewThread = link("on_new_thread", FunctionDescriptor.of(JAVA_INT, ADDRESS));
        System.out.println(onNewThread.invoke(callback) + " " + onNewThread.invoke(callback));
        System.out.println(seen.stream().map(Thread::getState).toList());
    }

    /** Calls come back, with their results, while another thread keeps stopping the world. */
    static void racingTheCollector(Arena arena) throws Throwable {
        var collector = Thread.ofPlatform().start(() -> IntStream.range(0, 20).forEach(i -> System.gc()));
        var callback = pointerTo(value -> new int[] {value}.clone()[0] + 1, arena);
        int wrong = 0;
        for (int i = 0; collector.isAlive(); i++) wrong += relay(callback, i) == 2 * i + 1 ? 0 : 1;
        System.out.println(wrong + " wrong");
    }

    static void freedStubsReleaseTheirTargets() throws Throwable {
        java.lang.ref.Reference<int[]> watch;
        try (var arena = Arena.ofConfined()) {
            int[] held = {5};
            watch = new java.lang.ref.WeakReference<>(held);
            System.out.println(relay(pointerTo(adding(held), arena), 1));
            held = null;
        }
        System.gc();
        System.out.println("released " + watch.refersTo(null));
    }

    static IntUnaryOperator adding(int[] amount) {
        return value -> value + amount[0];
    }

    /** The memory is large enough to be unmapped, so an access that outlived the arena would crash. */
    static void closingSharedArenas() throws Throwable {
        var outcomes = new TreeSet<String>();
        for (int round = 0; round < 4; round++) {
            var arena = Arena.ofShared();
            MemorySegment memory = arena.allocate(40 << 20), small = memory.asSlice(0, 1 << 16);
            var started = new CountDownLatch(1);
            var reader = Thread.ofPlatform().start(() -> {
                try {
                    for (; small.mismatch(memory.asSlice(1 << 16, 1 << 16)) < 0; started.countDown()) small.fill((byte) 0);
                } catch (IllegalStateException closed) {
                    outcomes.add(closed.getMessage());
                }
            });
            started.await();
            arena.close();
            reader.join();
        }
        System.out.println(outcomes);
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("ForeignCalls");
        try (var arena = Arena.ofShared()) {
            manyArguments(arena);
            structure("mixed", arena, JAVA_LONG, JAVA_DOUBLE);
            structure("quad", arena, JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT);
            structure("large", arena, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
            variadics();
            errnoAndTheHeap(arena);
            nesting(arena);
            foreignThreads(arena);
            racingTheCollector(arena);
        }
        freedStubsReleaseTheirTargets();
        closingSharedArenas();
    }
}
