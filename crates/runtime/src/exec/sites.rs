//! Filling the words behind compiled code's sites, with the checks that each instruction makes when it links.

use std::sync::atomic::{AtomicU64, Ordering};

use vibe_classfile::{AccessFlags, Constant, mutf8};
use vibe_contract::class::ClassEntry;
use vibe_contract::object::Header;
use vibe_contract::site::{DirectCall, PlacedSite, Site, VOLATILE_BIT};

use super::Code;
use crate::linking::{SelectorRef, is_signature_polymorphic, link_call, member_name, select_special};
use crate::{ClassRef, FieldRef, Handle, MethodRef, Thread, Throws, Value, jdk};

/// The first class file version in which only initialisers may write final fields.
const STRICT_FINALS: u16 = 53;

pub(super) struct Sites<'c> {
    pub method: MethodRef,
    pub words: &'c [AtomicU64],
}

/// Tests `class` against `target`, and leaves the verdict where compiled code finds it.
pub(super) fn record_verdict(class: ClassRef, target: ClassRef) -> ClassEntry {
    let entry = ClassEntry::new(class.record.id, class.is_subtype_of(target).into());
    target.subtypes.insert(&target.record.subtypes, entry);
    entry
}

impl Sites<'_> {
    fn publish(&self, word: u32, value: u64) -> u64 {
        self.words[word as usize].store(value, Ordering::Release);
        value
    }

    /// The first answer stays, so that threads do not fight over the word.
    fn cache(&self, word: u32, entry: ClassEntry) {
        let _ = self.words[word as usize].compare_exchange(0, entry.0, Ordering::Release, Ordering::Relaxed);
    }

    /// Initialises `class`, and says whether no thread need pass through here for that again. A static method of the
    /// class itself is reached only by threads that have made that check already.
    fn initialize(&self, t: &mut Thread, class: ClassRef) -> Throws<bool> {
        class.initialize(t)?;
        Ok(class.is_initialized() || self.method.class == class && self.method.is_static())
    }

    pub fn resolve(&self, t: &mut Thread, placed: PlacedSite) -> Throws<u64> {
        let class = self.method.class;
        let (value, is_lasting) = match placed.site {
            Site::Field { index, is_static, is_write, flag_volatile } => {
                let field = self.field(t, index, is_static, is_write)?;
                let is_lasting = !is_static || self.initialize(t, field.class)?;
                let base = if is_static {
                    field.class.record.mirror.get().address(t.record.heap_base)
                } else {
                    t.record.heap_base
                };
                let flag =
                    if flag_volatile && field.flags().contains(AccessFlags::VOLATILE) { VOLATILE_BIT } else { 0 };
                ((base + field.offset()) as u64 | flag, is_lasting)
            }
            Site::Constant { index } => (constant_address(t, class, index)? as u64, true),
            Site::Direct { index, kind } => {
                let mut target = class.resolve_method(t, index)?.expect_static(t, kind == DirectCall::Static)?;
                if kind == DirectCall::Special {
                    let named = class.request(t, index)?.class;
                    target = select_special(t, Some(class), named, target)?;
                } else if target.is_native() && is_signature_polymorphic(target.class, target.name()) {
                    target = member_name::specialize(t, target, class.declared().member_ref(index).descriptor)?;
                }
                (target.address() as u64, kind != DirectCall::Static || self.initialize(t, target.class)?)
            }
            Site::Invoker(call) => (link_call(t, self.method, call)?.method.address() as u64, true),
            Site::Appendix(call) => {
                let cell = link_call(t, self.method, call)?.appendix;
                (class.address_of_cell(t, cell) as u64, true)
            }
            site => unreachable!("{site:?} has a trap of its own"),
        };
        Ok(if is_lasting { self.publish(placed.word, value) } else { value })
    }

    fn field(&self, t: &mut Thread, index: u16, is_static: bool, is_write: bool) -> Throws<FieldRef> {
        let class = self.method.class;
        let field = class.resolve_field(t, index)?;
        let sort = if is_static { "static" } else { "non-static" };
        if field.is_static() != is_static {
            let (named, name) = (class.request(t, index)?.class, mutf8::display(field.rom().name()));
            return Err(
                t.throw(jdk::IncompatibleClassChangeError, format_args!("Expected {sort} field {named}.{name}"))
            );
        }
        if !is_write || !field.flags().contains(AccessFlags::FINAL) {
            return Ok(field);
        }
        let initializer = if is_static { "<clinit>" } else { "<init>" };
        let culprit = if field.class != class {
            format!("a different class ({class}) than the field's declaring class")
        } else if class.declared().major_version() >= STRICT_FINALS && self.method.name() != initializer.as_bytes() {
            format!(
                "a different method ({}) than the initializer method {initializer} ",
                mutf8::display(self.method.name())
            )
        } else {
            return Ok(field);
        };
        Err(t.throw(
            jdk::IllegalAccessError,
            format_args!("Update to {sort} final field {field} attempted from {culprit}"),
        ))
    }

    pub fn dispatch(&self, t: &mut Thread, placed: PlacedSite, receiver: Option<Handle>) -> Throws<MethodRef> {
        let Site::Dispatch { index, is_special } = placed.site else { unreachable!("{placed:?} does not dispatch") };
        // SAFETY: only this function writes the word, and the selector's class outlives the code that names it.
        let known =
            unsafe { SelectorRef::from_address(self.words[placed.word as usize + 1].load(Ordering::Acquire) as usize) };
        let selector = match known {
            Some(selector) => selector,
            None => {
                let class = self.method.class;
                let (resolved, named) =
                    (class.resolve_method(t, index)?.expect_static(t, false)?, class.request(t, index)?.class);
                let selector = match is_special {
                    true => select_special(t, Some(class), named, resolved)?.special_selector(class),
                    false => resolved.selector(named),
                };
                self.publish(placed.word + 1, selector.address() as u64);
                selector
            }
        };
        let receiver = t.non_null(receiver)?.class(t);
        let target = selector.select(t, receiver)?;
        self.cache(placed.word, target.entry_for(receiver));
        Ok(target)
    }

    fn class_of(&self, t: &mut Thread, placed: PlacedSite) -> Throws<ClassRef> {
        let (Site::Type { index } | Site::Instance { index } | Site::ArrayOf { index }) = placed.site else {
            unreachable!("{placed:?} names no class")
        };
        self.method.class.resolve_class(t, index)
    }

    /// The class tested against, and the verdict.
    pub fn test_type(&self, t: &mut Thread, placed: PlacedSite, object: Handle) -> Throws<(ClassRef, bool)> {
        let target = self.class_of(t, placed)?;
        let verdict = record_verdict(object.class(t), target);
        self.publish(placed.word + 1, target.address() as u64);
        self.cache(placed.word, verdict);
        Ok((target, verdict.payload() == 1))
    }

    pub fn instance_class(&self, t: &mut Thread, placed: PlacedSite) -> Throws<ClassRef> {
        let class = self.class_of(t, placed)?;
        if !class.is_instantiable() {
            return Err(t.throw(jdk::InstantiationError, class));
        }
        if class.record.shape == vibe_contract::class::Shape::Mirror {
            return Err(t.throw(jdk::IllegalAccessError, class));
        }
        if self.initialize(t, class)? && class.header == Header::new(class.record.id) {
            self.publish(placed.word, class.header.0 | u64::from(class.record.instance_words));
        }
        Ok(class)
    }

    pub fn array_class(&self, t: &mut Thread, placed: PlacedSite) -> Throws<ClassRef> {
        let class = self.class_of(t, placed)?.array_class(t)?;
        self.publish(placed.word, class.header.0);
        Ok(class)
    }
}

