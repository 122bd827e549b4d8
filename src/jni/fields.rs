//! Fields.

use std::sync::atomic::{Ordering, fence};

use vibe_classfile::{AccessFlags, mutf8};
use vibe_contract::class::ClassId;
use vibe_runtime::{Raw, reflection};

use super::{JniType, Typed};
use crate::glue::{Env, JObject};
use crate::prelude::*;

/// A `jfieldID`: from the top, the class's id, the field's index, whether it is volatile, and its offset.
#[derive(Clone, Copy)]
pub struct FieldId(pub u64);

impl FieldId {
    const CLASS_SHIFT: u32 = 42;
    const INDEX_SHIFT: u32 = 26;
    const VOLATILE: u64 = 1 << 25;

    fn of(t: &mut Thread, field: FieldRef) -> Throws<u64> {
        if field.offset() as u64 >= Self::VOLATILE {
            return Err(t.throw(jdk::InternalError, format_args!("{field} is too far into its object for JNI")));
        }
        field.expose(t).map(Self::encode)
    }

    /// The field, if this is the id of one.
    pub fn validate(self, t: &Thread) -> Option<FieldRef> {
        let class = t.vm().classes.by_id(ClassId((self.0 >> Self::CLASS_SHIFT) as u32))?;
        class
            .declared_fields()
            .nth(usize::from((self.0 >> Self::INDEX_SHIFT) as u16))
            .filter(|&field| Self::encode(field) == self.0)
    }

    fn encode(field: FieldRef) -> u64 {
        let volatile = if field.flags().contains(AccessFlags::VOLATILE) { Self::VOLATILE } else { 0 };
        let class = u64::from(field.class.record.id.0);
        class << Self::CLASS_SHIFT | u64::from(field.index) << Self::INDEX_SHIFT | volatile | field.offset() as u64
    }

    fn field(self, t: &Thread) -> FieldRef {
        FieldRef {
            class: t.class_with_id(ClassId((self.0 >> Self::CLASS_SHIFT) as u32)),
            index: (self.0 >> Self::INDEX_SHIFT) as u16,
        }
    }

    fn mirror<'t>(self, t: &'t Thread) -> Raw<'t> {
        t.raw(self.field(t).class.record.mirror.get()).expect("a class has a mirror")
    }

    #[inline(always)]
    fn access<R>(self, body: impl FnOnce(usize) -> R) -> R {
        let order = || (self.0 & Self::VOLATILE != 0).then(|| fence(Ordering::SeqCst));
        order();
        let result = body((self.0 & (Self::VOLATILE - 1)) as usize);
        order();
        result
    }

    #[inline(always)]
    fn load<'s, T: JniType>(self, t: &Thread<'s>, object: Raw) -> Typed<'s, T> {
        self.access(|offset| T::KIND.map_or(Value::Void, |kind| object.load(t, offset, kind)).into())
    }
}

fn find(t: &mut Thread, class: ClassRef, name: &CStr, descriptor: &CStr, is_static: bool) -> Throws<u64> {
    class.initialize(t)?;
    let (name, descriptor) = (name.to_bytes(), descriptor.to_bytes());
    let found = match is_static {
        true => class.lookup_field(name, descriptor).filter(|field| field.is_static()),
        false => {
            class.ancestry().filter_map(|class| class.declared_field(name, descriptor)).find(|field| !field.is_static())
        }
    };
    let (name, descriptor) = (mutf8::display(name), mutf8::display(descriptor));
    match found {
        Some(field) => FieldId::of(t, field),
        None if is_static => Err(t.throw(jdk::NoSuchFieldError, name)),
        None => Err(t.throw(jdk::NoSuchFieldError, format_args!("{class}.{name} {descriptor}"))),
    }
}

#[entry]
fn get_field_id(t: &mut Thread, class: ClassRef, name: &CStr, descriptor: &CStr) -> Throws<u64> {
    find(t, class, name, descriptor, false)
}

#[entry]
fn get_static_field_id(t: &mut Thread, class: ClassRef, name: &CStr, descriptor: &CStr) -> Throws<u64> {
    find(t, class, name, descriptor, true)
}

#[entry]
fn from_reflected_field(t: &mut Thread, reflected: Handle) -> Throws<u64> {
    let field = reflection::field_of(t, reflected);
    field.class.initialize(t)?;
    FieldId::of(t, field)
}

#[entry]
fn to_reflected_field<'s>(t: &mut Thread<'s>, _class: usize, id: u64, _is_static: bool) -> Throws<Handle<'s>> {
    reflection::reflect_field(t, FieldId(id).field(t))
}

/// Reads a primitive with no frame and no call, which is all that HotSpot's costs.
pub unsafe extern "C" fn get<T: JniType>(env: Env, object: JObject, id: u64) -> T::C {
    // SAFETY: at the start of a function this pads nothing, and only keeps it within one cache line.
    unsafe { std::arch::asm!(".p2align 6", options(nomem, nostack, preserves_flags)) };
    let quickly = |t: &Thread| {
        // On x86-64 a volatile load is a plain one.
        let is_plain = cfg!(target_arch = "x86_64") || id & FieldId::VOLATILE == 0;
        let kind = T::KIND.filter(|&kind| kind != Kind::Reference && is_plain)?;
        // SAFETY: JNI requires a valid reference.
        let value = unsafe { Raw::from_jni(t, object) }?.load(t, (id & (FieldId::VOLATILE - 1)) as usize, kind);
        Some(T::from_bits(t, value.to_bits(t)))
    };
    // SAFETY: JNI requires the calling thread's environment, and valid arguments.
    // (`black_box` prevents a tail call, whose long jumps would not fit in that line.)
    unsafe {
        Thread::enter_briefly(&*env.0, quickly)
            .unwrap_or_else(|| get_slowly::<T>(env, object, std::hint::black_box(id)))
    }
}

#[entry]
#[inline(never)]
fn get_slowly<'s, T: JniType>(t: &mut Thread<'s>, object: Handle, id: u64) -> Typed<'s, T> {
    FieldId(id).load(t, object.get(t))
}

#[entry]
fn set<T: JniType>(t: &mut Thread, object: Handle, id: u64, value: Typed<T>) {
    FieldId(id).access(|offset| object.get(t).store(t, offset, value.0));
}

#[entry]
fn get_static<'s, T: JniType>(t: &mut Thread<'s>, _class: usize, id: u64) -> Typed<'s, T> {
    FieldId(id).load(t, FieldId(id).mirror(t))
}

#[entry]
fn set_static<T: JniType>(t: &mut Thread, _class: usize, id: u64, value: Typed<T>) {
    FieldId(id).access(|offset| FieldId(id).mirror(t).store(t, offset, value.0));
}
