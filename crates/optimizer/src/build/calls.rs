//! Finding the targets of a call. Each way that the call can return becomes an [`Exit`].

use vibe_baseline::intrinsic::{self, Intrinsic};
use vibe_classfile::bytecode::{Instruction, InvokeKind};
use vibe_classfile::{AccessFlags, Constant, Kind, descriptor};
use vibe_contract::site::LinkedCall;
use vibe_masm::POINTER;

use super::{Builder, Exit, Values};
use crate::Refusal;
use crate::emit::Decision;
use crate::ir::{Op, Reason, Symbol, Value};
use crate::oracle::{ClassKey, MethodKey, Query, SelectorKey};

/// Among many classes, one that has this share is still tested for.
const LEAST_TESTED_SHARE: f32 = 0.45;
/// Up to this many ways out of a call each get their own copy of a branch or return that follows it.
const MOST_THREADED_EXITS: usize = 8;

/// A call whose arguments have been popped.
pub(super) struct Call {
    /// With the receiver.
    pub arguments: Values,
    pub result: Option<Kind>,
    /// How much of the block's frequency goes to the target at hand.
    pub share: f32,
    pub exits: Vec<Exit>,
}

impl Builder<'_, '_> {
    fn pop_call(&mut self, descriptor: &[u8], has_receiver: bool) -> Call {
        let arguments = self.pop_many(descriptor::parameters(descriptor).count() + usize::from(has_receiver));
        Call { arguments, result: descriptor::return_kind(descriptor), share: 1.0, exits: Vec::new() }
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) {
        let (class, from) = (self.here.method.rom.class(), self.here.key);
        let (Constant::Method(member) | Constant::InterfaceMethod(member)) = class.constant(index) else {
            return self.refuse(Refusal::Unsupported);
        };
        let mut call = self.pop_call(member.descriptor, kind.has_receiver());
        let is_special = kind == InvokeKind::Special;
        if let Some(Intrinsic::Inline(inline)) = intrinsic::of_call(kind, &member, self.here.method.is_boot) {
            if kind.has_receiver() {
                self.check_null(call.arguments[0]);
            }
            self.expand(inline, &mut call);
        } else if kind == InvokeKind::Static {
            self.invoke_directly(Query::StaticCall(from, index), &mut call);
        } else if is_special && (member.name == b"<init>" || !class.flags().contains(AccessFlags::INTERFACE)) {
            self.invoke_directly(Query::SpecialCall(from, index), &mut call);
        } else if kind == InvokeKind::Virtual && intrinsic::has_invoker(&member) {
            self.invoke_linked(LinkedCall::Polymorphic { index }, &mut call);
        } else {
            let selector = self.emit.vm.ask_selector(Query::Dispatch { from, index, is_special });
            let named = self.emit.vm.ask_class(Query::Class(from, member.class_index));
            self.resolved(selector).inspect(|&selector| self.dispatch(selector, named, !is_special, &mut call));
        }
        self.finish_call(call);
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) {
        let Constant::InvokeDynamic(site) = self.here.method.rom.class().constant(index) else {
            return self.refuse(Refusal::Unsupported);
        };
        let mut call = self.pop_call(site.descriptor, false);
        self.invoke_linked(LinkedCall::Dynamic { index, bci: self.here.bci() }, &mut call);
        self.finish_call(call);
    }

    fn invoke_directly(&mut self, query: Query, call: &mut Call) {
        let target = self.emit.vm.ask_method(query);
        let Some(target) = self.resolved(target) else { return };
        if let Query::StaticCall(..) = query {
            let holder = self.emit.vm.method(target).holder;
            self.ensure_initialized(holder);
        } else {
            self.check_null(call.arguments[0]);
        }
        self.call_method(target, call);
    }

    fn invoke_linked(&mut self, linked: LinkedCall, call: &mut Call) {
        let invoker = self.emit.vm.ask_method(Query::Invoker(self.here.key, linked));
        let appendix = self.emit.vm.ask(Query::Appendix(self.here.key, linked));
        let appendix = self.emit.answered(Kind::Reference, appendix);
        let Some((invoker, appendix)) = self.resolved(invoker.zip(appendix)) else { return };
        if let LinkedCall::Polymorphic { .. } = linked {
            self.check_null(call.arguments[0]);
        }
        // An invoker that takes no appendix would ignore it.
        let parameters = descriptor::parameters(self.emit.vm.method(invoker).rom.descriptor()).count();
        call.arguments.extend((parameters > call.arguments.len()).then_some(appendix));
        self.call_method(invoker, call);
    }

    /// `named` is the class by which the call names the method.
    pub(super) fn dispatch(
        &mut self,
        selector: SelectorKey,
        named: Option<ClassKey>,
        has_profile: bool,
        call: &mut Call,
    ) {
        let receiver = call.arguments[0];
        if let Some(target) = self.certain_target(selector, named, receiver) {
            self.check_null(receiver);
            return self.call_method(target, call);
        }
        if has_profile {
            self.dispatch_by_profile(selector, call);
        }
        if !self.emit.is_reached() {
            return;
        }
        self.check_null(receiver);
        let interface = self.emit.vm.selector(selector).class;
        if self.emit.vm.class(interface).is_interface
            && !self.has_failed(Reason::Intrinsic)
            && let Some(target) = self.emit.vm.ask_method(Query::SoleTarget(selector, interface))
        {
            // The verifier lets any object pass for an instance of an interface.
            let implements = self.emit.instance_test(receiver, interface);
            self.guard(implements, None, Reason::Intrinsic);
            return self.call_method(target, call);
        }
        let (declaration, selector) =
            (self.emit.vm.selector(selector).method, self.emit.symbol(Symbol::Selector(selector)));
        self.call_selected(selector, Some(declaration), call);
    }

