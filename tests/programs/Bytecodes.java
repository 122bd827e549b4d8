import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.JsrInstruction;
import java.lang.classfile.instruction.DiscontinuedInstruction.RetInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.function.Consumer;

/** Code that javac does not write. Each piece leaves an int on the stack. */
public class Bytecodes {
    static final ClassDesc SELF = ClassDesc.of("Run");

    static void check(String label, int version, Consumer<CodeBuilder> body) {
        Show.value(label, () -> Loader.run(new Loader().define("Run", c -> {
            c.withVersion(version, 0).withField("flag", CD_boolean, ClassFile.ACC_STATIC);
            c.withField("tiny", CD_byte, ClassFile.ACC_STATIC);
            for (ClassDesc type : new ClassDesc[] {CD_boolean, CD_byte, CD_char, CD_short}) {
                c.withMethodBody("narrow", MethodTypeDesc.of(type), Loader.PUBLIC_STATIC, code -> code.ldc(0x1fffe).ireturn());
            }
            c.withMethodBody("run", Loader.RETURNS_OBJECT, Loader.PUBLIC_STATIC, code -> {
                body.accept(code);
                code.invokestatic(CD_Integer, "valueOf", MethodTypeDesc.of(CD_Integer, CD_int)).areturn();
            });
        })));
    }

    static void check(String label, Consumer<CodeBuilder> body) {
        check(label, ClassFile.latestMajorVersion(), body);
    }

    /** Spells the ints on the stack as decimal digits, from the top down. */
    static void digits(CodeBuilder code, int count) {
        for (int i = 1; i < count; i++) code.bipush(10).imul().iadd();
    }

    static CodeBuilder four(CodeBuilder code) {
        return code.iconst_1().iconst_2().iconst_3().iconst_4();
    }

    public static void main(String[] args) {
        check("swap", code -> digits(four(code).swap(), 4));
        check("dup_x2", code -> digits(four(code).dup_x2(), 5));
        check("dup2_x1", code -> digits(four(code).dup2_x1(), 6));
        check("dup2_x2", code -> digits(four(code).dup2_x2().nop(), 6));
        check("dup2_x2 of longs", code -> code.ldc(7L).ldc(2L).dup2_x2().lsub().lmul().l2i());
        check("stale load", code -> code.iconst_1().istore(0).iload(0).iinc(0, 5).iload(0).iconst_0().istore(0).isub());
        check("wide", code -> code.iconst_1().istore(300).iinc(300, -30_000).ldc(2.5).dstore(1000).iload(300).dload(1000).d2i().iadd());
        check("boolean field", code -> code.iconst_2().putstatic(SELF, "flag", CD_boolean).getstatic(SELF, "flag", CD_boolean));
        check("byte field", code -> code.sipush(0x180).putstatic(SELF, "tiny", CD_byte).getstatic(SELF, "tiny", CD_byte));
        check("boolean array", code -> code.iconst_1().newarray(TypeKind.BOOLEAN).dup().iconst_0().iconst_3().bastore().iconst_0().baload());
        for (ClassDesc type : new ClassDesc[] {CD_boolean, CD_byte, CD_char, CD_short}) {
            check("return " + type.displayName(), code -> code.invokestatic(SELF, "narrow", MethodTypeDesc.of(type)));
        }
        check("loop over a full stack", code -> {
            code.ldc("kept").iconst_0().iconst_5().istore(0);
            Label top = code.newBoundLabel();
            code.invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void).iload(0).iadd().iinc(0, -1).iload(0).ifgt(top);
            code.swap().invokevirtual(CD_String, "length", MethodTypeDesc.of(CD_int)).iadd();
        });
        check("long jumps", code -> {
            code.iconst_3().istore(0).iconst_0().istore(1);
            Label top = code.newBoundLabel();
            for (int i = 0; i < 15_000; i++) code.iinc(1, 1);
            code.iinc(0, -1).iload(0).ifgt(top).iload(1);
        });
        check("crossed monitors", code -> code.ldc("a").dup().astore(0).monitorenter().ldc("b").dup().astore(1).monitorenter()
            .aload(0).monitorexit().aload(1).monitorexit().iconst_1());
        check("subroutine", ClassFile.JAVA_5_VERSION, code -> {
            // Local 2 is a reference in one call and an int in the other, while objects move.
            Label subroutine = code.newLabel(), end = code.newLabel();
            code.iconst_0().istore(0).iconst_3().newarray(TypeKind.INT).astore(2).with(JsrInstruction.of(subroutine));
            code.aload(2).arraylength().istore(2).with(JsrInstruction.of(subroutine)).goto_(end);
            code.labelBinding(subroutine).astore(1).invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void);
            code.iinc(0, 10).with(RetInstruction.of(1));
            code.labelBinding(end).iload(0).iload(2).iadd();
        });
    }
}
