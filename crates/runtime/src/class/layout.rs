//! Where fields go.

use std::collections::VecDeque;

use vibe_classfile::{AccessFlags, RomClass, VmAnnotations};
use vibe_contract::jdk::*;
use vibe_contract::object::{HEADER_BYTES, size_shift};

use crate::Kind::{self, Int, Long, Reference};

/// Two cache lines, since processors fetch them in pairs. No class of the JDK has two groups of `@Contended` fields.
const CONTENDED_PADDING: u32 = 128;

/// A field that is injected into a class of the JDK, or that must be at a certain offset, or both.
struct Special {
    name: &'static str,
    injected: Option<Kind>,
    offset: Option<usize>,
}

const fn injected(name: &'static str, kind: Kind, offset: Option<usize>) -> Special {
    Special { name, injected: Some(kind), offset }
}

const fn pinned(name: &'static str, offset: usize) -> Special {
    Special { name, injected: None, offset: Some(offset) }
}

/// Fields with an offset come first in their class, in this order.
fn special_fields(class: &[u8]) -> &'static [Special] {
    match class {
        b"java/lang/Class" => {
            const {
                &[
                    injected("vmClass", Long, Some(MIRROR_CLASS)),
                    injected("vmWords", Int, Some(MIRROR_WORDS)),
                    injected("vmStaticReferences", Int, Some(MIRROR_STATIC_REFERENCES)),
                    injected("vmConstants", Reference, None),
                    injected("vmArray", Reference, None),
                ]
            }
        }
        b"java/lang/ClassLoader" => {
            const { &[injected("vmLoader", Long, None), injected("vmKeptAlive", Reference, None)] }
        }
        b"java/lang/invoke/ResolvedMethodName" => const { &[injected("vmTarget", Long, None)] },
        b"java/lang/Module" => const { &[injected("vmModule", Long, None)] },
        b"java/lang/ref/Reference" => {
            const {
                &[
                    pinned("referent", REFERENCE_REFERENT),
                    pinned("queue", REFERENCE_QUEUE),
                    pinned("next", REFERENCE_NEXT),
                    pinned("discovered", REFERENCE_DISCOVERED),
                ]
            }
        }
        b"java/lang/ref/SoftReference" => const { &[pinned("timestamp", SOFT_REFERENCE_TIMESTAMP)] },
        b"java/lang/invoke/MethodHandle" => const { &[pinned("form", METHOD_HANDLE_FORM)] },
        b"jdk/internal/foreign/abi/NativeEntryPoint" => const { &[pinned("downcallStubAddress", DOWNCALL_STUB)] },
        b"jdk/internal/vm/vector/VectorSupport$VectorPayload" => const { &[pinned("payload", VECTOR_PAYLOAD)] },
        b"java/lang/invoke/LambdaForm" => const { &[pinned("vmentry", LAMBDA_FORM_ENTRY)] },
        b"java/lang/invoke/MemberName" => {
            const {
                &[
                    injected("vmTarget", Long, Some(MEMBER_NAME_TARGET)),
                    injected("vmSelector", Long, Some(MEMBER_NAME_SELECTOR)),
                ]
            }
        }
        _ => &[],
    }
}

#[derive(Default)]
pub(super) struct Layout {
    /// The offset of each declared field, then of each injected one.
    pub offsets: Box<[u32]>,
    /// Where a subclass's fields start.
    pub instance_bytes: u32,
    /// The size of the mirror, which holds the static fields, references first.
    pub mirror_bytes: u32,
    pub static_references: u32,
}

/// The size of a `java.lang.Class` without static fields.
pub(crate) fn mirror_bytes(java_lang_class: &RomClass) -> u32 {
    Layout::new(java_lang_class, true, HEADER_BYTES as u32, 0).0.instance_bytes.next_multiple_of(8)
}

/// Fields that wait for a place, by the log of their size.
#[derive(Default)]
struct Unplaced([VecDeque<usize>; 4]);

