//! `LambdaMetafactory`: a class that implements an interface by calling one method with the values that it captured.

use vibe_classfile::{AccessFlags, Kind, MemberRef, descriptor};

use crate::conversion::{assign, assign_result, box_if_primitive, cast, is_assignable};
use crate::writer::{ClassWriter, Code, Head, Opcode, parameters};
use crate::{Hierarchy, OBJECT};

const SERIALIZABLE: &[u8] = b"Ljava/io/Serializable;";
const REFUSAL: &[u8] = b"java/io/NotSerializableException";

/// How the method is called, by the number of its kind of method handle (JVMS 5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implementation {
    Virtual = 5,
    Static = 6,
    Constructor = 8,
    Interface = 9,
}

/// The arguments of `metafactory` or `altMetafactory`. Types are descriptors.
pub struct Lambda<'a> {
    pub caller: &'a [u8],
    pub name: &'a [u8],
    /// From what is captured to the interface.
    pub factory_type: &'a [u8],
    /// The erased type of the interface's method, and then those of its bridges.
    pub erased_types: Vec<&'a [u8]>,
    pub exact_type: &'a [u8],
    pub implementation: (Implementation, MemberRef<'a>),
    pub is_serializable: bool,
    /// The names of further interfaces.
    pub markers: Vec<&'a [u8]>,
}

fn field_name(index: usize) -> String {
    format!("arg${}", index + 1)
}

