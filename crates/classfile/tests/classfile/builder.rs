//! Writes class files for tests, valid or not. The verifier's tests use it too.

pub fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// A count, and the entries.
pub fn table(entries: &[Vec<u8>]) -> Vec<u8> {
    [words(&[entries.len() as u16]), entries.concat()].concat()
}

pub struct Builder {
    pub minor: u16,
    pub major: u16,
    pub flags: u16,
    pub this: u16,
    pub superclass: u16,
    pub interfaces: Vec<Vec<u8>>,
    pub attributes: Vec<Vec<u8>>,
    constants: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl Builder {
    /// Its constants are the name (1), the class (2), the superclass's name (3) and the superclass (4).
    pub fn new(name: &str, superclass: &str) -> Self {
        let [interfaces, attributes, constants, fields, methods] = Default::default();
        let mut class = Builder {
            minor: 0,
            major: 69,
            flags: 0x21,
            this: 2,
            superclass: 4,
            interfaces,
            attributes,
            constants,
            fields,
            methods,
        };
        class.class(name);
        class.class(superclass);
        class
    }

    /// Never shares an equal constant.
    pub fn constant(&mut self, tag: u8, body: &[u8]) -> u16 {
        self.constants.push([&[tag], body].concat());
        let index = self.constants.len() as u16;
        if tag == 5 || tag == 6 {
            self.constants.push(Vec::new());
        }
        index
    }

    pub fn text(&mut self, text: &str) -> u16 {
        self.constant(1, &[&words(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.text(name);
        self.constant(7, &words(&[name]))
    }

    pub fn member_ref(&mut self, tag: u8, class: &str, name: &str, descriptor: &str) -> u16 {
        let texts = [self.text(name), self.text(descriptor)];
        let operands = [self.class(class), self.constant(12, &words(&texts))];
        self.constant(tag, &words(&operands))
    }

    pub fn attribute(&mut self, name: &str, body: &[u8]) -> Vec<u8> {
        [&words(&[self.text(name)])[..], &(body.len() as u32).to_be_bytes(), body].concat()
    }

    pub fn add_attribute(&mut self, name: &str, body: &[u8]) {
        let attribute = self.attribute(name, body);
        self.attributes.push(attribute);
    }

    /// `limits` are `max_stack` and `max_locals`.
    pub fn code(&mut self, limits: [u16; 2], code: &[u8], handlers: &[[u16; 4]], attributes: &[Vec<u8>]) -> Vec<u8> {
        let handlers: Vec<_> = handlers.iter().map(|handler| words(handler)).collect();
        let length = (code.len() as u32).to_be_bytes();
        self.attribute("Code", &[&words(&limits)[..], &length, code, &table(&handlers), &table(attributes)].concat())
    }

    /// Adds a field or a method, as the descriptor says.
    pub fn member(&mut self, flags: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) {
        let member = [words(&[flags, self.text(name), self.text(descriptor)]), table(attributes)].concat();
        if descriptor.starts_with('(') { &mut self.methods } else { &mut self.fields }.push(member);
    }

    pub fn build(&self) -> Vec<u8> {
        let start = words(&[0xcafe, 0xbabe, self.minor, self.major, self.constants.len() as u16 + 1]);
        let tables = [&self.interfaces, &self.fields, &self.methods, &self.attributes].map(|entries| table(entries));
        [start, self.constants.concat(), words(&[self.flags, self.this, self.superclass]), tables.concat()].concat()
    }
}
