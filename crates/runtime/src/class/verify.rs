//! Verification: our own type checker, and the JDK's libverify for class files without stack maps.

use std::ffi::{CStr, c_char};

use vibe_classfile::{AccessFlags, MemberRef};
use vibe_verifier::{Class as Name, Hierarchy, VerifyError};

use crate::cache::{Recording, Sort};
use crate::{ClassRef, Thread, Thrown, Throws, jdk, loading};

/// The first class file version with stack maps, and the only one that may do without them.
const STACK_MAPS: u16 = 50;

pub(super) fn verify(t: &mut Thread, class: ClassRef) -> Throws<()> {
    let version = class.declared().major_version();
    if version < STACK_MAPS {
        return infer_types(t, class, None);
    }
    let (cache, checks) = (t.vm().cache.as_ref(), class.get().origin.checks.as_ref());
    if checks.map_or(Ok(false), |checks| checks.still_hold(&mut Questions { t, class }))? {
        cache.inspect(|cache| cache.note_reused(Sort::Checks));
        return Ok(());
    }
    let mut questions = Recording::new(Questions { t, class });
    match vibe_verifier::verify(class.declared(), &mut questions) {
        Ok(()) => {
            if let Some((cache, checks)) = cache.zip(checks) {
                cache.note_made(Sort::Checks, checks.keep(questions));
            }
            Ok(())
        }
        Err(VerifyError::Hierarchy(thrown)) => Err(thrown),
        Err(VerifyError::Verify(message) | VerifyError::Format(message)) if version == STACK_MAPS => {
            infer_types(t, class, Some(message))
        }
        Err(VerifyError::Verify(message)) => Err(t.throw(jdk::VerifyError, message)),
        Err(VerifyError::Format(message)) => Err(t.throw(jdk::ClassFormatError, message)),
    }
}

struct Questions<'t, 's> {
    t: &'t mut Thread<'s>,
    class: ClassRef,
}

impl Questions<'_, '_> {
    fn load(&mut self, name: Name) -> Throws<ClassRef> {
        match name {
            Name::This => Ok(self.class),
            Name::Named(name) => loading::load(self.t, self.class.loader, name),
        }
    }
}

impl Hierarchy for Questions<'_, '_> {
    type Error = Thrown;

    fn is_hidden(&self) -> bool {
        self.class.is_hidden()
    }

    fn is_interface(&mut self, class: Name) -> Throws<bool> {
        Ok(self.load(class)?.is_interface())
    }

    fn is_subclass(&mut self, class: Name, superclass: Name) -> Throws<bool> {
        let superclass = self.load(superclass)?;
        Ok(self.load(class)?.ancestry().any(|ancestor| ancestor == superclass))
    }

    fn is_foreign_protected(&mut self, member: MemberRef) -> Throws<bool> {
        let Some(named) = self.class.ancestry().skip(1).find(|ancestor| ancestor.name() == member.class) else {
            return Ok(false);
        };
        let found = match member.descriptor.starts_with(b"(") {
            true => named.lookup_method(member.name, member.descriptor).map(|method| (method.class, method.flags)),
            false => named.lookup_field(member.name, member.descriptor).map(|field| (field.class, field.flags())),
        };
        Ok(found.is_some_and(|(holder, flags)| {
            flags.contains(AccessFlags::PROTECTED) && !holder.is_in_package_of(&self.class)
        }))
    }
}

/// If the type checker has refused the class too, its `objection` is the more precise message.
fn infer_types(t: &mut Thread, class: ClassRef, objection: Option<String>) -> Throws<()> {
    type VerifyClass = unsafe extern "C" fn(usize, usize, *mut c_char, i32, i32) -> u8;
    let libraries = &t.vm().libraries;
    let function = t.blocked(|| libraries.symbol("verify", "VerifyClassForMajorVersion"));
    let function =
        function.map_err(|error| t.throw(jdk::VerifyError, format_args!("Could not link verifier: {error}")))?;
    let (env, mirror, version) = (t.id(), t.mirror(class).to_jni(), class.declared().major_version());
    let mut buffer = vec![0u8; 256 + class.name().len()];
    let verdict = t.in_native(|| {
        // SAFETY: this is the function's type in libverify, and it writes at most the length given.
        unsafe {
            std::mem::transmute::<usize, VerifyClass>(function)(
                env,
                mirror,
                buffer.as_mut_ptr().cast(),
                buffer.len() as i32 - 1,
                version.into(),
            )
        }
    });
    t.check_exception()?;
    let message =
        objection.unwrap_or_else(|| CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into());
    match verdict {
        1 => Ok(()),
        2 => Err(crate::gc::throw_out_of_memory(t, &message)),
        3 => Err(t.throw(jdk::ClassFormatError, message)),
        _ => Err(t.throw(jdk::VerifyError, message)),
    }
}
