import java.lang.foreign.*;
import java.lang.invoke.*;

/** Java keeps its arithmetic under a library or a caller that flushes subnormals and rounds up, as audio code may. */
public class HostFloatMode {
    static double least = Double.MIN_NORMAL, one = 1, subnormal, third;

    static native boolean callBack(long pointer);

    static void compute() {
        subnormal = least / 4;
        third = one / 3;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("HostFloatMode");
        compute();
        System.out.println(subnormal + " " + third);
        var compute = MethodHandles.lookup().findStatic(HostFloatMode.class, "compute", MethodType.methodType(void.class));
        var stub = Linker.nativeLinker().upcallStub(compute, FunctionDescriptor.ofVoid(), Arena.global());
        for (long pointer : new long[] {0, stub.address()}) {
            subnormal = third = -1;
            System.out.println(callBack(pointer) + " " + subnormal + " " + third);
        }
    }
}