    pub(super) fn call_selected(&mut self, selector: Value, declaration: Option<MethodKey>, call: &mut Call) {
        let class = self.emit.class_of(call.arguments[0]);
        self.checkpoint(&call.arguments);
        let record = self.add_with_state(Op::FindMethod, Some(POINTER), &[selector, class, call.arguments[0]]);
        self.call_record(record, declaration, call);
    }

    fn certain_target(&mut self, selector: SelectorKey, named: Option<ClassKey>, receiver: Value) -> Option<MethodKey> {
        let info = self.emit.vm.selector(selector);
        if info.is_bound {
            return Some(info.method);
        }
        if let Some(class) = self.emit.exact_class(receiver) {
            return self.emit.vm.ask_method(Query::Select(selector, class));
        }
        let [known, named] = [self.emit.best_class(receiver), named].map(|class| {
            class.filter(|&class| {
                let own = self.emit.vm.class(class);
                !own.is_interface && !own.is_root && own.element.is_none() && self.emit.vm.is_subtype(class, info.class)
            })
        });
        let narrower = known.filter(|&known| named.is_none_or(|named| self.emit.vm.is_subtype(known, named)));
        self.emit.vm.ask_method(Query::SoleTarget(selector, narrower.or(named)?))
    }

    /// Calls the methods of the commonest classes. What remains goes on from here, unless it has never happened.
    fn dispatch_by_profile(&mut self, selector: SelectorKey, call: &mut Call) {
        let (receiver, profile) = (call.arguments[0], self.class_profile());
        let mut is_exhaustive = profile.is_complete && self.may_guess(Reason::Class);
        let mut cases = Vec::new();
        for (class, share) in profile.classes {
            let (test, target) =
                (self.emit.has_class(receiver, class), self.emit.vm.ask_method(Query::Select(selector, class)));
            let is_common = share >= LEAST_TESTED_SHARE || profile.is_complete && share >= LEAST_TESTED_SHARE / 8.0;
            match target.filter(|_| self.emit.decide(test) != Decision::Known(false)) {
                Some(target) if is_exhaustive || is_common => cases.push((test, target, share)),
                _ => is_exhaustive = false,
            }
        }
        let (count, mut remaining) = (cases.len(), 1.0f32);
        for (index, (test, target, share)) in cases.into_iter().enumerate() {
            call.share = share;
            if is_exhaustive && index + 1 == count {
                self.guard(test, None, Reason::Class);
                return self.call_method(target, call);
            }
            let [matching, others] = self.emit.branch(test, (share / remaining).clamp(0.01, 0.99));
            matching.into_iter().for_each(|edge| self.emit.resume(edge));
            self.call_method(target, call);
            others.into_iter().for_each(|edge| self.emit.resume(edge));
            remaining = (remaining - share).max(0.01);
        }
        call.share = remaining;
    }

    /// Calls exactly this method, whose class is initialised and whose receiver is not null.
    pub(super) fn call_method(&mut self, target: MethodKey, call: &mut Call) {
        if self.emit.is_reached() && !self.try_intrinsic(target, call) && !self.try_inlining(target, call) {
            self.call_plainly(target, call);
        }
    }

    pub(super) fn call_plainly(&mut self, target: MethodKey, call: &mut Call) {
        let record = self.emit.symbol(Symbol::Method(target));
        self.call_record(record, Some(target), call);
    }

    pub(super) fn call_record(&mut self, record: Value, declaration: Option<MethodKey>, call: &mut Call) {
        if !self.emit.is_reached() {
            return;
        }
        self.checkpoint(&call.arguments);
        let operands: Values = [record].into_iter().chain(call.arguments.iter().copied()).collect();
        let state = self.here.state_in_call(&mut self.emit.function);
        let result = self.emit.add(Op::Call(declaration), call.result.map(Kind::widened), &operands, Some(state));
        self.catch_from_call();
        self.give(call, Some(result));
    }

    /// Ends the current path as one way for the call to return.
    pub(super) fn give(&mut self, call: &mut Call, result: Option<Value>) {
        call.exits.extend(self.emit.suspend().map(|edge| (edge, result.unwrap_or(Value::NONE))));
    }

    fn finish_call(&mut self, mut call: Call) {
        let (next, stack) = (self.here.step + 1, self.here.stack.clone());
        let (has_result, is_merge) = (call.result.is_some(), call.exits.len() > 1);
        let following = self.here.survey.steps[next];
        let is_threaded = match following.instruction {
            Instruction::If { .. } => has_result,
            Instruction::Return(_) => self.here.lock.is_none(),
            _ => false,
        } && self.here.survey.blocks[usize::from(following.block)]
            .loop_end
            .is_none_or(|_| following.block == self.here.survey.steps[next - 1].block)
            && (2..=MOST_THREADED_EXITS).contains(&call.exits.len());
        let mut arrivals = Vec::with_capacity(call.exits.len());
        for (edge, result) in call.exits.drain(..) {
            self.emit.resume(edge);
            self.here.stack.extend(has_result.then_some(result));
            if is_threaded {
                self.run_step(next);
            } else if is_merge && self.has_allocated {
                self.checkpoint_at(next);
            }
            arrivals.push((self.emit.suspend(), if has_result { result } else { Value::NONE }));
            self.here.stack.clone_from(&stack);
        }
        let result = self.emit.merge_values(arrivals);
        self.here.stack.extend(result.filter(|_| has_result));
    }
}
