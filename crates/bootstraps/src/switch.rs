//! `SwitchBootstraps.typeSwitch`: the number of the first label that a value matches, from some label on.

use vibe_classfile::{Kind, descriptor};

use crate::writer::{ClassWriter, Code, Head, Opcode};

#[derive(Clone, Copy)]
pub enum Label<'a> {
    Class(&'a [u8]),
    String(&'a [u8]),
}

/// The class is to be in the caller's package. Null gives -1, and a value that matches nothing the number of labels.
pub fn type_switch(caller: &[u8], site_type: &[u8], labels: &[Label]) -> Option<Vec<u8>> {
    let is_ordinary = descriptor::parameter_kinds(site_type).eq([Kind::Reference, Kind::Int])
        && descriptor::return_type(site_type) == b"I";
    is_ordinary.then_some(())?;
    let mut class = ClassWriter::new([caller, b"$$TypeSwitch"].concat());
    class.method(Head::link(b"(Ljava/lang/Object;I)I"), 2, |code| {
        code.load(Kind::Int, 1);
        code.int(labels.len() + 1);
        code.access(Opcode::InvokeStatic, "java/util/Objects", "checkIndex", "(II)I");
        code.local(Opcode::Store, Kind::Int, 1);
        code.load(Kind::Reference, 0);
        let present = code.branch(Opcode::IfNotNull);
        code.minus_one();
        code.return_value(Some(Kind::Int));
        code.bind(present);
        labels.iter().enumerate().for_each(|(number, &label)| try_label(code, number, label));
        code.int(labels.len());
        code.return_value(Some(Kind::Int));
        Some(())
    })?;
    class.finish()
}

fn try_label(code: &mut Code, number: usize, label: Label) {
    code.load(Kind::Int, 1);
    code.int(number);
    let skipped = code.branch(Opcode::IfGreater);
    match label {
        Label::Class(name) => {
            code.load(Kind::Reference, 0);
            code.with_class(Opcode::InstanceOf, name);
        }
        Label::String(text) => {
            code.string(text);
            code.load(Kind::Reference, 0);
            code.access(Opcode::InvokeVirtual, "java/lang/String", "equals", "(Ljava/lang/Object;)Z");
        }
    }
    let unmatched = code.branch(Opcode::IfZero);
    code.int(number);
    code.return_value(Some(Kind::Int));
    [skipped, unmatched].into_iter().for_each(|branch| code.bind(branch));
}
