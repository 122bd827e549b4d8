//! The walk over a class's methods, and over each method's instructions (JVMS 4.10.1.6).

use hashbrown::HashSet;
use vibe_classfile::bytecode::{DecodeError, Instruction, decode, skip};
use vibe_classfile::{AccessFlags, Code, RomClass, RomMethod};

use crate::flow::Handlers;
use crate::frame::Frame;
use crate::report::{Origin, Reason};
use crate::stack_map::StackMap;
use crate::subtyping::Answers;
use crate::types::{Reference, Type, Types};
use crate::{Fault, Hierarchy, Verified};

const NEW: u8 = 187;

/// The state of one class's verification. What belongs to a method is cleared for the next, and its memory reused.
pub struct Verifier<'a> {
    pub class: &'a RomClass,
    pub types: Types<'a>,
    pub answers: Answers<'a>,
    /// Found when `invokespecial` first needs them.
    pub direct_interfaces: Option<HashSet<Reference>>,
    pub method: RomMethod<'a>,
    pub code: Code<'a>,
    pub result: Option<Type>,
    /// Whether an instruction starts at each position.
    starts: Vec<bool>,
    pub stack_map: StackMap,
    pub handlers: Handlers,
    pub frame: Frame,
    pub bci: u16,
}

pub fn verify_methods<'a>(class: &'a RomClass, hierarchy: &'a mut dyn Hierarchy<Error = ()>) -> Verified {
    let mut methods = class.methods().filter_map(|method| Some((method, method.code()?))).peekable();
    let Some(&(method, code)) = methods.peek() else { return Ok(()) };
    let mut verifier = Verifier {
        class,
        types: Types::new(class, hierarchy.is_hidden()),
        answers: Answers::new(hierarchy, class.constant_count()),
        direct_interfaces: None,
        method,
        code,
        result: None,
        starts: Vec::new(),
        stack_map: StackMap::default(),
        handlers: Handlers::default(),
        frame: Frame::default(),
        bci: 0,
    };
    methods.try_for_each(|(method, code)| {
        (verifier.method, verifier.code, verifier.bci) = (method, code, 0);
        verifier.verify_method()
    })
}

impl Verifier<'_> {
    fn verify_method(&mut self) -> Verified {
        self.enter();
        self.find_instructions()?;
        self.check_handler_table()?;
        self.check_local_variable_table()?;
        self.read_stack_map()?;
        self.handlers.reset(self.code.handlers());
        self.check_instructions()
    }

    /// Sets up the frame with which the method starts.
    fn enter(&mut self) {
        let signature = self.types.signature(self.method.descriptor_index());
        let has_receiver = !self.method.flags().contains(AccessFlags::STATIC);
        let is_unfinished = self.method.name() == b"<init>" && self.types.this != Reference::OBJECT;
        let receiver = if is_unfinished { Type::UninitializedThis } else { self.types.this.into() };
        let parameters = signature.parameters.map(|position| self.types.parameter(position));
        self.frame.enter(has_receiver.then_some(receiver).into_iter().chain(parameters), self.code.max_stack);
        self.result = signature.result;
    }

    fn find_instructions(&mut self) -> Verified {
        let code = self.code.bytes;
        self.starts.clear();
        self.starts.resize(code.len(), false);
        let mut bci = 0;
        while usize::from(bci) < code.len() {
            let Some(next) = skip(code, bci) else {
                self.bci = bci;
                return Err(self.bad_code("Bad instruction"));
            };
            self.starts[usize::from(bci)] = true;
            bci = next;
        }
        Ok(())
    }

    #[cold]
    fn undecodable(&self, error: DecodeError) -> Fault {
        match error {
            DecodeError::BadTarget(target) => self.missing_frame(target),
            DecodeError::BadArrayType => self.bad_code("Illegal newarray instruction"),
            _ => self.bad_code("Bad instruction"),
        }
    }

    pub fn is_instruction(&self, position: usize) -> bool {
        self.starts.get(position) == Some(&true)
    }

    /// The index of the class that is created here, if a `new` is here.
    pub fn new_at(&self, bci: u16) -> Option<u16> {
        match self.code.bytes.get(usize::from(bci)..)? {
            [NEW, high, low, ..] if self.is_instruction(bci.into()) => Some(u16::from_be_bytes([*high, *low])),
            _ => None,
        }
    }

    fn is_boundary(&self, position: usize) -> bool {
        position == self.code.bytes.len() || self.is_instruction(position)
    }

    fn check_handler_table(&mut self) -> Verified {
        for handler in self.code.handlers() {
            let ends = [("start_pc", handler.start), ("end_pc", handler.end), ("handler_pc", handler.target)];
            if let Some((name, position)) = ends.into_iter().find(|&(_, position)| !self.is_boundary(position.into())) {
                return Err(self.malformed(format_args!("Illegal exception table {name} {position}")));
            }
            let caught = self.caught_type(&handler);
            if !self.is_subtype(caught, Reference::THROWABLE)? {
                self.bci = handler.target;
                let message =
                    format_args!("Catch type is not a subclass of Throwable in exception handler {}", self.bci);
                let (found, wanted) = (Origin::Constant(handler.catch_type, caught), Reference::THROWABLE.into());
                return Err(self.fault(message, Reason::Mismatch(found, wanted)));
            }
        }
        Ok(())
    }

    fn check_local_variable_table(&self) -> Verified {
        for (start, length) in self.code.local_variables().map(|variable| (variable.start, variable.length)) {
            if !self.is_instruction(start.into()) {
                return Err(self.malformed(format_args!("Illegal local variable table start_pc {start}")));
            }
            if !self.is_boundary(usize::from(start) + usize::from(length)) {
                return Err(self.malformed(format_args!("Illegal local variable table length {length}")));
            }
        }
        Ok(())
    }

    fn check_instructions(&mut self) -> Verified {
        let code = self.code.bytes;
        let (mut next_frame, mut is_reached) = (0, true);
        while usize::from(self.bci) < code.len() {
            let (instruction, next) = decode(code, self.bci).map_err(|error| self.undecodable(error))?;
            self.frame.start_instruction();
            match self.stack_map.frames.get(next_frame) {
                Some(frame) if frame.bci == self.bci => {
                    self.arrive(next_frame, is_reached)?;
                    next_frame += 1;
                }
                _ if is_reached => {}
                Some(_) => return Err(self.fault("Expecting a stack map frame", Reason::MissingFrame)),
                None => return Err(self.bad_code("Expecting a stack map frame")),
            }
            // A store cannot throw once it has changed its local, so handlers never see that type from here.
            let is_store = matches!(instruction, Instruction::Store(..));
            if is_store {
                self.check_handlers()?;
            }
            self.check_instruction(instruction)?;
            if !is_store {
                self.check_handlers()?;
            }
            (self.bci, is_reached) = (next, instruction.falls_through());
        }
        if is_reached { Err(self.bad_code("Control flow falls through code end")) } else { Ok(()) }
    }
}
