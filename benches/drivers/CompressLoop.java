import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.compress.compressors.CompressorStreamFactory;

/** Packs and unpacks text with those formats of Commons Compress that are written in Java. */
class CompressLoop {
    public static void main(String[] args) throws Throwable {
        byte[] text = String.join("", Corpus.read(args[1]).values()).getBytes(StandardCharsets.UTF_8);
        var factory = new CompressorStreamFactory();
        Steady.perIteration(args[0], () -> {
            long sum = 0;
            for (String format : List.of("bzip2", "xz", "snappy-framed")) {
                var packed = new ByteArrayOutputStream();
                try (var out = factory.createCompressorOutputStream(format, packed)) {
                    out.write(text);
                }
                try (var in = factory.createCompressorInputStream(format, new ByteArrayInputStream(packed.toByteArray()))) {
                    if (!Arrays.equals(in.readAllBytes(), text)) throw new AssertionError(format);
                }
                sum = sum * 31 + packed.size();
            }
            return sum;
        });
    }
}
