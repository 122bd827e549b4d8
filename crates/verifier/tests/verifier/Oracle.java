import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Usage: Oracle CASES FOLDER. Defines and links each class in CASES (a length, then the bytes) beside those in
 * FOLDER, and prints one line with the verdict of the VM that it runs on.
 */
public class Oracle extends ClassLoader {
    private final Path folder;

    Oracle(Path folder) {
        this.folder = folder;
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        try {
            Path file = folder.resolve(name.replace('.', '/') + ".class");
            if (loaded != null || name.startsWith("java.") || !Files.exists(file)) {
                return loaded != null ? loaded : super.loadClass(name, resolve);
            }
            byte[] bytes = Files.readAllBytes(file);
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException | RuntimeException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    String verdict(byte[] bytes) {
        String stage = "define";
        try {
            Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            stage = "link";
            defined.getFields();
            return "ok";
        } catch (LinkageError | SecurityException e) {
            String message = String.valueOf(e.getMessage()).replace('\n', '|').replace('\r', '|');
            return stage + " " + e.getClass().getSimpleName() + " " + message;
        }
    }

    public static void main(String[] arguments) throws IOException {
        try (var cases = new DataInputStream(new BufferedInputStream(new FileInputStream(arguments[0])))) {
            while (cases.available() > 0) {
                System.out.println(new Oracle(Path.of(arguments[1])).verdict(cases.readNBytes(cases.readInt())));
            }
        }
    }
}
