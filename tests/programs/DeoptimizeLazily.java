// stress interval: 20000
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.SwitchPoint;
import java.util.concurrent.CountDownLatch;

/** What optimised code took for granted stops being true while that code is on a stack. */
public class DeoptimizeLazily {
    static class First { int value() { return 1; } }
    static class FirstLate extends First { int value() { return 100; } }
    interface Second { int value(); }
    static class SecondEarly implements Second { public int value() { return 2; } }
    static class SecondLate implements Second { public int value() { return 200; } }
    static class Third { int value() { return 3; } }
    static class ThirdLate extends Third { int value() { return 300; } }
    static class Fourth { int value() { return 4; } }
    static class FourthLate extends Fourth { int value() { return 400; } }
    static class Fifth { int value() { return 5; } }
    static class FifthLate extends Fifth { int value() { return 500; } }

    static final class Pair {
        long left;
        double right;
    }

    static First first = new First();
    static Second second = new SecondEarly();
    static Third third = new Third();
    static Fourth fourth = new Fourth();
    static volatile Fifth fifth = new Fifth();

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 6));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final SwitchPoint SWITCH = new SwitchPoint();
    static final MethodHandle GUARDED = SWITCH.guardWithTest(MethodHandles.constant(int.class, 7), MethodHandles.constant(int.class, 700));

    /** So many classes share one call that it stays a call, and the change happens beneath the optimised frame. */
    static final Show.Value[] EVENTS = {() -> "a", () -> "b", () -> "c", () -> "d", null};

    static double event(int which) {
        try {
            return EVENTS[which].get().toString().length() + 0.25;
        } catch (RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    @SuppressWarnings("unchecked")
    static <T> T load(String name) throws Exception {
        return (T) Class.forName("DeoptimizeLazily$" + name).getDeclaredConstructor().newInstance();
    }

    static long bySubclass(int which) {
        Pair pair = new Pair();
        pair.left = first.value();
        synchronized (pair) {
            pair.right = event(which);
            return pair.left + (long) (pair.right * 4) + first.value();
        }
    }

    static synchronized long byImplementer(int which) {
        return second.value() + (long) event(which) + second.value();
    }

    static long whileThrowing(int which) {
        Pair pair = new Pair();
        pair.left = third.value();
        try {
            pair.left += (long) event(which);
        } catch (IllegalStateException e) {
            pair.left += 1000;
        }
        return pair.left + third.value();
    }

    static long inRecursion(int depth, int which) {
        return (depth == 0 ? (long) event(which) : inRecursion(depth - 1, which)) + fourth.value();
    }

    static long byCallSite(int which) {
        try {
            int before = (int) CURRENT.invokeExact() + (int) GUARDED.invokeExact();
            return before + (long) event(which) + (int) CURRENT.invokeExact() + (int) GUARDED.invokeExact();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void check(String label, java.util.function.IntToLongFunction code, Show.Value change) {
        long before = Hot.run(i -> code.applyAsLong(i & 3));
        EVENTS[4] = change;
        Show.line(label, before, code.applyAsLong(4), Hot.run(i -> code.applyAsLong(i & 3)));
    }

    public static void main(String[] args) throws Exception {
        check("subclass", DeoptimizeLazily::bySubclass, () -> (first = load("FirstLate")) != null);
        check("implementer", DeoptimizeLazily::byImplementer, () -> (second = load("SecondLate")) != null);
        check("throwing", DeoptimizeLazily::whileThrowing, () -> {
            third = load("ThirdLate");
            System.gc();
            throw new IllegalStateException();
        });
        check("recursion", which -> inRecursion(which == 4 ? 500 : 3, which), () -> (fourth = load("FourthLate")) != null);
        check("call site", DeoptimizeLazily::byCallSite, () -> {
            SITE.setTarget(MethodHandles.constant(int.class, 600));
            return "set";
        });
        check("switch point", DeoptimizeLazily::byCallSite, () -> {
            SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
            return "invalidated";
        });

        // These threads leave their loops only if their own frames are deoptimised.
        var spinning = new CountDownLatch(2);
        Thread onClass = Show.start(() -> {
            for (long turn = 0; fifth.value() == 5; turn++) if (turn == 1000) spinning.countDown();
        });
        Thread onSite = Show.start(() -> {
            for (long turn = 0; (int) CURRENT.invokeExact() == 600; turn++) if (turn == 1000) spinning.countDown();
        });
        spinning.await();
        Thread.sleep(100);
        fifth = load("FifthLate");
        SITE.setTarget(MethodHandles.constant(int.class, 0));
        MutableCallSite.syncAll(new MutableCallSite[] {SITE});
        Show.line(Show.eventually(() -> !onClass.isAlive() && !onSite.isAlive()));
    }
}
