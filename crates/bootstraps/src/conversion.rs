//! The conversions between the types of a lambda and those of its implementation.

use vibe_classfile::{Kind, descriptor};

use crate::writer::{Code, Opcode, family_index};
use crate::{Hierarchy, OBJECT};

/// By kind.
const BOXES: [&str; 8] = ["Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];

pub fn box_of(kind: Kind) -> String {
    format!("java/lang/{}", BOXES[kind as usize])
}

fn boxed_kind(field_descriptor: &[u8]) -> Option<Kind> {
    Kind::PRIMITIVES.into_iter().find(|&kind| descriptor::class_name(field_descriptor) == Some(box_of(kind).as_bytes()))
}

fn primitive(field_descriptor: &[u8]) -> Option<Kind> {
    descriptor::kind(field_descriptor).filter(|&kind| kind != Kind::Reference)
}

/// JLS 5.1.2.
fn widen(code: &mut Code, from: Kind, to: Kind) -> Option<()> {
    let is_wider =
        (from as u8) < to as u8 && from != Kind::Boolean && to != Kind::Char && (from, to) != (Kind::Char, Kind::Short);
    if is_wider && from.widened() != to.widened() {
        // Each kind has three conversions, to the others in their order.
        code.op_in_family(Opcode::IntToLong, 3 * family_index(from) + family_index(to) - 1);
    }
    (is_wider || from == to).then_some(())
}

pub fn cast(code: &mut Code, from: &[u8], to: &[u8]) {
    if let Some(class) = descriptor::class_name(to).filter(|_| from != to && to != OBJECT) {
        code.with_class(Opcode::Cast, class);
    }
}

pub fn box_if_primitive(code: &mut Code, field_descriptor: &[u8]) {
    if let Some(kind) = primitive(field_descriptor) {
        code.access(
            Opcode::InvokeStatic,
            box_of(kind),
            "valueOf",
            format!("({})L{};", char::from(kind.letter()), box_of(kind)),
        );
    }
}

fn unbox(code: &mut Code, class: &str, kind: Kind) {
    code.access(Opcode::InvokeVirtual, class, format!("{}Value", kind.keyword()), [b'(', b')', kind.letter()]);
}

/// Converts as an assignment would, or gives `None` if none could.
pub fn assign(code: &mut Code, hierarchy: &mut dyn Hierarchy, from: &[u8], to: &[u8]) -> Option<()> {
    match (primitive(from), primitive(to)) {
        (Some(from), Some(to)) => widen(code, from, to),
        (Some(kind), None) => {
            box_if_primitive(code, from);
            hierarchy.is_subtype(format!("L{};", box_of(kind)).as_bytes(), to).then_some(())
        }
        (None, Some(to)) => {
            let kind = boxed_kind(from)?;
            unbox(code, &box_of(kind), kind);
            widen(code, kind, to)
        }
        (None, None) => hierarchy.is_subtype(from, to).then_some(()),
    }
}

/// For a result, whose erased type may be wider than what it is: a reference is cast to what is wanted.
pub fn assign_result(code: &mut Code, hierarchy: &mut dyn Hierarchy, from: &[u8], to: &[u8]) -> Option<()> {
    match (primitive(from), primitive(to)) {
        (None, None) => cast(code, from, to),
        (None, Some(kind)) if boxed_kind(from).is_none() => {
            let class =
                if matches!(kind, Kind::Boolean | Kind::Char) { box_of(kind) } else { "java/lang/Number".into() };
            code.with_class(Opcode::Cast, class.as_bytes());
            unbox(code, &class, kind);
        }
        _ => return assign(code, hierarchy, from, to),
    }
    Some(())
}

/// Whether a value of one type is one of the other, with no conversion.
pub fn is_assignable(hierarchy: &mut dyn Hierarchy, from: &[u8], to: &[u8]) -> bool {
    from == to || [from, to].iter().all(|own| descriptor::class_name(own).is_some()) && hierarchy.is_subtype(from, to)
}
