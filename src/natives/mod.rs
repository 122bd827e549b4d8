//! The native methods that no library of the JDK provides.
//!
//! Those that the compiler expands in place, such as `Unsafe`'s accessors, need no function here.

mod foreign;
mod invoke;
mod perf;
mod unsafe_memory;
mod unsafe_objects;

use vibe_runtime::tiers::most_lanes;

use crate::glue::Env;
use crate::jvm;
use crate::prelude::*;

macro_rules! natives {
    ($(class $class:literal { $($name:literal => $function:expr),* $(,)? })*) => {
        /// No two of these share a class and a name, so the descriptor is not needed.
        pub fn find(class: &[u8], name: &[u8]) -> Option<usize> {
            let function: *const () = match (str::from_utf8(class).ok()?, str::from_utf8(name).ok()?) {
                $($(($class, $name) => $function as _,)* ($class, "registerNatives") => nothing as _,)*
                ("java/lang/invoke/VarHandle", _) => invoke::access_reflectively as _,
                _ => return None,
            };
            Some(function.expose_provenance())
        }
    };
}

natives! {
    class "java/lang/Object" {
        "hashCode" => jvm::JVM_IHashCode,
        "clone" => jvm::JVM_Clone,
        "wait0" => jvm::JVM_MonitorWait,
        "notify" => jvm::JVM_MonitorNotify,
        "notifyAll" => jvm::JVM_MonitorNotifyAll,
    }
    class "jdk/internal/misc/Unsafe" {
        "allocateInstance" => unsafe_objects::allocate_instance,
        "defineClass0" => unsafe_objects::define_class,
        "throwException" => unsafe_objects::throw_exception,
        "objectFieldOffset0" => unsafe_objects::instance_field_offset,
        "objectFieldOffset1" => unsafe_objects::named_field_offset,
        "staticFieldOffset0" => unsafe_objects::static_field_offset,
        "staticFieldBase0" => unsafe_objects::static_field_base,
        "shouldBeInitialized0" => unsafe_objects::should_be_initialized,
        "ensureClassInitialized0" => unsafe_objects::ensure_class_initialized,
        "arrayBaseOffset0" => unsafe_objects::array_base_offset,
        "arrayIndexScale0" => unsafe_objects::array_index_scale,
        "getUncompressedObject" => unsafe_memory::object_at,
        "park" => unsafe_objects::park,
        "unpark" => unsafe_objects::unpark,
        "getLoadAverage0" => unsafe_memory::load_average,
        "allocateMemory0" => unsafe_memory::allocate,
        "reallocateMemory0" => unsafe_memory::reallocate,
        "freeMemory0" => unsafe_memory::free,
        "setMemory0" => unsafe_memory::fill,
        "copyMemory0" => unsafe_memory::copy,
        "copySwapMemory0" => unsafe_memory::copy_swapping,
    }
    class "jdk/internal/misc/ScopedMemoryAccess" {
        "closeScope0" => unsafe_memory::close_scope,
    }
    class "java/lang/invoke/MethodHandleNatives" {
        "init" => invoke::init,
        "expand" => invoke::expand,
        "resolve" => invoke::resolve,
        "objectFieldOffset" => invoke::instance_field_offset,
        "staticFieldOffset" => invoke::static_field_offset,
        "staticFieldBase" => invoke::static_field_base,
        "getMemberVMInfo" => invoke::vm_info,
        "setCallSiteTargetNormal" => invoke::set_target,
        "setCallSiteTargetVolatile" => invoke::set_target,
        // It lists the constants that the JDK could compare with ours, and we offer none.
        "getNamedCon" => nothing,
    }
    class "java/lang/invoke/MethodHandle" {
        "invoke" => invoke::invoke_reflectively,
        "invokeExact" => invoke::invoke_exact_reflectively,
    }
    class "jdk/internal/foreign/abi/NativeEntryPoint" {
        "makeDowncallStub" => foreign::make_downcall,
        "freeDowncallStub0" => foreign::free_downcall,
    }
    class "jdk/internal/foreign/abi/UpcallLinker" {
        "makeUpcallStub" => foreign::make_upcall,
    }
    class "jdk/internal/foreign/abi/UpcallStubs" {
        "freeUpcallStub0" => foreign::free_upcall,
    }
    class "jdk/internal/perf/Perf" {
        "createLong" => perf::create_long,
        "createByteArray" => perf::create_byte_array,
        "highResCounter" => perf::counter,
        "highResFrequency" => perf::frequency,
        "attach0" => perf::attach,
    }
    class "jdk/internal/vm/vector/VectorSupport" {
        "getMaxLaneCount" => max_lane_count,
        "getCPUFeatures" => cpu_features,
    }
}

/// For natives that need do nothing, and whose result, if any, is zero.
extern "C" fn nothing(_: Env) -> i32 {
    0
}

#[entry]
fn max_lane_count(t: &mut Thread, _class: usize, element: Handle) -> i32 {
    element.mirrored(t).kind().map_or(-1, most_lanes)
}

/// The JDK names the functions of its library of vector mathematics by these, and checks them against the lanes.
#[entry]
fn cpu_features<'s>(t: &mut Thread<'s>) -> Throws<Handle<'s>> {
    t.new_string(if cfg!(target_arch = "x86_64") && most_lanes(Kind::Byte) > 0 { "avx avx2" } else { "" })
}
