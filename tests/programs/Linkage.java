import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.Consumer;

/** Code that does not fit what it refers to fails when it is reached, with the right error, every time. */
public class Linkage {
    static final MethodTypeDesc RETURNS_INT = MethodTypeDesc.of(CD_int);

    static void check(String label, Loader loader, Consumer<CodeBuilder> body) {
        Class<?> holder = loader.withRun("Run", code -> body.accept(code.aconst_null().pop()));
        Show.thrown(label, () -> Loader.run(holder));
        Show.thrown(label, () -> Loader.run(holder));
    }

    static void check(String label, Consumer<CodeBuilder> body) {
        check(label, new Loader(), code -> {
            body.accept(code);
            code.aconst_null().areturn();
        });
    }

    /** Calls {@code size()} on a class that has only what these interfaces give it. */
    static void inherit(String label, boolean... defaults) {
        Loader loader = new Loader();
        ClassDesc[] interfaces = new ClassDesc[defaults.length];
        for (int i = 0; i < defaults.length; i++) {
            boolean hasBody = defaults[i];
            interfaces[i] = ClassDesc.of(loader.define("I" + i, c -> {
                c.withFlags(ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT);
                if (hasBody) c.withMethodBody("size", RETURNS_INT, ACC_PUBLIC, code -> code.iconst_1().ireturn());
                else c.withMethod("size", RETURNS_INT, ACC_PUBLIC | ACC_ABSTRACT, _ -> {});
            }).getName());
        }
        loader.define("Heir", c -> c.withInterfaceSymbols(interfaces).withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
            code -> code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_()));
        ClassDesc heir = ClassDesc.of("Heir");
        check(label, loader, code -> code.new_(heir).dup().invokespecial(heir, INIT_NAME, MTD_void)
            .invokeinterface(interfaces[0], "size", RETURNS_INT).aconst_null().areturn());
    }

    public static void main(String[] args) {
        ClassDesc absent = ClassDesc.of("Absent");
        check("no class", code -> code.new_(absent));
        check("null needs no class", code -> code.aconst_null().checkcast(absent).instanceOf(absent));
        check("no field", code -> code.getstatic(CD_String, "absent", CD_int));
        check("no method", code -> code.aconst_null().invokevirtual(CD_String, "absent", MTD_void));
        check("private field", code -> code.ldc("").getfield(CD_String, "hash", CD_int));
        check("final field", code -> code.aconst_null().putstatic(CD_Boolean, "TRUE", CD_Boolean));
        check("package's class", code -> code.ldc(ClassDesc.of("java.lang.AbstractStringBuilder")));
        check("module's class", code -> code.ldc(ClassDesc.of("jdk.internal.misc.Unsafe")));
        check("not static", code -> code.invokestatic(CD_String, "length", RETURNS_INT));
        check("static", code -> code.aconst_null().getfield(CD_Integer, "MAX_VALUE", CD_int));
        check("interface as class", code -> code.aconst_null().invokevirtual(CD_List, "size", RETURNS_INT));
        check("class as interface", code -> code.ldc("").invokeinterface(CD_String, "length", RETURNS_INT));
        check("not implemented", code -> code.ldc("").invokeinterface(CD_List, "size", RETURNS_INT));
        check("abstract class", code -> code.new_(CD_Number));
        check("unowned monitor", code -> code.ldc("").monitorexit());
        inherit("abstract", false);
        inherit("one default", false, true);
        inherit("two defaults", true, true);

        Class<?> unverifiable = new Loader().withRun("Unverifiable", code -> code.iconst_0().areturn());
        Show.thrown("unverifiable", () -> Class.forName("Unverifiable", true, unverifiable.getClassLoader()));
    }
}
