//! Type tests: the site's own cache first, then the class's map, then the runtime.

use vibe_classfile::Kind;
use vibe_contract::class::{ClassEntry, ClassId, ClassRecord};
use vibe_contract::object::CLASS_ID_BITS;
use vibe_contract::site::{PlacedSite, Site};
use vibe_contract::trap::Trap;
use vibe_masm::{BinaryOp, Condition, Label, MacroAssembler, POINTER, Reg};

use super::Compiler;
use super::slow::Attempt;
use super::stack::Value;
use crate::layout::{in_record, in_thread};
use crate::profile::EXECUTIONS;
use crate::sequences::{load_class, load_class_record};
use crate::stubs::NO_VERDICT;

impl<M: MacroAssembler> Compiler<'_, M> {
    /// Leaves the object's class id in the first scratch register, and in the second the site's cached
    /// entry with that id taken out of it: if they match, the payload alone.
    pub(super) fn probe_cache(&mut self, site: PlacedSite, object: Reg) -> Reg {
        let [class, entry] = M::SCRATCH;
        self.count_own(EXECUTIONS);
        load_class(&mut self.masm, class, object);
        self.masm.binary(BinaryOp::Xor, POINTER, entry, class, Self::site_word(site, 0));
        entry
    }

    pub(super) fn check_cast(&mut self, index: u16) {
        let (site, (value, object)) = (self.recorder.place(Site::Type { index }), self.peek_reference(0));
        self.sites_register();
        let attempt = Attempt::FindVerdict { site, result: None };
        let slow = self.slow_path_after(attempt, Trap::CheckCast { site, object: object.into() });
        self.skip_if_null(value, object, slow.resume);
        let entry = self.probe_cache(site, object);
        self.masm.branch(Condition::Ne, POINTER, entry, ClassEntry::new(ClassId(0), 1).0 as i64, slow.entry);
        self.masm.bind(slow.resume);
    }

    pub(super) fn instance_of(&mut self, index: u16) {
        let (site, value) = (self.recorder.place(Site::Type { index }), self.pop(Kind::Reference));
        let (object, result) = (self.load(value), self.allocate(Kind::Int));
        self.sites_register();
        let attempt = Attempt::FindVerdict { site, result: Some(result) };
        let slow =
            self.slow_path_after(attempt, Trap::InstanceOf { site, object: object.into(), result: result.into() });
        self.masm.mov(Kind::Int, result, 0);
        self.skip_if_null(value, object, slow.resume);
        let entry = self.probe_cache(site, object);
        self.masm.branch(Condition::AnyBits, Kind::Int, entry, ClassEntry::CLASS_MASK as i64, slow.entry);
        self.masm.binary(BinaryOp::Ushr, Kind::Int, result, entry, i64::from(CLASS_ID_BITS));
        self.masm.bind(slow.resume);
        self.push_register(Kind::Int, result);
    }

    /// The check of `aastore`. The value is in `register`.
    pub(super) fn check_store(&mut self, array: Reg, value: Value, register: Reg) {
        let (class, trap) = (M::SCRATCH[0], Trap::CheckStore { array: array.into(), value: register.into() });
        self.sites_register();
        let slow = self.slow_path_after(Attempt::FindStoreVerdict { value: register }, trap);
        self.skip_if_null(value, register, slow.resume);
        load_class(&mut self.masm, class, array);
        self.count_class(class);
        self.masm.branch(Condition::Ne, Kind::Int, class, i64::from(ClassId::OBJECT_ARRAY.0), slow.entry);
        self.masm.bind(slow.resume);
    }

    pub(super) fn skip_if_null(&mut self, value: Value, register: Reg, target: Label) {
        if !self.is_non_null(value) {
            self.masm.branch(Condition::Eq, Kind::Reference, register, 0, target);
        }
    }

    pub(super) fn find_store_verdict(&mut self, value: Reg, passed: Label) {
        let [class, record] = M::SCRATCH;
        load_class_record(&mut self.masm, record, class);
        self.masm.mov(POINTER, record, in_record!(record, ClassRecord, component));
        load_class(&mut self.masm, class, value);
        self.find_verdict(None, passed);
    }

    /// Asks the stub about the class id and the record in the scratch registers. Goes to `settled` with
    /// any verdict in `result`, or if there is no such register only with a positive one.
    pub(super) fn find_verdict(&mut self, result: Option<Reg>, settled: Label) {
        let verdict = M::SCRATCH[1];
        self.masm.call(in_thread!(entries.stubs.find_class_entry));
        if let Some(result) = result {
            self.masm.mov(Kind::Int, result, verdict);
            self.masm.branch(Condition::Ne, Kind::Int, verdict, NO_VERDICT, settled);
        } else {
            self.masm.branch(Condition::Gt, Kind::Int, verdict, 0, settled);
        }
    }
}
