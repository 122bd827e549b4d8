//! Replacing an optimised frame by the baseline frames of all the methods that it stands for.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use vibe_baseline::layout::{self, SLOT_BYTES};
use vibe_contract::frame::{CALLER_FRAME, LOCKED_OBJECT, METHOD, RETURN_ADDRESS, SITES};
use vibe_contract::trap::Resume;
use vibe_optimizer::ir::{self, Reason};
use vibe_optimizer::metadata::{Entry, Scope, Source};

use crate::exec::{Frame, unwind_past};
use crate::{Handle, Thread, Throws, Value};

/// How the innermost baseline frame goes on.
#[derive(Clone, Copy)]
pub(crate) enum Resumption<'s> {
    /// With its instruction.
    Again,
    AfterCall(Value<'s>),
    /// In this entry of the exception table, of the frame this many out from the innermost. Those within it are dropped.
    Handler {
        depth: usize,
        index: usize,
        exception: Handle<'s>,
    },
}

/// The objects that the code never allocated, by identity.
struct Objects<'s>(SmallVec<[(u32, Handle<'s>); 4]>);

impl<'s> Objects<'s> {
    /// Only those that the `kept` entries lead to, since a handler may be there to cope with a full heap.
    fn allocate(t: &mut Thread<'s>, frame: &Frame, kept: impl Iterator<Item = Entry>) -> Throws<Self> {
        let (code, point) = frame.optimized().expect("the frame is optimised");
        let mut objects = Objects(SmallVec::new());
        let (mut links, mut pending) = (SmallVec::<[_; 4]>::new(), kept.collect::<SmallVec<[_; 32]>>());
        while let Some(entry) = pending.pop() {
            let Source::Virtual(wanted) = entry.source else { continue };
            for link in code.metadata.chain(point.state) {
                if let Scope::Object { identity, class, length, .. } = link.scope
                    && identity == wanted
                    && objects.get(entry).is_none()
                {
                    let class = code.classes[class.0 as usize];
                    let object =
                        if class.is_array() { t.new_array(class, length.into()) } else { t.new_instance(class) }?;
                    objects.0.push((identity, object));
                    links.push(link);
                    pending.extend(link.entries());
                }
            }
        }
        for (link, &(_, object)) in links.into_iter().zip(&objects.0) {
            for entry in link.entries() {
                object.get(t).store(
                    t,
                    entry.position.into(),
                    Value::from_bits(t, entry.kind, objects.bits(t, frame, entry)),
                );
            }
            if let Scope::Object { locks, .. } = link.scope {
                (0..locks).for_each(|_| t.monitor_enter(object));
            }
        }
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        Ok(objects)
    }

    fn get(&self, entry: Entry) -> Option<Handle<'s>> {
        self.0.iter().find(|object| entry.source == Source::Virtual(object.0)).map(|object| object.1)
    }

    /// Valid until the next safepoint. An object that was not needed is null.
    fn bits(&self, t: &Thread, frame: &Frame, entry: Entry) -> u64 {
        frame.read(entry).unwrap_or_else(|| self.get(entry).map_or(0, |object| object.get(t).to_ref().0.into()))
    }
}

/// The words below a frame pointer.
struct Image<'a> {
    words: &'a mut Vec<u64>,
    end: usize,
}

impl Image<'_> {
    fn set(&mut self, frame: usize, offset: i32, word: u64) {
        let index = self.words.len() - (self.end - frame.wrapping_add_signed(offset as isize)) / SLOT_BYTES as usize;
        self.words[index] = word;
    }
}

fn layout_of(frame: &Frame) -> layout::Frame {
    layout::Frame::of(frame.method.rom(), frame.method.rom().code().expect("it was compiled"))
}

