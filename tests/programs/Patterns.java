import java.time.DayOfWeek;
import java.util.List;

public class Patterns {
    sealed interface Expression {}
    record Constant(double value) implements Expression {}
    record Sum(Expression left, Expression right) implements Expression {}
    record Everything(boolean a, byte b, char c, short d, int e, long f, float g, double h, String i) {}

    record Treacherous(int value) {
        public int value() { throw new IllegalStateException("accessor"); }
    }

    static double evaluate(Expression expression) {
        return switch (expression) {
            case Constant(var value) -> value;
            case Sum(Constant(var zero), var right) when zero == 0 -> evaluate(right);
            case Sum(var left, var right) -> evaluate(left) + evaluate(right);
        };
    }

    static String describe(Object object) {
        return switch (object) {
            case null -> "null";
            case Integer i when i > 9 -> "large";
            case Number _, Character _ -> "scalar";
            case DayOfWeek day when day == DayOfWeek.MONDAY -> "Monday";
            case int[] array -> "ints " + array.length;
            case Treacherous(int value) -> "value " + value;
            case List<?> list -> "list " + list.size();
            default -> "other";
        };
    }

    static Everything everything(double h) {
        return new Everything(true, (byte) -1, 'c', (short) -2, 3, 1L << 40, -0f, h, null);
    }

    public static void main(String[] args) {
        Expression sum = new Sum(new Constant(0), new Sum(new Constant(1.5), new Constant(2)));
        Show.line(sum, evaluate(sum), sum.hashCode());
        Everything nan = everything(Double.NaN);
        Show.line(nan, nan.hashCode(), nan.equals(everything(Double.NaN)), everything(0.0).equals(everything(-0.0)));
        Object[] objects = {null, 10, 1, 'c', DayOfWeek.MONDAY, DayOfWeek.FRIDAY, new int[2], List.of(), new Treacherous(1)};
        for (Object object : objects) Show.value("describe", () -> describe(object));
    }
}
