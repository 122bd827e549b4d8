//! Where control goes next, the current frame must fit the stack map's (JVMS 4.10.1.4).

use std::cmp::Reverse;

use hashbrown::HashMap;
use vibe_classfile::Handler;

use crate::method::Verifier;
use crate::report::{Origin, Reason};
use crate::types::{Reference, Type};
use crate::{Fault, Verified};

/// A sweep over the exception table, which looks at a handler only when its range starts or the locals change.
#[derive(Default)]
pub struct Handlers {
    /// Those whose range has not started, the earliest last.
    waiting: Vec<Handler>,
    /// One for each target, the innermost last.
    active: Vec<Handler>,
    /// By target, the furthest end of the ranges that have started.
    ends: HashMap<u16, u16>,
    checked_version: u64,
}

impl Handlers {
    pub fn reset(&mut self, table: impl Iterator<Item = Handler>) {
        self.active.clear();
        if !self.ends.is_empty() {
            self.ends = HashMap::new();
        }
        self.waiting.clear();
        self.waiting.extend(table);
        self.waiting.reverse();
        self.waiting.sort_by_key(|handler| Reverse(handler.start));
    }

    fn activate(&mut self, handler: Handler) {
        let end = self.ends.entry(handler.target).or_insert(0);
        if *end == 0 {
            self.active.push(handler);
        }
        *end = handler.end.max(*end);
    }

    fn retire(&mut self, bci: u16) {
        self.active.retain_mut(|handler| {
            if handler.end <= bci {
                handler.end = self.ends[&handler.target];
            }
            if handler.end <= bci {
                self.ends.remove(&handler.target);
            }
            handler.end > bci
        });
    }
}

/// How the current frame fails to fit one of the stack map's.
#[derive(Clone, Copy)]
enum Misfit {
    StackSize,
    Local(usize, Type),
    Operand(usize, Type),
    Flags,
}

