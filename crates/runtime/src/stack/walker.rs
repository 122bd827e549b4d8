//! `StackWalker`. The JDK asks for frames in batches, all during one call that the VM makes to `doStackWalk`.
//!
//! Invariant: a thread's [`Walks`] are those whose `start_walk` has not returned, so the frames that they have yet
//! to report are still on its stack.

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::exception::TraceEntry;
use crate::exec::{Bookmark, Frame};
use crate::linking::member_name::{HIDDEN_MEMBER, method_flags};
use crate::reflection::Filling;
use crate::{ClassRef, Handle, MethodRef, Thread, Throws, Value, jdk};

// The bits of a mode, from `StackStreamFactory`.
const CLASS_INFO_ONLY: i32 = 0x2;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const FILL_LIVE_STACK_FRAMES: i32 = 0x100;

/// `LiveStackFrameInfo.MODE_COMPILED`.
const COMPILED: i32 = 0x2;

/// Where each walk goes on, outermost first. The JDK knows one by its anchor, which is its index plus one.
pub(crate) type Walks = Mutex<Vec<Bookmark>>;

/// A request to fill the blank frames in `buffer[start..end]`.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub mode: i32,
    pub buffer: Handle<'a>,
    pub start: i32,
    pub end: i32,
}

/// Fills the first batch, leaving out the walker's own frames and `skip` more, and returns the walk's result.
pub fn start_walk<'s>(t: &mut Thread<'s>, walker: Handle, skip: i32, batch: Batch) -> Throws<Option<Handle<'s>>> {
    let (api, base) = (jdk::StackWalker.load(t)?, jdk::AbstractStackWalker.load(t)?);
    let is_own = |class: ClassRef| class == api || class == base || class.super_class == Some(base);
    let mut frames = t.frames();
    let own = frames.clone().take_while(|frame| is_own(frame.method.class)).count();
    frames.by_ref().take(own + skip.max(0) as usize).for_each(drop);
    let anchor = {
        let mut walks = t.walks.lock();
        walks.push(frames.bookmark());
        walks.len() as i64
    };
    let result = continue_walk(t, anchor, batch).and_then(|count| {
        let (start, end) = (batch.start, batch.start + count);
        let arguments = [walker.into(), anchor.into(), skip.into(), count.into(), start.into(), end.into()];
        jdk::AbstractStackWalker.call(t, "doStackWalk", "(JIIII)Ljava/lang/Object;", &arguments)
    });
    t.walks.lock().pop();
    result.map(Value::object)
}

/// Fills the next batch, and returns how many frames it has.
pub fn continue_walk(t: &mut Thread, anchor: i64, batch: Batch) -> Throws<i32> {
    let walk = (anchor as usize).wrapping_sub(1);
    let bookmark = t.walks.lock().get(walk).copied();
    let bookmark = bookmark.ok_or_else(|| t.throw(jdk::InternalError, "doStackWalk: corrupted buffers"))?;
    if batch.start < 0 || batch.end as usize > batch.buffer.length(t) {
        return Err(t.throw(jdk::IllegalArgumentException, "not enough space in buffers"));
    }
    let indexes = batch.start as usize..batch.end as usize;
    let shows_hidden = batch.mode & SHOW_HIDDEN_FRAMES != 0 || t.vm().options.show_hidden_frames;
    // SAFETY: the module's invariant.
    let mut frames = unsafe { t.frames_from(bookmark) };
    let shown = frames.by_ref().filter(|frame| shows_hidden || !frame.method.is_hidden());
    let found: SmallVec<[Frame; 8]> = shown.take(indexes.len()).collect();
    t.walks.lock()[walk] = frames.bookmark();
    for (index, frame) in indexes.zip(&found) {
        t.scope(|t| {
            let object = batch.buffer.element(t, index);
            fill_frame(Filling { object: t.non_null(object)?, t }, frame, batch.mode)
        })?;
    }
    Ok(found.len() as i32)
}

fn fill_frame(mut info: Filling, frame: &Frame, mode: i32) -> Throws<()> {
    let method = frame.method;
    let flags = method_flags(method) | if method.is_hidden() { HIDDEN_MEMBER } else { 0 };
    info.primitive(jdk::ClassFrameInfo::flags, jdk::ClassFrameInfo::flags.get(info.t, info.object) | flags);
    if mode & CLASS_INFO_ONLY != 0 {
        info.mirror(jdk::ClassFrameInfo::classOrMemberName, method.class);
        return Ok(());
    }
    info.made(jdk::ClassFrameInfo::classOrMemberName, |t| {
        let name = Filling::new(t, jdk::ResolvedMethodName)?;
        name.mirror(jdk::ResolvedMethodName::vmholder, method.class);
        name.primitive(jdk::ResolvedMethodName::vmTarget, method.address() as i64);
        Ok(name.object)
    })?;
    info.primitive(jdk::StackFrameInfo::bci, frame.bci().into());
    if mode & FILL_LIVE_STACK_FRAMES != 0 { fill_live_frame(info, frame) } else { Ok(()) }
}

/// Adds the monitors and local variables. As for HotSpot's compiled frames, dead variables mean nothing.
/// The operand stack stays empty.
fn fill_live_frame(mut info: Filling, frame: &Frame) -> Throws<()> {
    let object = jdk::JavaObject.load(info.t)?;
    let monitors: Vec<_> = frame.locked_objects().into_iter().rev().map(|lock| info.t.root_ref(lock)).collect();
    let array = info.t.new_array_of(object, monitors.len())?;
    monitors.into_iter().enumerate().for_each(|(index, monitor)| array.set_element(info.t, index, monitor));
    info.reference(jdk::LiveStackFrameInfo::monitors, array);
    info.primitive(jdk::LiveStackFrameInfo::mode, COMPILED);

    let count = frame.method.rom().code().map_or(0, |code| code.max_locals);
    info.made(jdk::LiveStackFrameInfo::locals, |t| {
        t.collect_array(object, 0..count, |t, local| match frame.local_reference(local) {
            Some(reference) => Ok(t.root_ref(reference)),
            None => {
                let (descriptor, bits) = ("(J)Ljava/lang/LiveStackFrame$PrimitiveSlot;", frame.local(local) as i64);
                jdk::LiveStackFrameInfo.call(t, "asPrimitive", descriptor, &[bits.into()]).map(Value::object)
            }
        })
    })
}

/// The place that a filled `StackFrameInfo` stands for.
pub fn entry_of(t: &Thread, info: Handle) -> TraceEntry {
    let name = jdk::ClassFrameInfo::classOrMemberName.get(t, info).expect("the frame is filled");
    // SAFETY: `fill_frame` wrote a method's address, and `vmholder` keeps it loaded.
    let method = unsafe { MethodRef::from_address(jdk::ResolvedMethodName::vmTarget.get(t, name) as usize) };
    TraceEntry { method: method.expect("the frame is filled"), bci: jdk::StackFrameInfo::bci.get(t, info) as u16 }
}

/// Gives a `StackFrameInfo` its method's name and descriptor.
pub fn expand_frame<'s>(t: &mut Thread<'s>, object: Handle<'s>) -> Throws<()> {
    let (method, has_type) = (entry_of(t, object).method, jdk::StackFrameInfo::r#type.get(t, object).is_some());
    let mut info = Filling { t, object };
    info.interned(jdk::StackFrameInfo::name, method.name())?;
    if has_type { Ok(()) } else { info.string(jdk::StackFrameInfo::r#type, Some(method.descriptor())) }
}
