//! Detecting a class that is its own supertype (JVMS 5.3.5).

use vibe_classfile::mutf8;

use crate::{LoaderRef, Thread, Throws, jdk};

/// A class whose supertypes some thread is loading.
pub(super) struct Derivation {
    thread: usize,
    name: Box<[u8]>,
    super_name: Option<Box<[u8]>>,
}

/// Runs `load_supertypes`, unless this thread is doing so for this class already.
pub(super) fn derive<R>(
    t: &mut Thread,
    loader: LoaderRef,
    name: &[u8],
    super_name: Option<&[u8]>,
    load_supertypes: impl FnOnce(&mut Thread) -> Throws<R>,
) -> Throws<R> {
    let thread = t.id();
    let is_ours = |derivation: &Derivation| derivation.thread == thread && *derivation.name == *name;
    if loader.derivations.lock().iter().any(is_ours) {
        return Err(t.throw(jdk::ClassCircularityError, mutf8::display(name)));
    }
    loader.derivations.lock().push(Derivation { thread, name: name.into(), super_name: super_name.map(Box::from) });
    let result = load_supertypes(t);
    loader.derivations.lock().retain(|derivation| !is_ours(derivation));
    result
}

/// If some thread is deriving `name`, loads its superclass before the loader is asked for it. Two threads that enter
/// a cycle at different points would otherwise wait for each other's locks, and never find the error.
pub(super) fn join_others(t: &mut Thread, loader: LoaderRef, name: &[u8]) -> Throws<()> {
    let is_other = |derivation: &&Derivation| *derivation.name == *name && derivation.thread != t.id();
    let super_name =
        loader.derivations.lock().iter().find(is_other).and_then(|derivation| derivation.super_name.clone());
    let is_in_a_derivation = || loader.derivations.lock().iter().any(|derivation| derivation.thread == t.id());
    match super_name.filter(|_| is_in_a_derivation()) {
        Some(super_name) => {
            derive(t, loader, name, Some(&super_name), |t| super::load(t, loader, &super_name).map(drop))
        }
        None => Ok(()),
    }
}
