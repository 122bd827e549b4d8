//! Finding where an exception is caught.

use vibe_baseline::Phase;
use vibe_contract::trap::Resume;

use super::Frame;
use crate::{Handle, Thread, Thrown, jdk};

/// Unwinds from the current trap to a handler, or else to the Rust code that called Java.
pub(super) fn unwind(t: &mut Thread, thrown: Thrown) -> Resume {
    let mut exception = t.catch(thrown);
    // Loading a handler's class may call Java, further down the stack. The frames that we walk stay in place.
    let mut frames = t.frames().into_stretch();
    let resume = loop {
        let Some(frame) = frames.next_in_stretch() else {
            break Resume { pc: frames.return_address, frame: frames.pointer.0 };
        };
        if let Some(pc) = find_handler(t, &frame, &mut exception) {
            break Resume { pc, frame: frame.position() };
        }
        if frame.locked_object().and_then(|object| t.raw(object)).is_some_and(|object| !t.try_monitor_exit(object)) {
            let thrown = t.throw(jdk::IllegalMonitorStateException, "current thread is not owner");
            exception = t.catch(thrown);
        }
    };
    t.throw_object(exception);
    resume
}

/// If a handler's class cannot be resolved, that error replaces the exception, and the search goes on.
fn find_handler<'s>(t: &mut Thread<'s>, frame: &Frame, exception: &mut Handle<'s>) -> Option<usize> {
    let handlers = frame.method.get().rom().code()?.handlers();
    if handlers.len() == 0 || t.is_ending() {
        return None;
    }
    let bci = frame.safepoint().filter(|safepoint| safepoint.phase == Phase::Body)?.bci;
    let class = frame.method.class;
    for (index, handler) in handlers.enumerate().filter(|(_, handler)| handler.covers(bci)) {
        let catches = handler.catch_type == 0 || {
            let known = class.resolved_class(t, handler.catch_type);
            match known.map_or_else(|| t.with_grace(|t| class.resolve_class(t, handler.catch_type)), Ok) {
                Ok(caught) => exception.class(t).is_subtype_of(caught),
                Err(thrown) => {
                    *exception = t.catch(thrown);
                    false
                }
            }
        };
        if catches {
            return Some(frame.code().address + frame.code().metadata.handler_offset(index) as usize);
        }
    }
    None
}
