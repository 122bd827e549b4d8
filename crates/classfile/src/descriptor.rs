//! Field and method descriptors (JVMS 4.3), and names (JVMS 4.2).
//!
//! The functions that take a descriptor apart expect a valid one, but never panic.

use crate::{Kind, mutf8};

pub const MAX_DIMENSIONS: usize = 255;

#[inline]
pub fn parameters(method_descriptor: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut rest = method_descriptor.get(1..).unwrap_or_default();
    std::iter::from_fn(move || next_parameter(&mut rest))
}

#[inline]
pub fn parameter_kinds(method_descriptor: &[u8]) -> impl Iterator<Item = Kind> + Clone {
    parameters(method_descriptor).map(|parameter| kind(parameter).unwrap_or(Kind::Reference))
}

/// How many local variables the parameters take, without a receiver.
pub fn parameter_slots(method_descriptor: &[u8]) -> usize {
    parameter_kinds(method_descriptor).map(Kind::slots).sum()
}

#[inline]
pub fn return_type(method_descriptor: &[u8]) -> &[u8] {
    // A class name may hold a parenthesis, so the parameters have to be walked, unless a letter ends it all.
    if let [.., b')', letter @ b'A'..=b'Z'] = method_descriptor {
        return std::slice::from_ref(letter);
    }
    let mut rest = method_descriptor.get(1..).unwrap_or_default();
    while next_parameter(&mut rest).is_some() {}
    rest.get(1..).unwrap_or_default()
}

/// `None` for `void`.
#[inline]
pub fn return_kind(method_descriptor: &[u8]) -> Option<Kind> {
    match method_descriptor {
        [.., b')', letter] if *letter != b';' => Kind::from_letter(*letter),
        _ => Some(Kind::Reference),
    }
}

/// `None` for `V`.
#[inline]
pub fn kind(field_descriptor: &[u8]) -> Option<Kind> {
    Kind::from_letter(*field_descriptor.first()?)
}

#[inline]
pub fn dimensions(field_descriptor: &[u8]) -> usize {
    field_descriptor.iter().take_while(|&&letter| letter == b'[').count()
}

/// The name that a class constant gives this type: `x` for `Lx;`, an array as it is, none for a primitive.
#[inline]
pub fn class_name(field_descriptor: &[u8]) -> Option<&[u8]> {
    match field_descriptor {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(field_descriptor),
        _ => None,
    }
}

/// The type as Java source writes it: `int[]`, `java.lang.String`, `void`.
pub fn java_name(field_descriptor: &[u8]) -> String {
    let dimensions = dimensions(field_descriptor);
    let element = &field_descriptor[dimensions..];
    let name = match class_name(element) {
        Some(name) => mutf8::display(name).replace('/', "."),
        None => kind(element).map_or("void", Kind::keyword).to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

#[inline]
fn next_parameter<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let element = dimensions(rest);
    let last = match *rest.get(element)? {
        b')' => return None,
        b'L' => element + rest[element..].iter().position(|&letter| letter == b';')?,
        _ => element,
    };
    rest.split_off(..=last)
}

// The characters that some names may not hold, as bits.
const PUNCTUATION: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;
const RESERVED: [u8; 256] = {
    let mut bits = [0; 256];
    (bits[b'.' as usize], bits[b';' as usize], bits[b'[' as usize]) = (PUNCTUATION, PUNCTUATION, PUNCTUATION);
    (bits[b'/' as usize], bits[b'<' as usize], bits[b'>' as usize]) = (SLASH, ANGLE, ANGLE);
    bits
};

fn is_name_without(name: &[u8], forbidden: u8) -> bool {
    !name.is_empty() && name.iter().fold(0, |found, &letter| found | RESERVED[usize::from(letter)]) & forbidden == 0
}

pub fn is_valid_field_name(name: &[u8]) -> bool {
    is_name_without(name, PUNCTUATION | SLASH)
}

pub fn is_valid_method_name(name: &[u8]) -> bool {
    matches!(name, b"<init>" | b"<clinit>") || is_name_without(name, PUNCTUATION | SLASH | ANGLE)
}

/// Whether this names a class or interface in internal form; an array does not count.
pub fn is_valid_class_name(name: &[u8]) -> bool {
    // As if slashes stood around it, two in a row mean an empty part.
    let (faults, last) = name
        .iter()
        .map(|&letter| RESERVED[usize::from(letter)])
        .fold((0, SLASH), |(faults, previous), bits| (faults | (bits & (PUNCTUATION | (previous & SLASH))), bits));
    faults == 0 && last != SLASH
}

pub fn is_valid_field_descriptor(descriptor: &[u8]) -> bool {
    let dimensions = dimensions(descriptor);
    dimensions <= MAX_DIMENSIONS
        && match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => is_valid_class_name(name),
            [letter] => Kind::from_letter(*letter).is_some_and(|kind| kind != Kind::Reference),
            _ => false,
        }
}

pub fn is_valid_method_descriptor(descriptor: &[u8]) -> bool {
    let [b'(', rest @ ..] = descriptor else { return false };
    let mut rest = rest;
    std::iter::from_fn(|| next_parameter(&mut rest)).all(is_valid_field_descriptor)
        && matches!(rest, [b')', result @ ..] if result == b"V" || is_valid_field_descriptor(result))
}
