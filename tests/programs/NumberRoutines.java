// stress interval: 20000
import java.math.BigInteger;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;

/** The methods of `BigInteger` and `Math` that routines stand for. */
public class NumberRoutines {
    static final Random random = new Random(2);

    /** All ones make every carry. */
    static BigInteger number(int bits, boolean hasOnlyOnes) {
        return hasOnlyOnes ? BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE) : new BigInteger(bits, random).setBit(bits - 1);
    }

    static void near(String name, DoubleUnaryOperator fast, DoubleUnaryOperator strict) {
        int far = 0;
        for (int i = 0; i < 2000; i++) {
            double x = Math.scalb(random.nextDouble() - 0.3, random.nextInt(80) - 40), expected = strict.applyAsDouble(x);
            if (Math.abs(fast.applyAsDouble(x) - expected) > Math.ulp(expected)) far++;
        }
        Show.line(name, far, fast.applyAsDouble(0), fast.applyAsDouble(-0.0), fast.applyAsDouble(Double.NaN),
            fast.applyAsDouble(Double.POSITIVE_INFINITY), fast.applyAsDouble(Double.NEGATIVE_INFINITY));
    }

    public static void main(String[] args) {
        int[] sizes = {33, 64, 65, 96, 128, 129, 250, 672, 1024, 1056, 2500, 4070};
        for (boolean hasOnlyOnes : new boolean[] {false, true}) {
            for (int bits : sizes) {
                BigInteger x = number(bits, hasOnlyOnes), modulus = number(bits, hasOnlyOnes).setBit(0);
                int hash = x.multiply(number(20_000, hasOnlyOnes)).hashCode();
                for (int other : sizes) hash = 31 * hash + x.multiply(number(other, hasOnlyOnes)).hashCode();
                Show.line(bits, hash, x.pow(2).hashCode(), x.shiftRight(1).modPow(number(70, false), modulus).hashCode(),
                    modulus.subtract(BigInteger.ONE).modPow(BigInteger.valueOf(65537), modulus).hashCode());
            }
        }
        near("sin", Math::sin, StrictMath::sin);
        near("cos", Math::cos, StrictMath::cos);
        near("tan", Math::tan, StrictMath::tan);
        double nearlyRight = 0x1.604759040fb6fp68;
        Show.line(Math.abs(Math.tan(nearlyRight) - 0x1.d574bc1f9e903p50) <= 0.25,
                Math.abs(1 / Math.cos(nearlyRight) - 0x1.d574bc1f9e903p50) <= 0.5,
                Math.abs(2 / Math.sin(2 * nearlyRight) - 0x1.d574bc1f9e903p50) <= 0.5);
        near("exp", Math::exp, StrictMath::exp);
        near("log", Math::log, StrictMath::log);
        near("pow", x -> Math.pow(x, 1.7), x -> StrictMath.pow(x, 1.7));
        double[] special = {0, -0.0, 1, -1, 2, -2, 3, 4, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
        for (double x : special) {
            StringBuilder line = new StringBuilder();
            for (double y : special) line.append(Math.pow(x, y)).append(' ').append(Math.fma(x, y, -0.0)).append(' ');
            Show.line(line, Math.pow(x * x, 0.5), Math.pow(-Math.abs(x), 0.5));
        }
        Show.line(Math.pow(10, 22), Math.pow(3, 33), Math.fma(0.1, 10, -1), Math.fma(0.1f, 10f, -1f));
    }
}
