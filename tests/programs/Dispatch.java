import java.util.List;

/** Virtual, interface, default, private and super calls, and type tests, at sites that see more and more classes. */
public class Dispatch {
    interface Top {
        default String who() { return "Top" + secret(); }
        private String secret() { return "!"; }
        static String helper() { return "static"; }
    }

    interface Left extends Top {
        default String who() { return "Left>" + Top.super.who(); }
    }

    interface Right extends Top {}

    interface Abstracted extends Top {
        String who();
    }

    static class Plain implements Top {}
    static class Diamond implements Right, Left {}
    static class Named { public String who() { return "Named"; } }
    static class ClassWins extends Named implements Left, Abstracted {}
    static class Refined extends Plain implements Left {}
    abstract static class Gap implements Abstracted {}
    static class Filled extends Gap { public String who() { return "Filled"; } }
    static class D1 extends Plain { public String who() { return "1" + super.who(); } }
    static class D2 extends D1 {}
    static class D3 extends D2 { public String who() { return "3" + super.who(); } }
    static class D4 extends D3 {}
    static class D5 extends D4 {}
    static class D6 extends D5 implements Right {}
    static class D7 extends D6 {}
    static class D8 extends D7 {}
    static class D9 extends D8 { public String who() { return "9" + super.who(); } }
    static class D10 extends D9 {}

    static class Base {
        String name() { return "Base"; }
    }

    static class Latecomer extends Base {
        String name() { return "Latecomer"; }
    }

    static String nameOf(Base base) {
        return base.name();
    }

    public static void main(String[] args) throws Exception {
        List<Top> all = List.of(
            new Plain(), new Diamond(), new ClassWins(), new Refined(), new Filled(), new D2(), new D8(), new D10(),
            (Abstracted) () -> "lambda");
        for (int round = 0; round < 2; round++) {
            for (Top top : all) {
                Show.line(top.who(), top instanceof Plain p ? p.who() : "", top instanceof Gap g ? g.who() : "",
                          top instanceof Right, top instanceof Left, top instanceof D7, top instanceof D9, top.equals(top));
            }
        }
        Show.line(Top.helper());

        for (int i = 0; i < 20_000; i++) nameOf(new Base());
        Base late = (Base) Class.forName("Dispatch$Latecomer").getDeclaredConstructor().newInstance();
        Show.line(nameOf(late), nameOf(new Base()));
    }
}
