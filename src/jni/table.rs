//! The function table, in the order of `jni.h`.

use super::{Object, Void, arrays, calls, classes, fields, objects, strings};

#[repr(transparent)]
pub struct FunctionTable<const N: usize>(pub [*const (); N]);

// SAFETY: the pointers are to functions.
unsafe impl<const N: usize> Sync for FunctionTable<N> {}

const SLOTS: usize = 236;

/// The table while it is being filled.
struct Builder([*const (); SLOTS], usize);

impl Builder {
    const fn add(&mut self, function: *const ()) {
        self.0[self.1] = function;
        self.1 += 1;
    }
}

/// Adds functions as they are, or for each of a list of types in turn.
macro_rules! add {
    ($table:ident: $($function:expr),* $(,)?) => { $($table.add($function as *const ());)* };
    ($table:ident, for $T:ident in [$($first:ty),*; $($last:ty),*]: $($function:expr),*) => {
        add!(@each $table, $T, [$($first,)* bool, i8, u16, i16, i32, i64, f32, f64 $(, $last)*], ($($function),*));
    };
    (@each $table:ident, $T:ident, [$($type:ty),*], $functions:tt) => { $({ type $T = $type; add!(@all $table, $functions); })* };
    (@all $table:ident, ($($function:expr),*)) => { add!($table: $($function),*); };
}

static TABLE: FunctionTable<SLOTS> = {
    let mut t = Builder([std::ptr::null(); SLOTS], 4);
    add!(t: objects::get_version, classes::define_class, classes::find_class);
    add!(t: classes::from_reflected_method, fields::from_reflected_field, classes::to_reflected_method);
    add!(t: classes::get_superclass, classes::is_assignable_from, fields::to_reflected_field);
    add!(t: objects::throw, objects::throw_new, objects::exception_occurred, objects::exception_describe);
    add!(t: objects::exception_clear, objects::fatal_error, objects::push_local_frame, objects::pop_local_frame);
    add!(t: objects::new_global_ref, objects::delete_global_ref, objects::delete_local_ref, objects::is_same_object);
    add!(t: objects::new_local_ref, objects::ensure_local_capacity, calls::alloc_object);
    add!(t: calls::new_object, calls::new_object_with::<calls::List>, calls::new_object_with::<calls::Array>);
    add!(t: classes::get_object_class, classes::is_instance_of, classes::get_method_id);
    add!(t, for T in [Object; Void]: calls::call::<T>, calls::call_with::<T, calls::List>, calls::call_with::<T, calls::Array>);
    add!(t, for T in [Object; Void]:
        calls::call_nonvirtual::<T>, calls::call_nonvirtual_with::<T, calls::List>, calls::call_nonvirtual_with::<T, calls::Array>);
    add!(t: fields::get_field_id);
    add!(t, for T in [Object;]: fields::get::<T>);
    add!(t, for T in [Object;]: fields::set::<T>);
    add!(t: classes::get_static_method_id);
    add!(t, for T in [Object; Void]:
        calls::call_static::<T>, calls::call_static_with::<T, calls::List>, calls::call_static_with::<T, calls::Array>);
    add!(t: fields::get_static_field_id);
    add!(t, for T in [Object;]: fields::get_static::<T>);
    add!(t, for T in [Object;]: fields::set_static::<T>);
    add!(t: strings::new_string, strings::get_length, strings::get_chars, strings::release_copy);
    add!(t: strings::new_string_utf, strings::get_utf_length, strings::get_utf_chars, strings::release_copy);
    add!(t: arrays::get_length, arrays::new_object_array, arrays::get_object_element, arrays::set_object_element);
    add!(t, for T in [;]: arrays::new::<T>);
    add!(t, for _T in [;]: arrays::get_elements);
    add!(t, for _T in [;]: arrays::release_elements);
    add!(t, for _T in [;]: arrays::get_region);
    add!(t, for _T in [;]: arrays::set_region);
    add!(t: classes::register_natives, classes::unregister_natives, objects::monitor_enter, objects::monitor_exit);
    add!(t: objects::get_java_vm, strings::get_region, strings::get_utf_region);
    add!(t: arrays::get_critical, arrays::release_critical, strings::get_chars, strings::release_copy);
    add!(t: objects::new_weak_global_ref, objects::delete_weak_global_ref, objects::exception_check);
    add!(t: objects::new_direct_byte_buffer, objects::get_direct_buffer_address, objects::get_direct_buffer_capacity);
    add!(t: objects::get_object_ref_type, classes::get_module, objects::is_virtual_thread, strings::get_utf_length_as_long);
    assert!(t.1 == SLOTS);
    FunctionTable(t.0)
};

pub fn table() -> usize {
    TABLE.0.as_ptr().expose_provenance()
}
