//! Answering the traps of optimised code.

use std::sync::atomic::Ordering::Relaxed;

use vibe_contract::class::ClassId;
use vibe_contract::trap::{Register, Resume};
use vibe_optimizer::ir::{Fault, Reason};
use vibe_optimizer::metadata::Request;

use super::{Optimized, Resumption, deoptimize};
use crate::exec::{Trapped, record_verdict};
use crate::{ClassRef, Kind, Thread, Thrown, Throws, Value, jdk};

/// Gives where to go on, if that is not after the trap.
pub(crate) fn answer(t: &mut Thread, trapped: &Trapped, code: &Optimized, request: Request) -> Throws<Option<Resume>> {
    let (frame, class) = (&trapped.frame, |key: vibe_optimizer::oracle::ClassKey| code.classes[key.0 as usize]);
    match request {
        Request::Call { result, .. } => {
            let result = result.map_or(Value::Void, |kind| Value::from_bits(t, kind, trapped.call_result(kind)));
            return Ok(Some(deoptimize(t, frame, Resumption::AfterCall(result), Reason::Diverted)));
        }
        _ if trapped.is_diverted => return Ok(Some(deoptimize(t, frame, Resumption::Again, Reason::Diverted))),
        Request::Deoptimize(reason) => {
            if reason == Reason::Diverted {
                stress(t);
            }
            return Ok(Some(deoptimize(t, frame, Resumption::Again, reason)));
        }
        Request::Throw { exception } => Err(t.throw_object(trapped.object(t, exception))),
        Request::MemoryFault => Err(t.throw_memory_fault()),
        Request::Poll { .. } => trapped.poll(t),
        Request::New { class: key, result } => {
            let object = t.new_instance(class(key))?;
            // The code leaves out the barriers of its first stores.
            object.get(t).mark_all_cards();
            trapped.give_object(t, result, object)
        }
        Request::NewArray { class: key, length, result } => trapped.new_array(t, class(key), length, result),
        Request::NewMultiArray { class: key, lengths, result } => {
            let lengths = trapped.object(t, lengths).get(t).elements::<i32>().to_vec();
            t.new_multi_array(class(key), &lengths).and_then(|array| trapped.give_object(t, result, array))
        }
        Request::Exception { fault, operands, result } => {
            let thrown = throw_fault(t, trapped, fault, operands);
            let exception = t.catch(thrown);
            trapped.give_object(t, result, exception)
        }
        Request::Lock { object } => {
            t.monitor_enter(trapped.object(t, object));
            Ok(())
        }
        Request::Unlock { object } => {
            let is_owner = t.try_monitor_exit(trapped.object(t, object).get(t));
            return Ok(
                (!is_owner && frame.has_state()).then(|| deoptimize(t, frame, Resumption::Again, Reason::Diverted))
            );
        }
        Request::IsSubtype { class_id, result } => {
            let id = Some(ClassId(trapped.int(class_id) as u32)).filter(|id| id.0 != 0);
            let verdict = id.map(|id| record_verdict(t.class_with_id(id), class_in(trapped, result)));
            trapped.give(result, verdict.map_or(0, |verdict| verdict.payload()))
        }
        Request::FindMethod { receiver, result } => trapped.select(t, result, receiver, result),
    }
    .map(|()| None)
}

fn class_in(trapped: &Trapped, register: Register) -> ClassRef {
    // SAFETY: the code has the address from its own classes, from an array or from a mirror, which keep the class alive.
    unsafe { ClassRef::from_address(trapped.word(register)) }.expect("a class has a record")
}

fn throw_fault(t: &mut Thread, trapped: &Trapped, fault: Fault, [first, second]: [Register; 2]) -> Thrown {
    match fault {
        Fault::NullPointer => t.throw_plain(jdk::NullPointerException),
        Fault::ArrayIndex => trapped.throw_bad_index(t, first, second),
        Fault::DivideByZero => t.throw_division_by_zero(),
        Fault::ClassCast => t.throw_bad_cast(trapped.object(t, first).class(t), class_in(trapped, second)),
        Fault::ArrayStore => t.throw(jdk::ArrayStoreException, trapped.object(t, first).class(t)),
    }
}

/// Chooses the next guard to fail, at random so that it is not always the same one. Now and then diverts all frames too.
fn stress(t: &mut Thread) {
    let random = t.next_hash();
    t.record
        .guards_left
        .store(1 + (random >> 4) % t.vm().options.optimizer.stress_interval.saturating_mul(2).max(1), Relaxed);
    if random.is_multiple_of(16) {
        t.divert_own_frames();
    }
}

impl Trapped {
    fn call_result(&self, kind: Kind) -> u64 {
        self.saved.bits(vibe_baseline::result_register(vibe_baseline::Target::HOST, kind))
    }
}
