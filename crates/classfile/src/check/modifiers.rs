//! Which access flags go together (JVMS 4.1, 4.5, 4.6).

use super::Checked;
use crate::error::{CLASS, reject};
use crate::mutf8::display;
use crate::version::{JAVA_5, JAVA_8, JAVA_9, JAVA_17};
use crate::{AccessFlags as F, FormatError, FormatErrorKind};

const VISIBILITY: F = F::PUBLIC.union(F::PROTECTED).union(F::PRIVATE);

pub fn check_not_module(bits: u16, major: u16) -> Checked {
    if major >= JAVA_9 && F::from_bits_retain(bits).contains(F::MODULE) {
        let message = format!("{CLASS} is not a class because access_flag ACC_MODULE is set");
        return Err(FormatError::new(FormatErrorKind::NoClassDefFound, message));
    }
    Ok(())
}

/// `flags` is what counts of `bits`, in a class or in an entry of `InnerClasses`.
pub fn check_class(bits: u16, flags: F, major: u16) -> Checked {
    check_not_module(bits, major)?;
    let valid = if flags.contains(F::INTERFACE) {
        flags.contains(F::ABSTRACT) && !flags.intersects(F::FINAL | when(major >= JAVA_5, F::SUPER | F::ENUM))
    } else {
        !flags.contains(F::ABSTRACT | F::FINAL) && !flags.intersects(when(major >= JAVA_5, F::ANNOTATION))
    };
    if !valid {
        reject!("Illegal class modifiers in class {CLASS}: 0x{:X}", flags.bits());
    }
    Ok(())
}

pub fn check_field(flags: F, in_interface: bool, major: u16) -> Checked {
    let required = when(in_interface, F::PUBLIC | F::STATIC | F::FINAL);
    let forbidden = when(in_interface, F::TRANSIENT | when(major >= JAVA_5, F::ENUM));
    let conflicts = !has_one_visibility(flags) || flags.contains(F::FINAL | F::VOLATILE);
    if conflicts || !flags.contains(required) || flags.intersects(forbidden) {
        reject!("Illegal field modifiers in class {CLASS}: 0x{:X}", flags.bits());
    }
    Ok(())
}

pub fn check_method(bits: u16, name: &[u8], in_interface: bool, major: u16) -> Checked {
    let flags = F::of_method(bits);
    let since_java_5 = |flags| when(major >= JAVA_5, flags);
    let is_abstract = flags.contains(F::ABSTRACT);
    let needs_body =
        F::FINAL | F::NATIVE | F::STATIC | since_java_5(F::SYNCHRONIZED | when(major < JAVA_17, F::STRICT));
    let valid = if in_interface && major >= JAVA_8 {
        flags.contains(F::PUBLIC) != flags.contains(F::PRIVATE)
            && !flags.intersects(F::PROTECTED | F::FINAL | F::NATIVE | F::SYNCHRONIZED)
            && !flags.intersects(when(is_abstract, needs_body | F::PRIVATE))
    } else if in_interface {
        flags.contains(F::PUBLIC | F::ABSTRACT)
            && !flags.intersects(needs_body | since_java_5(F::PRIVATE | F::PROTECTED))
    } else if name == b"<init>" {
        let forbidden = F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT | since_java_5(F::BRIDGE);
        has_one_visibility(flags) && !flags.intersects(forbidden)
    } else {
        has_one_visibility(flags) && !flags.intersects(when(is_abstract, needs_body | F::PRIVATE))
    };
    if !valid {
        reject!("Method {} in class {CLASS} has illegal modifiers: 0x{bits:X}", display(name));
    }
    Ok(())
}

fn has_one_visibility(flags: F) -> bool {
    (flags & VISIBILITY).bits().count_ones() <= 1
}

fn when(condition: bool, flags: F) -> F {
    if condition { flags } else { F::empty() }
}
