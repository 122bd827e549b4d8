//! Reading the JDK's description of a C function.

use vibe_baseline::Target;
use vibe_baseline::foreign::{Signature, Storage};
use vibe_classfile::descriptor;

use crate::linking::member_name::descriptor_of;
use crate::{Handle, Thread, jdk};

/// From a `MethodType` and the `VMStorage[]` of its parameters and of its result.
pub fn signature(t: &Thread, method_type: Handle, parameters: Handle, results: Handle) -> Signature {
    let descriptor = descriptor_of(t, method_type);
    let storages = |array: Handle| -> Vec<_> {
        (0..array.length(t)).map(|index| array.element(t, index).map(|element| storage(t, element))).collect()
    };
    let parameters = descriptor::parameter_kinds(&descriptor).zip(storages(parameters));
    Signature {
        // The offset that follows a reference has no storage.
        parameters: parameters.filter_map(|(kind, storage)| Some((kind.widened(), storage?))).collect(),
        results: storages(results).into_iter().flatten().collect(),
        result: descriptor::return_kind(&descriptor).map(|kind| kind.widened()),
    }
}

fn storage(t: &Thread, storage: Handle) -> Storage {
    // The numbers of each CPU's `StorageType`. x86-64 has one more, for the x87 registers that no layout uses.
    const STACK: i8 = if matches!(Target::HOST, Target::X64) { 3 } else { 2 };
    const STUB_LOCATION: i8 = STACK + 1;
    match (jdk::VMStorage::r#type.get(t, storage), jdk::VMStorage::indexOrOffset.get(t, storage)) {
        (0, number) => Storage::General(number as u8),
        (1, number) => Storage::Floating(number as u8),
        (STACK, offset) => Storage::Stack { offset, bytes: jdk::VMStorage::segmentMaskOrSize.get(t, storage) as u16 },
        (STUB_LOCATION, 0) => Storage::Function,
        (STUB_LOCATION, 1) => Storage::ResultBuffer,
        (STUB_LOCATION, 2) => Storage::CapturedState,
        (kind, index) => panic!("the JDK's linker names storage {index} of the unknown type {kind}"),
    }
}
