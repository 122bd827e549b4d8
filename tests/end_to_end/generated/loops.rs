//! Counted loops over arrays, of the shapes that range-check elimination, unrolling and vectorising look for.

use super::expression::{ANY, Generator, INTEGRAL, Type};
use super::program::Place;

/// The names that the body of a counted loop works with.
struct Kernel {
    element: Type,
    arrays: [String; 3],
    /// A local of the element's type, or of a wider one.
    total: (Type, String),
    /// An `int` expression that normally runs within `0..=limit`.
    index: String,
}

impl Generator {
    pub fn counted_loop(&mut self, place: Place) -> String {
        let element = if self.random.one_in(3) { "int" } else { self.random.pick(&ANY) };
        let arrays = [(); 3].map(|()| self.fresh_name("row"));
        let widens = INTEGRAL.contains(&element) && self.random.one_in(2);
        let total = (if widens { self.random.pick(&["int", "long"]) } else { element }, self.fresh_name("total"));
        let mut text =
            format!("if ((fuel -= 20) > 0) {{\n{} {} = {};\n", total.0, total.1, self.expression(total.0, 0));
        for (row, array) in arrays.iter().enumerate() {
            let (source, copy) = (self.random.pick(&[row, row, row, 0]), self.random.pick(&["", "", "", ".clone()"]));
            text += &format!("{element}[] {array} = {element}Rows[{source}]{copy};\n");
        }
        let mut kernel = Kernel { element, arrays, total, index: String::new() };
        let nest = self.loop_over(&mut kernel, place, true);
        let observed = format!("seen({}); seen({});", kernel.total.1, kernel.arrays[0]);
        // What was done before an exception must show, and nothing more.
        text + &match self.random.one_in(2) {
            true => format!("try {{ {nest} }} finally {{ {observed} }}\n}}\n"),
            false => format!("{nest}{observed}\n}}\n"),
        }
    }

    fn loop_over(&mut self, kernel: &mut Kernel, place: Place, may_nest: bool) -> String {
        let (label, i) = (place.loops, self.fresh_name("k"));
        let (header, index) = self.header(&i, kernel, may_nest);
        kernel.index = index;
        let place = Place { loops: label + 1, room: 0, ..place };
        self.readable.push(("int", kernel.index.clone()));
        let mut body: String = (0..self.random.pick(&[1, 1, 1, 2, 3])).map(|_| self.step(kernel, place)).collect();
        if may_nest && self.random.one_in(6) {
            body += &self.loop_over(kernel, place, false);
        }
        self.readable.pop();
        format!("loop{label}: for ({header}) {{\n{body}}}\n")
    }

    /// What stands between a `for`'s parentheses, and the index that it yields. Every shape ends within 200 turns.
    fn header(&mut self, i: &str, kernel: &Kernel, is_outer: bool) -> (String, String) {
        let array = self.random.pick(&kernel.arrays);
        let limit = match self.random.below(8) {
            _ if !is_outer => format!("({} & 7)", kernel.index),
            0 => self.random.below(5).to_string(),
            1 | 2 => format!("{array}.length - SLACK"),
            _ => "limit".into(),
        };
        let start = self.random.pick(&["0", "0", "0", "1", "3", "(offset % 16)"]);
        let step = self.random.pick(&["1", "1", "1", "1", "2", "3", "4", "7", "stride"]);
        let header = match self.random.below(16) {
            0 => format!("int {i} = {start}; {i} <= {limit}; {i} += {step}"),
            1 => format!("int {i} = {limit}; {i} >= {start}; {i} -= {step}"),
            2 => format!("int {i} = {limit} & 127; {i}-- > 0; "),
            3 => format!("int {i} = 0, {i}End = {limit} & 31; {i} != {i}End; {i}++"),
            4 => format!("int {i} = 1; {i} < {limit}; {i} *= 2"),
            5 => {
                let ty = self.random.pick(&["long", "long", "short", "char"]);
                return (format!("{ty} {i} = 0; {i} < {limit}; {i} += {step}"), format!("((int) {i})"));
            }
            // These two may step past the end of the range of `int`, and then only their second test stops them.
            6 => {
                let (first, test) = (format!("(Integer.MAX_VALUE - ({limit} & 63))"), self.random.pick(&["<", "<="]));
                let header = format!("int {i} = {first}; {i} {test} Integer.MAX_VALUE && {i} > 0; {i} += {step}");
                return (header, format!("(Integer.MAX_VALUE - {i})"));
            }
            7 => {
                let (first, n) = (format!("Integer.MIN_VALUE + ({limit} & 63)"), self.fresh_name("n"));
                let header =
                    format!("int {i} = {first}, {n} = 0; {i} > Integer.MIN_VALUE && {n}++ < 70; {i} -= {step}");
                return (header, format!("({i} - Integer.MIN_VALUE)"));
            }
            8 if is_outer => format!("int {i} = 0; {i} < {array}.length; {i}++"),
            _ => format!("int {i} = {start}; {i} < {limit}; {i} += {step}"),
        };
        (header, i.into())
    }

