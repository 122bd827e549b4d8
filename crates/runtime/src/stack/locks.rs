//! Which frame holds which monitor.
//!
//! Locking records only the thread, so this is worked out from the bytecode. Compilers protect a `synchronized`
//! block with a handler for any exception that loads the object from a local variable and exits its monitor.

use vibe_classfile::Kind;
use vibe_classfile::bytecode::{Instruction, decode};
use vibe_contract::object::Ref;

use crate::exec::Frame;

/// The local variable whose monitor the handler at `target` exits, if that is how it starts.
fn unlocked_local(code: &[u8], target: u16) -> Option<u16> {
    let next = |&(_, next): &(Instruction, u16)| decode(code, next).ok();
    let instructions = std::iter::successors(decode(code, target).ok(), next).map(|(instruction, _)| instruction);
    let mut instructions = instructions.skip_while(|instruction| matches!(instruction, Instruction::Store(..)));
    match (instructions.next()?, instructions.next()?) {
        (Instruction::Load(Kind::Reference, local), Instruction::MonitorExit) => Some(local),
        _ => None,
    }
}

impl Frame {
    /// The objects that this activation has locked, innermost first.
    pub fn locked_objects(&self) -> Vec<Ref> {
        let mut locals = Vec::new();
        if let Some(code) = self.method.rom().code() {
            let handlers = code.handlers().filter(|handler| handler.catch_type == 0 && handler.covers(self.bci()));
            locals.extend(handlers.filter_map(|handler| unlocked_local(code.bytes, handler.target)));
            locals.dedup();
        }
        locals.into_iter().filter_map(|local| self.local_reference(local)).chain(self.locked_object()).collect()
    }
}
