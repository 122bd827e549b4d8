//! Method selection (JVMS 5.4.6). There are no dispatch tables to build: each answer is worked out when a
//! call first needs it, and kept in the selector's table for compiled code to find.

use smallvec::SmallVec;
use vibe_classfile::{AccessFlags, mutf8};
use vibe_contract::class::ClassEntry;
use vibe_contract::method::{METHOD_ALIGNMENT_SHIFT, SelectorRecord};

use crate::class::ClassMap;
use crate::meta::Meta;
use crate::{ClassRef, MethodRef, Thread, Thrown, Throws, jdk};

/// Before this class file version, HotSpot lets a method override only the nearest one that it inherits.
const TRANSITIVE_OVERRIDING: u16 = 51;

pub type SelectorRef = Meta<Selector>;

/// A resolved method that is called on receivers.
#[repr(C)]
pub struct Selector {
    pub record: SelectorRecord,
    pub method: MethodRef,
    /// The class that keeps it, of which every receiver is an instance.
    pub owner: ClassRef,
    /// For `invokeinterface`, what every receiver must implement.
    interface: Option<ClassRef>,
    /// For `invokespecial` in that interface, which runs the method itself on every receiver that does.
    is_special: bool,
    targets: ClassMap,
}

impl MethodRef {
    /// The selector for calls through a reference to a member of `class`.
    pub fn selector(self, class: ClassRef) -> SelectorRef {
        self.find_selector(class, false)
    }

    pub(crate) fn special_selector(self, interface: ClassRef) -> SelectorRef {
        self.find_selector(interface, true)
    }

    fn find_selector(self, class: ClassRef, is_special: bool) -> SelectorRef {
        let interface = class.is_interface().then_some(class);
        let owner = if class.is_interface() || self.class.is_interface() { class } else { self.class };
        let mut links = owner.links().lock();
        Meta::new(links.selectors.entry((self, is_special)).or_insert_with(|| {
            let sole_target = if self.is_overridable() || interface.is_some() { 0 } else { self.address() };
            let record = SelectorRecord { targets: Default::default(), sole_target };
            let selector =
                Selector { record, method: self, owner, interface, is_special, targets: ClassMap::default() };
            selector.targets.publish(&selector.record.targets);
            Box::new(selector)
        }))
    }

    /// The method that a call from Rust or C runs on a receiver of this class.
    #[inline]
    pub fn select_for(self, t: &mut Thread, receiver: ClassRef) -> Throws<MethodRef> {
        if receiver == self.class || !self.is_overridable() {
            Ok(self)
        } else {
            self.selector(self.class).select(t, receiver)
        }
    }

    pub(crate) fn entry_for(self, receiver: ClassRef) -> ClassEntry {
        ClassEntry::new(receiver.record.id, self.address() as u64 >> METHOD_ALIGNMENT_SHIFT)
    }
}

impl Selector {
    #[inline]
    pub fn select(&self, t: &mut Thread, receiver: ClassRef) -> Throws<MethodRef> {
        let address = match self.record.sole_target {
            0 => self
                .targets
                .get(receiver.record.id)
                .map_or(0, |entry| (entry.payload() << METHOD_ALIGNMENT_SHIFT) as usize),
            sole_target => sole_target,
        };
        // SAFETY: the table holds methods of supertypes of its classes, and is cleared when any class is unloaded.
        if let Some(method) = unsafe { MethodRef::from_address(address) } {
            return Ok(method);
        }
        let method = self.work_out(t, receiver)?;
        self.targets.insert(&self.record.targets, method.entry_for(receiver));
        Ok(method)
    }

    /// `None` where a call would throw.
    pub(crate) fn select_quietly(&self, receiver: ClassRef) -> Option<MethodRef> {
        let resolved = Some(self.method).filter(|_| receiver.is_subtype_of(self.owner))?;
        if self.is_special || !resolved.is_overridable() {
            return Some(resolved);
        }
        let sole_default = || if let &[sole] = &default_methods(receiver, resolved)[..] { Some(sole) } else { None };
        overrider(receiver, resolved)
            .or_else(sole_default)
            .filter(|selected| !selected.is_abstract() && (self.interface.is_none() || selected.is_public()))
    }

    pub(crate) fn forget_targets(&self) {
        self.targets.clear(&self.record.targets);
    }

    fn work_out(&self, t: &mut Thread, receiver: ClassRef) -> Throws<MethodRef> {
        let resolved = self.method;
        if let Some(interface) = self.interface.filter(|&interface| !receiver.is_subtype_of(interface)) {
            if self.is_special {
                let message = format!(
                    "Receiver class {receiver} must be the current class or a subtype of interface {interface}"
                );
                return Err(t.throw(jdk::IllegalAccessError, message));
            }
            let message = format!("Class {receiver} does not implement the requested interface {interface}");
            return Err(t.throw(jdk::IncompatibleClassChangeError, message));
        }
        if self.is_special || !resolved.is_overridable() {
            return Ok(resolved);
        }
        let selected = match overrider(receiver, resolved) {
            Some(method) => method,
            None => default_method(t, receiver, resolved)?.unwrap_or(resolved),
        };
        if self.interface.is_some() && !selected.is_public() {
            let method = receiver.signature(selected.name(), selected.descriptor());
            return Err(t.throw(jdk::IllegalAccessError, format_args!("'{method}'")));
        }
        if selected.is_abstract() || !receiver.is_subtype_of(selected.class) || is_reabstracted(receiver, selected) {
            return Err(throw_abstract(t, receiver, resolved, selected));
        }
        Ok(selected)
    }
}

