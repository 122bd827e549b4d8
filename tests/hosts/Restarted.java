import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** What restart.c runs on each of its VMs. It leaves behind all that a careless program would. */
public class Restarted {
    interface Task {
        void run() throws Exception;
    }

    static final List<Object> kept = new ArrayList<>();
    static volatile long spins;

    static void work(int round) throws Exception {
        if (Integer.getInteger("round") != round) throw new AssertionError("the options of an earlier VM");
        Path release = Path.of(System.getProperty("java.home"), "release");
        if (!Files.readString(release).contains("JAVA_VERSION")) throw new AssertionError("libnio");
        try (var server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        }
        kept.addAll(List.of(new FileInputStream(release.toFile()), new Deflater(), ByteBuffer.allocateDirect(1 << 20)));
        daemon("sleeper", () -> Thread.sleep(Long.MAX_VALUE));
        daemon("parker", LockSupport::park);
        daemon("spinner", () -> spins++);
        daemon("waiter", () -> {
            synchronized (kept) {
                kept.wait();
            }
        });
        System.gc();
    }

    static void read(int round) throws IOException, InterruptedException {
        Thread reader = daemon("reader", System.in::read);
        while (reader.getStackTrace().length == 0 || !reader.getStackTrace()[0].isNativeMethod()) Thread.sleep(1);
        Thread.sleep(20);
    }

    static Thread daemon(String name, Task task) {
        return Thread.ofPlatform().name(name).daemon().start(() -> {
            while (true) {
                try {
                    task.run();
                } catch (Throwable ignored) {
                    // The end of the VM must get past this.
                }
            }
        });
    }
}
