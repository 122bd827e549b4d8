import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.ArrayList;
import java.util.List;

public class Handles {
    static class Base {
        public String toString() { return "base"; }
    }

    static double shared = 1.5;
    private long own = 7;

    private String secret(char c) { return "secret " + c; }
    static int add(int a, int b) { return a + b; }
    static boolean positive(int a) { return a > 0; }
    static int recover(ArithmeticException e, int a) { return -a; }
    public String toString() { return "handles"; }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        MethodType binary = methodType(int.class, int.class, int.class);
        MethodHandle add = lookup.findStatic(Handles.class, "add", binary);
        MethodHandle divide = lookup.findStatic(Math.class, "floorDiv", binary);
        MethodHandle text = lookup.findVirtual(Object.class, "toString", methodType(String.class));
        Handles self = (Handles) lookup.findConstructor(Handles.class, methodType(void.class)).invokeExact();

        Show.line((int) add.invokeExact(1, 2), add.invoke((short) 1, Integer.valueOf(2)), add, lookup.revealDirect(add));
        Show.line(text.invoke(new Base()), text.invoke(self), text.invoke(5));
        Show.line(lookup.findVirtual(List.class, "size", methodType(int.class)).invoke(new ArrayList<>(List.of(1))));
        Show.line(lookup.findVirtual(Handles.class, "secret", methodType(String.class, char.class)).invoke(self, 'c'));
        MethodHandle inherited = lookup.findSpecial(Object.class, "toString", methodType(String.class), Handles.class);
        Show.line(((String) inherited.invoke(self)).startsWith("Handles@"));
        lookup.findSetter(Handles.class, "own", long.class).invoke(self, 1L << 40);
        Show.line(self.own, lookup.findStaticGetter(Handles.class, "shared", double.class).invoke());
        Show.line(lookup.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[] {1}));
        Show.line(lookup.findStatic(List.class, "of", methodType(List.class, Object[].class)).invoke(1, "b", 2.5));

        Show.value("inexact", () -> (long) add.invokeExact(1, 2));
        Show.value("inconvertible", () -> add.invoke("a", 2));
        Show.thrown("null receiver", () -> text.invoke((Object) null));
        Show.thrown("absent", () -> lookup.findStatic(Handles.class, "absent", binary));
        Show.thrown("not virtual", () -> lookup.findVirtual(Handles.class, "add", binary));
        Show.thrown("private", () -> lookup.findGetter(String.class, "value", byte[].class));

        MethodHandle increment = insertArguments(add, 1, 1), tenOver = insertArguments(divide, 0, 10);
        MethodHandle positive = lookup.findStatic(Handles.class, "positive", methodType(boolean.class, int.class));
        MethodHandle recover = lookup.findStatic(Handles.class, "recover", methodType(int.class, ArithmeticException.class, int.class));
        MethodHandle[] combined = {
            guardWithTest(positive, increment, identity(int.class)),
            catchException(tenOver, ArithmeticException.class, recover),
            foldArguments(add, increment),
            filterReturnValue(permuteArguments(add, increment.type(), 0, 0), increment),
            countedLoop(identity(int.class), identity(int.class), dropArguments(add, 2, int.class)),
            tableSwitch(identity(int.class), increment, tenOver),
            exactInvoker(increment.type()).bindTo(increment),
        };
        for (MethodHandle handle : combined) {
            // Often enough for the JDK to make a class of its own for the handle.
            int sum = 0;
            for (int i = -100; i < 100; i++) sum += (int) handle.invokeExact(i);
            Show.line(sum);
        }

        for (CallSite site : List.of(new MutableCallSite(increment), new VolatileCallSite(increment))) {
            MethodHandle invoker = site.dynamicInvoker();
            Object before = invoker.invoke(5);
            site.setTarget(tenOver);
            Show.line(before, invoker.invoke(5));
        }
        SwitchPoint point = new SwitchPoint();
        MethodHandle guarded = point.guardWithTest(increment, tenOver);
        Show.line(guarded.invoke(2));
        SwitchPoint.invalidateAll(new SwitchPoint[] {point});
        Show.line(guarded.invoke(2));
    }
}