/// Whether a subinterface has made a default method abstract again.
fn is_reabstracted(receiver: ClassRef, method: MethodRef) -> bool {
    method.class.is_interface() && !receiver.maximally_specific(method.name(), method.descriptor()).contains(&method)
}

/// The nearest method in the receiver's class or a superclass that is `resolved` or overrides it (JVMS 5.4.5).
fn overrider(receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
    let is_open = |method: &MethodRef| method.flags.intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED);
    let mut candidates = receiver
        .ancestry()
        .filter_map(|class| class.declared_method(resolved.name(), resolved.descriptor()))
        .filter(|method| !method.is_static() && !method.is_private());
    let is_old = |method: &MethodRef| method.class.declared().major_version() < TRANSITIVE_OVERRIDING;
    if is_open(&resolved)
        && (resolved.class.is_interface() || candidates.clone().next().is_none_or(|nearest| !is_old(&nearest)))
    {
        return candidates.next();
    }
    // A package-private method is overridden within its package, and from elsewhere through such overriders.
    let below: SmallVec<[MethodRef; 4]> = candidates.take_while(|&method| method != resolved).collect();
    let mut chain = SmallVec::<[MethodRef; 4]>::from_slice(&[resolved]);
    for &method in below.iter().rev() {
        let visible = if is_old(&method) { &chain[chain.len() - 1..] } else { &chain[..] };
        if visible.iter().any(|above| is_open(above) || above.class.is_in_package_of(&method.class)) {
            chain.push(method);
        }
    }
    chain.pop()
}

fn default_methods(class: ClassRef, resolved: MethodRef) -> SmallVec<[MethodRef; 2]> {
    class
        .maximally_specific(resolved.name(), resolved.descriptor())
        .into_iter()
        .filter(|method| !method.is_abstract())
        .collect()
}

/// The one maximally specific method that has a body.
fn default_method(t: &mut Thread, class: ClassRef, resolved: MethodRef) -> Throws<Option<MethodRef>> {
    let mut candidates = default_methods(class, resolved);
    if candidates.len() > 1 {
        let name =
            |method: &MethodRef| format!(" {}.{}", mutf8::display(method.class.name()), mutf8::display(method.name()));
        let names: String = candidates.iter().map(name).collect();
        return Err(t.throw(jdk::IncompatibleClassChangeError, format_args!("Conflicting default methods:{names}")));
    }
    Ok(candidates.pop())
}

fn throw_abstract(t: &mut Thread, receiver: ClassRef, resolved: MethodRef, selected: MethodRef) -> Thrown {
    let (name, descriptor) = (resolved.name(), resolved.descriptor());
    let has_default =
        |interface: &ClassRef| interface.declared_method(name, descriptor).is_some_and(|method| !method.is_abstract());
    if selected.class.is_interface() && receiver.all_interfaces().iter().any(has_default) {
        let [class, name, descriptor] = [receiver.name(), name, descriptor].map(mutf8::display);
        return t.throw(jdk::AbstractMethodError, format_args!("Method {class}.{name}{descriptor} is abstract"));
    }
    let abstractness = |method: MethodRef| if method.is_abstract() { "abstract " } else { "" };
    let mut message = format!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method '{}{}' of {} {}.",
        abstractness(resolved),
        resolved.short_signature(),
        resolved.class.kind_name(),
        resolved.class,
    );
    if selected != resolved {
        message += &format!(" Selected method is '{}{selected}'.", abstractness(selected));
    }
    t.throw(jdk::AbstractMethodError, message)
}

/// The method that `invokespecial` in `caller` runs, for a reference to a member of `class` (JVMS 6.5).
pub fn select_special(
    t: &mut Thread,
    caller: Option<ClassRef>,
    class: ClassRef,
    resolved: MethodRef,
) -> Throws<MethodRef> {
    if resolved.is_constructor() {
        return Ok(resolved);
    }
    let mut start = class;
    if let Some(caller) = caller.filter(|&caller| caller != class) {
        if class.is_interface() && !caller.interfaces.contains(&class) {
            let method = class.signature(resolved.name(), resolved.descriptor());
            let message =
                format!("Interface method reference: '{method}', is in an indirect superinterface of {caller}");
            return Err(t.throw(jdk::IncompatibleClassChangeError, message));
        }
        if !class.is_interface() && caller.is_subtype_of(class) {
            start = caller.super_class.unwrap_or(class);
        }
    }
    let declared = start.ancestry().filter_map(|class| class.declared_method(resolved.name(), resolved.descriptor()));
    let is_usable = |method: &MethodRef| {
        !method.is_static() && (method.class == start || !start.is_interface() || method.is_public())
    };
    let selected = match declared.into_iter().find(is_usable) {
        Some(method) => Some(method),
        None => default_method(t, start, resolved)?,
    };
    selected.filter(|method| !method.is_abstract()).ok_or_else(|| {
        t.throw(jdk::AbstractMethodError, format_args!("'{}'", class.signature(resolved.name(), resolved.descriptor())))
    })
}
