//! The methods that the optimiser knows by name: all that the baseline compiler knows, and some more.

use vibe_baseline::intrinsic::{self, Access as UnsafeAccess, Inline, Intrinsic, Shortcut};
use vibe_classfile::Kind;
use vibe_contract::jdk::{
    LAMBDA_FORM_ENTRY, MEMBER_NAME_SELECTOR, MEMBER_NAME_TARGET, METHOD_HANDLE_FORM, MIRROR_CLASS,
};
use vibe_contract::object::{ARRAY_DATA_OFFSET, Header, size_shift};
use vibe_contract::routine::Routine;
use vibe_masm::{BinaryOp, Condition, Ordering, POINTER, UnaryOp};

use super::calls::Call;
use super::{Builder, Values};
use crate::emit::Comparison;
use crate::ir::{Access, Atomic, Op, Order, Place, Reason, Value};
use crate::oracle::{MethodKey, Query};

impl Builder<'_, '_> {
    /// Does the work of a method in place, and tells whether it has.
    pub(super) fn try_intrinsic(&mut self, target: MethodKey, call: &mut Call) -> bool {
        let method = self.emit.vm.method(target);
        let result = match intrinsic::of_body(method.rom, method.is_boot) {
            Some(Intrinsic::Inline(inline)) => {
                self.expand(inline, call);
                return true;
            }
            Some(Intrinsic::Shortcut(Shortcut::IdentityHash)) => {
                self.identity_hash(target, call);
                return true;
            }
            Some(Intrinsic::Shortcut(Shortcut::ArrayCopy)) => self.array_copy(&call.arguments),
            Some(Intrinsic::Routine(routine)) => {
                self.call_routine(routine, target, call);
                return true;
            }
            Some(_) => {
                self.call_plainly(target, call);
                return true;
            }
            None if method.is_boot => self.by_name(method.rom.class().name(), method.rom.name(), call),
            None => None,
        };
        result.inspect(|&result| self.give(call, Some(result))).is_some()
    }

