//! Random Java expressions. Most can throw, assign, call or allocate while other values wait on the operand stack.

use super::random::Random;

pub type Type = &'static str;

pub const INTEGRAL: [Type; 7] = ["int", "int", "long", "long", "byte", "short", "char"];
pub const NUMERIC: [Type; 10] = ["int", "int", "int", "long", "long", "float", "double", "byte", "short", "char"];
pub const ANY: [Type; 12] =
    ["int", "int", "long", "long", "float", "double", "byte", "short", "char", "boolean", "Node", "Node"];

pub struct Method {
    pub result: Type,
    pub parameters: Vec<Type>,
}

pub struct Generator {
    pub random: Random,
    /// Those in scope. Local `n` is called `vn`.
    pub locals: Vec<Type>,
    /// Those written so far, which are the only ones to be called. Method `n` is called `mn`.
    pub methods: Vec<Method>,
    /// Values in scope that cannot be assigned, such as loop counters.
    pub readable: Vec<(Type, String)>,
    /// A wild program throws all the time. Any other does so mostly after a surprise, when it is already optimised.
    pub is_wild: bool,
    /// Whether the class has shapes, and may make lambdas. Both are slow to compile and to link.
    pub has_shapes: bool,
    pub has_lambdas: bool,
    pub names_made: usize,
}

impl Generator {
    /// An expression of exactly that type.
    pub fn expression(&mut self, ty: Type, depth: usize) -> String {
        if ty == "Box" {
            return self.some_box();
        }
        let Some(depth) = depth.checked_sub(1) else {
            let readable: Vec<_> = self.readable.iter().filter(|value| value.0 == ty).collect();
            if !readable.is_empty() && self.random.one_in(3) {
                return self.random.pick(&readable).1.clone();
            }
            return if self.random.one_in(3) { self.literal(ty) } else { self.variable(ty, 0) };
        };
        match self.random.below(20) {
            0 => self.literal(ty),
            1 | 2 => self.variable(ty, depth),
            3 => {
                let condition = self.expression("boolean", depth);
                format!("({condition} ? {} : {})", self.expression(ty, depth), self.expression(ty, depth))
            }
            4 | 5 => format!("({})", self.assignment(ty, depth)),
            6 => self.call(ty, depth),
            9 | 10 => self.surprising(ty, depth),
            7 if self.random.one_in(3) => self.switch(ty, depth),
            8 if self.random.one_in(3) => {
                format!("(new {ty}[] {{{}, {}}})[{}]", self.expression(ty, depth), self.expression(ty, 0), depth % 2)
            }
            _ if ty == "boolean" => self.condition(depth),
            _ if ty == "Node" => self.node(depth),
            _ => format!("(({ty}) ({}))", self.arithmetic(ty, depth)),
        }
    }

    /// Whether to leave out a guard against an exception.
    pub fn dares(&mut self, odds: usize) -> bool {
        self.random.one_in(if self.is_wild { odds } else { 20 * odds })
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names_made += 1;
        format!("{prefix}{}", self.names_made)
    }

    pub fn locals_of(&self, ty: &str) -> Vec<usize> {
        (0..self.locals.len()).filter(|&index| self.locals[index] == ty).collect()
    }

    fn number(&mut self, depth: usize) -> String {
        let ty = self.random.pick(&NUMERIC);
        self.expression(ty, depth)
    }

