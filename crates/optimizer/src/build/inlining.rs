//! Which calls to inline, and doing so.

use std::rc::Rc;

use vibe_baseline::profile;
use vibe_classfile::AccessFlags;

use super::calls::Call;
use super::survey::Survey;
use super::{Activation, Builder};
use crate::ir::Reason;
use crate::oracle::{Inlining, MethodInfo, MethodKey};

/// The most bytes of bytecode to inline anywhere, wherever the call runs at all often, and where it is hot.
const TRIVIAL_BYTES: usize = 8;
const SMALL_BYTES: usize = 35;
const HOT_BYTES: usize = 325;
/// Calls for each call of the root.
const WARM_FREQUENCY: f32 = 0.005;
const HOT_FREQUENCY: f32 = 0.2;
/// A method whose own optimised code is larger than this gains little from being compiled again.
const MOST_COMPILED_BYTES: u32 = 1600;
/// Past this many instructions only small methods are inlined, past twice as many only trivial ones, and past eight
/// times as many none.
const BUDGET: usize = 2500;
const MOST_DEPTH: u32 = 15;
const MOST_FORCED_DEPTH: usize = 100;

impl<'v> Builder<'_, 'v> {
    fn survey_if_worthwhile(
        &mut self,
        target: MethodKey,
        method: MethodInfo<'v>,
        frequency: f32,
    ) -> Option<Rc<Survey<'v>>> {
        let (bytes, size) = (method.rom.code()?.bytes.len(), self.emit.function.instructions.len());
        let is_forced = method.inlining == Inlining::Always;
        let most_bytes = match frequency {
            _ if size > 8 * BUDGET || method.inlining == Inlining::Never || !self.options.inlines => 0,
            _ if is_forced => usize::MAX,
            _ if self.here.depth >= MOST_DEPTH => TRIVIAL_BYTES,
            HOT_FREQUENCY.. if size < BUDGET => HOT_BYTES,
            WARM_FREQUENCY.. if size < 2 * BUDGET => SMALL_BYTES,
            _ => TRIVIAL_BYTES,
        };
        let recursions = self.here.outward().filter(|activation| activation.key == target).count();
        let most_recursions = if is_forced { MOST_FORCED_DEPTH / 4 } else { 1 };
        if bytes > most_bytes || recursions > most_recursions || self.here.outward().count() > MOST_FORCED_DEPTH {
            return None;
        }
        let vm = &mut self.emit.vm;
        let survey = self
            .surveys
            .entry(target)
            .or_insert_with(|| Survey::of(method.rom, vm.profile(target)).map(Rc::new))
            .clone()?;
        let is_hopeless = |&(bci, reason): &(u16, Reason)| {
            reason == Reason::Unresolved && survey.failures(bci, reason) >= crate::MOST_FAILURES
        };
        let is_large = bytes > TRIVIAL_BYTES && survey.profile.optimized_bytes > MOST_COMPILED_BYTES;
        // A method that has never run has linked nothing.
        let has_run = survey.counter(profile::CALLS) > 0;
        (has_run && (is_forced || !is_large) && !survey.profile.failures.iter().any(is_hopeless)).then_some(survey)
    }

    pub(super) fn try_inlining(&mut self, target: MethodKey, call: &mut Call) -> bool {
        let (method, frequency) = (self.emit.vm.method(target), self.here.block_frequency * call.share);
        let Some(survey) = self.survey_if_worthwhile(target, method, frequency) else { return false };
        if !method.rom.flags().contains(AccessFlags::STATIC) && self.emit.vm.class(method.holder).is_final {
            self.emit.learn_exact_class(call.arguments[0], method.holder);
        }
        let mut callee = Activation::new(target, method, survey);
        callee.frequency = frequency;
        callee.depth = self.here.depth + u32::from(method.inlining != Inlining::Always);
        callee.is_caught_outside = self.is_caught();
        self.here.caller = Some(std::mem::replace(&mut self.here, callee));
        self.note_scoped_access();
        self.enter(&call.arguments);
        self.arrive(0);
        self.walk();
        let caller = self.here.caller.take().expect("it was inlined");
        let callee = std::mem::replace(&mut self.here, caller);
        call.exits.extend(callee.returns);
        for (edge, exception) in callee.throws {
            self.emit.resume(edge);
            self.throw(exception);
        }
        true
    }
}
