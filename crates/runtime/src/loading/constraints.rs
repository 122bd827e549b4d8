//! Loading constraints (JVMS 5.3.4): sets of loaders that must agree on what a name means.

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_classfile::descriptor;

use super::Loader;
use crate::{ClassRef, LoaderRef, Vm};

/// For each name, disjoint sets of loaders. What a set has agreed on is in its loaders' tables.
#[derive(Default)]
pub(crate) struct Constraints(Mutex<HashMap<Box<[u8]>, Vec<Agreement>>>);

type Agreement = Vec<LoaderRef>;

/// Why a loader cannot take a class under its name.
pub(super) enum Conflict {
    /// It has this class already.
    Taken(ClassRef),
    /// It must agree with a loader that has this other class.
    Constrained(ClassRef),
}

fn agreed(set: &[LoaderRef], name: &[u8]) -> Option<ClassRef> {
    set.iter().find_map(|loader| loader.find(name))
}

impl Constraints {
    /// Enters `class` in the table of `loader`, atomically with all new constraints.
    pub(super) fn record(&self, loader: LoaderRef, class: ClassRef) -> Result<(), Conflict> {
        let (constraints, name) = (self.0.lock(), class.name());
        if let Some(existing) = loader.find(name) {
            return Err(Conflict::Taken(existing));
        }
        let set = constraints.get(name).and_then(|sets| sets.iter().find(|set| set.contains(&loader)));
        if let Some(other) = set.and_then(|set| agreed(set, name)).filter(|&other| other != class) {
            return Err(Conflict::Constrained(other));
        }
        loader.classes.write().insert(name.into(), class);
        Ok(())
    }

    /// Returns false if the two loaders are already bound to different classes.
    fn add(&self, name: &[u8], loaders: [LoaderRef; 2]) -> bool {
        let mut constraints = self.0.lock();
        if loaders[0].find(name).is_some_and(|class| loaders[1].find(name) == Some(class)) {
            return true;
        }
        let sets = constraints.entry_ref(name).or_default();
        let [first, second] = loaders.map(|loader| {
            sets.iter().position(|set| set.contains(&loader)).unwrap_or_else(|| {
                sets.push(vec![loader]);
                sets.len() - 1
            })
        });
        if first == second {
            return true;
        }
        if agreed(&sets[first], name).zip(agreed(&sets[second], name)).is_some_and(|(a, b)| a != b) {
            return false;
        }
        let merged = sets.swap_remove(first.max(second));
        sets[first.min(second)].extend(merged);
        true
    }

    pub(super) fn retain_loaders(&self, is_live: impl Fn(&Loader) -> bool) {
        self.0.lock().retain(|_, sets| {
            sets.retain_mut(|set| {
                set.retain(|loader| is_live(loader));
                set.len() > 1
            });
            !sets.is_empty()
        });
    }
}

/// Makes two loaders agree on every class in a field or method descriptor, or returns the name on which they cannot.
pub fn constrain_descriptor<'d>(vm: &Vm, descriptor: &'d [u8], loaders: [LoaderRef; 2]) -> Result<(), &'d [u8]> {
    if loaders[0] == loaders[1] {
        return Ok(());
    }
    constrained_names(descriptor).find(|name| !vm.loaders.constraints.add(name, loaders)).map_or(Ok(()), Err)
}

/// Whether two loaders could disagree on a class in a descriptor.
pub fn is_constrained(descriptor: &[u8]) -> bool {
    constrained_names(descriptor).next().is_some()
}

fn constrained_names(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_method = descriptor.starts_with(b"(");
    let parameters = is_method.then(|| descriptor::parameters(descriptor)).into_iter().flatten();
    let types = parameters.chain([if is_method { descriptor::return_type(descriptor) } else { descriptor }]);
    let names =
        types.filter_map(|field_type| descriptor::class_name(&field_type[descriptor::dimensions(field_type)..]));
    // Only the JDK's loaders can define these, and no package of theirs is split.
    names.filter(|name| !name.starts_with(b"java/"))
}
