//! `System.arraycopy`.

use vibe_contract::object::{ARRAY_DATA_OFFSET, size_shift};

use crate::{Handle, Kind, Raw, Thread, Throws, jdk};

/// Copies if nothing can go wrong. Otherwise returns false, having at most stored what a retry stores again.
#[inline]
pub fn try_copy_array(source: Raw, from: i32, target: Raw, to: i32, count: i32) -> bool {
    let (source_class, target_class) = (source.class(), target.class());
    let Some(kind) = source_class.element_kind().filter(|&kind| target_class.element_kind() == Some(kind)) else {
        return false;
    };
    if from | to | count < 0 {
        return false;
    }
    let (from, to, count) = (from as usize, to as usize, count as usize);
    if from + count > source.length() || to + count > target.length() {
        return false;
    }
    if source_class != target_class && !source_class.is_subtype_of(target_class) {
        return copy_checking_each(source, from, target, to, count);
    }
    let bytes = |elements: usize| elements << size_shift(kind);
    let has_references = kind == Kind::Reference;
    target.copy_from(
        ARRAY_DATA_OFFSET + bytes(to),
        source,
        ARRAY_DATA_OFFSET + bytes(from),
        bytes(count),
        has_references,
    );
    true
}

/// Copies between two different arrays of references, up to the first element that does not fit.
fn copy_checking_each(source: Raw, from: usize, target: Raw, to: usize, count: usize) -> bool {
    let component = target.class().component.expect("an array");
    let mut passed = component;
    for index in 0..count {
        let element = source.reference(ARRAY_DATA_OFFSET + (from + index) * 4);
        if let Some(class) = element.map(Raw::class).filter(|&class| class != passed) {
            if !class.is_subtype_of(component) {
                return false;
            }
            passed = class;
        }
        target.set_reference(ARRAY_DATA_OFFSET + (to + index) * 4, element);
    }
    true
}

pub fn copy_array(t: &mut Thread, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Throws<()> {
    if try_copy_array(source.get(t), from, target.get(t), to, count) {
        return Ok(());
    }
    let (source_class, target_class) = (source.class(t), target.class(t));
    let name = |kind: Kind| if kind == Kind::Reference { "object array" } else { kind.keyword() };
    let (exception, problem) = match (source_class.element_kind(), target_class.element_kind()) {
        (None, _) => (jdk::ArrayStoreException, format!("source type {source_class} is not an array")),
        (_, None) => (jdk::ArrayStoreException, format!("destination type {target_class} is not an array")),
        (Some(a), Some(b)) if a != b => {
            (jdk::ArrayStoreException, format!("type mismatch: can not copy {}[] into {}[]", name(a), name(b)))
        }
        (Some(kind), _) => {
            let ranges = [("source", from, source.length(t)), ("destination", to, target.length(t))];
            match range_problem(name(kind), ranges, count) {
                Some(problem) => (jdk::ArrayIndexOutOfBoundsException, problem),
                None => {
                    let [from, to] = [source_class, target_class].map(|class| class.component.expect("an array"));
                    let problem = if to.is_subtype_of(from) {
                        format!(
                            "element type mismatch: can not cast one of the elements of {from}[] \
                             to the type of the destination array, {to}"
                        )
                    } else {
                        format!("type mismatch: can not copy {from}[] into {to}[]")
                    };
                    (jdk::ArrayStoreException, problem)
                }
            }
        }
    };
    Err(t.throw(exception, format_args!("arraycopy: {problem}")))
}

fn range_problem(array: &str, ranges: [(&str, i32, usize); 2], count: i32) -> Option<String> {
    if let Some((role, start, length)) = ranges.into_iter().find(|&(_, start, _)| start < 0) {
        return Some(format!("{role} index {start} out of bounds for {array}[{length}]"));
    }
    if count < 0 {
        return Some(format!("length {count} is negative"));
    }
    ranges.into_iter().find_map(|(role, start, length)| {
        let end = start as usize + count as usize;
        (end > length).then(|| format!("last {role} index {end} out of bounds for {array}[{length}]"))
    })
}