/// The address of a cell that holds what `ldc` pushes.
fn constant_address(t: &mut Thread, class: ClassRef, index: u16) -> Throws<usize> {
    match class.declared().constant(index) {
        Constant::Class(_) => Ok(std::ptr::from_ref(&class.resolve_class(t, index)?.record.mirror).expose_provenance()),
        Constant::Dynamic(dynamic) if !matches!(dynamic.descriptor, [b'L' | b'[', ..]) => {
            let value = class.constant_object(t, index)?.and_then(|boxed| Value::unboxed(t, boxed));
            let value = value.ok_or_else(|| t.throw(jdk::InternalError, "primitive is not properly boxed"))?;
            let mut links = class.links().lock();
            let cell = links.primitives.entry(index).or_insert_with(|| Box::new(value.to_bits(t)));
            Ok(std::ptr::from_ref::<u64>(cell).expose_provenance())
        }
        _ => class.resolve_constant(t, index).map(|cell| class.address_of_cell(t, cell)),
    }
}

impl Code {
    /// Zeroes the words that a full collection outdates: addresses in the heap and, if classes were unloaded, caches.
    pub(crate) fn forget_moved(&self, has_unloaded: bool) {
        for placed in self.metadata.sites() {
            let is_outdated = match placed.site {
                Site::Field { is_static, .. } => is_static,
                Site::Constant { .. } | Site::Appendix(_) => true,
                Site::Dispatch { .. } | Site::Type { .. } => has_unloaded,
                _ => false,
            };
            if is_outdated {
                self.sites[placed.word as usize].store(0, Ordering::Relaxed);
            }
        }
    }
}
