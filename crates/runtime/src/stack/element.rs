//! `StackTraceElement`s.

use vibe_classfile::mutf8;

use crate::exception::{Backtrace, TraceEntry};
use crate::reflection::Filling;
use crate::{Handle, Thread, Throws, jdk};

/// The line numbers that stand for no line.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_METHOD: i32 = -2;

pub fn fill_element(t: &mut Thread, element: Handle, entry: TraceEntry) -> Throws<()> {
    use jdk::StackTraceElement::*;
    let (method, class) = (entry.method, entry.method.class);
    let line = if method.is_native() { NATIVE_METHOD } else { entry.line_number().map_or(UNKNOWN_LINE, i32::from) };
    t.scope(|t| {
        let loader_name = class.loader.object(t).and_then(|loader| jdk::ClassLoader::name.get(t, loader));
        let mut element = Filling { object: t.root(element.get(t)), t };
        element.mirror(declaringClassObject, class);
        element.made(declaringClass, |t| t.class_name(class))?;
        element.reference(classLoaderName, loader_name);
        element.interned(moduleName, class.module.name().map(mutf8::from_str).as_deref())?;
        element.interned(moduleVersion, class.module.version.get().map(|text| mutf8::from_str(text)).as_deref())?;
        element.interned(methodName, method.name())?;
        element.interned(fileName, class.declared().source_file())?;
        element.primitive(lineNumber, line);
        Ok(())
    })
}

/// Fills an array of blank elements from a `Throwable.backtrace`.
pub fn fill_elements(t: &mut Thread, elements: Handle, backtrace: Handle) -> Throws<()> {
    let entries = Backtrace::read(t, backtrace).entries;
    if entries.len() != elements.length(t) {
        return Err(t.throw_plain(jdk::IndexOutOfBoundsException));
    }
    entries.into_iter().enumerate().try_for_each(|(index, entry)| {
        t.scope(|t| {
            let element = elements.element(t, index);
            let element = t.non_null(element)?;
            fill_element(t, element, entry)
        })
    })
}

/// A `StackTraceElement[]`. The caller keeps the methods loaded.
pub(super) fn new_elements<'s>(t: &mut Thread<'s>, entries: &[TraceEntry]) -> Throws<Handle<'s>> {
    let class = jdk::StackTraceElement.initialize(t)?;
    t.collect_array(class, entries, |t, &entry| {
        let element = t.new_instance(class)?;
        fill_element(t, element, entry).map(|()| Some(element))
    })
}
