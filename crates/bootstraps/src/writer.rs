//! Writing a class file (JVMS 4).

use std::collections::HashMap;

use vibe_classfile::{AccessFlags, Kind, MemberRef, descriptor};

const HEADER: [u8; 8] = [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 69];

/// The instructions that are written as they are. A family by type is named by its first member.
#[derive(Clone, Copy)]
pub enum Opcode {
    IntConstant = 0x03,
    ShortPush = 0x11,
    WideConstant = 0x13,
    Load = 0x15,
    Store = 0x36,
    StoreElement = 0x53,
    Duplicate = 0x59,
    Add = 0x60,
    Multiply = 0x68,
    Or = 0x80,
    IntToLong = 0x85,
    CompareLongs = 0x94,
    IfZero = 0x99,
    IfNotZero = 0x9a,
    IfDifferent = 0xa0,
    IfGreater = 0xa3,
    IfSameObject = 0xa5,
    Return = 0xac,
    GetField = 0xb4,
    PutField = 0xb5,
    InvokeVirtual = 0xb6,
    InvokeSpecial = 0xb7,
    InvokeStatic = 0xb8,
    InvokeInterface = 0xb9,
    New = 0xbb,
    NewArray = 0xbd,
    Throw = 0xbf,
    Cast = 0xc0,
    InstanceOf = 0xc1,
    Wide = 0xc4,
    IfNotNull = 0xc7,
}

/// A count and its entries.
#[derive(Default)]
struct Table {
    count: usize,
    bytes: Vec<u8>,
}

impl Table {
    fn add(&mut self, parts: &[&[u8]]) {
        self.count += 1;
        self.bytes.extend(parts.concat());
    }
}

fn word(number: usize) -> [u8; 2] {
    (number as u16).to_be_bytes()
}

/// A final synthetic subclass of `Object`.
#[derive(Default)]
pub struct ClassWriter {
    name: Vec<u8>,
    constants: Table,
    indexes: HashMap<Vec<u8>, usize>,
    interfaces: Table,
    fields: Table,
    methods: Table,
    is_too_large: bool,
}

impl ClassWriter {
    pub fn new(name: Vec<u8>) -> ClassWriter {
        ClassWriter { name, constants: Table { count: 1, bytes: Vec::new() }, ..Default::default() }
    }

    fn constant(&mut self, tag: u8, parts: &[&[u8]]) -> [u8; 2] {
        word(*self.indexes.entry([&[tag], &parts.concat()[..]].concat()).or_insert_with_key(|entry| {
            self.constants.add(&[entry]);
            self.constants.count - 1
        }))
    }

    fn text(&mut self, text: &[u8]) -> [u8; 2] {
        self.is_too_large |= text.len() > u16::MAX.into();
        self.constant(1, &[&word(text.len()), text])
    }

    fn class(&mut self, name: &[u8]) -> [u8; 2] {
        let name = self.text(name);
        self.constant(7, &[&name])
    }

    pub fn implement(&mut self, interface: &[u8]) {
        let class = self.class(interface);
        self.interfaces.add(&[&class]);
    }

    pub fn field(&mut self, flags: AccessFlags, name: &[u8], descriptor: &[u8]) {
        let [name, descriptor] = [name, descriptor].map(|text| self.text(text));
        self.fields.add(&[&flags.bits().to_be_bytes(), &name, &descriptor, &word(0)]);
    }

    /// The method never has more on its stack than its parameters and `spare_stack` more slots. It may declare an exception.
    pub fn method(
        &mut self,
        head: Head,
        spare_stack: usize,
        write: impl FnOnce(&mut Code) -> Option<()>,
    ) -> Option<()> {
        let parameters =
            descriptor::parameter_slots(head.descriptor) + usize::from(!head.flags.contains(AccessFlags::STATIC));
        let mut code = Code { class: self, bytes: Vec::new(), locals: parameters };
        write(&mut code)?;
        let Code { bytes, locals, .. } = code;
        // A branch reaches half as far as a method may be long.
        self.is_too_large |= bytes.len() > i16::MAX as usize;
        let mut attributes = Table::default();
        let body =
            [&word(parameters + spare_stack)[..], &word(locals), &(bytes.len() as u32).to_be_bytes(), &bytes, &[0; 4]]
                .concat();
        let exceptions = head.exception.map(|exception| [word(1), self.class(exception)].concat());
        for (name, body) in [(&b"Code"[..], Some(body)), (b"Exceptions", exceptions)] {
            body.inspect(|body| attributes.add(&[&self.text(name), &(body.len() as u32).to_be_bytes(), body]));
        }
        let [name, descriptor] = [head.name, head.descriptor].map(|text| self.text(text));
        self.methods.add(&[
            &head.flags.bits().to_be_bytes(),
            &name,
            &descriptor,
            &word(attributes.count),
            &attributes.bytes,
        ]);
        Some(())
    }

    /// `None` if it exceeds a limit of the format.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        let [this, parent] = [self.name.clone(), b"java/lang/Object".into()].map(|name| self.class(&name));
        let flags = (AccessFlags::FINAL | AccessFlags::SUPER | AccessFlags::SYNTHETIC).bits().to_be_bytes();
        let [constants, interfaces, fields, methods] = [&self.constants, &self.interfaces, &self.fields, &self.methods]
            .map(|table| [&word(table.count), &table.bytes[..]].concat());
        let fits = !self.is_too_large && self.constants.count <= u16::MAX.into();
        fits.then(|| {
            [&HEADER[..], &constants, &flags, &this, &parent, &interfaces, &fields, &methods, &word(0)].concat()
        })
    }
}

