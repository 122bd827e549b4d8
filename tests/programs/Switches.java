import java.util.concurrent.TimeUnit;

public class Switches {
    static int dense(int key) {
        int sum = 0;
        switch (key) {
            case -2: sum += 1;
            case -1: sum += 2; break;
            case 1: sum += 4;
            default: sum += 8;
            case 2: sum += 16; break;
            case 3: return -1;
        }
        return sum;
    }

    static int sparse(int key) {
        return switch (key) {
            case Integer.MIN_VALUE -> 1;
            case -100_000 -> 2;
            case -1, 3 -> 3;
            case 4096, 4097 -> 4;
            case 1 << 20 -> 5;
            case Integer.MAX_VALUE -> 6;
            default -> 0;
        };
    }

    static int atTheEnds(int key) {
        int low = switch (key) {
            case Integer.MIN_VALUE -> 1;
            case Integer.MIN_VALUE + 1 -> 2;
            case Integer.MIN_VALUE + 2 -> 3;
            default -> 0;
        };
        return low * 10 + switch (key) {
            case Integer.MAX_VALUE - 2 -> 1;
            case Integer.MAX_VALUE - 1 -> 2;
            case Integer.MAX_VALUE -> 3;
            default -> 0;
        };
    }

    /** "Aa" and "BB" have one hash code. */
    static int strings(String key) {
        return switch (key) {
            case "Aa" -> 1;
            case "BB" -> 2;
            case "", "π" -> 3;
            default -> 0;
        };
    }

    public static void main(String[] args) {
        for (int near : new int[] {0, -100_000, 4096, 1 << 20, Integer.MIN_VALUE}) {
            for (int offset = -4; offset <= 4; offset++) {
                int key = near + offset;
                Show.line(key, dense(key), sparse(key), atTheEnds(key), dense((int) (key + (1L << 32))));
            }
        }
        for (String key : new String[] {"Aa", "BB", "C#", "", "π"}) Show.line(key, strings(key));
        Show.thrown("null", () -> strings(null));
        for (TimeUnit unit : TimeUnit.values()) {
            Show.line(unit, switch (unit) {
                case DAYS, HOURS -> "long";
                case NANOSECONDS -> "short";
                default -> "middling";
            });
        }
    }
}
