//! Safepoints, sites, and the paths out of line that lead to traps.

use vibe_classfile::Kind;
use vibe_contract::frame;
use vibe_contract::site::PlacedSite;
use vibe_contract::trap::Trap;
use vibe_masm::{Address, Condition, Label, MacroAssembler, POINTER, Reg};

use super::Compiler;
use super::fields::VolatileAccess;
use super::stack::Location;
use crate::Safepoint;
use crate::layout::{SLOT_BYTES, in_frame, in_thread};
use crate::metadata::{Mark, Roots};

/// The way into a slow path, and the way back, which the template binds.
#[derive(Clone, Copy)]
pub struct Detour {
    pub entry: Label,
    pub resume: Label,
}

/// What a slow path tries before it traps.
#[derive(Clone, Copy)]
pub enum Attempt {
    Nothing,
    /// The class id is in the first scratch register. A null receiver goes straight to the trap, by the label.
    FindMethod {
        site: PlacedSite,
        null: Label,
    },
    /// Likewise for a cast, or for a test that leaves its verdict in a register.
    FindVerdict {
        site: PlacedSite,
        result: Option<Reg>,
    },
    /// The array's class id is in the first scratch register.
    FindStoreVerdict {
        value: Reg,
    },
    Volatile(VolatileAccess),
}

pub struct SlowPath {
    entry: Label,
    /// `None` if the trap always throws.
    resume: Option<Label>,
    attempt: Attempt,
    trap: Trap,
    at: Safepoint,
    roots: Roots,
}

impl<M: MacroAssembler> Compiler<'_, M> {
    #[inline]
    fn roots(&mut self) -> Roots {
        let slots = self.stack.iter().filter_map(|value| match value.location {
            Location::Slot(slot) if value.kind == Kind::Reference => Some(slot),
            _ => None,
        });
        Roots { slots: self.recorder.slot_list(slots), registers: self.registers.live_references().0 as u16 }
    }

    /// Notes that the call just emitted is a safepoint.
    pub(super) fn record_call(&mut self) {
        let roots = self.roots();
        self.recorder.safepoint(self.masm.offset(), self.at, roots, None);
    }

    /// Notes that the access just emitted throws if it faults.
    pub(super) fn record_fault(&mut self) {
        self.recorder.safepoint(self.masm.offset(), self.at, Roots::default(), Some(Trap::MemoryFault));
    }

    #[inline]
    fn emit_trap(&mut self, trap: Trap, at: Safepoint, roots: Roots) {
        self.masm.call(in_thread!(entries.stubs.trap));
        self.recorder.safepoint(self.masm.offset(), at, roots, Some(trap));
    }

    /// A trap in line that may return.
    pub(super) fn trap(&mut self, trap: Trap) {
        let roots = self.roots();
        self.emit_trap(trap, self.at, roots);
    }

    /// A trap in line that never returns, so the operand stack is dead.
    pub(super) fn throw(&mut self, trap: Trap) {
        self.emit_trap(trap, self.at, Roots::default());
    }

    /// Likewise out of line.
    #[inline]
    pub(super) fn throwing_path(&mut self, trap: Trap) -> Label {
        let (entry, roots) = (self.masm.label(), Roots::default());
        self.slow_paths.push(SlowPath { entry, resume: None, attempt: Attempt::Nothing, trap, at: self.at, roots });
        entry
    }

    /// A trap out of line. Values must stay where they are now until it has resumed.
    #[inline]
    pub(super) fn slow_path(&mut self, trap: Trap) -> Detour {
        self.slow_path_after(Attempt::Nothing, trap)
    }

    #[inline(always)]
    pub(super) fn slow_path_after(&mut self, attempt: Attempt, trap: Trap) -> Detour {
        let (entry, resume, roots) = (self.masm.label(), self.masm.label(), self.roots());
        self.slow_paths.push(SlowPath { entry, resume: Some(resume), attempt, trap, at: self.at, roots });
        Detour { entry, resume }
    }

    pub(super) fn emit_slow_paths(&mut self) {
        for path in &std::mem::take(&mut self.slow_paths) {
            self.at = path.at;
            self.mark(Mark::SlowPath(path.at.bci));
            self.masm.bind(path.entry);
            let Some(resume) = path.resume else {
                self.emit_trap(path.trap, path.at, path.roots);
                continue;
            };
            match path.attempt {
                Attempt::Nothing => {}
                Attempt::FindMethod { site, null } => {
                    self.note_class(self.counters());
                    self.masm.mov(POINTER, M::METHOD, Self::site_word(site, 1));
                    self.find_method(resume);
                    self.masm.bind(null);
                }
                Attempt::FindVerdict { site, result } => {
                    self.note_class(self.counters());
                    self.masm.mov(POINTER, M::SCRATCH[1], Self::site_word(site, 1));
                    self.find_verdict(result, resume);
                }
                Attempt::FindStoreVerdict { value } => self.find_store_verdict(value, resume),
                Attempt::Volatile(access) => {
                    self.volatile_path(access, resume, |this| this.emit_trap(path.trap, path.at, path.roots));
                    continue;
                }
            }
            self.emit_trap(path.trap, path.at, path.roots);
            self.masm.jump(resume);
        }
    }

    /// Makes the sites register valid.
    #[inline]
    pub(super) fn sites_register(&mut self) {
        if !std::mem::replace(&mut self.has_sites, true) {
            self.masm.mov(POINTER, M::SITES, in_frame::<M>(frame::SITES));
        }
    }

    #[inline]
    pub(super) fn site_word(site: PlacedSite, number: u32) -> Address {
        Address::at(M::SITES, SLOT_BYTES * (site.word + number) as i32)
    }

    /// Loads a site's first word. If it `publishes`, code then sees all that was done before the word
    /// was filled, such as the initialisation of a class; else only what it reads through the word.
    #[inline]
    pub(super) fn load_site(&mut self, site: PlacedSite, dst: Reg, publishes: bool) {
        self.sites_register();
        if publishes {
            self.masm.load_acquire(POINTER, dst, Self::site_word(site, 0));
        } else {
            self.masm.mov(POINTER, dst, Self::site_word(site, 0));
        }
    }

    /// Loads the word of a one-word site, asking for it if need be.
    pub(super) fn resolve(&mut self, site: PlacedSite, dst: Reg, publishes: bool) {
        self.load_site(site, dst, publishes);
        let slow = self.slow_path(Trap::Resolve { site, result: dst.into() });
        self.masm.branch(Condition::Eq, POINTER, dst, 0, slow.entry);
        self.masm.bind(slow.resume);
    }
}
