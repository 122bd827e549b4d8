//! `Reflection.getCallerClass`.

use vibe_classfile::VmAnnotations;

use crate::{ClassRef, Method, Thread, Throws, jdk};

impl Method {
    /// Whether it only passes on a reflective or method handle call, and so is nobody's caller.
    pub fn is_call_adapter(&self) -> bool {
        let is_boot_class = |class: ClassRef, name: &str| class.loader.is_boot() && class.name() == name.as_bytes();
        self.annotations.contains(VmAnnotations::COMPILED_LAMBDA_FORM)
            || is_boot_class(self.class, jdk::Method.name) && self.name() == b"invoke"
            || self.class.ancestry().any(|class| is_boot_class(class, "jdk/internal/reflect/MethodAccessorImpl"))
    }
}

/// The class that called the caller-sensitive method that is asking; `None` if that was native code.
pub fn caller_class(t: &mut Thread) -> Throws<Option<ClassRef>> {
    // The first frame is that of `getCallerClass` itself.
    let mut methods = t.frames().map(|frame| frame.method).skip(1);
    let Some(asking) = methods.next() else { return Ok(None) };
    let caller = methods.find(|method| !method.is_call_adapter());
    if !asking.annotations.contains(VmAnnotations::CALLER_SENSITIVE) {
        return Err(t.throw(jdk::InternalError, "CallerSensitive annotation expected at frame 1"));
    }
    Ok(caller.map(|method| method.class))
}
