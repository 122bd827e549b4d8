// stress interval: 50000
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.spec.AlgorithmParameterSpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.ChaCha20ParameterSpec;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The checksums, digests, ciphers and encodings that routines stand for. Input comes in pieces, at odd offsets. */
public class CryptoRoutines {
    static final int[] LENGTHS = {0, 1, 15, 16, 17, 48, 63, 64, 65, 127, 128, 255, 256, 272, 511, 512, 529, 1100, 4200};
    static final Random random = new Random(3);

    interface Parameters {
        AlgorithmParameterSpec next();
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static byte[] ones(int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) -1);
        return bytes;
    }

    /** A counter whose low bytes soon carry into the others. */
    static IvParameterSpec counter() {
        byte[] counter = bytes(16);
        Arrays.fill(counter, 15 - random.nextInt(16), 15, (byte) -1);
        return new IvParameterSpec(counter);
    }

    static byte[] inPieces(Cipher cipher, byte[] input, boolean isInPlace) throws Exception {
        int split = random.nextBoolean() ? 0 : random.nextInt(input.length + 1);
        byte[] source = new byte[input.length + 50], target = isInPlace ? source : new byte[source.length];
        System.arraycopy(input, 0, source, 3, input.length);
        int end = 3 + cipher.update(source, 3, split, target, 3);
        end += cipher.doFinal(source, 3 + split, input.length - split, target, end);
        return Arrays.copyOfRange(target, 3, end);
    }

    static void cipher(String name, int keyBytes, Parameters parameters) throws Exception {
        int hash = 0, restored = 0;
        for (int length : LENGTHS) {
            var key = new SecretKeySpec(bytes(keyBytes), name.split("[/-]")[0]);
            var chosen = parameters.next();
            byte[] plain = length % 2 == 0 ? bytes(length) : ones(length);
            Cipher forth = Cipher.getInstance(name), back = Cipher.getInstance(name);
            forth.init(Cipher.ENCRYPT_MODE, key, chosen);
            back.init(Cipher.DECRYPT_MODE, key, chosen);
            byte[] secret = inPieces(forth, plain, random.nextBoolean());
            hash = 31 * hash + Arrays.hashCode(secret);
            if (Arrays.equals(plain, inPieces(back, secret, random.nextBoolean()))) restored++;
        }
        Show.line(name, keyBytes, hash, restored);
    }

    public static void main(String[] args) throws Exception {
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int length : LENGTHS) {
                checksum.update(bytes(length + 5), 3, length);
                checksum.update(length);
                checksum.update(ByteBuffer.allocateDirect(length + 1).put(bytes(length + 1)).position(1));
            }
            Show.line(checksum.getClass(), checksum.getValue());
        }
        for (String name : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-256", "SHA3-512")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            for (int length : LENGTHS) digest.update(bytes(length + 1), 1, length);
            Show.line(name, ((MessageDigest) digest.clone()).digest(), digest.digest(bytes(1)));
        }
        for (int length : LENGTHS) {
            byte[] plain = bytes(length), text = Base64.getEncoder().encode(plain);
            byte[] url = Base64.getUrlEncoder().withoutPadding().encode(plain), mime = Base64.getMimeEncoder().encode(plain);
            Show.line(Arrays.deepHashCode(new Object[] {text, url, mime}), Arrays.equals(plain, Base64.getDecoder().decode(text)),
                Arrays.equals(plain, Base64.getUrlDecoder().decode(url)), Arrays.equals(plain, Base64.getMimeDecoder().decode(mime)));
            if (length == 0) continue;
            text[random.nextInt(text.length)] = (byte) "=-\n\u00ff".charAt(length % 4);
            Show.value("spoilt", () -> Arrays.hashCode(Base64.getDecoder().decode(text)));
        }
        for (int keyBytes : new int[] {16, 24, 32}) {
            cipher("AES/ECB/PKCS5Padding", keyBytes, () -> null);
            cipher("AES/CBC/PKCS5Padding", keyBytes, CryptoRoutines::counter);
            cipher("AES/CFB/NoPadding", keyBytes, CryptoRoutines::counter);
            cipher("AES/CTR/NoPadding", keyBytes, CryptoRoutines::counter);
            cipher("AES/GCM/NoPadding", keyBytes, () -> new GCMParameterSpec(128, bytes(12 + random.nextInt(2))));
        }
        // The modes are shared with other ciphers.
        cipher("DES/CBC/PKCS5Padding", 8, () -> new IvParameterSpec(bytes(8)));
        cipher("Blowfish/CTR/NoPadding", 16, () -> new IvParameterSpec(bytes(8)));
        cipher("ChaCha20", 32, () -> new ChaCha20ParameterSpec(bytes(12), random.nextInt()));
        cipher("ChaCha20-Poly1305", 32, () -> new IvParameterSpec(bytes(12)));
    }
}
