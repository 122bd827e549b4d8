//! Finding the C function behind a native method.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use vibe_classfile::mutf8;
use vibe_options::Topic;

use crate::{MethodRef, Thread, Throws, jdk};

/// Appends a name with JNI's escapes. Fails where a digit would read as an escape.
fn mangle(symbol: &mut String, name: &[u8]) -> Option<()> {
    let mut after_separator = true;
    for unit in mutf8::to_utf16(name) {
        match u8::try_from(unit) {
            Ok(b'0'..=b'3') if after_separator => return None,
            Ok(letter) if letter.is_ascii_alphanumeric() => symbol.push(letter.into()),
            Ok(b'/') => symbol.push('_'),
            Ok(b'_') => symbol.push_str("_1"),
            Ok(b';') => symbol.push_str("_2"),
            Ok(b'[') => symbol.push_str("_3"),
            _ => write!(symbol, "_0{unit:04x}").ok()?,
        }
        after_separator = unit == u16::from(b'/');
    }
    Some(())
}

/// The short and the long symbol of a method.
fn symbols(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<[String; 2]> {
    let mut short = String::from("Java_");
    mangle(&mut short, class)?;
    short.push('_');
    mangle(&mut short, name)?;
    let mut long = format!("{short}__");
    mangle(
        &mut long,
        &descriptor[1..descriptor.len() - vibe_classfile::descriptor::return_type(descriptor).len() - 1],
    )?;
    Some([short, long])
}

pub(super) fn link(t: &mut Thread, method: MethodRef) -> Throws<usize> {
    let function = find(t, method)?.ok_or_else(|| t.throw(jdk::UnsatisfiedLinkError, format_args!("'{method}'")))?;
    if t.vm().options.verbose_jni {
        let name = mutf8::display(method.name());
        t.vm()
            .options
            .logs
            .write(Topic::JniResolve, format_args!("[Dynamic-linking native method {}.{name} ... JNI]", method.class));
    }
    method.record.native.store(function, Ordering::Release);
    Ok(function)
}

fn find(t: &mut Thread, method: MethodRef) -> Throws<Option<usize>> {
    let (vm, class) = (t.vm(), method.class);
    if class.loader.is_boot()
        && let Some(function) = (vm.boundary.find_native)(class.name(), method.name())
    {
        return Ok(Some(function));
    }
    let Some(symbols) = symbols(class.name(), method.name(), method.descriptor()) else { return Ok(None) };
    if class.loader.is_boot() {
        // `dlsym` waits for a library that another thread is loading, which may be calling into us.
        if let Some(function) = t.blocked(|| symbols.iter().find_map(|symbol| vm.libraries.symbol("java", symbol).ok()))
        {
            return Ok(Some(function));
        }
    }
    for symbol in symbols {
        let (symbol, name) = (t.new_string(&symbol)?, t.new_string_from_mutf8(method.name())?);
        let arguments = [class.loader.object(t).into(), t.mirror(class).into(), symbol.into(), name.into()];
        let descriptor = "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
        match jdk::ClassLoader.call(t, "findNative", descriptor, &arguments)?.primitive::<i64>() {
            0 => {}
            function => return Ok(Some(function as usize)),
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::symbols;

    #[test]
    fn escapes_as_jni_specifies() {
        let [short, long] = symbols(b"p/q_r/A$B", "é".as_bytes(), b"([ILjava/lang/String;)V").unwrap();
        assert_eq!(short, "Java_p_q_1r_A_00024B__000e9");
        assert_eq!(long, format!("{short}___3ILjava_lang_String_2"));
        assert_eq!(symbols(b"p/1A", b"f", b"()V"), None);
    }
}