    fn by_name(&mut self, class: &[u8], name: &[u8], call: &Call) -> Option<Value> {
        let (arguments, kind) = (call.arguments.as_slice(), call.result.map(Kind::widened));
        let floating = kind.filter(|kind| kind.is_floating());
        let (op, kind) = match (class, name, arguments) {
            (b"java/lang/Math" | b"java/lang/StrictMath", b"min", _) => (Op::Binary(BinaryOp::Min), floating?),
            (b"java/lang/Math" | b"java/lang/StrictMath", b"max", _) => (Op::Binary(BinaryOp::Max), floating?),
            (b"java/lang/Math" | b"java/lang/StrictMath", b"floor", _) => (Op::Unary(UnaryOp::Floor), floating?),
            (b"java/lang/Math" | b"java/lang/StrictMath", b"ceil", _) => (Op::Unary(UnaryOp::Ceil), floating?),
            (b"java/lang/Math" | b"java/lang/StrictMath", b"rint", _) => (Op::Unary(UnaryOp::Rint), floating?),
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) => {
                return self.check_index(index, length);
            }
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", _) => return self.caller_class(),
            (b"java/lang/Math", b"multiplyExact", &[left, right]) => return self.multiply_exactly(left, right),
            (b"jdk/internal/vm/vector/VectorSupport", ..) => return self.vector_intrinsic(name, arguments),
            (b"java/lang/Class", b"cast", &[mirror, object]) if !self.has_failed(Reason::Intrinsic) => {
                let test = self.instance_test_by_mirror(object, mirror);
                self.guard(test, Some(object), Reason::Intrinsic);
                return Some(object);
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                return Some(self.emit.int(self.emit.function[value].op.is_constant().into()));
            }
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean", &[result, _]) => return Some(result),
            _ => return None,
        };
        Some(self.emit.pure(op, kind, arguments))
    }

    pub(super) fn load_hidden(&mut self, object: Value, offset: usize, kind: Kind) -> Value {
        self.emit.load(Access::plain(Place::InObject(offset as u32), kind), &[object])
    }

    pub(super) fn instance_test_by_mirror(&mut self, object: Value, mirror: Value) -> Comparison {
        match self.emit.as_object(mirror).and_then(|mirror| self.emit.vm.ask_class(Query::Mirrored(mirror))) {
            Some(class) => self.emit.instance_test(object, class),
            None => {
                let record = self.load_hidden(mirror, MIRROR_CLASS, POINTER);
                self.emit.instance_test_by_record(object, record)
            }
        }
    }

    /// Makes of it the same check as an array's, which loops can do without.
    fn check_index(&mut self, index: Value, length: Value) -> Option<Value> {
        (!self.has_failed(Reason::Intrinsic)).then_some(())?;
        let zero = self.emit.constant(self.emit.function.kind(length), 0);
        self.guard(Comparison::new(Condition::Ge, length, zero), None, Reason::Intrinsic);
        self.guard(Comparison::new(Condition::Below, index, length), None, Reason::Intrinsic);
        Some(index)
    }

    /// The library's own way divides large products.
    fn multiply_exactly(&mut self, left: Value, right: Value) -> Option<Value> {
        let are_long = [left, right].iter().all(|&factor| self.emit.function.kind(factor) == Kind::Long);
        (are_long && !self.has_failed(Reason::Intrinsic)).then_some(())?;
        let [high, low] = [BinaryOp::MulHigh, BinaryOp::Mul].map(|op| self.emit.binary(op, left, right));
        let sign = self.emit.binary_with(BinaryOp::Shr, low, 63);
        self.guard(Comparison::new(Condition::Eq, high, sign), None, Reason::Intrinsic);
        Some(low)
    }

    /// A hash that the header has already. Null's reads as none.
    fn identity_hash(&mut self, target: MethodKey, call: &mut Call) {
        self.checkpoint(&call.arguments);
        let header = self.load_hidden(call.arguments[0], 0, Kind::Long);
        let (inflated, zero) = (self.emit.long(Header::INFLATED as i64), self.emit.int(0));
        let [plain, with_monitor] = self.emit.branch(Comparison::new(Condition::NoBits, header, inflated), 0.999);
        plain.into_iter().for_each(|edge| self.emit.resume(edge));
        let shifted = self.emit.binary_with(BinaryOp::Ushr, header, Header::IDENTITY_SHIFT.into());
        let shifted = self.emit.convert(Kind::Int, shifted);
        let hash =
            self.emit.binary_with(BinaryOp::And, shifted, (Header::IDENTITY_MASK >> Header::IDENTITY_SHIFT) as i64);
        let [hashed, unhashed] = self.emit.branch(Comparison::new(Condition::Ne, hash, zero), 0.99);
        hashed.into_iter().for_each(|edge| self.emit.resume(edge));
        self.give(call, Some(hash));
        self.emit.merge(with_monitor.into_iter().chain(unhashed));
        self.call_plainly(target, call);
    }

    /// Checks in line, between arrays that have one class.
    fn array_copy(&mut self, arguments: &[Value]) -> Option<Value> {
        let &[source, from, target, to, count] = arguments else { return None };
        let classes = [source, target].map(|array| self.emit.best_class(array));
        let element = classes.into_iter().flatten().find_map(|class| self.emit.vm.class(class).element);
        let element = element.filter(|_| !self.has_failed(Reason::Intrinsic))?;
        let ids = [source, target].map(|array| {
            let is_non_null = self.emit.is_non_null_test(array);
            self.guard(is_non_null, None, Reason::Intrinsic);
            self.emit.class_of(array)
        });
        let is_into_objects = element == Kind::Reference
            && classes[0].is_some_and(|class| self.emit.vm.class(class).element == Some(element))
            && {
                let component =
                    self.emit.exact_class(target).and_then(|class| self.emit.vm.ask_class(Query::Component(class)));
                component.is_some_and(|component| self.emit.vm.class(component).is_root)
            };
        if !is_into_objects {
            self.guard(Comparison::new(Condition::Eq, ids[0], ids[1]), None, Reason::Intrinsic);
        }
        let zero = self.emit.int(0);
        self.guard(Comparison::new(Condition::Ge, count, zero), None, Reason::Intrinsic);
        let [from, to] = [(source, from), (target, to)].map(|(array, start)| {
            let length = self.emit.length(array);
            let last_start = self.emit.binary(BinaryOp::Sub, length, count);
            self.guard(Comparison::new(Condition::Ge, start, zero), None, Reason::Intrinsic);
            self.guard(Comparison::new(Condition::Le, start, last_start), None, Reason::Intrinsic);
            let bytes = self.bytes_of(element, start);
            self.emit.binary_with(BinaryOp::Add, bytes, ARRAY_DATA_OFFSET as i64)
        });
        let routine = if element == Kind::Reference { Routine::COPY_REFERENCES } else { Routine::COPY_PRIMITIVES };
        let bytes = self.bytes_of(element, count);
        self.checkpoint(arguments);
        Some(self.emit.add(Op::Routine(routine), None, &[source, from, target, to, bytes], None))
    }

    pub(super) fn bytes_of(&mut self, element: Kind, count: Value) -> Value {
        let count = self.emit.convert(Kind::Long, count);
        self.emit.binary_with(BinaryOp::Shl, count, size_shift(element).into())
    }

    /// A receiver has been checked for null.
    pub(super) fn expand(&mut self, inline: Inline, call: &mut Call) {
        let arguments = call.arguments.clone();
        let result = match inline {
            Inline::InitializeObject => return self.initialize_object(call),
            Inline::GetClass => {
                let id = self.emit.class_of(arguments[0]);
                self.emit.pure(Op::MirrorOf, Kind::Reference, &[id])
            }
            Inline::ThreadField(offset) => {
                self.emit.load(Access::plain(Place::InThread(offset.into()), Kind::Reference), &[])
            }
            Inline::KeepAlive => {
                self.checkpoint(&arguments);
                self.emit.add(Op::KeepAlive, None, &arguments, None)
            }
            Inline::SpinWait => self.emit.add(Op::SpinWait, None, &[], None),
            Inline::Reinterpret(_, to) => self.emit.pure(Op::Reinterpret, to, &arguments),
            Inline::Unary(op, kind) => {
                let result = self.emit.pure(Op::Unary(op), kind, &arguments);
                self.emit.convert(call.result.unwrap_or(kind), result)
            }
            Inline::Binary(op, kind) => self.emit.pure(Op::Binary(op), kind, &arguments),
            Inline::GetUtf16 | Inline::PutUtf16 => {
                self.check_null(arguments[0]);
                let offset = self.bytes_of(Kind::Char, arguments[1]);
                let offset = self.emit.binary_with(BinaryOp::Add, offset, ARRAY_DATA_OFFSET as i64);
                let access = if inline == Inline::GetUtf16 {
                    UnsafeAccess::Get { acquires: false }
                } else {
                    UnsafeAccess::Put(Ordering::Plain)
                };
                self.access_raw(access, Kind::Char, [arguments[0], offset], &arguments[2..])
            }
            Inline::Fence(fence) => self.emit.add(Op::Fence(fence), None, &[], None),
            Inline::Access(access, kind) => {
                self.access_raw(access, kind, [arguments[1], arguments[2]], &arguments[3..])
            }
            Inline::InvokeBasic => return self.invoke_basic(call),
            Inline::LinkToStatic | Inline::LinkToSpecial | Inline::LinkToSelected => {
                return self.link_to_member(inline, call);
            }
        };
        self.give(call, Some(result));
    }

    fn initialize_object(&mut self, call: &mut Call) {
        let object = call.arguments[0];
        if self.emit.exact_class(object).is_none_or(|class| self.emit.vm.class(class).has_finalizer) {
            self.checkpoint(&[object]);
            let (header, bit) = (self.load_hidden(object, 0, Kind::Int), self.emit.int(Header::FINALIZABLE as i64));
            self.guard(Comparison::new(Condition::NoBits, header, bit), None, Reason::Intrinsic);
        }
        self.give(call, None);
    }

    fn access_raw(&mut self, access: UnsafeAccess, kind: Kind, place: [Value; 2], values: &[Value]) -> Value {
        let mut operands: Values = place.iter().chain(values).copied().collect();
        let raw = |order| Access { place: Place::Raw, kind, order };
        let (op, result) = match access {
            UnsafeAccess::Get { acquires } => {
                (Op::Load(raw(if acquires { Order::OneWay } else { Order::Plain })), Some(kind.widened()))
            }
            UnsafeAccess::Put(Ordering::Plain) => (Op::Store(raw(Order::Plain)), None),
            UnsafeAccess::Put(Ordering::Release) => (Op::Store(raw(Order::OneWay)), None),
            UnsafeAccess::Put(Ordering::Volatile) => (Op::Store(raw(Order::Volatile)), None),
            UnsafeAccess::CompareAndSet | UnsafeAccess::CompareAndExchange => {
                (Op::Atomic(Atomic::CompareAndSwap), Some(kind))
            }
            UnsafeAccess::GetAndAdd => (Op::Atomic(Atomic::Add), Some(kind)),
            UnsafeAccess::GetAndSet => (Op::Atomic(Atomic::Swap), Some(kind)),
        };
        if let (Kind::Boolean, &[value]) = (kind, values) {
            operands[2] = self.narrow(kind, value);
        }
        self.checkpoint(&operands);
        let may_fault = kind != Kind::Reference && !self.emit.is_non_null(place[0]);
        let state = may_fault.then(|| self.state());
        let old = self.emit.add(op, result, &operands, state);
        match access {
            UnsafeAccess::CompareAndSet => self.emit.set_if(Comparison::new(Condition::Eq, old, values[0])),
            UnsafeAccess::Get { .. } if kind == Kind::Boolean => {
                let zero = self.emit.int(0);
                self.emit.set_if(Comparison::new(Condition::Ne, old, zero))
            }
            _ => old,
        }
    }

    fn invoke_basic(&mut self, call: &mut Call) {
        let handle = call.arguments[0];
        if let Some(entry) =
            self.emit.as_object(handle).and_then(|handle| self.emit.vm.ask_method(Query::HandleEntry(handle)))
        {
            return self.call_method(entry, call);
        }
        self.checkpoint(&call.arguments);
        let form = self.load_hidden(handle, METHOD_HANDLE_FORM, Kind::Reference);
        let entry = self.load_hidden(form, LAMBDA_FORM_ENTRY, Kind::Reference);
        let record = self.load_hidden(entry, MEMBER_NAME_TARGET, POINTER);
        self.call_record(record, None, call);
    }

    /// Calls the method that the last argument, a `MemberName`, stands for.
    fn link_to_member(&mut self, inline: Inline, call: &mut Call) {
        let Some(member) = call.arguments.pop() else { return };
        let constant = self.emit.as_object(member);
        if inline != Inline::LinkToStatic {
            self.check_null(call.arguments[0]);
        }
        if inline == Inline::LinkToSelected {
            match constant.and_then(|member| self.emit.vm.ask_selector(Query::MemberSelector(member))) {
                Some(selector) => {
                    let class = self.emit.vm.selector(selector).class;
                    self.dispatch(selector, Some(class), false, call);
                }
                None => {
                    let selector = self.load_hidden(member, MEMBER_NAME_SELECTOR, POINTER);
                    self.call_selected(selector, None, call);
                }
            }
        } else if let Some(target) = constant.and_then(|member| self.emit.vm.ask_method(Query::MemberTarget(member))) {
            self.call_method(target, call);
        } else {
            let record = self.load_hidden(member, MEMBER_NAME_TARGET, POINTER);
            self.call_record(record, None, call);
        }
    }
}