    fn step(&mut self, kernel: &Kernel, place: Place) -> String {
        let Kernel { element, total: (total_type, total), .. } = kernel;
        let target = format!("{}[{}]", kernel.arrays[0], self.subscript(kernel));
        let value = self.lane(kernel, 2);
        match self.random.below(14) {
            0 => self.block(place) + "\n",
            1 => format!("if ({}) {};\n", self.lane_test(kernel), self.jump(place)),
            2 => format!("if ({}) {};\n", self.rare_condition(), self.jump(place)),
            3 => format!("if ({}) {target} = {value};\n", self.lane_test(kernel)),
            4 => format!("{target} = ({element}) {total}; {total} = ({total_type}) {value};\n"),
            5..=8 if *element == "Node" => format!("{total} = {value}.NodeField;\n"),
            5..=7 if *element == "boolean" => format!("{total} ^= {value};\n"),
            5 => format!("{total} = ({total_type}) Math.{}({total}, {value});\n", self.random.pick(&["min", "max"])),
            6 => format!("{total} = ({total_type}) (31 * {total} + {value});\n"),
            7 | 8 => format!("{total} {}= {value};\n", self.lane_operator(total_type)),
            _ => format!("{target} = {value};\n"),
        }
    }

    fn subscript(&mut self, kernel: &Kernel) -> String {
        let index = &kernel.index;
        match self.random.below(16) {
            0 | 1 => format!("{index} + {}", 1 + self.random.below(7)),
            2 => format!("{index} + offset"),
            3 => format!("limit - {index}"),
            4 => self.random.pick(&["0", "offset", "stride"]).into(),
            5 => format!("{index} {}", self.random.pick(&[">> 1", "& 7", "% 5", "/ 3"])),
            6 if self.dares(1) => format!("{index} {}", self.random.pick(&["- 1", "* 2", "+ 9", "* stride"])),
            _ => index.clone(),
        }
    }

    /// An expression of the element's type, mostly over elements.
    fn lane(&mut self, kernel: &Kernel, depth: usize) -> String {
        let ty = kernel.element;
        let is_number = !matches!(ty, "Node" | "boolean");
        match self.random.below(if depth == 0 || ty == "Node" { 6 } else { 14 }) {
            0 => self.expression(ty, 0),
            1 if is_number && self.random.one_in(2) => format!("(({ty}) {})", kernel.index),
            1..=5 => format!("{}[{}]", self.random.pick(&kernel.arrays), self.subscript(kernel)),
            6 if is_number => {
                let function =
                    self.random.pick(&["Math.abs", "-", if INTEGRAL.contains(&ty) { "~" } else { "Math.sqrt" }]);
                format!("(({ty}) {function}({}))", self.lane(kernel, depth - 1))
            }
            7 if INTEGRAL.contains(&ty) => {
                let (shift, count) =
                    (self.random.pick(&["<<", ">>", ">>>"]), self.random.pick(&["1", "9", "33", "stride"]));
                format!("(({ty}) ({} {shift} {count}))", self.lane(kernel, depth - 1))
            }
            8 => format!("({} ? {} : {})", self.lane_test(kernel), self.lane(kernel, 0), self.lane(kernel, 0)),
            _ => {
                let (left, operator) = (self.lane(kernel, depth - 1), self.lane_operator(ty));
                format!("(({ty}) ({left} {operator} {}))", self.lane(kernel, depth - 1))
            }
        }
    }

    /// One that cannot throw.
    fn lane_operator(&mut self, ty: Type) -> &'static str {
        if INTEGRAL.contains(&ty) { self.random.pick(&["+", "+", "-", "*", "&", "|", "^"]) } else { self.operator(ty) }
    }

    fn lane_test(&mut self, kernel: &Kernel) -> String {
        let is_ordered = !matches!(kernel.element, "Node" | "boolean");
        let operator = self.random.pick(&["==", "!=", "<", ">="][..if is_ordered { 4 } else { 2 }]);
        format!("{} {operator} {}", self.lane(kernel, 0), self.lane(kernel, 0))
    }

    /// A loop that now and then runs long enough to be entered by on-stack replacement.
    pub fn long_loop(&mut self, place: Place) -> String {
        let (label, i, n) = (place.loops, self.fresh_name("k"), self.fresh_name("n"));
        self.readable.push(("int", i.clone()));
        let body = self.block(Place { loops: label + 1, room: place.room.min(1), ..place });
        self.readable.pop();
        format!("loop{label}: for (int {i} = 0, {n} = --fuel > 0 ? turns() : 0; {i} < {n}; {i}++) {body}\n")
    }
}