/// `frame` is the innermost of those that share the optimised one. If there is no room for its objects, the error is
/// thrown from its caller, since none of its own handlers can run without them.
pub(crate) fn deoptimize(t: &mut Thread, frame: &Frame, resumption: Resumption, reason: Reason) -> Resume {
    let (vm, (code, _)) = (t.vm(), frame.optimized().expect("the frame is optimised"));
    let mut frames: SmallVec<[Frame; 8]> = frame.and_inliners().collect();
    let depth = if let Resumption::Handler { depth, .. } = resumption { depth } else { 0 };
    // Code from the cache may have inlined a method that has not been called in this run.
    frames.iter().for_each(|own| _ = vm.compiler.ensure_compiled(vm, &own.method));
    vm.tiers.statistics.count(reason);
    if reason != Reason::Diverted {
        code.fail(vm, frames[depth].method, frames[depth].bci(), reason);
    }
    // A handler starts with an empty operand stack.
    let stack = layout_of(&frames[depth]).home(0) as u16..ir::Entry::LOCK;
    let is_kept = |entry: &Entry| !matches!(resumption, Resumption::Handler { .. }) || !stack.contains(&entry.position);
    let kept = frames[depth].entries().filter(is_kept).chain(frames[depth + 1..].iter().flat_map(Frame::entries));
    let objects = match Objects::allocate(t, frame, kept) {
        Ok(objects) => objects,
        Err(thrown) => return unwind_past(t, thrown, frame),
    };
    for dropped in frames.drain(..depth) {
        let lock = dropped
            .entries()
            .find(|entry| entry.position == ir::Entry::LOCK)
            .map(|entry| objects.bits(t, frame, entry));
        lock.and_then(|bits| t.raw(vibe_contract::object::Ref(bits as u32)))
            .inspect(|&lock| _ = t.try_monitor_exit(lock));
    }

    let link_bytes = (RETURN_ADDRESS + SLOT_BYTES) as usize;
    let bytes = frames.iter().map(|frame| layout_of(frame).bytes() as usize + link_bytes).sum::<usize>() - link_bytes;
    let mut words = t.replacement_image.lock();
    words.clear();
    words.resize(bytes / SLOT_BYTES as usize, 0);
    let (mut image, mut pointer) = (Image { words: &mut words, end: frame.position() }, frame.position());
    let mut pc = 0;
    for (depth, own) in frames.iter().enumerate().rev() {
        let (layout, resumable) = (layout_of(own), vm.compiler.resumable(vm, own.method.get()));
        image.set(pointer, METHOD, own.method.address() as u64);
        image.set(pointer, SITES, own.method.record.sites.load(Relaxed) as u64);
        for entry in own.entries() {
            let offset =
                if entry.position == ir::Entry::LOCK { LOCKED_OBJECT } else { layout.offset(entry.position.into()) };
            image.set(pointer, offset, objects.bits(t, frame, entry));
        }
        pc = resumable.machine.address
            + match resumption {
                Resumption::Again if depth == 0 => resumable.metadata.resume_offset(own.bci()),
                Resumption::Handler { index, .. } if depth == 0 => resumable.metadata.handler_offset(index),
                _ => resumable.metadata.return_offset(own.bci()),
            } as usize;
        if depth > 0 {
            let callee = pointer - layout.bytes() as usize - link_bytes;
            image.set(callee, CALLER_FRAME, pointer as u64);
            image.set(callee, RETURN_ADDRESS, pc as u64);
            pointer = callee;
        }
    }

    let result = match resumption {
        Resumption::AfterCall(result) => result.to_bits(t),
        Resumption::Handler { exception, .. } => {
            t.throw_object(exception);
            0
        }
        Resumption::Again => 0,
    };
    let replacement = &t.record.replacement;
    replacement.image.store(words.as_ptr().expose_provenance(), Relaxed);
    replacement.bytes.store(bytes, Relaxed);
    replacement.frame.store(pointer, Relaxed);
    replacement.pc.store(pc, Relaxed);
    replacement.result.store(result as usize, Relaxed);
    Resume { pc: t.record.entries.stubs.replace_frame, frame: frame.position() }
}
