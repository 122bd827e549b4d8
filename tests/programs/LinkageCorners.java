// options: -Xmx24m
// stress interval: 200000
import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.ClassBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.DirectMethodHandleDesc.Kind;
import java.lang.constant.DynamicConstantDesc;
import java.lang.constant.MethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;

/** Corners of linking in which HotSpot's choices go beyond the specification, or are easy to miss. */
public class LinkageCorners {
    static final MethodTypeDesc RETURNS_INT = MethodTypeDesc.of(CD_int);
    static List<Object> hoard = new ArrayList<>();

    static class Greedy {
        static {
            while (hoard != null) hoard.add(new long[100]);
        }
    }

    record Pair<T>(T first) {}

    sealed interface Closed permits Only {}

    record Only() implements Closed {}

    public static Object breaks(MethodHandles.Lookup lookup, String name, Class<?> type) {
        throw new LinkageError();
    }

    static void extend(ClassBuilder c, ClassDesc parent, int version, int flags, int result) {
        c.withVersion(version, 0).withSuperclass(parent)
            .withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC, code -> code.aload(0).invokespecial(parent, INIT_NAME, MTD_void).return_())
            .withMethodBody("m", RETURNS_INT, flags, code -> code.loadConstant(result).ireturn());
    }

    /** A public method, then a package-private one, then a public one in another package. */
    static void overriding(int version) {
        Loader loader = new Loader();
        Class<?> a = loader.define("p.A", c -> extend(c, CD_Object, 52, ACC_PUBLIC, 1));
        loader.define("p.B", c -> extend(c, ClassDesc.of("p.A"), 52, 0, 2));
        Class<?> c = loader.define("q.C", builder -> extend(builder, ClassDesc.of("p.B"), version, ACC_PUBLIC, 3));
        Show.value("overriding in " + version, () -> a.getMethod("m").invoke(c.getConstructor().newInstance()));
    }

    static void specialOnAStranger() {
        ClassDesc self = ClassDesc.of("Self");
        Class<?> type = new Loader().define("Self", c -> c.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT)
            .withMethodBody("own", Loader.RETURNS_OBJECT, ACC_PRIVATE, code -> code.aconst_null().areturn())
            .withMethodBody("run", Loader.RETURNS_OBJECT, Loader.PUBLIC_STATIC,
                code -> code.ldc("stranger").invokespecial(self, "own", Loader.RETURNS_OBJECT, true).areturn()));
        Show.value("invokespecial", () -> Loader.run(type));
    }

    public static void main(String[] arguments) throws Exception {
        overriding(50);
        overriding(51);
        specialOnAStranger();
        Show.thrown("implements itself", () -> new Loader().define("Self", c -> c.withInterfaceSymbols(ClassDesc.of("Self"))));

        var missing = MethodHandleDesc.ofMethod(Kind.STATIC, CD_String, "none", MethodTypeDesc.of(ClassDesc.of("Absent")));
        Show.thrown("member before type", () -> Loader.run(new Loader().withRun("Run", code -> code.ldc(missing).areturn())));
        var bootstrap = ofConstantBootstrap(ClassDesc.of("LinkageCorners"), "breaks", CD_Object);
        Class<?> run = new Loader().withRun("Run", code -> code.ldc(DynamicConstantDesc.ofNamed(bootstrap, "named", CD_Object)).areturn());
        Show.value("first failure", () -> Loader.run(run));
        Show.value("second failure", () -> Loader.run(run));

        byte[] intruder = java.lang.classfile.ClassFile.of().build(ClassDesc.of("Intruder"),
            c -> c.withInterfaceSymbols(Closed.class.describeConstable().orElseThrow()));
        Show.value("sealed", () -> MethodHandles.lookup().defineClass(intruder));
        Show.line("interned", Pair.class.getRecordComponents()[0].getGenericSignature() == "TT;");
        VarHandle element = MethodHandles.arrayElementVarHandle(int[].class);
        Show.thrown("reflective access", () -> VarHandle.class.getMethod("get", Object[].class).invoke(element, (Object) new Object[0]));

        try {
            new Greedy();
        } catch (OutOfMemoryError expected) {
            hoard = null;
        }
        try {
            new Greedy();
        } catch (NoClassDefFoundError error) {
            Show.line("after running out", error.getCause().toString().contains("OutOfMemoryError"));
        }
    }
}
