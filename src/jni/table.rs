//! The function table, in the order of `jni.h`.
//!
//! Beside each function stand its name, with `*` for the type, and the letters that say what `check` expects of it.

use super::calls::{self, Array, List};
use super::{JniType, Object, Void, arrays, classes, fields, objects, strings};
use crate::prelude::Kind;

#[repr(transparent)]
pub struct FunctionTable<const N: usize>(pub [*const (); N]);

// SAFETY: the pointers are to functions.
unsafe impl<const N: usize> Sync for FunctionTable<N> {}

pub const SLOTS: usize = 236;
pub const RESERVED_SLOTS: usize = 4;

pub struct Table {
    pub functions: FunctionTable<SLOTS>,
    pub rules: [&'static str; SLOTS],
    /// The type that `*` stands for.
    pub kinds: [Option<Kind>; SLOTS],
    filled: usize,
}

impl Table {
    const fn add(&mut self, function: *const (), rule: &'static str, kind: Option<Kind>) {
        (self.functions.0[self.filled], self.rules[self.filled], self.kinds[self.filled]) = (function, rule, kind);
        self.filled += 1;
    }
}

/// Adds functions as they are, or for each primitive type in turn, with other types before and after those.
macro_rules! add {
    ($table:ident: $($rule:literal => $function:expr),* $(,)?) => { $($table.add($function as *const (), $rule, None);)* };
    ($table:ident, for $T:ident in [$($first:ty)?, .., $($last:ty)?]: $($rows:tt)*) => {
        add!(@each $table, $T, [$($first,)? bool, i8, u16, i16, i32, i64, f32, f64 $(, $last)?], ($($rows)*));
    };
    (@each $table:ident, $T:ident, [$($type:ty),*], $rows:tt) => { $({ type $T = $type; add!(@rows $table, $T, $rows); })* };
    (@rows $table:ident, $T:ident, ($($rule:literal => $function:expr),* $(,)?)) => {
        $($table.add($function as *const (), $rule, <$T as JniType>::KIND);)*
    };
}

pub static TABLE: Table = {
    let functions = FunctionTable([std::ptr::null(); SLOTS]);
    let mut t = Table { functions, rules: [""; SLOTS], kinds: [None; SLOTS], filled: RESERVED_SLOTS };
    add! { t:
        "GetVersion" => objects::get_version,
        "DefineClass -o" => classes::define_class,
        "FindClass U" => classes::find_class,
        "FromReflectedMethod O" => classes::from_reflected_method,
        "FromReflectedField O" => fields::from_reflected_field,
        "ToReflectedMethod C" => classes::to_reflected_method,
        "GetSuperclass C" => classes::get_superclass,
        "IsAssignableFrom CC" => classes::is_assignable_from,
        "ToReflectedField C" => fields::to_reflected_field,
        "Throw T" => objects::throw,
        "ThrowNew E" => objects::throw_new,
        "ExceptionOccurred !" => objects::exception_occurred,
        "ExceptionDescribe !" => objects::exception_describe,
        "ExceptionClear !" => objects::exception_clear,
        "FatalError !" => objects::fatal_error,
        "PushLocalFrame !" => objects::push_local_frame,
        "PopLocalFrame o!" => objects::pop_local_frame,
        "NewGlobalRef o" => objects::new_global_ref,
        "DeleteGlobalRef g!" => objects::delete_global_ref,
        "DeleteLocalRef l!" => objects::delete_local_ref,
        "IsSameObject oo!" => objects::is_same_object,
        "NewLocalRef o" => objects::new_local_ref,
        "EnsureLocalCapacity" => objects::ensure_local_capacity,
        "AllocObject C" => calls::alloc_object,
        "NewObject CK" => calls::new_object,
        "NewObjectV CK" => calls::new_object_with::<List>,
        "NewObjectA CK" => calls::new_object_with::<Array>,
        "GetObjectClass O" => classes::get_object_class,
        "IsInstanceOf oC" => classes::is_instance_of,
        "GetMethodID C" => classes::get_method_id,
    }
    add! { t, for T in [Object, .., Void]:
        "Call*Method OM" => calls::call::<T>,
        "Call*MethodV OM" => calls::call_with::<T, List>,
        "Call*MethodA OM" => calls::call_with::<T, Array>,
    }
    add! { t, for T in [Object, .., Void]:
        "CallNonvirtual*Method OCM" => calls::call_nonvirtual::<T>,
        "CallNonvirtual*MethodV OCM" => calls::call_nonvirtual_with::<T, List>,
        "CallNonvirtual*MethodA OCM" => calls::call_nonvirtual_with::<T, Array>,
    }
    add! { t: "GetFieldID C" => fields::get_field_id }
    add! { t, for T in [Object, ..,]: "Get*Field OF" => fields::get::<T> }
    add! { t, for T in [Object, ..,]: "Set*Field OFv" => fields::set::<T> }
    add! { t: "GetStaticMethodID C" => classes::get_static_method_id }
    add! { t, for T in [Object, .., Void]:
        "CallStatic*Method Cm" => calls::call_static::<T>,
        "CallStatic*MethodV Cm" => calls::call_static_with::<T, List>,
        "CallStatic*MethodA Cm" => calls::call_static_with::<T, Array>,
    }
    add! { t: "GetStaticFieldID C" => fields::get_static_field_id }
    add! { t, for T in [Object, ..,]: "GetStatic*Field Cf" => fields::get_static::<T> }
    add! { t, for T in [Object, ..,]: "SetStatic*Field Cfv" => fields::set_static::<T> }
    add! { t:
        "NewString" => strings::new_string,
        "GetStringLength S" => strings::get_length,
        "GetStringChars S" => strings::get_chars,
        "ReleaseStringChars S!" => strings::release_copy,
        "NewStringUTF" => strings::new_string_utf,
        "GetStringUTFLength S" => strings::get_utf_length,
        "GetStringUTFChars S" => strings::get_utf_chars,
        "ReleaseStringUTFChars S!" => strings::release_copy,
        "GetArrayLength A" => arrays::get_length,
        "NewObjectArray -Co" => arrays::new_object_array,
        "GetObjectArrayElement R" => arrays::get_object_element,
        "SetObjectArrayElement R-o" => arrays::set_object_element,
    }
    add! { t, for T in [, ..,]: "New*Array" => arrays::new::<T> }
    add! { t, for T in [, ..,]: "Get*ArrayElements P" => arrays::get_elements }
    add! { t, for T in [, ..,]: "Release*ArrayElements P!" => arrays::release_elements }
    add! { t, for T in [, ..,]: "Get*ArrayRegion P" => arrays::get_region }
    add! { t, for T in [, ..,]: "Set*ArrayRegion P" => arrays::set_region }
    add! { t:
        "RegisterNatives C" => classes::register_natives,
        "UnregisterNatives C" => classes::unregister_natives,
        "MonitorEnter O" => objects::monitor_enter,
        "MonitorExit O!" => objects::monitor_exit,
        "GetJavaVM" => objects::get_java_vm,
        "GetStringRegion S" => strings::get_region,
        "GetStringUTFRegion S" => strings::get_utf_region,
        "GetPrimitiveArrayCritical P^" => arrays::get_critical,
        "ReleasePrimitiveArrayCritical Pp!^" => arrays::release_critical,
        "GetStringCritical S^" => strings::get_chars,
        "ReleaseStringCritical S!^" => strings::release_copy,
        "NewWeakGlobalRef o" => objects::new_weak_global_ref,
        "DeleteWeakGlobalRef w!" => objects::delete_weak_global_ref,
        "ExceptionCheck !" => objects::exception_check,
        "NewDirectByteBuffer" => objects::new_direct_byte_buffer,
        "GetDirectBufferAddress o" => objects::get_direct_buffer_address,
        "GetDirectBufferCapacity o" => objects::get_direct_buffer_capacity,
        "GetObjectRefType" => objects::get_object_ref_type,
        "GetModule o" => classes::get_module,
        "IsVirtualThread o" => objects::is_virtual_thread,
        "GetStringUTFLengthAsLong S" => strings::get_utf_length_as_long,
    }
    assert!(t.filled == SLOTS);
    t
};
