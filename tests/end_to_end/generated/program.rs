//! Random Java statements, methods and classes.

use super::expression::{ANY, Generator, Method, Type};
use super::random::Random;

/// The small methods are there to be inlined into the large ones, which each round calls.
const SMALL_METHODS: usize = 2;
const LARGE_METHODS: usize = 2;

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
pub struct Place {
    pub result: Type,
    /// How many loops are around it. Loop `n` has the label `loopn` and the counter `in`.
    pub loops: usize,
    /// How much deeper statements may nest.
    pub room: usize,
}

/// The source of the class `SeedN`.
pub fn generate(seed: u64) -> String {
    let mut random = Random(seed);
    let (is_wild, has_shapes, has_lambdas) = (random.one_in(4), random.one_in(3), random.one_in(6));
    let (locals, methods, readable) = (Vec::new(), Vec::new(), Vec::new());
    let mut generator =
        Generator { random, locals, methods, readable, is_wild, has_shapes, has_lambdas, names_made: 0 };
    let mut members = generator.shapes();
    members.extend((0..SMALL_METHODS).map(|_| generator.method(1, 1)));
    let mut calls = String::new();
    for index in SMALL_METHODS..SMALL_METHODS + LARGE_METHODS {
        let blocks = 1 + generator.random.below(2);
        members += &generator.method(blocks, 3);
        generator.locals.clear();
        let arguments = generator.arguments(&generator.methods[index].parameters.clone(), 0);
        calls +=
            &format!("refuel(); try {{ seen(m{index}({arguments})); }} catch (RuntimeException e) {{ seen(e); }}\n");
    }
    format!("public class Seed{seed} extends Generated {{\n{members}void round() {{\n{calls}}}\n}}\n")
}

impl Generator {
    fn method(&mut self, blocks: usize, room: usize) -> String {
        let count = if self.random.one_in(6) { 8 + self.random.below(14) } else { self.random.below(5) };
        let mut parameter = || if self.random.one_in(8) { "Box" } else { self.random.pick(&ANY) };
        let parameters: Vec<_> = (0..count).map(|_| parameter()).collect();
        let result = self.random.pick(&ANY);
        self.locals = parameters.clone();
        let declared: Vec<_> = parameters.iter().enumerate().map(|(index, ty)| format!("{ty} v{index}")).collect();
        let modifier = if self.random.one_in(6) { "synchronized " } else { "" };
        let mut text = format!("static {modifier}{result} m{}({}) {{\n", self.methods.len(), declared.join(", "));
        text += &format!("if (--fuel < 0) return {};\n", self.literal(result));
        let most_locals = if self.random.one_in(6) { 10 * room } else { 2 * room };
        for _ in 0..self.random.below(most_locals) {
            text += &if self.random.one_in(4) { self.object_declaration() } else { self.declaration(0) };
        }
        for _ in 0..blocks {
            let place = Place { result, loops: 0, room };
            let block = if room > 1 { self.block(place) } else { self.statement(Place { room: 0, ..place }) };
            // A handler keeps one exception from stopping the rest.
            text += &match room > 1 && (self.is_wild || self.random.one_in(2)) {
                true => format!("try {block} catch (RuntimeException e) {{ seen(e); }}\n"),
                false => block + "\n",
            };
        }
        let observed = if room > 1 { self.observe(0) } else { String::new() };
        text += &format!("{observed}return {};\n}}\n\n", self.expression(result, 2));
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
    pub fn block(&mut self, place: Place) -> String {
        let outer = self.locals.len();
        let statements: String = (0..1 + self.random.below(3)).map(|_| self.statement(place)).collect();
        let observed = self.observe(outer);
        self.locals.truncate(outer);
        format!("{{\n{statements}{observed}}}")
    }

    fn statement(&mut self, place: Place) -> String {
        let (ty, depth) = (self.random.pick(&ANY), 1 + self.random.below(3));
        let inner = Place { room: place.room.saturating_sub(1), ..place };
        let condition = if self.random.one_in(3) { self.rare_condition() } else { self.expression("boolean", 2) };
        match self.random.below(if place.room == 0 { 9 } else { 24 }) {
            0 | 1 => format!("{};\n", self.assignment(ty, depth)),
            2 | 23 => self.object_statement(),
            3 if self.random.one_in(2) => "poke();\n".into(),
            3 => self.object_declaration(),
            17..=21 => self.counted_loop(inner),
            22 => self.long_loop(inner),
            4 | 5 => self.declaration(depth),
            6 => format!("seen({});\n", self.expression(ty, depth)),
            7 if place.loops > 0 || self.dares(1) => format!("if ({condition}) {};\n", self.jump(place)),
            7 => format!("if ({}) {};\n", self.rare_condition(), self.jump(place)),
            8 => {
                let [from, to, length] = [3, 3, if self.dares(1) { 7 } else { 5 }]
                    .map(|mask| format!("{} & {mask}", self.expression("int", 1)));
                format!("System.arraycopy({ty}Array, {from}, {ty}Array, {to}, {length});\n")
            }
            9 => format!("if ({condition}) {}\n", self.block(inner)),
            10 => format!("if ({condition}) {} else {}\n", self.block(inner), self.block(inner)),
            11 | 12 => {
                let (n, turns) = (place.loops, 1 + self.random.below(12));
                self.readable.push(("int", format!("i{n}")));
                let body = self.block(Place { loops: n + 1, ..inner });
                self.readable.pop();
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
            14 => {
                let class = self.random.pick(&["Node", "Box"]);
                format!("synchronized ({}) {}\n", self.expression(class, 1), self.block(inner))
            }
            15 => format!("try {} finally {}\n", self.block(inner), self.block(Place { room: 0, ..place })),
            _ => {
                let (body, class, room) = (self.block(inner), self.random.pick(&EXCEPTIONS), place.room);
                format!("try {body} catch ({class} e{room}) {{ seen(e{room}); {} }}\n", self.block(inner))
            }
        }
    }

    pub fn jump(&mut self, place: Place) -> String {
        match self.random.below(if place.loops == 0 { 3 } else { 9 }) {
            0 => format!("return {}", self.expression(place.result, 2)),
            1 | 2 => format!("throw new Thrown({})", self.expression("int", 1)),
            _ => format!("{} loop{}", self.random.pick(&["break", "continue"]), self.random.below(place.loops)),
        }
    }
}
