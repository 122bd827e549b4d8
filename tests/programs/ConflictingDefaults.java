import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;

/** Of two default methods that conflict neither is selected, so their loaders need not agree on its signature. */
public class ConflictingDefaults {
    public static class Token {}

    public interface Left {
        default Token pick() { return null; }
    }

    static final MethodTypeDesc PICK = MethodTypeDesc.of(ClassDesc.of(Token.class.getName()));

    static Object callPick(boolean conflicts) throws Exception {
        Loader loader = new Loader();
        loader.define(Loader.bytesOf(Token.class.getName()));
        loader.define("Right", right -> {
            right.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_INTERFACE | ClassFile.ACC_ABSTRACT);
            right.withMethodBody("pick", PICK, ClassFile.ACC_PUBLIC, code -> code.aconst_null().areturn());
            if (!conflicts) right.withInterfaceSymbols(ClassDesc.of(Left.class.getName()));
        });
        Class<?> both = loader.define("Both", type -> type
                .withInterfaceSymbols(ClassDesc.of("Right"), ClassDesc.of(Left.class.getName()))
                .withMethodBody("<init>", ConstantDescs.MTD_void, ClassFile.ACC_PUBLIC, code -> code
                        .aload(0).invokespecial(ConstantDescs.CD_Object, "<init>", ConstantDescs.MTD_void).return_()));
        Left instance = (Left) both.getConstructor().newInstance();
        System.out.println("linked");
        return instance.pick();
    }

    public static void main(String[] args) {
        try {
            callPick(true);
        } catch (Exception | LinkageError e) {
            Show.line("conflict", e instanceof IncompatibleClassChangeError);
        }
        Show.thrown("selected", () -> callPick(false));
    }
}