impl Verifier<'_> {
    pub fn check_branch(&mut self, target: u16) -> Verified {
        let frame = self.frame_at(target)?;
        self.compare(frame, None)?.map_or(Ok(()), |misfit| {
            Err(self.misfit(format!("Inconsistent stackmap frames at branch target {target}"), frame, misfit))
        })
    }

    /// Makes a frame of the stack map the current one.
    pub fn arrive(&mut self, index: usize, is_reached: bool) -> Verified {
        if is_reached && let Some(misfit) = self.compare(index, None)? {
            return Err(self.misfit("Instruction type does not match stack map".into(), index, misfit));
        }
        let frame = self.stack_map.frames[index].clone();
        let kept = self.trace_locals(frame.last_local, |_| false);
        let map = &mut self.stack_map;
        map.adopted.truncate(kept);
        map.adopted.extend(map.path.iter().rev());
        if !map.path.is_empty() || kept != self.frame.locals().len() {
            self.frame.replace_locals(kept, map.path.iter().rev().map(|&local| map.locals[local].slot));
        }
        self.frame.replace_stack(&map.stacks[frame.stack]);
        self.frame.set_this_is_uninitialized(map.locals[frame.last_local].includes_uninitialized_this);
        Ok(())
    }

    pub fn caught_type(&mut self, handler: &Handler) -> Reference {
        if handler.catch_type == 0 { Reference::THROWABLE } else { self.types.class(handler.catch_type) }
    }

    /// Checks the current locals against every handler that covers this instruction.
    #[inline(always)]
    pub fn check_handlers(&mut self) -> Verified {
        let Handlers { waiting, active, checked_version, .. } = &self.handlers;
        let has_started = waiting.last().is_some_and(|handler| handler.start <= self.bci);
        if has_started || (!active.is_empty() && *checked_version != self.frame.version) {
            self.sweep()
        } else {
            Ok(())
        }
    }

    fn sweep(&mut self) -> Verified {
        let bci = self.bci;
        while let Some(handler) = self.handlers.waiting.pop_if(|handler| handler.start <= bci) {
            self.check_handler(handler)?;
            self.handlers.activate(handler);
        }
        if std::mem::replace(&mut self.handlers.checked_version, self.frame.version) != self.frame.version {
            self.handlers.retire(bci);
            for index in (0..self.handlers.active.len()).rev() {
                self.check_handler(self.handlers.active[index])?;
            }
        }
        Ok(())
    }

    fn check_handler(&mut self, handler: Handler) -> Verified {
        if self.code.max_stack == 0 {
            return Err(self.fault("Operand stack overflow", Reason::Overflow));
        }
        let (frame, exception) = (self.frame_at(handler.target)?, self.caught_type(&handler).into());
        let Some(misfit) = self.compare(frame, Some(exception))? else { return Ok(()) };
        self.frame.replace_stack(&[exception]);
        let message = format!("Stack map does not match the one at exception handler {}", handler.target);
        Err(self.misfit(message, frame, misfit))
    }

    fn frame_at(&self, target: u16) -> Verified<usize> {
        self.stack_map.frame_at(target).ok_or_else(|| self.missing_frame(target.into()))
    }

    #[cold]
    pub fn missing_frame(&self, target: i32) -> Fault {
        self.fault(format_args!("Expecting a stackmap frame at branch target {target}"), Reason::MissingFrame)
    }

    /// Compares the current frame with one of the stack map's; with an `exception`, that is all the stack holds.
    fn compare(&mut self, index: usize, exception: Option<Type>) -> Verified<Option<Misfit>> {
        let frame = self.stack_map.frames[index].clone();
        if frame.stack.len() != exception.map_or(self.frame.stack().len(), |_| 1) {
            return Ok(Some(Misfit::StackSize));
        }
        let version = self.frame.version;
        self.trace_locals(frame.last_local, |accepts_version| accepts_version == version);
        while let Some(local) = self.stack_map.path.pop() {
            let local = &mut self.stack_map.locals[local];
            local.accepts_version = version;
            let (index, wanted) = (local.count - 1, local.slot);
            if !self.is_assignable(self.frame.local(index), wanted)? {
                return Ok(Some(Misfit::Local(index, wanted)));
            }
        }
        for (depth, position) in frame.stack.enumerate() {
            let (found, wanted) =
                (exception.unwrap_or_else(|| self.frame.stack()[depth]), self.stack_map.stacks[position]);
            if !self.is_assignable(found, wanted)? {
                return Ok(Some(Misfit::Operand(depth, wanted)));
            }
        }
        let allows_uninitialized = self.stack_map.locals[frame.last_local].includes_uninitialized_this;
        Ok((self.frame.this_is_uninitialized && !allows_uninitialized).then_some(Misfit::Flags))
    }

    /// Puts a list of locals into the stack map's `path`, from its end back to where the current frame is known
    /// to equal it, or `is_settled` by the version that it accepts. Returns how many locals that leaves out.
    fn trace_locals(&mut self, mut last: usize, is_settled: impl Fn(u64) -> bool) -> usize {
        let map = &mut self.stack_map;
        map.path.clear();
        loop {
            let local = &map.locals[last];
            let is_current = || local.count <= self.frame.unchanged_locals && map.adopted[local.count - 1] == last;
            if local.count == 0 || is_settled(local.accepts_version) || is_current() {
                return local.count;
            }
            map.path.push(last);
            last = local.previous;
        }
    }

    #[cold]
    fn misfit(&self, message: String, frame: usize, misfit: Misfit) -> Fault {
        let reason = match misfit {
            Misfit::StackSize => Reason::StackSize(frame),
            Misfit::Flags => Reason::Flags(frame),
            Misfit::Local(index, wanted) => Reason::Mismatch(
                Origin::Local(index, self.frame.local(index)),
                Origin::MapLocal { frame, index, wanted },
            ),
            Misfit::Operand(index, wanted) => Reason::Mismatch(
                Origin::Stack(index, self.frame.stack()[index]),
                Origin::MapStack { frame, index, wanted },
            ),
        };
        self.fault(message, reason)
    }
}