    pub fn operator(&mut self, ty: Type) -> &'static str {
        match ty {
            "boolean" => self.random.pick(&["&", "|", "^"]),
            "float" | "double" => self.random.pick(&["+", "+", "-", "-", "*", "/", "%"]),
            _ => self.random.pick(&["+", "+", "-", "-", "*", "*", "&", "|", "^", "^", "<<", ">>", ">>>", "/", "%"]),
        }
    }

    /// What stands to the right of an operator. A divisor is seldom left free to be zero.
    fn right_operand(&mut self, ty: Type, operator: &str, depth: usize) -> String {
        let ty = if matches!(operator, "<<" | ">>" | ">>>") { self.random.pick(&INTEGRAL) } else { ty };
        let operand = self.expression(ty, depth);
        let guarded = matches!(operator, "/" | "%") && INTEGRAL.contains(&ty) && !self.dares(4);
        if guarded { format!("({operand} | 1)") } else { operand }
    }

    fn arithmetic(&mut self, ty: Type, depth: usize) -> String {
        let integral = INTEGRAL.contains(&ty);
        match self.random.below(16) {
            0..=2 => self.number(depth),
            3 => format!("{}{}", if integral && self.random.one_in(2) { "~" } else { "-" }, self.expression(ty, depth)),
            4 => match (self.random.pick(&["++", "--"]), self.variable(ty, depth)) {
                (step, variable) if self.random.one_in(2) => format!("{step}{variable}"),
                (step, variable) => format!("{variable}{step}"),
            },
            5 => self.library_call(depth),
            6 if depth < 2 => {
                // It nests to the right, so every operand is on the stack at once.
                let length = 4 + self.random.below(16);
                let operands: String =
                    (0..length).map(|_| format!("{} {} (", self.number(0), self.random.pick(&["+", "-"]))).collect();
                format!("{operands}{}{}", self.expression(ty, depth + 1), ")".repeat(length))
            }
            7 => format!("{}.apply({}, {})", self.node(depth / 2), self.expression("int", depth), self.number(depth)),
            _ => {
                let (left, operator) = (self.expression(ty, depth), self.operator(ty));
                format!("{left} {operator} {}", self.right_operand(ty, operator, depth))
            }
        }
    }

    /// Methods that a compiler is likely to know.
    fn library_call(&mut self, depth: usize) -> String {
        let (class, ty) = self.random.pick(&[("Integer", "int"), ("Long", "long")]);
        let any = self.random.pick(&NUMERIC);
        let (class, names, types): (_, &[&str], &[Type]) = match self.random.below(7) {
            0 => ("Math", &["min", "max"], &[any, any]),
            1 => ("Math", &["abs"], &[any]),
            2 => ("Math", &["sqrt", "floor", "ceil", "rint", "round", "signum"], &["double"]),
            3 => (class, &["bitCount", "numberOfLeadingZeros", "numberOfTrailingZeros", "reverseBytes"], &[ty]),
            4 => (class, &["rotateLeft", "rotateRight"], &[ty, "int"]),
            5 if self.dares(2) => (class, &["divideUnsigned", "remainderUnsigned"], &[ty, ty]),
            5 => (class, &["compare", "compareUnsigned", "min", "max"], &[ty, ty]),
            _ if self.dares(2) => ("Math", &["addExact", "subtractExact", "multiplyExact", "floorMod"], &[ty, ty]),
            _ => ("Math", &["multiplyHigh", "unsignedMultiplyHigh"], &["long", "long"]),
        };
        format!("{class}.{}({})", self.random.pick(names), self.arguments(types, depth))
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.random.below(8) {
            0 => format!("(!{})", self.expression("boolean", depth)),
            1 => {
                let (left, operator) = (self.expression("boolean", depth), self.random.pick(&["&&", "||", "^", "=="]));
                format!("({left} {operator} {})", self.expression("boolean", depth))
            }
            2 => {
                let tests =
                    ["== null", "!= null", "== first", "instanceof Leaf", "instanceof Twig", "instanceof Marked"];
                format!("({} {})", self.expression("Node", depth), self.random.pick(&tests))
            }
            _ => {
                let (ty, operator) =
                    (self.random.pick(&NUMERIC), self.random.pick(&["<", "<=", ">", ">=", "==", "!="]));
                let right = if self.random.one_in(5) { "0".into() } else { self.expression(ty, depth) };
                format!("({} {operator} {right})", self.expression(ty, depth))
            }
        }
    }

    fn node(&mut self, depth: usize) -> String {
        let class = self.random.pick(&["Node", "Leaf", "Twig"]);
        match self.random.below(8) {
            0 if self.dares(1) => format!("((Node) ({class}) {})", self.expression("Node", depth)),
            1..=3 => self.variable("Node", depth),
            _ => format!("((Node) new {class}({}))", self.arguments(&["long", "Node"], depth)),
        }
    }

    pub fn arguments(&mut self, types: &[Type], depth: usize) -> String {
        let depth = if types.len() > 3 { depth.min(1) } else { depth };
        types.iter().map(|ty| self.expression(ty, depth)).collect::<Vec<_>>().join(", ")
    }

    fn call(&mut self, ty: Type, depth: usize) -> String {
        let candidates: Vec<_> = (0..self.methods.len()).filter(|&index| self.methods[index].result == ty).collect();
        if candidates.is_empty() {
            return format!("seen({})", self.expression(ty, depth));
        }
        let index = self.random.pick(&candidates);
        format!("m{index}({})", self.arguments(&self.methods[index].parameters.clone(), depth))
    }

    /// Distinct labels: dense for a `tableswitch`, or sparse for a `lookupswitch`.
    pub fn switch_labels(&mut self, depth: usize) -> (String, Vec<i32>) {
        let (first, step) = (self.random.pick(&[0, 1, -2, 1000, i32::MIN]), self.random.pick(&[1, 1, 2, 100, 1 << 20]));
        let labels = (0..2 + self.random.below(4) as i32).map(|index| first + index * step).collect();
        (format!("({first}) + ({} & 7) * {step}", self.expression("int", depth)), labels)
    }

    fn switch(&mut self, ty: Type, depth: usize) -> String {
        let (selector, labels) = self.switch_labels(depth);
        let arms: String = labels.iter().map(|label| format!("case {label} -> {}; ", self.expression(ty, 0))).collect();
        format!("(({ty}) (switch ({selector}) {{ {arms}default -> {}; }}))", self.expression(ty, depth))
    }

    pub fn assignment(&mut self, ty: Type, depth: usize) -> String {
        let variable = self.variable(ty, depth);
        let operator = if ty == "Node" || self.random.one_in(2) { "" } else { self.operator(ty) };
        format!("{variable} {operator}= {}", self.right_operand(ty, operator, depth))
    }

    /// Something that can be read and assigned. The fields are those of `Generated.java`.
    fn variable(&mut self, ty: Type, depth: usize) -> String {
        if let Some(part) = self.part_of_local(ty) {
            return part;
        }
        let locals = self.locals_of(ty);
        match self.random.below(10) {
            0..=5 if !locals.is_empty() => format!("v{}", self.random.pick(&locals)),
            0 | 6 => format!("{ty}Static"),
            1 | 2 | 7 => {
                let holder = if depth > 0 { self.expression("Node", depth - 1) } else { "first".into() };
                format!("{holder}.{ty}{}", self.random.pick(&["Field", "Field", "Volatile"]))
            }
            _ if depth == 0 => format!("{ty}Array[{}]", self.random.below(8)),
            _ => {
                let bound = if self.dares(8) { "% 10" } else { "& 7" };
                format!("{ty}Array[{} {bound}]", self.expression("int", depth - 1))
            }
        }
    }

    pub fn literal(&mut self, ty: Type) -> String {
        let (bits, shift) = (self.random.next() as i64, self.random.below(64));
        let integer = match self.random.below(6) {
            0 => bits % 3,
            1 => bits % 200,
            2 => (1i64 << shift).wrapping_add(bits % 2),
            3 => self.random.pick(&[i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 0xffff_ffff, -1, 4095, 4096]),
            _ => bits >> shift,
        };
        match ty {
            "Node" => if self.dares(6) { "((Node) null)" } else { "first" }.into(),
            "boolean" => (bits < 0).to_string(),
            "float" | "double" if self.random.one_in(6) => {
                let names = ["NaN", "POSITIVE_INFINITY", "NEGATIVE_INFINITY", "MIN_VALUE", "MAX_VALUE"];
                format!("{}.{}", if ty == "float" { "Float" } else { "Double" }, self.random.pick(&names))
            }
            "float" | "double" => format!("(({ty}) {:e}d)", integer as f64 / self.random.pick(&[1.0, -1.0, 2.0, 7.0])),
            _ => format!("(({ty}) {integer}L)"),
        }
    }
}