#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub flags: AccessFlags,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub exception: Option<&'a [u8]>,
}

impl<'a> Head<'a> {
    pub fn new(flags: AccessFlags, name: &'a [u8], descriptor: &'a [u8]) -> Head<'a> {
        Head { flags, name, descriptor, exception: None }
    }

    pub fn link(descriptor: &'a [u8]) -> Head<'a> {
        Head::new(AccessFlags::STATIC | AccessFlags::PRIVATE, crate::LINK, descriptor)
    }
}

pub struct Code<'a> {
    class: &'a mut ClassWriter,
    bytes: Vec<u8>,
    locals: usize,
}

/// A branch that goes forward, to where it is bound.
#[must_use]
pub struct Branch(usize);

/// A kind's place in a family of instructions.
pub fn family_index(kind: Kind) -> u8 {
    kind.widened() as u8 - Kind::Int as u8
}

impl Code<'_> {
    pub fn op(&mut self, opcode: Opcode) {
        self.op_in_family(opcode, 0);
    }

    pub fn op_in_family(&mut self, first: Opcode, index: u8) {
        self.bytes.push(first as u8 + index);
    }

    fn op_with(&mut self, opcode: Opcode, operand: [u8; 2]) {
        self.op(opcode);
        self.bytes.extend(operand);
    }

    pub fn own_name(&self) -> Vec<u8> {
        self.class.name.clone()
    }

    pub fn int(&mut self, value: usize) {
        match value {
            0..=5 => self.op_in_family(Opcode::IntConstant, value as u8),
            6..0x8000 => self.op_with(Opcode::ShortPush, word(value)),
            _ => {
                let constant = self.class.constant(3, &[&(value as u32).to_be_bytes()]);
                self.op_with(Opcode::WideConstant, constant);
            }
        }
    }

    pub fn minus_one(&mut self) {
        self.bytes.push(Opcode::IntConstant as u8 - 1);
    }

    pub fn string(&mut self, text: &[u8]) {
        let text = self.class.text(text);
        let constant = self.class.constant(8, &[&text]);
        self.op_with(Opcode::WideConstant, constant);
    }

    /// Any instruction whose operand is a class.
    pub fn with_class(&mut self, opcode: Opcode, name: &[u8]) {
        let class = self.class.class(name);
        self.op_with(opcode, class);
    }

    pub fn new_local(&mut self, kind: Kind) -> usize {
        self.locals += kind.slots();
        self.locals - kind.slots()
    }

    /// A load or a store.
    pub fn local(&mut self, opcode: Opcode, kind: Kind, local: usize) {
        self.bytes.extend((local > u8::MAX.into()).then_some(Opcode::Wide as u8));
        self.op_in_family(opcode, family_index(kind));
        self.bytes.extend(&word(local)[usize::from(local <= u8::MAX.into())..]);
    }

    pub fn load(&mut self, kind: Kind, local: usize) {
        self.local(Opcode::Load, kind, local);
    }

    pub fn return_value(&mut self, kind: Option<Kind>) {
        self.op_in_family(Opcode::Return, kind.map_or(family_index(Kind::Reference) + 1, family_index));
    }

    /// A call or an access to a field.
    pub fn member(&mut self, opcode: Opcode, MemberRef { class, name, descriptor, is_interface, .. }: MemberRef) {
        let (class, [name, type_index]) =
            (self.class.class(class), [name, descriptor].map(|text| self.class.text(text)));
        let name_and_type = self.class.constant(12, &[&name, &type_index]);
        let tag = if descriptor.starts_with(b"(") { 10 + u8::from(is_interface) } else { 9 };
        let constant = self.class.constant(tag, &[&class, &name_and_type]);
        self.op_with(opcode, constant);
        if let Opcode::InvokeInterface = opcode {
            self.bytes.extend([1 + descriptor::parameter_slots(descriptor) as u8, 0]);
        }
    }

    /// For a member of a class that is no interface.
    pub fn access(
        &mut self,
        opcode: Opcode,
        class: impl AsRef<[u8]>,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
    ) {
        let (class, name, descriptor) = (class.as_ref(), name.as_ref(), descriptor.as_ref());
        self.member(opcode, MemberRef { class_index: 0, class, name, descriptor, is_interface: false });
    }

    /// Leaves two references to an object that has yet to be constructed.
    pub fn new_object(&mut self, class: &[u8]) {
        self.with_class(Opcode::New, class);
        self.op(Opcode::Duplicate);
    }

    pub fn branch(&mut self, opcode: Opcode) -> Branch {
        self.op_with(opcode, [0; 2]);
        Branch(self.bytes.len() - 3)
    }

    pub fn bind(&mut self, Branch(start): Branch) {
        let distance = word(self.bytes.len() - start);
        self.bytes[start + 1..][..2].copy_from_slice(&distance);
    }
}

/// The parameters of a method, each with its kind and local, which count from `first`.
pub fn parameters(method_descriptor: &[u8], first: usize) -> impl Iterator<Item = (&[u8], Kind, usize)> {
    descriptor::parameters(method_descriptor).scan(first, |next, parameter| {
        let kind = descriptor::kind(parameter)?;
        Some((parameter, kind, std::mem::replace(next, *next + kind.slots())))
    })
}
