//! The fields of JDK objects that routines use. Where a class has no such field, the routine refuses.

use std::ptr::with_exposed_provenance_mut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use vibe_contract::class::ClassId;
use vibe_contract::object::{Header, Ref};
use vibe_contract::thread::ThreadRecord;

use crate::glue::{Caller, Parameter};
use crate::span::{Array, Plain};

macro_rules! fields {
    ($($class:literal { $($field:ident $name:literal $descriptor:literal;)* })*) => {
        #[derive(Clone, Copy)]
        pub enum Field { $($($field,)*)* }

        const COUNT: usize = [$($(Field::$field,)*)*].len();

        impl Offsets {
            #[inline]
            pub fn note_class(&self, name: &[u8], id: ClassId, offset_of: impl Fn(&str, &str) -> Option<u32>) {
                $(if name == $class.as_bytes() {$(
                    self.offsets[Field::$field as usize].store(offset_of($name, $descriptor).unwrap_or(0), Relaxed);
                    self.classes[Field::$field as usize].store(id.0, Relaxed);
                )*})*
            }
        }
    };
}

fields! {
    "sun/security/provider/MD5" { Md5State "state" "[I"; }
    "sun/security/provider/SHA" { Sha1State "state" "[I"; }
    "sun/security/provider/SHA2" { Sha256State "state" "[I"; }
    "sun/security/provider/SHA5" { Sha512State "state" "[J"; }
    "com/sun/crypto/provider/AESCrypt" { RoundKeys "K" "[I"; }
    "com/sun/crypto/provider/FeedbackCipher" { Cipher "embeddedCipher" "Lcom/sun/crypto/provider/SymmetricCipher;"; }
    "com/sun/crypto/provider/CipherBlockChaining" { Chain "r" "[B"; }
    "com/sun/crypto/provider/CounterMode" {
        Counter "counter" "[B";
        KeyStream "encryptedCounter" "[B";
        KeyStreamUsed "used" "I";
    }
}

/// By field: its offset and the id of its class, or zeros.
#[derive(Default)]
pub struct Offsets {
    offsets: [AtomicU32; COUNT],
    classes: [AtomicU32; COUNT],
}

/// An object that is asked only for fields that its class declares or inherits, as their declared types.
#[derive(Clone, Copy)]
pub struct Instance {
    thread: *const ThreadRecord,
    object: Ref,
}

impl Parameter for Instance {
    type C = Ref;

    #[inline(always)]
    fn is_null(object: Ref) -> bool {
        object.is_null()
    }

    #[inline(always)]
    unsafe fn from_c(thread: &ThreadRecord, object: Ref) -> Self {
        Instance { thread, object }
    }
}

impl Instance {
    #[inline(always)]
    fn thread(&self) -> &ThreadRecord {
        // SAFETY: no instance outlives its routine.
        unsafe { &*self.thread }
    }

    #[inline(always)]
    fn place(self, field: Field) -> Option<*mut u32> {
        let offset = Caller::table(self.thread()).fields.offsets[field as usize].load(Relaxed) as usize;
        (offset != 0).then(|| with_exposed_provenance_mut(self.object.address(self.thread().heap_base) + offset))
    }

    #[inline(always)]
    pub fn int(self, field: Field) -> Option<u32> {
        // SAFETY: the object has the field.
        self.place(field).map(|place| unsafe { place.read_volatile() })
    }

    #[inline(always)]
    pub fn set_int(self, field: Field, value: u32) -> Option<()> {
        // SAFETY: the object has the field.
        self.place(field).map(|place| unsafe { place.write_volatile(value) })
    }

    #[inline(always)]
    fn reference(self, field: Field) -> Option<Ref> {
        self.int(field).map(Ref).filter(|value| !value.is_null())
    }

    #[inline(always)]
    pub fn array<T: Plain>(self, field: Field) -> Option<Array<T>> {
        // SAFETY: the field has this type.
        self.reference(field).map(|array| unsafe { Array::from_c(self.thread(), array) })
    }

    /// The object in `field`, if its class is just the one that declares `inner`.
    #[inline(always)]
    pub fn holder_of(self, inner: Field, field: Field) -> Option<Instance> {
        let object = self.reference(field)?;
        // SAFETY: every object starts with a header.
        let header =
            unsafe { with_exposed_provenance_mut::<Header>(object.address(self.thread().heap_base)).read_volatile() };
        let class = Caller::table(self.thread()).fields.classes[inner as usize].load(Relaxed);
        (header.class() == ClassId(class)).then_some(Instance { object, ..self })
    }
}
