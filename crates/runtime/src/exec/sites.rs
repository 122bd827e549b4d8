//! Filling the words behind compiled code's sites, with the checks that each instruction makes when it links.

use std::sync::atomic::{AtomicU64, Ordering};

use vibe_classfile::bytecode::InvokeKind;
use vibe_classfile::{AccessFlags, Constant, mutf8};
use vibe_contract::class::ClassEntry;
use vibe_contract::object::Header;
use vibe_contract::site::{DirectCall, PlacedSite, Site, VOLATILE_BIT};

use super::Code;
use crate::linking::{SelectorRef, is_signature_polymorphic, link_call, member_name, select_special};
use crate::{ClassRef, FieldRef, Handle, MethodRef, Thread, Throws, Value, jdk};

/// The first class file version in which only initialisers may write final fields.
const STRICT_FINALS: u16 = 53;

pub(crate) struct Sites<'c> {
    method: MethodRef,
    code: &'c Code,
}

/// What has been linked so far, for the optimiser.
impl Sites<'_> {
    /// `None` for a method that has not been compiled.
    pub fn of(method: MethodRef) -> Option<Self> {
        Some(Sites { method, code: method.get().code.get()? })
    }

    /// The last word of a site that has been filled.
    fn filled(&self, is_wanted: impl Fn(Site) -> bool) -> Option<usize> {
        let wanted = self.code.plain.metadata.sites().filter(|placed| is_wanted(placed.site));
        wanted
            .map(|placed| self.word(placed.word + placed.site.words() as u32 - 1).load(Ordering::Acquire) as usize)
            .find(|&word| word != 0)
    }

    fn known_direct_call(&self, index: u16, kind: DirectCall) -> Option<MethodRef> {
        // SAFETY: such a word is the address of a method that this method's class keeps alive.
        unsafe { MethodRef::from_address(self.filled(|site| site == Site::Direct { index, kind })?) }
    }

    pub fn known_special_call(&self, index: u16) -> Option<MethodRef> {
        self.known_direct_call(index, DirectCall::Special)
    }

    /// The site is not filled while the target's class is being initialised, nor as long as a shortcut serves.
    pub fn known_static_call(&self, t: &mut Thread, index: u16) -> Option<MethodRef> {
        let (class, member) = (self.method.class, self.method.class.get().declared().member_ref(index));
        let target = match class.is_resolved(index) {
            true => class.resolve_method(t, index).ok()?,
            false => {
                vibe_baseline::intrinsic::of_call(InvokeKind::Static, &member, false)?;
                t.vm().loaders.boot().find(member.class)?.declared_method(member.name, member.descriptor)?
            }
        };
        let is_plain = target.is_static() && !is_signature_polymorphic(target.class, target.name());
        if is_plain { Some(target) } else { self.known_direct_call(index, DirectCall::Static) }
    }

    pub fn known_selector(&self, index: u16, is_special: bool) -> Option<SelectorRef> {
        // SAFETY: as in `dispatch`.
        let selector = self
            .filled(|site| site == Site::Dispatch { index, is_special })
            .and_then(|word| unsafe { SelectorRef::from_address(word) });
        selector
            .or_else(|| self.known_direct_call(index, DirectCall::Final).map(|method| method.selector(method.class)))
    }

    pub fn known_field(&self, t: &mut Thread, index: u16, is_static: bool, is_write: bool) -> Option<FieldRef> {
        let field = self.method.class.is_resolved(index).then(|| self.method.class.resolve_field(t, index).ok())??;
        (field.is_static() == is_static && (!is_write || self.forbids_write(field).is_none())).then_some(field)
    }
}

/// Tests `class` against `target`, and leaves the verdict where compiled code finds it.
pub(crate) fn record_verdict(class: ClassRef, target: ClassRef) -> ClassEntry {
    let entry = ClassEntry::new(class.record.id, class.is_subtype_of(target).into());
    target.subtypes.insert(&target.record.subtypes, entry);
    entry
}

impl Sites<'_> {
    fn word(&self, word: u32) -> &AtomicU64 {
        &self.code.sites()[word as usize]
    }

    fn publish(&self, word: u32, value: u64) -> u64 {
        self.word(word).store(value, Ordering::Release);
        value
    }

    /// The first answer stays, so that threads do not fight over the word.
    fn cache(&self, word: u32, entry: ClassEntry) {
        let _ = self.word(word).compare_exchange(0, entry.0, Ordering::Release, Ordering::Relaxed);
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
        let Some(culprit) = is_write.then(|| self.forbids_write(field)).flatten() else { return Ok(field) };
        Err(t.throw(
            jdk::IllegalAccessError,
            format_args!("Update to {sort} final field {field} attempted from {culprit}"),
        ))
    }

    /// What is wrong with this method as a writer of the field, if anything.
    fn forbids_write(&self, field: FieldRef) -> Option<String> {
        let (class, initializer) = (self.method.class, if field.is_static() { "<clinit>" } else { "<init>" });
        field.flags().contains(AccessFlags::FINAL).then_some(())?;
        Some(if field.class != class {
            format!("a different class ({class}) than the field's declaring class")
        } else if class.declared().major_version() >= STRICT_FINALS && self.method.name() != initializer.as_bytes() {
            format!(
                "a different method ({}) than the initializer method {initializer} ",
                mutf8::display(self.method.name())
            )
        } else {
            return None;
        })
    }

    pub fn dispatch(&self, t: &mut Thread, placed: PlacedSite, receiver: Option<Handle>) -> Throws<MethodRef> {
        let Site::Dispatch { index, is_special } = placed.site else { unreachable!("{placed:?} does not dispatch") };
        // SAFETY: only this function writes the word, and the selector's class outlives the code that names it.
        let known = unsafe { SelectorRef::from_address(self.word(placed.word + 1).load(Ordering::Acquire) as usize) };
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
        for placed in self.plain.metadata.sites() {
            let is_outdated = match placed.site {
                Site::Field { is_static, .. } => is_static,
                Site::Constant { .. } | Site::Appendix(_) => true,
                Site::Dispatch { .. } | Site::Type { .. } => has_unloaded,
                _ => false,
            };
            if is_outdated {
                self.sites()[placed.word as usize].store(0, Ordering::Relaxed);
            }
        }
    }
}
