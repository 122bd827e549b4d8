// options: --add-opens java.base/java.lang=ALL-UNNAMED
// stress interval: 20000
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** The methods of strings and arrays that routines stand for, at lengths around each vector's size. */
public class StringRoutines {
    static final int[] LENGTHS = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 127, 128, 129, 143, 144, 145, 300};
    static final Random random = new Random(1);
    static long sum;

    static void take(long... values) {
        for (long value : values) sum = sum * 1_000_003 + value;
    }

    static void take(String text) {
        for (int i = 0; i < text.length(); i++) take(text.charAt(i));
    }

    static char[] letters(int length, char first) {
        char[] letters = new char[length];
        for (int i = 0; i < length; i++) letters[i] = (char) (first + random.nextInt(3));
        return letters;
    }

    static void strings(char[] letters, int at, char odd) {
        char[] changed = letters.clone();
        changed[at] = odd;
        String plain = new String(letters), other = new String(changed);
        int from = random.nextInt(at + 1), to = at + random.nextInt(letters.length - at) + 1;
        take(other);
        take(plain.equals(other) ? 1 : 0, plain.equals(new String(letters)) ? 1 : 0, other.hashCode());
        take(plain.compareTo(other), other.compareTo(plain), plain.compareTo(plain.substring(0, at)));
        take(other.indexOf(odd), other.indexOf(odd, from), other.indexOf(odd, at + 1), other.indexOf(odd, from, at));
        take(other.indexOf(-1), other.indexOf(odd + 0x10000), other.indexOf(odd << 8));
        take(other.indexOf(other.substring(from, to)), other.indexOf(plain.substring(from, to), from));
        take(other.indexOf("abca"), other.indexOf("ab", from, to), new StringBuilder(other).indexOf("cc", from));
        take(other.startsWith(plain.substring(from, to), from) ? 1 : 0);
        take(Arrays.mismatch(letters, changed), Arrays.mismatch(letters, from, to, changed, from, to));
        take(Arrays.hashCode(other.toCharArray()), Arrays.hashCode(other.substring(from, to).toCharArray()));
        take(new StringBuilder("x").append(other, from, to).append('\u0100').append(other).toString());
        for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII)) {
            byte[] bytes = other.getBytes(charset);
            take(new String(bytes, from, to - from, charset));
            ByteBuffer encoded = ByteBuffer.allocate(letters.length + 2).position(1);
            charset.newEncoder().encode(CharBuffer.wrap(changed, from, to - from), encoded, true);
            take(Arrays.hashCode(bytes), encoded.position(), Arrays.hashCode(encoded.array()));
        }
    }

    static void arrays(int length, int at) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        int[] ints = random.ints(length).toArray();
        long[] longs = random.longs(length).toArray();
        short[] shorts = new short[length];
        for (int i = 0; i < length; i++) shorts[i] = (short) ints[i];
        var otherBytes = bytes.clone();
        var otherInts = ints.clone();
        var otherLongs = longs.clone();
        take(Arrays.mismatch(bytes, otherBytes), Arrays.mismatch(ints, otherInts), Arrays.mismatch(longs, otherLongs));
        otherBytes[at]++;
        otherInts[at] ^= 1 << random.nextInt(32);
        otherLongs[at] ^= 1L << random.nextInt(64);
        take(Arrays.mismatch(bytes, otherBytes), Arrays.mismatch(ints, otherInts), Arrays.mismatch(longs, otherLongs));
        take(Arrays.compare(bytes, at / 2, length, otherBytes, at / 2, length));
        take(Arrays.hashCode(bytes), Arrays.hashCode(shorts), Arrays.hashCode(ints));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment segment = arena.allocate(length).copyFrom(MemorySegment.ofArray(bytes));
            take(segment.mismatch(MemorySegment.ofArray(otherBytes)), segment.asByteBuffer().mismatch(ByteBuffer.wrap(bytes)));
            segment.asSlice(at / 2).fill((byte) at);
            take(segment.asByteBuffer().hashCode());
        }
        char[] chars = new char[length];
        boolean[] flags = new boolean[length];
        Arrays.fill(bytes, (byte) -at);
        Arrays.fill(shorts, (short) -at);
        Arrays.fill(chars, (char) -at);
        Arrays.fill(ints, -at);
        Arrays.fill(longs, -at * 0x1_0000_0003L);
        Arrays.fill(flags, true);
        take(Arrays.deepHashCode(new Object[] {bytes, shorts, chars, ints, longs, flags}));
    }

    /** A race on a `StringBuilder` brings such ranges to these methods. */
    static void outOfRange(String type, String name, Object... arguments) {
        Show.thrown(name, () -> {
            var types = Arrays.stream(arguments).map(it -> it instanceof Integer ? int.class : it.getClass());
            var method = Class.forName("java.lang." + type).getDeclaredMethod(name, types.toArray(Class[]::new));
            method.setAccessible(true);
            try {
                method.invoke(null, arguments);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
    }

    public static void main(String[] args) {
        for (int length : LENGTHS) {
            for (int at : new int[] {0, length / 2, length - 1, random.nextInt(length + 1)}) {
                if (at < 0 || at >= length) continue;
                for (char odd : "z\u0080\u00ff\u0100\u6161".toCharArray()) strings(letters(length, 'a'), at, odd);
                strings(letters(length, '\u8061'), at, 'a');
                arrays(length, at);
            }
            Show.line(length, sum);
        }
        Show.line("".equals(new String()), "".compareTo("a"), "".indexOf('a'), "".hashCode(), new String(new char[0]));
        Show.effect("fill", () -> Arrays.fill((int[]) null, 1));
        byte[] bytes = new byte[40];
        char[] chars = new char[20];
        for (int[] range : new int[][] {{0, 0, 21}, {-1, 0, 4}, {0, -1, 4}, {39, 0, 2}, {0, 39, 2}, {1, 1, Integer.MAX_VALUE}}) {
            outOfRange("StringLatin1", "inflate", bytes, range[0], chars, range[1], range[2]);
            outOfRange("StringLatin1", "inflate", bytes, range[0], new byte[40], range[1], range[2]);
            outOfRange("StringUTF16", "compress", chars, range[0], bytes, range[1], range[2]);
            outOfRange("StringUTF16", "compress", new byte[40], range[0], bytes, range[1], range[2]);
            outOfRange("StringUTF16", "getChars", bytes, range[0], range[0] + range[2], chars, range[1]);
            outOfRange("StringCoding", "countPositives", bytes, range[0], range[2]);
        }
    }
}