impl Unplaced {
    fn is_empty(&self) -> bool {
        self.0.iter().all(VecDeque::is_empty)
    }

    /// Puts at each offset the largest field that is aligned there, and returns the end.
    fn place(mut self, mut end: u32, offsets: &mut [u32]) -> u32 {
        while !self.is_empty() {
            let mut fitting = (0..=end.trailing_zeros().min(3)).rev();
            match fitting.find_map(|shift| Some((self.0[shift as usize].pop_front()?, shift))) {
                Some((field, shift)) => (offsets[field], end) = (end, end + (1 << shift)),
                None => end += 1,
            }
        }
        end
    }
}

impl Layout {
    /// Lays out the fields of `rom` after those of its superclass and of `java.lang.Class`. Also returns
    /// the offsets of its own instance fields that hold references.
    pub fn new(rom: &RomClass, is_boot: bool, mut instance_bytes: u32, mut mirror_bytes: u32) -> (Layout, Vec<u32>) {
        let specials = if is_boot { special_fields(rom.name()) } else { &[] };
        let declared = rom.fields().map(|field| (field.kind(), field.flags().contains(AccessFlags::STATIC)));
        let fields: Vec<(Kind, bool)> =
            declared.chain(specials.iter().filter_map(|special| Some((special.injected?, false)))).collect();
        let mut offsets = vec![0; fields.len()].into_boxed_slice();

        for (name, offset) in specials.iter().filter_map(|special| Some((special.name, special.offset?))) {
            let index = index_of(rom, true, name).filter(|_| offset == instance_bytes as usize);
            let index = index.unwrap_or_else(|| panic!("the JDK has no field {name} where the VM needs it"));
            offsets[index] = instance_bytes;
            instance_bytes += 1 << size_shift(fields[index].0);
        }
        let [mut instance, mut contended, mut statics] = <[Unplaced; 3]>::default();
        let mut static_references = 0;
        let is_contended = |index: usize| {
            index < rom.field_count().into()
                && rom.field(index as u16).vm_annotations().contains(VmAnnotations::CONTENDED)
        };
        for (index, &(kind, is_static)) in fields.iter().enumerate() {
            match is_static {
                true if kind == Reference => {
                    offsets[index] = mirror_bytes;
                    mirror_bytes += 4;
                    static_references += 1;
                }
                true => statics.0[size_shift(kind) as usize].push_back(index),
                false if offsets[index] != 0 => {}
                false if is_contended(index) => contended.0[size_shift(kind) as usize].push_back(index),
                false => instance.0[size_shift(kind) as usize].push_back(index),
            }
        }
        let padding = |is_wanted: bool| if is_wanted { CONTENDED_PADDING } else { 0 };
        let (around_all, around_some) =
            (padding(rom.vm_annotations().contains(VmAnnotations::CONTENDED)), padding(!contended.is_empty()));
        instance_bytes = instance.place(instance_bytes + around_all, &mut offsets);
        instance_bytes = contended.place(instance_bytes + around_some, &mut offsets) + around_all.max(around_some);
        mirror_bytes = statics.place(mirror_bytes, &mut offsets);

        let references = fields.iter().zip(&offsets).filter(|&(&field, _)| field == (Reference, false));
        let mut references: Vec<u32> = references.map(|(_, &offset)| offset).collect();
        references.sort_unstable();
        (Layout { offsets, instance_bytes, mirror_bytes, static_references }, references)
    }
}

/// The index in [`Layout::offsets`] of the first field with this name.
pub(super) fn index_of(rom: &RomClass, is_boot: bool, name: &str) -> Option<usize> {
    rom.fields().position(|field| field.name() == name.as_bytes()).or_else(|| {
        let mut injected = special_fields(rom.name()).iter().filter(|special| is_boot && special.injected.is_some());
        Some(usize::from(rom.field_count()) + injected.position(|special| special.name == name)?)
    })
}
