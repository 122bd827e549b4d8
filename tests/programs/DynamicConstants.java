import static java.lang.constant.ConstantDescs.*;

import java.lang.constant.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/** Dynamic constants and call sites: their values, and that each is resolved once, for good or ill. */
public class DynamicConstants {
    static final ClassDesc SELF = ClassDesc.of("DynamicConstants");
    static final AtomicInteger calls = new AtomicInteger();
    static final CyclicBarrier racers = new CyclicBarrier(3);

    public static Object make(MethodHandles.Lookup lookup, String name, Class<?> type, Object... values) throws Exception {
        calls.incrementAndGet();
        return switch (name) {
            case "first" -> values[0];
            case "all" -> Arrays.asList(values);
            case "nothing" -> null;
            case "race" -> new int[racers.await()];
            case "error" -> throw new LinkageError("from the bootstrap method");
            default -> throw new Exception(name);
        };
    }

    public static CallSite link(MethodHandles.Lookup lookup, String name, MethodType type) {
        calls.incrementAndGet();
        if (name.equals("none")) return null;
        return new ConstantCallSite(MethodHandles.constant(name.equals("fits") ? Object.class : String.class, name));
    }

    static ConstantDesc constant(String name, ClassDesc type, ConstantDesc... values) {
        return DynamicConstantDesc.ofNamed(ofConstantBootstrap(SELF, "make", CD_Object, CD_Object.arrayType()), name, type, values);
    }

    static Class<?> loading(ConstantDesc constant, ClassDesc type) {
        return new Loader().withRun("Loads", code -> {
            code.loadConstant(constant);
            if (type.isPrimitive()) code.invokestatic(CD_String, "valueOf", MethodTypeDesc.of(CD_String, type));
            code.areturn();
        });
    }

    static void twice(String label, Class<?> holder, boolean fails) {
        if (fails) Show.thrown(label, () -> Loader.run(holder));
        else Show.value(label, () -> Loader.run(holder));
        try {
            Show.line("again", Loader.run(holder));
        } catch (Throwable e) {
            // Whether a repeated error still has its cause is up to the VM.
            Show.line("again", e.getClass());
        }
        Show.line("calls", calls.getAndSet(0));
    }

    public static void main(String[] args) throws Exception {
        for (ClassDesc type : List.of(CD_int, CD_long, CD_float, CD_double, CD_Object)) {
            twice(type.displayName(), loading(constant("first", type, -7), type), false);
        }
        twice("boolean", loading(constant("first", CD_boolean, TRUE), CD_boolean), false);
        twice("null", loading(constant("nothing", CD_String), CD_String), false);
        ConstantDesc inner = constant("all", CD_List, 1L << 40, 2.5f, 0.1, "π");
        twice("nested", loading(constant("all", CD_List, inner, inner, NULL, CD_int, CD_Map, MTD_void, BSM_NULL_CONSTANT), CD_List), false);
        twice("exception", loading(constant("exception", CD_Object), CD_Object), true);
        twice("error", loading(constant("error", CD_Object), CD_Object), true);
        twice("wrong type", loading(constant("first", CD_List, "text"), CD_List), true);
        twice("null for int", loading(constant("nothing", CD_int), CD_int), true);
        twice("absent class", loading(constant("first", CD_Object, ClassDesc.of("Absent")), CD_Object), true);

        Class<?> raced = loading(constant("race", CD_Object), CD_Object);
        Set<Object> winners = ConcurrentHashMap.newKeySet();
        Show.inParallel(3, () -> winners.add(Loader.run(raced)));
        Show.line("winners", winners.size(), calls.getAndSet(0));

        for (String name : List.of("fits", "misfit", "none")) {
            var site = DynamicCallSiteDesc.of(ofCallsiteBootstrap(SELF, "link", CD_CallSite), name, Loader.RETURNS_OBJECT);
            Class<?> holder = new Loader().withRun("Calls", code -> code.invokedynamic(site).invokedynamic(site).areturn());
            twice(name, holder, !name.equals("fits"));
        }
    }
}
