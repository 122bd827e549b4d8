// options: --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED
import java.lang.reflect.Method;

/** The JDK's `@Contended` fields have cache lines of their own. */
public class Contended {
    static long offset(String holder, String field) throws Exception {
        Class<?> unsafe = Class.forName("jdk.internal.misc.Unsafe");
        Method offset = unsafe.getMethod("objectFieldOffset", Class.class, String.class);
        return (long) offset.invoke(unsafe.getMethod("getUnsafe").invoke(null), Class.forName(holder), field);
    }

    public static void main(String[] arguments) throws Exception {
        String pool = "java.util.concurrent.ForkJoinPool";
        System.out.println(offset("java.util.concurrent.atomic.Striped64$Cell", "value") >= 128);
        System.out.println(offset(pool, "ctl") - offset(pool, "queues") >= 128);
        System.out.println(Math.abs(offset(pool, "ctl") - offset(pool, "parallelism")) <= 8);
    }
}
