//! `ObjectMethods`: `equals`, `hashCode` and `toString` of a record.

use vibe_classfile::{Kind, MemberRef, descriptor};

use crate::conversion::box_of;
use crate::writer::{ClassWriter, Code, Head, Opcode};

const OBJECTS: &str = "java/util/Objects";
const BUILDER: &str = "java/lang/StringBuilder";

/// The class is to be a nestmate of the record. `names` are those of the fields, with semicolons between them.
pub fn record_method(
    record: &[u8],
    name: &[u8],
    site_type: &[u8],
    names: &[u8],
    fields: &[MemberRef],
) -> Option<Vec<u8>> {
    let names: Vec<_> = names.split(|&byte| byte == b';').filter(|_| !names.is_empty()).collect();
    let rest = site_type.strip_prefix(b"(L")?.strip_prefix(record)?.strip_prefix(b";")?;
    (names.len() == fields.len() && names.iter().all(|name| !name.is_empty())).then_some(())?;
    let mut class = ClassWriter::new([record, b"$$Methods"].concat());
    class.method(Head::link(site_type), 6, |code| match (name, rest) {
        (b"equals", b"Ljava/lang/Object;)Z") => equals(code, record, fields),
        (b"hashCode", b")I") => hash_code(code, fields),
        (b"toString", b")Ljava/lang/String;") => to_string(code, record, &names, fields),
        _ => None,
    })?;
    class.finish()
}

fn load_field(code: &mut Code, local: usize, field: MemberRef) -> Option<Kind> {
    code.load(Kind::Reference, local);
    code.member(Opcode::GetField, field);
    descriptor::kind(field.descriptor)
}

fn give(code: &mut Code, truth: bool) {
    code.int(truth.into());
    code.return_value(Some(Kind::Boolean));
}

/// Compares the last field first, as the JDK does.
fn equals(code: &mut Code, record: &[u8], fields: &[MemberRef]) -> Option<()> {
    [0, 1].into_iter().for_each(|local| code.load(Kind::Reference, local));
    let same = code.branch(Opcode::IfSameObject);
    code.load(Kind::Reference, 1);
    code.with_class(Opcode::InstanceOf, record);
    let mut differences = vec![code.branch(Opcode::IfZero)];
    for &field in fields.iter().rev() {
        let kind = load_field(code, 0, field).and(load_field(code, 1, field))?;
        match kind {
            Kind::Reference => {
                code.access(Opcode::InvokeStatic, OBJECTS, "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z")
            }
            Kind::Float | Kind::Double => code.access(
                Opcode::InvokeStatic,
                box_of(kind),
                "compare",
                [b'(', kind.letter(), kind.letter(), b')', b'I'],
            ),
            Kind::Long => code.op(Opcode::CompareLongs),
            _ => {}
        }
        differences.push(code.branch(match kind.widened() {
            Kind::Reference => Opcode::IfZero,
            Kind::Int => Opcode::IfDifferent,
            _ => Opcode::IfNotZero,
        }));
    }
    code.bind(same);
    give(code, true);
    differences.into_iter().for_each(|branch| code.bind(branch));
    give(code, false);
    Some(())
}

fn hash_code(code: &mut Code, fields: &[MemberRef]) -> Option<()> {
    code.int(0);
    for &field in fields {
        code.int(31);
        code.op(Opcode::Multiply);
        match load_field(code, 0, field)? {
            Kind::Reference => code.access(Opcode::InvokeStatic, OBJECTS, "hashCode", "(Ljava/lang/Object;)I"),
            kind => code.access(Opcode::InvokeStatic, box_of(kind), "hashCode", [b'(', kind.letter(), b')', b'I']),
        }
        code.op(Opcode::Add);
    }
    code.return_value(Some(Kind::Int));
    Some(())
}

fn to_string(code: &mut Code, record: &[u8], names: &[&[u8]], fields: &[MemberRef]) -> Option<()> {
    let append = |code: &mut Code, parameter: &str| {
        code.access(Opcode::InvokeVirtual, BUILDER, "append", format!("({parameter})L{BUILDER};"))
    };
    let append_text = |code: &mut Code, text: &[u8]| {
        code.string(text);
        append(code, "Ljava/lang/String;");
    };
    code.new_object(BUILDER.as_bytes());
    code.with_class(Opcode::WideConstant, record);
    code.access(Opcode::InvokeVirtual, "java/lang/Class", "getSimpleName", "()Ljava/lang/String;");
    code.access(Opcode::InvokeSpecial, BUILDER, "<init>", "(Ljava/lang/String;)V");
    for (index, (&field, name)) in fields.iter().zip(names).enumerate() {
        append_text(code, &[if index == 0 { &b"["[..] } else { b", " }, name, b"="].concat());
        match load_field(code, 0, field)? {
            Kind::Reference => append(code, "Ljava/lang/Object;"),
            Kind::Byte | Kind::Short => append(code, "I"),
            kind => append(code, &char::from(kind.letter()).to_string()),
        }
    }
    append_text(code, if fields.is_empty() { b"[]" } else { b"]" });
    code.access(Opcode::InvokeVirtual, BUILDER, "toString", "()Ljava/lang/String;");
    code.return_value(Some(Kind::Reference));
    Some(())
}