impl Lambda<'_> {
    /// Its link method makes an instance. If nothing is captured, that method instead takes the one instance and
    /// gives it back.
    pub fn write(&self, hierarchy: &mut dyn Hierarchy) -> Option<Vec<u8>> {
        let (mut class, interface) =
            (ClassWriter::new([self.caller, b"$$Lambda"].concat()), descriptor::return_type(self.factory_type));
        let mut interfaces = vec![descriptor::class_name(interface)?];
        self.markers.iter().for_each(|marker| interfaces.extend((!interfaces.contains(marker)).then_some(marker)));
        let inherits_serializable =
            interfaces.iter().any(|name| hierarchy.is_subtype(&[b"L", *name, b";"].concat(), SERIALIZABLE));
        interfaces
            .extend(descriptor::class_name(SERIALIZABLE).filter(|_| self.is_serializable && !inherits_serializable));
        interfaces.iter().for_each(|name| class.implement(name));
        self.write_construction(&mut class)?;
        for (index, erased) in self.erased_types.iter().enumerate() {
            (!self.erased_types[..index].contains(erased)).then_some(())?;
            let flags = AccessFlags::PUBLIC | if index > 0 { AccessFlags::BRIDGE } else { AccessFlags::empty() };
            let stack = 4 + 2 * descriptor::parameters(self.implementation.1.descriptor).count();
            class.method(Head::new(flags, self.name, erased), stack, |code| self.forward(code, hierarchy, erased))?;
        }
        if self.is_serializable {
            let head = Head::new(AccessFlags::PRIVATE | AccessFlags::FINAL, b"writeReplace", b"()Ljava/lang/Object;");
            class.method(head, 16, |code| self.describe(code))?;
        } else if inherits_serializable {
            refuse_serialization(&mut class)?;
        }
        class.finish()
    }

    fn write_construction(&self, class: &mut ClassWriter) -> Option<()> {
        let captures = &self.factory_type[..self.factory_type.len() - descriptor::return_type(self.factory_type).len()];
        let constructor = [captures, b"V"].concat();
        for (index, field) in descriptor::parameters(self.factory_type).enumerate() {
            class.field(AccessFlags::PRIVATE | AccessFlags::FINAL, field_name(index).as_bytes(), field);
        }
        class.method(Head::new(AccessFlags::PRIVATE, b"<init>", &constructor), 1, |code| {
            code.load(Kind::Reference, 0);
            code.access(Opcode::InvokeSpecial, "java/lang/Object", "<init>", "()V");
            for (index, (field, kind, local)) in parameters(self.factory_type, 1).enumerate() {
                code.load(Kind::Reference, 0);
                code.load(kind, local);
                code.access(Opcode::PutField, code.own_name(), field_name(index), field);
            }
            code.return_value(None);
            Some(())
        })?;
        let is_constant = captures == b"()";
        let link = [if is_constant { b"(Ljava/lang/Object;)" } else { captures }, OBJECT].concat();
        class.method(Head::link(&link), 2, |code| {
            if !is_constant {
                code.new_object(&code.own_name());
            }
            parameters(&link, 0).for_each(|(_, kind, local)| code.load(kind, local));
            if !is_constant {
                code.access(Opcode::InvokeSpecial, code.own_name(), "<init>", &constructor);
            }
            code.return_value(Some(Kind::Reference));
            Some(())
        })
    }

    fn load_capture(&self, code: &mut Code, index: usize, field: &[u8]) {
        code.load(Kind::Reference, 0);
        code.access(Opcode::GetField, code.own_name(), field_name(index), field);
    }

    /// `None` if the types do not fit together.
    fn forward(&self, code: &mut Code, hierarchy: &mut dyn Hierarchy, erased: &[u8]) -> Option<()> {
        let (how, method) = self.implementation;
        let holder = [b"L", method.class, b";"].concat();
        let has_receiver = matches!(how, Implementation::Virtual | Implementation::Interface);
        let mut wanted = has_receiver
            .then_some(&holder[..])
            .into_iter()
            .chain(descriptor::parameters(method.descriptor))
            .enumerate();
        if how == Implementation::Constructor {
            code.new_object(method.class);
        }
        for capture in descriptor::parameters(self.factory_type) {
            let (index, wanted) = wanted.next()?;
            (capture == wanted || has_receiver && index == 0 && is_assignable(hierarchy, capture, wanted))
                .then_some(())?;
            self.load_capture(code, index, capture);
        }
        let mut exact_types = descriptor::parameters(self.exact_type);
        for (parameter, kind, local) in parameters(erased, 1) {
            let (exact, (index, wanted)) = (exact_types.next()?, wanted.next()?);
            (is_assignable(hierarchy, exact, parameter) && (index > 0 || !has_receiver || kind == Kind::Reference))
                .then_some(())?;
            code.load(kind, local);
            cast(code, parameter, exact);
            assign(code, hierarchy, exact, wanted)?;
        }
        (wanted.next().is_none() && exact_types.next().is_none()).then_some(())?;
        code.member(
            match how {
                Implementation::Virtual => Opcode::InvokeVirtual,
                Implementation::Static => Opcode::InvokeStatic,
                Implementation::Constructor => Opcode::InvokeSpecial,
                Implementation::Interface => Opcode::InvokeInterface,
            },
            method,
        );

        let given =
            if how == Implementation::Constructor { &holder } else { descriptor::return_type(method.descriptor) };
        let [exact, result] = [self.exact_type, erased].map(descriptor::return_type);
        is_assignable(hierarchy, exact, result).then_some(())?;
        match (descriptor::kind(given), descriptor::kind(result)) {
            (_, None) => {}
            (None, _) => return None,
            (Some(Kind::Reference), _) => assign_result(code, hierarchy, given, result)?,
            _ => assign(code, hierarchy, given, exact)?,
        }
        code.return_value(descriptor::kind(result));
        Some(())
    }

    /// Makes the `SerializedLambda` that stands for this one in a stream.
    fn describe(&self, code: &mut Code) -> Option<()> {
        const FORM: &[u8] = b"java/lang/invoke/SerializedLambda";
        let ((how, method), text) = (self.implementation, "Ljava/lang/String;");
        code.new_object(FORM);
        code.with_class(Opcode::WideConstant, self.caller);
        let interface = descriptor::class_name(descriptor::return_type(self.factory_type))?;
        [interface, self.name, self.erased_types[0]].iter().for_each(|text| code.string(text));
        code.int(how as usize);
        [method.class, method.name, method.descriptor, self.exact_type].iter().for_each(|text| code.string(text));
        code.int(descriptor::parameters(self.factory_type).count());
        code.with_class(Opcode::NewArray, b"java/lang/Object");
        for (index, capture) in descriptor::parameters(self.factory_type).enumerate() {
            code.op(Opcode::Duplicate);
            code.int(index);
            self.load_capture(code, index, capture);
            box_if_primitive(code, capture);
            code.op(Opcode::StoreElement);
        }
        let constructor = format!("(Ljava/lang/Class;{}I{}[Ljava/lang/Object;)V", text.repeat(3), text.repeat(4));
        code.access(Opcode::InvokeSpecial, FORM, "<init>", constructor);
        code.return_value(Some(Kind::Reference));
        Some(())
    }
}

/// For a lambda whose interface happens to be `Serializable`.
fn refuse_serialization(class: &mut ClassWriter) -> Option<()> {
    [("writeObject", "(Ljava/io/ObjectOutputStream;)V"), ("readObject", "(Ljava/io/ObjectInputStream;)V")]
        .iter()
        .try_for_each(|(name, descriptor)| {
            let head = Head::new(AccessFlags::PRIVATE | AccessFlags::FINAL, name.as_bytes(), descriptor.as_bytes());
            class.method(Head { exception: Some(REFUSAL), ..head }, 3, |code| {
                code.new_object(REFUSAL);
                code.string(b"Non-serializable lambda");
                code.access(Opcode::InvokeSpecial, REFUSAL, "<init>", "(Ljava/lang/String;)V");
                code.op(Opcode::Throw);
                Some(())
            })
        })
}
