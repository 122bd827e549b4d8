//! Code that behaves in one way until it is hot, and then in another. `Generated.surprise` makes the change.

use super::expression::{Generator, INTEGRAL, NUMERIC, Type};

impl Generator {
    /// False until a surprise.
    pub fn rare_condition(&mut self) -> String {
        format!("((surprises & {}) != 0)", 1 << self.random.below(16))
    }

    pub fn surprising(&mut self, ty: Type, depth: usize) -> String {
        let is_number = NUMERIC.contains(&ty);
        match self.random.below(10) {
            0 => format!("maybeNull.{ty}Field"),
            1 => format!("((Leaf) maybeLeaf).{ty}Field"),
            2 => format!("{ty}Array[({} & 7) + offset]", self.expression("int", depth)),
            3 if INTEGRAL.contains(&ty) => {
                format!("(({ty}) ({} {} divisor))", self.expression(ty, depth), self.random.pick(&["/", "%"]))
            }
            3 if ty == "Node" => format!("((Node) (maybeLeaves[1] = {}))", self.expression(ty, depth)),
            4 if is_number => format!("(({ty}) maybeLeaf.apply({}))", self.arguments(&["int", "double"], depth)),
            5 if is_number => format!("(({ty}) {}.swap({}))", self.some_box(), self.expression("int", depth)),
            6..=8 if is_number && self.has_shapes => {
                let receiver = self.random.pick(&["shape", "shape", "((Measured) shape)"]);
                format!("(({ty}) {receiver}.measure({}))", self.arguments(&["int", "Box"], depth))
            }
            6..=8 if is_number && self.has_lambdas => {
                let (usual, arguments) = (self.lambda(), self.arguments(&["int", "double"], depth));
                format!("(({ty}) ({} ? maybeLeaf : {usual}).apply({arguments}))", self.rare_condition())
            }
            _ => {
                format!("({} ? {} : {})", self.rare_condition(), self.expression(ty, depth), self.expression(ty, depth))
            }
        }
    }

    fn lambda(&mut self) -> String {
        let (a, b) = (self.fresh_name("a"), self.fresh_name("b"));
        format!(
            "(Applies) ({a}, {b}) -> {}",
            self.closed_expression("long", vec![("int", a.clone()), ("double", b.clone())])
        )
    }

    /// An expression that sees only the given values, and no local.
    fn closed_expression(&mut self, ty: Type, values: Vec<(Type, String)>) -> String {
        let outer = (std::mem::take(&mut self.locals), std::mem::replace(&mut self.readable, values));
        let expression = self.expression(ty, 2);
        (self.locals, self.readable) = outer;
        expression
    }

    /// A hierarchy of the class's own, of which only the root is loaded at first.
    pub fn shapes(&mut self) -> String {
        if !std::mem::take(&mut self.has_shapes) {
            return String::new();
        }
        let [root, late, later] = [(); 3].map(|()| {
            let result = self.closed_expression("int", vec![("int", "a".into()), ("int", "b.intField".into())]);
            let modifier = if self.random.one_in(5) { "synchronized " } else { "" };
            format!("public {modifier}int measure(int a, Box b) {{ b.longField += a; return {result}; }}")
        });
        self.has_shapes = true;
        let parent = self.random.pick(&["Shape", "Late"]);
        // The subclasses are passed as `Object`, or the verifier would load them.
        format!(
            "interface Measured {{ int measure(int a, Box b); }}\n\
             static class Shape implements Measured {{ {root} }}\n\
             static class Late extends Shape {{ {late} }}\n\
             static class Later extends {parent} {{ {later} }}\n\
             static Shape shape = new Shape();\n\
             static Object make(int choice) {{ if (choice == 1) return new Late(); if (choice == 2) return new Later(); \
             return new Shape(); }}\n\
             void changeShape(int choice) {{ shape = (Shape) make(choice); }}\n\n"
        )
    }
}
