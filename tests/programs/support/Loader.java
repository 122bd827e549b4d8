import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.Consumer;

/** Defines classes that javac would not write, or second copies of those that it did. */
class Loader extends ClassLoader {
    static final int PUBLIC_STATIC = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
    static final MethodTypeDesc RETURNS_OBJECT = MethodTypeDesc.ofDescriptor("()Ljava/lang/Object;");

    static byte[] bytesOf(String name) {
        try (var in = Loader.class.getResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Class<?> define(byte[] bytes) {
        return defineClass(null, bytes, 0, bytes.length);
    }

    Class<?> define(String name, Consumer<ClassBuilder> body) {
        return define(ClassFile.of().build(ClassDesc.of(name), body));
    }

    /** A class whose one method is {@code static Object run()}. */
    Class<?> withRun(String name, Consumer<CodeBuilder> code) {
        return define(name, c -> c.withMethodBody("run", RETURNS_OBJECT, PUBLIC_STATIC, code));
    }

    static Object run(Class<?> holder) throws Throwable {
        return MethodHandles.publicLookup().findStatic(holder, "run", MethodType.methodType(Object.class)).invoke();
    }
}
