// options: -Djdk.reflect.useNativeAccessorOnly=true

/** Makes the VM itself convert the arguments of reflective calls, as it does early in the boot. */
public class ClassQueriesWithoutHandles {
    public static void main(String[] args) throws Exception {
        ClassQueries.main(args);
    }
}
