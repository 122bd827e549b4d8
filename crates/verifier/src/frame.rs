//! The types of the locals and the operand stack at the current instruction.

use vibe_classfile::Kind;

use crate::method::Verifier;
use crate::report::{Origin, Reason};
use crate::types::Type;
use crate::{Fault, Verified};

const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Default)]
pub struct Frame {
    /// Those past the end are [`Type::Top`].
    locals: Vec<Type>,
    /// Popped entries stay in place, for messages.
    stack: Vec<Type>,
    depth: usize,
    depth_before_instruction: usize,
    /// Whether this is a constructor that has not called another yet.
    pub this_is_uninitialized: bool,
    /// Changes whenever the locals or that flag do, so that comparisons need not be repeated.
    pub version: u64,
    /// How many locals, from the first, are as the last stack map frame left them.
    pub unchanged_locals: usize,
}

impl Frame {
    pub fn enter(&mut self, arguments: impl Iterator<Item = Type>, max_stack: u16) {
        self.replace_locals(0, arguments);
        self.unchanged_locals = 0;
        self.this_is_uninitialized = self.local(0) == Type::UninitializedThis;
        // With room for the exception that a handler starts with.
        self.stack.resize(self.stack.len().max(usize::from(max_stack) + 1), Type::Top);
        self.replace_stack(&[]);
    }

    pub fn locals(&self) -> &[Type] {
        &self.locals
    }

    #[inline]
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    #[inline]
    pub fn stack(&self) -> &[Type] {
        &self.stack[..self.depth]
    }

    pub fn stack_before_instruction(&self) -> &[Type] {
        &self.stack[..self.depth_before_instruction]
    }

    /// The entry that was popped last.
    pub fn popped(&self) -> Origin {
        Origin::Stack(self.depth, self.stack[self.depth])
    }

    #[inline]
    pub fn start_instruction(&mut self) {
        self.depth_before_instruction = self.depth;
    }

    pub fn replace_stack(&mut self, stack: &[Type]) {
        self.stack[..stack.len()].copy_from_slice(stack);
        self.depth = stack.len();
        self.start_instruction();
    }

    pub fn replace_locals(&mut self, kept: usize, rest: impl Iterator<Item = Type>) {
        self.locals.truncate(kept);
        self.locals.extend(rest);
        self.unchanged_locals = self.locals.len();
        self.version += 1;
    }

    pub fn set_this_is_uninitialized(&mut self, value: bool) {
        self.version += u64::from(self.this_is_uninitialized != value);
        self.this_is_uninitialized = value;
    }

    /// Gives every copy of a new object its class.
    pub fn initialize(&mut self, object: Type, class: Type) {
        for entry in self.stack[..self.depth].iter_mut().filter(|entry| **entry == object) {
            *entry = class;
        }
        for index in 0..self.locals.len() {
            if self.locals[index] == object {
                self.set_local(index, class);
            }
        }
    }

    #[inline]
    fn set_local(&mut self, index: usize, value: Type) {
        if index >= self.locals.len() {
            self.locals.resize(index + 1, Type::Top);
        }
        if std::mem::replace(&mut self.locals[index], value) != value {
            self.version += 1;
            self.unchanged_locals = self.unchanged_locals.min(index);
        }
    }

    /// Overwriting half of a `long` or `double` destroys the other half.
    fn store(&mut self, first: usize, value: Type) {
        let last = first + usize::from(value.high_half().is_some());
        if self.local(first).is_high_half() {
            self.set_local(first - 1, Type::Top);
        }
        if self.local(last).high_half().is_some() {
            self.set_local(last + 1, Type::Top);
        }
        self.set_local(first, value);
        self.set_local(last, value.high_half().unwrap_or(value));
    }
}

impl Verifier<'_> {
    #[inline(always)]
    pub fn push_slot(&mut self, slot: Type) -> Verified {
        if self.frame.depth >= self.code.max_stack.into() {
            return Err(self.fault("Operand stack overflow", Reason::Overflow));
        }
        self.frame.stack[self.frame.depth] = slot;
        self.frame.depth += 1;
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, value: impl Into<Type>) -> Verified {
        let value = value.into();
        self.push_slot(value)?;
        value.high_half().map_or(Ok(()), |high| self.push_slot(high))
    }

    #[inline(always)]
    pub fn pop_any(&mut self) -> Verified<Type> {
        let Some(&top) = self.frame.stack().last() else {
            return Err(self.fault("Operand stack underflow", Reason::Underflow));
        };
        self.frame.depth -= 1;
        Ok(top)
    }

    /// Pops one entry that can stand in for `wanted`, and returns what it really is.
    #[inline(always)]
    pub fn pop_slot(&mut self, wanted: Type) -> Verified<Type> {
        let found = self.pop_any()?;
        if found == wanted || self.is_assignable(found, wanted)? {
            return Ok(found);
        }
        Err(self.fault(BAD_OPERAND, Reason::Mismatch(self.frame.popped(), Origin::Implicit(wanted))))
    }

    #[inline(always)]
    pub fn pop(&mut self, wanted: impl Into<Type>) -> Verified<Type> {
        let wanted = wanted.into();
        let high = wanted.high_half().map_or(Ok(wanted), |high| self.pop_slot(high));
        // If both halves are wrong, HotSpot reports the lower.
        self.pop_slot(wanted).and_then(|found| high.map(|_| found))
    }

    #[inline(always)]
    pub fn pop_kind(&mut self, kind: Kind) -> Verified<Type> {
        if kind == Kind::Reference { self.pop_reference() } else { self.pop(Type::primitive(kind)) }
    }

    #[inline]
    pub fn pop_reference(&mut self) -> Verified<Type> {
        self.pop_matching(Type::is_reference, Origin::ANY_REFERENCE)
    }

    #[inline]
    pub fn pop_matching(&mut self, matches: impl Fn(Type) -> bool, wanted: Origin) -> Verified<Type> {
        let found = self.pop_any()?;
        if matches(found) {
            Ok(found)
        } else {
            Err(self.fault(BAD_OPERAND, Reason::Mismatch(self.frame.popped(), wanted)))
        }
    }

    /// The type of a local, which must be of this kind.
    #[inline]
    pub fn load(&self, kind: Kind, index: u16) -> Verified<Type> {
        let found = self.frame.local(index.into());
        let matches = if kind == Kind::Reference { found.is_reference() } else { found == Type::primitive(kind) };
        if matches { Ok(found) } else { Err(self.bad_local(kind, index)) }
    }

    #[cold]
    fn bad_local(&self, kind: Kind, index: u16) -> Fault {
        if kind.slots() == 2 && usize::from(index) + 2 > self.frame.locals.len() {
            return self.fault("get long/double overflows locals", Reason::BadLocal(index));
        }
        if index >= self.code.max_locals {
            return self.fault("Local variable table overflow", Reason::BadLocal(index));
        }
        let wanted =
            if kind == Kind::Reference { Origin::ANY_REFERENCE } else { Origin::Implicit(Type::primitive(kind)) };
        let found = Origin::Local(index.into(), self.frame.local(index.into()));
        self.fault("Bad local variable type", Reason::Mismatch(found, wanted))
    }

    pub fn store(&mut self, kind: Kind, index: u16) -> Verified {
        let value = self.pop_kind(kind)?;
        if usize::from(index) + kind.slots() > self.code.max_locals.into() {
            return Err(self.fault("Local variable table overflow", Reason::BadLocal(index)));
        }
        self.frame.store(index.into(), value);
        Ok(())
    }
}
