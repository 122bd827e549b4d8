// options: --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/jdk.internal.vm=ALL-UNNAMED --add-opens=java.base/jdk.internal.reflect=ALL-UNNAMED -ea:JdkInternals$Pool
import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.module.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.*;

/** Reaches libverify, module layers, the constant pool, thread snapshots and live frames. */
public class JdkInternals {
    static void show(Callable<Object> query) {
        try {
            System.out.println(Arrays.deepToString(new Object[] {query.call()}));
        } catch (Throwable e) {
            System.out.println(e instanceof InvocationTargetException ? e.getCause() : e);
        }
    }

    static Object call(Object receiver, String type, String name, Object... arguments) throws Exception {
        for (Method method : Class.forName(type).getDeclaredMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                method.setAccessible(true);
                return method.invoke(receiver, arguments);
            }
        }
        throw new NoSuchMethodException(name);
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
        Class<?> loaded(String name) { return findLoadedClass(name); }
    }

    static byte[] oldClass(String name, Consumer<CodeBuilder> code) {
        return ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of(name), c -> c.withVersion(49, 0)
            .withMethodBody("run", MethodTypeDesc.of(ConstantDescs.CD_Object), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code));
    }

    static Object runOld(Consumer<CodeBuilder> code) throws Exception {
        return new Loader().define(oldClass("Old", code)).getMethod("run").invoke(null);
    }

    static ModuleLayer layer(ClassLoader loader, String module, String packageName) {
        ModuleReference reference = new ModuleReference(ModuleDescriptor.newModule(module).version("1.2").packages(Set.of(packageName)).build(), null) {
            public ModuleReader open() { throw new UnsupportedOperationException(); }
        };
        ModuleFinder finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.of(reference).filter(r -> name.equals(module)); }
            public Set<ModuleReference> findAll() { return Set.of(reference); }
        };
        Configuration configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of(module));
        return ModuleLayer.boot().defineModules(configuration, name -> loader);
    }

    static class Pool {
        static long number = 1L << 40;
        static Object text() { return "text".repeat((int) number); }
    }

    static Object snapshot(Runnable body, Thread.State state) throws Exception {
        Thread thread = Thread.ofPlatform().name("watched").daemon().start(body);
        while (thread.getState() != state) Thread.sleep(1);
        String type = "jdk.internal.vm.ThreadSnapshot";
        Object snapshot = call(null, type, "of", thread);
        List<Object> facts = new ArrayList<>(List.of(call(snapshot, type, "threadName"), call(snapshot, type, "threadState")));
        StackTraceElement[] trace = (StackTraceElement[]) call(snapshot, type, "stackTrace");
        for (int depth = 0; depth < trace.length; depth++) {
            for (Object lock : ((Stream<?>) call(snapshot, type, "ownedMonitorsAt", depth)).toList()) facts.add(trace[depth] + " holds " + lock);
        }
        facts.add(call(snapshot, type, state == Thread.State.BLOCKED ? "blockedOn" : "waitingOn"));
        facts.add(call(snapshot, type, "parkBlocker") != null);
        return facts;
    }

    static synchronized void holdAndWait() {
        synchronized ("outer") {
            synchronized ("inner") {
                try { "inner".wait(); } catch (InterruptedException e) { throw new Error(e); }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        show(() -> runOld(c -> c.trying(b -> b.getstatic(ClassDesc.of("java.lang.Boolean"), "TRUE", ConstantDescs.CD_Boolean)
            .invokevirtual(ConstantDescs.CD_Object, "toString", MethodTypeDesc.of(ConstantDescs.CD_String)).areturn(),
            h -> h.catching(ConstantDescs.CD_Exception, b -> b.areturn()))));
        show(() -> runOld(c -> c.iconst_1().areturn()));
        show(() -> runOld(c -> c.ldc("x").invokevirtual(ConstantDescs.CD_Object, "clone", MethodTypeDesc.of(ConstantDescs.CD_Object)).areturn()));

        Loader loader = new Loader();
        loader.define(oldClass("p.Early", c -> c.aconst_null().areturn()));
        show(() -> new Object[] {loader.loaded("p.Early"), loader.loaded("p.Late"), loader.loaded("java.util.BitSet")});
        show(() -> layer(loader, "m", "p"));
        show(() -> layer(loader, "m", "q"));
        show(() -> layer(loader, "m", "r"));
        show(() -> layer(loader, "n", "q"));
        show(() -> {
            Class<?> c = loader.define(oldClass("q.Late", b -> b.aconst_null().athrow()));
            return c.getModule();
        });
        Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null);
        show(() -> Arrays.stream(Package.getPackages()).map(Package::getName).toList().contains("java.lang.reflect"));

        for (Class<?> c : List.of(Pool.class, int[].class, String[].class, int.class)) {
            show(() -> call(null, "jdk.internal.reflect.Reflection", "getClassAccessFlags", c));
        }
        show(() -> call(Pool.class, "java.lang.Class", "getClassFileVersion"));
        Pool.text();
        Object pool = call(Pool.class, "java.lang.Class", "getConstantPool");
        String type = pool.getClass().getName();
        int size = (int) call(pool, type, "getSize");
        for (int index = 0; index <= size; index++) {
            List<Object> answers = new ArrayList<>();
            for (String query : List.of("TagAt", "ClassAt", "ClassAtIfLoaded", "MethodAt", "FieldAtIfLoaded", "MemberRefInfoAt", "ClassRefIndexAt",
                    "NameAndTypeRefIndexAt", "NameAndTypeRefInfoAt", "LongAt", "StringAt", "UTF8At")) {
                try {
                    answers.add(call(pool, type, "get" + query, index));
                } catch (InvocationTargetException e) {
                    if (!e.getCause().getMessage().startsWith("Wrong type")) answers.add(e.getCause().getMessage().length());
                }
            }
            show(answers::toArray);
        }

        show(() -> snapshot(JdkInternals::holdAndWait, Thread.State.WAITING));
        show(() -> snapshot(() -> { synchronized ("first") { synchronized ("outer") { args.clone(); } } }, Thread.State.BLOCKED));
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        show(() -> snapshot(lock::lock, Thread.State.WAITING));

        StackWalker live = (StackWalker) call(null, "java.lang.LiveStackFrame", "getStackWalker");
        synchronized ("held") {
            Object frame = live.walk(frames -> frames.findFirst().get());
            show(() -> call(frame, "java.lang.LiveStackFrame", "getMonitors"));
            show(() -> ((Object[]) call(frame, "java.lang.LiveStackFrame", "getLocals"))[0] == args);
        }
        show(() -> java.lang.invoke.MethodHandle.class.getMethod("invoke", Object[].class).invoke(java.lang.invoke.MethodHandles.zero(int.class), (Object) new Object[0]));
        ClassLoader.getSystemClassLoader().setPackageAssertionStatus("unrelated", true);
        show(() -> new Object[] {Pool.class.desiredAssertionStatus(), Loader.class.desiredAssertionStatus(), String.class.desiredAssertionStatus()});
    }
}
