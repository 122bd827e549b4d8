//! Random Java statements, methods and classes.

use super::expression::{ANY, Generator, Method, Type};
use super::random::Random;

/// A class has this many methods, and prints a line for each.
pub const METHODS: usize = 8;

const EXCEPTIONS: [&str; 6] = [
    "ArithmeticException",
    "NullPointerException",
    "ArrayIndexOutOfBoundsException",
    "ClassCastException",
    "Thrown",
    "RuntimeException",
];

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    result: Type,
    /// How many loops are around it. Loop `n` has the label `loopn` and the counter `in`.
    loops: usize,
    /// How much deeper statements may nest.
    room: usize,
}

/// The source of the class `SeedN`.
pub fn generate(seed: u64) -> String {
    let mut generator = Generator { random: Random(seed), locals: Vec::new(), methods: Vec::new() };
    let (mut methods, mut run) = (String::new(), String::new());
    for index in 0..METHODS {
        methods += &generator.method();
        for _ in 0..4 {
            let parameters = generator.methods[index].parameters.clone();
            let arguments = parameters.iter().map(|ty| generator.literal(ty)).collect::<Vec<_>>().join(", ");
            run += &format!(
                "refuel(); try {{ seen(m{index}({arguments})); }} catch (RuntimeException e) {{ seen(e); }}\n"
            );
        }
        run += &format!("report(\"Seed{seed}.m{index}\");\n");
    }
    format!("public class Seed{seed} extends Generated {{\n{methods}void run() {{\n{run}}}\n}}\n")
}

impl Generator {
    fn method(&mut self) -> String {
        let count = if self.random.one_in(4) { 8 + self.random.below(14) } else { self.random.below(6) };
        let parameters: Vec<_> = (0..count).map(|_| self.random.pick(&ANY)).collect();
        let result = self.random.pick(&ANY);
        self.locals = parameters.clone();
        let declared: Vec<_> = parameters.iter().enumerate().map(|(index, ty)| format!("{ty} v{index}")).collect();
        let modifier = if self.random.one_in(6) { "synchronized " } else { "" };
        let mut text = format!("static {modifier}{result} m{}({}) {{\n", self.methods.len(), declared.join(", "));
        text += &format!("if (--fuel < 0) return {};\n", self.literal(result));
        for _ in 0..self.random.below(8) {
            text += &self.declaration(0);
        }
        // Each statement has a handler, so that one exception does not keep the rest from running.
        for _ in 0..2 + self.random.below(3) {
            let block = self.block(Place { result, loops: 0, room: 3 });
            text += &format!("try {block} catch (RuntimeException e) {{ seen(e); }}\n");
        }
        text += &format!("{}return {};\n}}\n\n", self.observe(0), self.expression(result, 3));
        self.methods.push(Method { result, parameters });
        text
    }

    fn declaration(&mut self, depth: usize) -> String {
        let ty = self.random.pick(&ANY);
        let text = format!("{ty} v{} = {};\n", self.locals.len(), self.expression(ty, depth));
        self.locals.push(ty);
        text
    }

    /// Most locals go into the checksum. The others die early.
    fn observe(&mut self, first: usize) -> String {
        (first..self.locals.len()).filter(|_| !self.random.one_in(4)).map(|index| format!("seen(v{index}); ")).collect()
    }

    /// Its locals end with it, so their slots are used again for other types.
    fn block(&mut self, place: Place) -> String {
        let outer = self.locals.len();
        let statements: String = (0..1 + self.random.below(3)).map(|_| self.statement(place)).collect();
        let observed = self.observe(outer);
        self.locals.truncate(outer);
        format!("{{\n{statements}{observed}}}")
    }

    fn statement(&mut self, place: Place) -> String {
        let (ty, depth) = (self.random.pick(&ANY), 1 + self.random.below(4));
        let inner = Place { room: place.room.saturating_sub(1), ..place };
        let condition = self.expression("boolean", 2);
        match self.random.below(if place.room == 0 { 9 } else { 17 }) {
            0..=3 => format!("{};\n", self.assignment(ty, depth)),
            4 | 5 => self.declaration(depth),
            6 => format!("seen({});\n", self.expression(ty, depth)),
            7 => format!("if ({condition}) {};\n", self.jump(place)),
            8 => {
                let [from, to, length] = [3, 3, 7].map(|mask| format!("{} & {mask}", self.expression("int", 1)));
                format!("System.arraycopy({ty}Array, {from}, {ty}Array, {to}, {length});\n")
            }
            9 => format!("if ({condition}) {}\n", self.block(inner)),
            10 => format!("if ({condition}) {} else {}\n", self.block(inner), self.block(inner)),
            11 | 12 => {
                let (n, turns) = (place.loops, 1 + self.random.below(12));
                let body = self.block(Place { loops: n + 1, ..inner });
                let step = format!("{ty}Array[i{n} & 7] = {}", self.expression(ty, 1));
                format!("loop{n}: for (int i{n} = 0; i{n} < {turns} && --fuel > 0; i{n}++, {step}) {body}\n")
            }
            13 => {
                let (selector, labels) = self.switch_labels(1);
                let inner = Place { room: inner.room / 2, ..place };
                let mut arm = |label| format!("{label}: {} {}\n", self.block(inner), self.random.pick(&["break;", ""]));
                let arms: String = labels.iter().map(|label| arm(format!("case {label}"))).collect();
                format!("switch ({selector}) {{\n{arms}{}}}\n", arm("default".into()))
            }
            14 => format!("synchronized ({}) {}\n", self.expression("Node", 1), self.block(inner)),
            15 => format!("try {} finally {}\n", self.block(inner), self.block(Place { room: 0, ..place })),
            _ => {
                let (body, class, room) = (self.block(inner), self.random.pick(&EXCEPTIONS), place.room);
                format!("try {body} catch ({class} e{room}) {{ seen(e{room}); {} }}\n", self.block(inner))
            }
        }
    }

    fn jump(&mut self, place: Place) -> String {
        match self.random.below(if place.loops == 0 { 3 } else { 9 }) {
            0 => format!("return {}", self.expression(place.result, 2)),
            1 | 2 => format!("throw new Thrown({})", self.expression("int", 1)),
            _ => format!("{} loop{}", self.random.pick(&["break", "continue"]), self.random.below(place.loops)),
        }
    }
}
