//! Calling the routine that stands for a method.

use vibe_baseline::intrinsic::{self, Intrinsic};
use vibe_baseline::profile;
use vibe_classfile::{Kind, descriptor};
use vibe_contract::routine::Routine;
use vibe_masm::Condition;

use super::Builder;
use super::calls::Call;
use crate::emit::{Comparison, Edge};
use crate::ir::{Op, Reason, Value};
use crate::oracle::MethodKey;

impl Builder<'_, '_> {
    pub(super) fn call_routine(&mut self, routine: Routine, target: MethodKey, call: &mut Call) {
        if !routine.may_refuse() && !self.rule_out_nulls(&call.arguments) {
            return self.call_plainly(target, call);
        }
        if let Some(result) = self.instead_of_routine(routine, &call.arguments) {
            return self.give(call, Some(result));
        }
        if !routine.may_refuse() {
            self.checkpoint(&call.arguments);
            let result = self.emit.add(Op::Routine(routine), call.result.map(Kind::widened), &call.arguments, None);
            return self.give(call, Some(result));
        }
        self.checkpoint(&call.arguments);
        let (result, refusal) = self.attempt(routine, &call.arguments, call.result);
        self.give(call, result);
        self.emit.merge(refusal);
        // The method's own code runs only after a refusal, and a full heap is bound to bring one.
        let has_refused = self.emit.vm.profile(target).counters.get(profile::CALLS as usize).is_some_and(|&n| n > 0);
        if has_refused || routine.allocates() || !self.may_guess(Reason::Intrinsic) {
            self.call_plainly(target, call);
        } else if self.emit.is_reached() {
            self.deoptimize(Reason::Intrinsic);
        }
    }

    /// Tells whether it has. The exception for a null argument must come from within the method.
    fn rule_out_nulls(&mut self, arguments: &[Value]) -> bool {
        if self.has_failed(Reason::Intrinsic) {
            return false;
        }
        for &argument in arguments {
            if self.emit.function.kind(argument) == Kind::Reference {
                let is_non_null = self.emit.is_non_null_test(argument);
                self.guard(is_non_null, None, Reason::Intrinsic);
            }
        }
        true
    }

    /// A method that is compiled because its routine often refuses still offers it each call.
    pub(super) fn try_own_routine(&mut self, parameters: &[Value]) {
        let method = self.here.method;
        if let Some(Intrinsic::Routine(routine)) = intrinsic::of_body(method.rom, method.is_boot)
            && routine.may_refuse()
        {
            let (result, refusal) = self.attempt(routine, parameters, descriptor::return_kind(method.rom.descriptor()));
            self.emit.add(Op::Return, None, result.as_slice(), None);
            self.emit.merge(refusal);
        }
    }

    /// Goes on where the routine has done the work. Gives the result, and the way by which it refuses.
    fn attempt(
        &mut self,
        routine: Routine,
        arguments: &[Value],
        result: Option<Kind>,
    ) -> (Option<Value>, Option<Edge>) {
        let (kind, is_done) = match result {
            Some(Kind::Reference) => (Kind::Reference, Condition::Ne),
            _ => (Kind::Long, Condition::Ge),
        };
        let (answer, zero) =
            (self.emit.add(Op::Routine(routine), Some(kind), arguments, None), self.emit.constant(kind, 0));
        let [done, refusal] = self.emit.branch(Comparison::new(is_done, answer, zero), 0.999);
        self.emit.merge(done);
        (result.map(|result| if result == kind { answer } else { self.emit.convert(Kind::Int, answer) }), refusal)
    }
}
