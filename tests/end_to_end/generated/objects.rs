//! Small objects and arrays in locals, which escape never, rarely or by way of a merge.

use super::expression::{Generator, Type};

const ARRAYS: [Type; 7] = ["int[]", "long[]", "double[]", "float[]", "byte[]", "char[]", "Node[]"];

impl Generator {
    pub fn object_declaration(&mut self) -> String {
        let (ty, value) = match self.random.pick(&ARRAYS) {
            array if self.random.one_in(4) => {
                let element = array.trim_end_matches("[]");
                let copy = self.random.pick(&["", "", ".clone()"]);
                (array, format!("new {array} {{{}}}{copy}", self.arguments(&[element; 3], 0)))
            }
            _ => ("Box", self.some_box()),
        };
        self.locals.push(ty);
        format!("{ty} v{} = {value};\n", self.locals.len() - 1)
    }

    /// Never null.
    pub fn some_box(&mut self) -> String {
        match (self.random.below(12), self.local("Box")) {
            (0..=3, Some(local)) => local,
            (4, Some(local)) => format!("{local}.innermost()"),
            (5, _) => format!("{}.plus({})", self.some_box(), self.some_box()),
            (6, _) => format!("({} ? {} : {})", self.expression("boolean", 0), self.some_box(), self.some_box()),
            (7, _) => format!("({} ? escaped : {})", self.rare_condition(), self.some_box()),
            _ => format!("new Box({})", self.arguments(&["int", "double"], 0)),
        }
    }

    pub fn object_statement(&mut self) -> String {
        let Some(local) = self.local("Box") else { return self.object_declaration() };
        match self.random.below(9) {
            0..=2 => format!("{local} = {};\n", self.some_box()),
            3 | 4 => format!("{local}.inner = {};\n", self.some_box()),
            5 => format!("if ({}) escaped = {local};\n", self.rare_condition()),
            6 => format!("if ({}) escaped = {local};\n", self.expression("boolean", 1)),
            7 => format!("seen({local} == {});\n", self.some_box()),
            _ => format!("seen((int) (Integer) (Object) ({local}.intField ^ {}));\n", self.expression("int", 1)),
        }
    }

    /// Now and then, a field or an element of an object in a local.
    pub fn part_of_local(&mut self, ty: Type) -> Option<String> {
        match self.random.below(8) {
            0 | 1 => Some(format!("{}.{ty}Field", self.local("Box")?)),
            2 => Some(format!("{}[{}]", self.local(&format!("{ty}[]"))?, self.random.pick(&["0", "1", "2", "offset"]))),
            _ => None,
        }
    }

    fn local(&mut self, ty: &str) -> Option<String> {
        let locals = self.locals_of(ty);
        (!locals.is_empty()).then(|| format!("v{}", self.random.pick(&locals)))
    }
}
