//! The answers that can change, and stopping the code that relies on them before they do.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use parking_lot::Mutex;
use vibe_optimizer::oracle::{Answer, Query};

use super::Optimized;
use super::oracle::Keys;
use crate::linking::SelectorRef;
use crate::thread::World;
use crate::{ClassRef, Handle, MethodRef, Thread, jdk};

/// What is taken to hold of all instances of a type.
#[derive(Clone, Copy)]
enum Assumption {
    Selects(SelectorRef, MethodRef),
    HasClass(ClassRef),
}

impl Assumption {
    fn holds_of(self, class: ClassRef) -> bool {
        match self {
            Assumption::Selects(selector, target) => selector.select_quietly(class) == Some(target),
            Assumption::HasClass(sole) => class == sole,
        }
    }
}

#[derive(Default)]
struct Type {
    /// Its subtypes that may have instances, since their initialisation has begun.
    classes: Vec<ClassRef>,
    dependents: Vec<(Assumption, Weak<Optimized>)>,
}

#[derive(Default)]
struct Tables {
    /// All but `Object`.
    types: HashMap<ClassRef, Type>,
    /// By identity hash.
    call_sites: HashMap<i32, Vec<Weak<Optimized>>>,
}

#[derive(Default)]
pub(super) struct Dependencies(Mutex<Tables>);

/// Code stays a dependent until it has been revoked, so that a second thread to break its assumption waits for that too.
fn unrevoked(code: &Weak<Optimized>) -> Option<Arc<Optimized>> {
    code.upgrade().filter(|code| !code.is_revoked.load(Relaxed))
}

impl Dependencies {
    pub fn sole_target(&self, selector: SelectorRef, of: ClassRef) -> Option<MethodRef> {
        // Arrays implement two interfaces, and select only the methods of `Object`.
        (!of.is_interface() || selector.method.class.super_class.is_some()).then_some(())?;
        let tables = self.0.lock();
        let (first, others) = tables.types.get(&of)?.classes.split_first()?;
        selector
            .select_quietly(*first)
            .filter(|&target| others.iter().all(|&class| Assumption::Selects(selector, target).holds_of(class)))
    }

    pub fn sole_subclass(&self, of: ClassRef) -> Option<ClassRef> {
        if let &[sole] = &self.0.lock().types.get(&of)?.classes[..] { Some(sole) } else { None }
    }

    /// Calls `publish` if the answers still hold. None can change until it has returned.
    pub fn register_then(
        &self,
        t: &Thread,
        code: &Arc<Optimized>,
        keys: &Keys,
        answers: &[(Query, Answer)],
        publish: impl FnOnce(),
    ) {
        let Tables { types, call_sites } = &mut *self.0.lock();
        let mut register = |&(query, answer): &(Query, Answer)| {
            let (class, assumption) = match (query, answer) {
                (Query::SoleTarget(selector, class), Answer::Method(target)) => {
                    (class, Assumption::Selects(keys[selector], keys[target]))
                }
                (Query::SoleSubclass(class), Answer::Class(sole)) => (class, Assumption::HasClass(keys[sole])),
                (Query::CallSiteTarget(site), Answer::Object(target)) => {
                    call_sites.entry(t.identity_hash(keys[site])).or_default().push(Arc::downgrade(code));
                    return jdk::CallSite::target.raw(t, keys[site].get(t)) == Some(keys[target].get(t));
                }
                _ => return true,
            };
            let of = types.entry(keys[class]).or_default();
            of.dependents.push((assumption, Arc::downgrade(code)));
            of.classes.iter().all(|&class| assumption.holds_of(class))
        };
        if answers.iter().all(&mut register) {
            publish();
        }
    }

    /// Drops the code that has been freed, and the classes that have been unloaded if any have.
    pub fn forget(&self, is_dead: Option<impl Fn(ClassRef) -> bool>) {
        let Tables { types, call_sites } = &mut *self.0.lock();
        if let Some(is_dead) = is_dead {
            types.retain(|&class, _| !is_dead(class));
            types.values_mut().for_each(|of| of.classes.retain(|&class| !is_dead(class)));
        }
        types.values_mut().for_each(|of| of.dependents.retain(|dependent| unrevoked(&dependent.1).is_some()));
        call_sites.retain(|_, dependents| {
            dependents.retain(|code| unrevoked(code).is_some());
            !dependents.is_empty()
        });
    }
}

/// Comes before a class can have its first instance.
pub(crate) fn note_instantiable(t: &mut Thread, class: ClassRef) {
    if !t.vm().options.optimizer.is_enabled || !class.is_instantiable() {
        return;
    }
    let (mut tables, mut broken) = (t.vm().tiers.dependencies.0.lock(), Vec::new());
    for supertype in
        class.ancestry().filter(|class| class.super_class.is_some()).chain(class.all_interfaces().iter().copied())
    {
        let of = tables.types.entry(supertype).or_default();
        of.classes.push(class);
        let dependents = of.dependents.iter().filter_map(|(assumption, code)| Some((assumption, unrevoked(code)?)));
        broken.extend(dependents.filter(|(assumption, _)| !assumption.holds_of(class)).map(|(_, code)| code));
    }
    drop(tables);
    revoke(t, &broken);
}

pub fn set_call_site_target(t: &mut Thread, site: Handle, target: Handle) {
    jdk::CallSite::target.set(t, site, target);
    std::sync::atomic::fence(SeqCst);
    let hash = t.identity_hash(site);
    let tables = t.vm().tiers.dependencies.0.lock();
    let broken: Vec<_> = tables.call_sites.get(&hash).into_iter().flatten().filter_map(unrevoked).collect();
    drop(tables);
    revoke(t, &broken);
}

/// Returns once no thread will run another instruction of this code.
fn revoke(t: &mut Thread, broken: &[Arc<Optimized>]) {
    // A collection on the way here may have freed some, and their classes.
    let unrevoked = || broken.iter().filter(|code| !code.is_revoked.load(Relaxed));
    t.vm().threads.stop_the_world_if(
        t,
        || unrevoked().next().is_some(),
        |t, world| {
            for code in unrevoked() {
                t.vm().tiers.report_revocation(t.vm(), code);
                code.retire();
                code.is_revoked.store(true, Relaxed);
            }
            world.divert_frames(|code, _| code.is_revoked.load(Relaxed));
        },
    );
}

/// Makes each frame that may have found a shared arena open look again. One that is in a call does so anyway.
pub fn divert_scoped_accesses(world: &World) {
    world.divert_frames(|code, has_trapped| has_trapped && code.has_scoped_access);
}
