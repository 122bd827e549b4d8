//! Finding where an exception is caught.

use std::sync::atomic::Ordering::Relaxed;

use vibe_baseline::Phase;
use vibe_contract::trap::Resume;
use vibe_optimizer::ir::Reason;
use vibe_optimizer::metadata::Request;

use super::Frame;
use crate::tiers::{Resumption, deoptimize};
use crate::{Handle, Thread, Thrown, jdk};

/// Unwinds from the current trap to a handler, or else to the Rust code that called Java.
pub(super) fn unwind(t: &mut Thread, thrown: Thrown) -> Resume {
    unwind_from(t, thrown, None)
}

/// Likewise from a frame whose own handlers cannot run. Those within it have been unwound.
pub(crate) fn unwind_past(t: &mut Thread, thrown: Thrown, frame: &Frame) -> Resume {
    unwind_from(t, thrown, Some(frame.position()))
}

fn unwind_from(t: &mut Thread, thrown: Thrown, helpless: Option<usize>) -> Resume {
    // Loading a handler's class may call Java, further down the stack. The frames that we walk stay in place.
    let (mut exception, mut walk) = (t.catch(thrown), t.frames().bookmark());
    while let Some((frame, _)) = walk.next_in_stretch(&t.record.entries.stubs) {
        if Some(frame.position()) < helpless {
            continue;
        }
        let mut activations = frame.and_inliners().enumerate().filter(|_| Some(frame.position()) != helpless);
        if let Some((depth, index)) =
            activations.find_map(|(depth, own)| Some((depth, find_handler(t, &own, &mut exception)?)))
        {
            return enter_handler(t, &frame, depth, index, exception);
        }
        for own in frame.and_inliners() {
            if own.locked_object().and_then(|object| t.raw(object)).is_some_and(|object| !t.try_monitor_exit(object)) {
                let thrown = t.throw(jdk::IllegalMonitorStateException, "current thread is not owner");
                exception = t.catch(thrown);
            }
        }
    }
    t.throw_object(exception);
    Resume { pc: walk.return_address, frame: walk.pointer.0 }
}

/// `index` is in the exception table of the activation that is `depth` out from the frame's innermost.
fn enter_handler(t: &mut Thread, frame: &Frame, depth: usize, index: usize, exception: Handle) -> Resume {
    let pc = match (frame.baseline(), frame.optimized().map(|(code, point)| (code, point.request))) {
        (Some((code, _)), _) => code.machine.address + code.metadata.handler_offset(index) as usize,
        (_, Some((code, Request::Call { landing_pad: pad @ 1.., .. }))) if !code.is_revoked.load(Relaxed) => {
            code.machine.address + pad as usize
        }
        _ => return deoptimize(t, frame, Resumption::Handler { depth, index, exception }, Reason::Handler),
    };
    t.throw_object(exception);
    Resume { pc, frame: frame.position() }
}

/// If a handler's class cannot be resolved, that error replaces the exception, and the search goes on.
fn find_handler<'s>(t: &mut Thread<'s>, frame: &Frame, exception: &mut Handle<'s>) -> Option<usize> {
    let method = Some(frame.method.get())
        .filter(|method| method.has_handlers && !t.is_ending() && frame.phase() == Phase::Body)?;
    let (bci, class) = (frame.bci(), method.class);
    method.rom().code()?.handlers().position(|handler| {
        handler.covers(bci)
            && (handler.catch_type == 0 || {
                let known = class.resolved_class(t, handler.catch_type);
                match known.map_or_else(|| t.with_grace(|t| class.resolve_class(t, handler.catch_type)), Ok) {
                    Ok(caught) => exception.class(t).is_subtype_of(caught),
                    Err(thrown) => {
                        *exception = t.catch(thrown);
                        false
                    }
                }
            })
    })
}
