import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/** A tree interpreter with boxed values, pattern switches, and exceptions for leaving a function early. */
class Lisp {
    sealed interface Tree {}
    record Constant(Object value) implements Tree {}
    record Name(String text) implements Tree {}
    record If(Tree test, Tree then, Tree otherwise) implements Tree {}
    record Lambda(List<String> parameters, Tree body) implements Tree {}
    record Catch(Tree body) implements Tree {}
    record Throw(Tree value) implements Tree {}
    record Call(Tree function, List<Tree> arguments) implements Tree {}

    record Pair(Object head, Object tail) {}
    record Closure(Lambda code, Scope scope) {}
    record Scope(String name, Object value, Scope outer) {}

    static final class Escape extends RuntimeException {
        final transient Object value;

        Escape(Object value) {
            super(null, null, false, false);
            this.value = value;
        }
    }

    static final String PROGRAM = """
            fold (fn (f sum list) (if (= list nil) sum (fold f (f sum (head list nil)) (tail list nil))))
            range (fn (from to) (if (< from to) (pair from (range (+ from 1) to)) nil))
            safe (fn (column placed)
              (catch (< 0 (fold (fn (gap other)
                (if (= 0 (* (- other column) (- (* gap gap) (* (- other column) (- other column)))))
                  (throw (< 1 0))
                  (+ gap 1))) 1 placed))))
            queens (fn (left columns placed)
              (if (= left 0) 1 (fold (fn (sum column)
                (if (safe column placed) (+ sum (queens (- left 1) columns (pair column placed))) sum)) 0 columns)))
            steps (fn (n) (if (= n 1) 0 (+ 1 (steps (if (= (% n 2) 0) (/ n 2) (+ 1 (* 3 n)))))))
            main (fn () (fold (fn (sum n) (+ sum (steps n))) (queens 7 (range 0 7) nil) (range 1 300)))
            """;

    final Map<String, Object> globals = new HashMap<>(Map.of("nil", List.of()));

    Lisp() {
        primitive("+", (a, b) -> (Long) a + (Long) b);
        primitive("-", (a, b) -> (Long) a - (Long) b);
        primitive("*", (a, b) -> (Long) a * (Long) b);
        primitive("/", (a, b) -> (Long) a / (Long) b);
        primitive("%", (a, b) -> (Long) a % (Long) b);
        primitive("<", (a, b) -> (Long) a < (Long) b);
        primitive("=", Object::equals);
        primitive("pair", Pair::new);
        primitive("head", (list, otherwise) -> list instanceof Pair pair ? pair.head : otherwise);
        primitive("tail", (list, otherwise) -> list instanceof Pair pair ? pair.tail : otherwise);
        var words = new ArrayDeque<>(List.of(PROGRAM.replaceAll("[()]", " $0 ").trim().split("\\s+")));
        while (!words.isEmpty()) globals.put(words.pop(), evaluate(parse(words), null));
    }

    void primitive(String name, BinaryOperator<Object> code) {
        globals.put(name, code);
    }

    static Tree parse(Deque<String> words) {
        String word = words.pop();
        if (!word.equals("(")) return word.matches("\\d+") ? new Constant(Long.valueOf(word)) : new Name(word);
        List<String> parameters = new ArrayList<>();
        String form = words.pop();
        if (form.equals("fn")) {
            for (words.pop(); !(word = words.pop()).equals(")"); ) parameters.add(word);
        }
        List<Tree> parts = new ArrayList<>();
        while (!words.peek().equals(")")) parts.add(parse(words));
        words.pop();
        return switch (form) {
            case "fn" -> new Lambda(parameters, parts.getFirst());
            case "if" -> new If(parts.get(0), parts.get(1), parts.get(2));
            case "catch" -> new Catch(parts.getFirst());
            case "throw" -> new Throw(parts.getFirst());
            default -> new Call(new Name(form), parts);
        };
    }

    Object evaluate(Tree tree, Scope scope) {
        return switch (tree) {
            case Constant(Object value) -> value;
            case Name(String text) -> lookUp(text, scope);
            case If(Tree test, Tree then, Tree otherwise) -> evaluate((Boolean) evaluate(test, scope) ? then : otherwise, scope);
            case Lambda code -> new Closure(code, scope);
            case Call(Tree function, List<Tree> arguments) -> call(evaluate(function, scope), arguments, scope);
            case Throw(Tree value) -> throw new Escape(evaluate(value, scope));
            case Catch(Tree body) -> {
                try {
                    yield evaluate(body, scope);
                } catch (Escape escape) {
                    yield escape.value;
                }
            }
        };
    }

    Object lookUp(String name, Scope scope) {
        for (; scope != null; scope = scope.outer) {
            if (scope.name.equals(name)) return scope.value;
        }
        return globals.get(name);
    }

    @SuppressWarnings("unchecked")
    Object call(Object function, List<Tree> arguments, Scope scope) {
        if (!(function instanceof Closure(Lambda code, Scope inner))) {
            return ((BinaryOperator<Object>) function).apply(evaluate(arguments.get(0), scope), evaluate(arguments.get(1), scope));
        }
        for (int i = 0; i < arguments.size(); i++) {
            inner = new Scope(code.parameters.get(i), evaluate(arguments.get(i), scope), inner);
        }
        return evaluate(code.body, inner);
    }

    public static void main(String[] args) throws Throwable {
        Lisp lisp = new Lisp();
        Steady.perIteration(args[0], () -> (Long) lisp.evaluate(new Call(new Name("main"), List.of()), null));
    }
}
