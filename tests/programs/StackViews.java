import java.lang.StackWalker.Option;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

/** Prints stack traces, walks and other threads' stacks. */
public class StackViews {
    static <T> T nested(int depth, java.util.function.Supplier<T> action) {
        return depth == 0 ? action.get() : nested(depth - 1, action);
    }

    public static Class<?> caller() {
        return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static class Other {
        static Object ask() throws Exception { return StackViews.class.getMethod("caller").invoke(null); }
    }

    static String ours(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(e -> e.getClassName().equals("StackViews")).toList().toString();
    }

    public static void main(String[] args) throws Exception {
        System.out.println(Arrays.toString(nested(1, () -> new Throwable().getStackTrace())));
        try {
            new int[0].clone().wait();
        } catch (IllegalMonitorStateException e) {
            StackTraceElement top = e.getStackTrace()[0];
            System.out.println(top + " " + top.getLineNumber() + " " + top.getModuleName());
        }
        StackWalker walker = StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE);
        nested(1, () -> walker.walk(frames -> frames.toList())).forEach(frame ->
            System.out.println(frame + " " + frame.getByteCodeIndex() + " " + frame.getMethodType()));
        System.out.println(nested(1000, () -> walker.walk(frames -> frames.count())).longValue());
        System.out.println(nested(40, () -> walker.walk(outer -> outer.mapToLong(frame -> walker.walk(inner -> inner.limit(1).count())).sum())).longValue());
        System.out.println(nested(0, () -> StackWalker.getInstance(Option.SHOW_HIDDEN_FRAMES)
            .walk(frames -> frames.anyMatch(frame -> frame.getClassName().contains("$$Lambda")))).booleanValue());
        System.out.println(StackWalker.getInstance(Option.DROP_METHOD_INFO).walk(frames -> frames.map(frame -> frame.getClassName()).toList()).toString());
        System.out.println(Other.ask());

        Thread parked = new Thread(() -> { while (!Thread.interrupted()) LockSupport.park(); });
        System.out.println(parked.getStackTrace().length);
        parked.start();
        while (parked.getState() != Thread.State.WAITING) Thread.yield();
        System.out.println(parked.getStackTrace()[0] + " " + ours(parked.getStackTrace()));
        System.out.println(ours(Thread.getAllStackTraces().get(parked)));
        parked.interrupt();
        parked.join();
        System.out.println(parked.getStackTrace().length);
    }
}
