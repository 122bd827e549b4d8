// options: -XX:-OmitStackTraceInFastThrow
// stress interval: 20000
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Whatever looks at a stack sees the methods that were inlined, and overflowing one leaves all in order. */
public class InlinedFrames {
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    static final Object LOCK = new Object();
    static int[] nothing;
    static volatile boolean isReleased;

    static class Middle {
        static Object pass(Supplier<?> view) {
            return Inner.look(view);
        }
    }

    static class Inner {
        static synchronized Object look(Supplier<?> view) {
            return view.get();
        }

        static Class<?> caller() { return WALKER.getCallerClass(); }
    }

    static List<String> ours(Stream<StackTraceElement> frames) {
        return frames.filter(frame -> frame.getClassName().startsWith("InlinedFrames"))
                .map(frame -> frame.getMethodName() + ":" + frame.getLineNumber()).toList();
    }

    static Object trace(Throwable e) { return ours(Arrays.stream(e.getStackTrace())); }

    /** Each view is seen many times, rarely enough to be quick, and must always be the same. */
    static void view(String label, Supplier<?> view) {
        var seen = new java.util.LinkedHashSet<Object>();
        Hot.run(i -> seen.add(Middle.pass(i % 64 == 0 ? view : () -> "idle")) ? 1 : 0);
        Show.line(label, seen);
    }

    static int depth;

    static int descend(int n) {
        int[] local = {n, n + 1};
        synchronized (LOCK) {
            try {
                depth++;
                return n == 0 ? 0 : step(local[0]) + local[1];
            } finally {
                depth--;
            }
        }
    }

    static int step(int n) { return descend(n - 1); }

    static class Base { int value() { return 1; } }
    static class Late extends Base { int value() { return 2; } }
    static Base base = new Base();

    /** Deoptimises at the very end of the stack, where baseline frames need more room than there is. */
    static long deoptimiseAtTheEnd(int n, Base other) {
        long a = n * 3L, b = n * 5L, c = n * 7L;
        try {
            return n == 0 ? 0 : deoptimiseAtTheEnd(n - 1, other) + a + b + c + base.value();
        } catch (StackOverflowError e) {
            return other.value();
        }
    }

    public static void main(String[] args) throws Exception {
        view("new", () -> trace(new Throwable()));
        view("walker", () -> WALKER.walk(frames -> ours(frames.map(StackWalker.StackFrame::toStackTraceElement))));
        view("indices", () -> WALKER.walk(frames -> frames.limit(3).map(StackWalker.StackFrame::getByteCodeIndex).toList()));
        view("callers", () -> List.of(Inner.caller(), MethodHandles.lookup().lookupClass(), Thread.holdsLock(Inner.class)));
        view("implicit", () -> {
            try {
                return Middle.pass(() -> nothing[0]);
            } catch (NullPointerException e) {
                return List.of(e.getMessage(), trace(e));
            }
        });

        Thread parked = Show.start(() -> Hot.run(i -> Middle.pass(() -> {
            while (i == 29_999 && !isReleased) LockSupport.park();
            return "";
        }).hashCode()));
        Show.eventually(() -> parked.getState() == Thread.State.WAITING);
        Show.line(ours(Arrays.stream(parked.getStackTrace())));
        isReleased = true;
        LockSupport.unpark(parked);
        parked.join();

        Hot.run(i -> descend(3) + deoptimiseAtTheEnd(3, base));
        for (int i = 0; i < 3; i++) Show.thrown("overflow", () -> descend(-1));
        Show.line(depth, Thread.holdsLock(LOCK), descend(100));
        Base late = (Base) Class.forName("InlinedFrames$Late").getDeclaredConstructor().newInstance();
        Hot.run(i -> deoptimiseAtTheEnd(3, base));
        Show.line(deoptimiseAtTheEnd(-1, late) != 0);
    }
}
