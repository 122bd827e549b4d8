//! Checks that throw, and the way from an exception to its handler.
//!
//! Only what has happened gets code. A check that has never failed is a guard. A call has a way out for exceptions
//! only if a handler around it has run: otherwise the runtime unwinds the frame, and deoptimises it to reach a handler.

use vibe_classfile::Kind;

use super::{Builder, Values};
use crate::emit::{Comparison, Decision};
use crate::ir::{Fault, Op, Reason, Value};
use crate::oracle::Query;

/// How often a check that has failed is thought to fail, and a call that may have thrown to throw.
const THROW_PROBABILITY: f32 = 0.01;

impl Builder<'_, '_> {
    /// Throws unless the comparison holds or `excuse` is null.
    pub(super) fn check(&mut self, comparison: Comparison, excuse: Option<Value>, fault: Fault, operands: &[Value]) {
        if !self.has_failed(Reason::Fault(fault)) {
            return self.guard(comparison, excuse, Reason::Fault(fault));
        }
        let Some((decision, excuse)) = self.emit.open_check(comparison, excuse) else { return };
        let [passed, mut failed] = match decision {
            Decision::Open(open) => self.emit.branch(open, 1.0 - THROW_PROBABILITY),
            Decision::Known(_) => [None, self.emit.suspend()],
        };
        let mut excused = None;
        if let Some((excuse, edge)) = excuse.and_then(|excuse| Some((excuse, failed.take()?))) {
            self.emit.resume(edge);
            let is_non_null = self.emit.is_non_null_test(excuse);
            [failed, excused] = self.emit.branch(is_non_null, 0.5);
        }
        if let Some(edge) = failed {
            self.emit.resume(edge);
            let exception = self.add_with_state(Op::Exception(fault), Some(Kind::Reference), operands);
            self.throw(exception);
        }
        self.emit.merge(passed.into_iter().chain(excused));
    }

    pub(super) fn check_null(&mut self, value: Value) {
        let is_non_null = self.emit.is_non_null_test(value);
        self.check(is_non_null, None, Fault::NullPointer, &[]);
    }

    pub(super) fn pop_non_null(&mut self) -> Value {
        let value = self.pop();
        self.check_null(value);
        value
    }

    /// Whether a handler that has run covers the current instruction, in this method or a caller.
    pub(super) fn is_caught(&self) -> bool {
        let (survey, bci) = (&self.here.survey, self.here.bci());
        self.here.is_caught_outside
            || survey.handlers.iter().any(|&handler| handler.covers(bci) && survey.handler_count(handler) > 0)
    }

    /// Gives the call just added a way out for exceptions, if it needs one.
    pub(super) fn catch_from_call(&mut self) {
        if !self.is_caught() {
            return;
        }
        let [Some(returned), Some(thrown)] = self.emit.catch(THROW_PROBABILITY) else { return };
        self.emit.resume(thrown);
        let exception = self.emit.add(Op::Caught, Some(Kind::Reference), &[], None);
        self.throw(exception);
        self.emit.resume(returned);
    }

    /// Ends the current path with an exception at the current instruction.
    pub(super) fn throw(&mut self, exception: Value) {
        let (survey, bci) = (self.here.survey.clone(), self.here.bci());
        if !self.is_caught() {
            return self.leave_to_runtime(exception);
        }
        for &handler in survey.handlers.iter().filter(|handler| handler.covers(bci)) {
            let has_run = survey.handler_count(handler) > 0;
            let [caught, passed] = match handler.catch_type {
                0 => [self.emit.suspend(), None],
                index => {
                    let Some(class) = self.emit.vm.ask_class(Query::Class(self.here.key, index)) else {
                        return self.leave_to_runtime(exception);
                    };
                    let test = self.emit.instance_test(exception, class);
                    self.emit.branch(test, if has_run { 0.9 } else { THROW_PROBABILITY })
                }
            };
            caught.into_iter().for_each(|edge| self.emit.resume(edge));
            if has_run {
                self.arrive_with(survey.block_at(handler.target), Values::from_slice(&[exception]));
            } else {
                self.leave_to_runtime(exception);
            }
            let Some(passed) = passed else { return };
            self.emit.resume(passed);
        }
        if !self.here.is_caught_outside {
            return self.leave_to_runtime(exception);
        }
        if let Some(lock) = self.here.lock {
            self.emit.add(Op::Unlock, None, &[lock], None);
        }
        self.here.throws.extend(self.emit.suspend().map(|edge| (edge, exception)));
    }

    fn leave_to_runtime(&mut self, exception: Value) {
        if self.emit.is_reached() {
            let state = self.here.state_in_call(&mut self.emit.function);
            self.emit.add(Op::Throw, None, &[exception], Some(state));
        }
    }
}
