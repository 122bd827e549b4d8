//! Finding the C function behind a native method.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use libloading::os::unix::{Library, RTLD_LAZY};
use parking_lot::Mutex;
use vibe_classfile::mutf8;
use vibe_options::Topic;

use crate::{MethodRef, Thread, Throws, jdk};

/// The JDK's libraries that the VM itself uses.
pub struct Libraries {
    folder: PathBuf,
    opened: Mutex<HashMap<&'static str, Library>>,
}

impl Libraries {
    pub(crate) fn new(java_home: &Path) -> Libraries {
        Libraries { folder: java_home.join("lib"), opened: Default::default() }
    }

    /// Opens `lib/libNAME.so` unless that has been done, and gives it to `body`.
    fn with<R>(&self, name: &'static str, body: impl FnOnce(&Library) -> R) -> Result<R, libloading::Error> {
        let mut opened = self.opened.lock();
        if !opened.contains_key(name) {
            // SAFETY: the JDK's libraries are fit to load.
            opened.insert(name, unsafe {
                Library::open(Some(self.folder.join(libloading::library_filename(name))), RTLD_LAZY)
            }?);
        }
        Ok(body(&opened[name]))
    }

    /// The address of a symbol in one of the JDK's libraries.
    pub fn symbol(&self, library: &'static str, symbol: &str) -> Result<usize, libloading::Error> {
        // SAFETY: the symbol is only taken for an address.
        self.with(library, |library| {
            unsafe { library.get::<*mut u8>(symbol.as_bytes()) }.map(|symbol| symbol.into_raw().addr())
        })?
    }

    /// The `dlopen` handle of one of the JDK's libraries, which stays open.
    pub fn handle(&self, name: &'static str) -> Result<usize, libloading::Error> {
        self.with(name, |_| ())?;
        let mut opened = self.opened.lock();
        let handle = opened.remove(name).expect("just opened").into_raw();
        // SAFETY: the handle has just come from a library.
        opened.insert(name, unsafe { Library::from_raw(handle) });
        Ok(handle.expose_provenance())
    }
}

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
        && let Some(function) = (vm.boundary.find_native)(class.name(), method.name(), method.descriptor())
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
