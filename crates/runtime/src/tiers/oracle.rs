//! Answering the optimiser. It runs as native code does, so no collection waits for it, and enters the VM for each query.

use std::ops::Index;

use hashbrown::HashMap;
use vibe_cache::Key;
use vibe_classfile::{AccessFlags, Constant, Kind, VmAnnotations, descriptor};
use vibe_contract::class::{ClassId, Shape};
use vibe_contract::jdk::{LAMBDA_FORM_ENTRY, METHOD_HANDLE_FORM};
use vibe_contract::object::{ARRAY_DATA_OFFSET, Header, size_shift};
use vibe_optimizer::oracle::*;

use crate::exec::Sites;
use crate::linking::{SelectorRef, known_call, member_name};
use crate::{ClassRef, FieldRef, Handle, MethodRef, Raw, Thread, ThreadData, Value, jdk, loading};

/// Reflection cannot write the final fields of the JDK's classes in these packages.
const TRUSTED_PACKAGES: [&str; 11] = [
    "java/lang",
    "java/lang/foreign",
    "java/lang/invoke",
    "java/lang/reflect",
    "jdk/incubator/vector",
    "jdk/internal/foreign",
    "jdk/internal/foreign/abi",
    "jdk/internal/foreign/layout",
    "jdk/internal/reflect",
    "jdk/internal/vm/vector",
    "sun/invoke/util",
];

/// What the keys of one compilation stand for. Handles keep all of it alive.
#[derive(Default)]
pub(super) struct Keys<'s> {
    pub classes: Vec<ClassRef>,
    pub methods: Vec<MethodRef>,
    fields: Vec<FieldRef>,
    selectors: Vec<SelectorRef>,
    objects: Vec<Handle<'s>>,
    /// By address, and for a field by its class's address and its index.
    numbers: HashMap<(usize, Option<u16>), u32>,
}

macro_rules! tables {
    ($($key:ty => $table:ident: $item:ty),*) => {$(
        impl<'s> Index<$key> for Keys<'s> {
            type Output = $item;

            fn index(&self, key: $key) -> &$item {
                &self.$table[key.0 as usize]
            }
        }
    )*};
}

tables!(ClassKey => classes: ClassRef, MethodKey => methods: MethodRef, FieldKey => fields: FieldRef,
    SelectorKey => selectors: SelectorRef, ObjectKey => objects: Handle<'s>);

/// Tells too whether the item is new.
fn number<T>(
    numbers: &mut HashMap<(usize, Option<u16>), u32>,
    identity: (usize, Option<u16>),
    table: &mut Vec<T>,
    item: T,
) -> (u32, bool) {
    let number = *numbers.entry(identity).or_insert(table.len() as u32);
    let is_new = number as usize == table.len();
    table.extend(is_new.then_some(item));
    (number, is_new)
}

impl<'s> Keys<'s> {
    fn class(&mut self, t: &Thread<'s>, class: ClassRef) -> ClassKey {
        let (number, is_new) = number(&mut self.numbers, (class.address(), None), &mut self.classes, class);
        if is_new && class.can_unload() {
            t.mirror(class);
        }
        ClassKey(number)
    }

    fn method(&mut self, t: &Thread<'s>, method: MethodRef) -> MethodKey {
        self.class(t, method.class);
        MethodKey(number(&mut self.numbers, (method.address(), None), &mut self.methods, method).0)
    }

    fn field(&mut self, t: &Thread<'s>, field: FieldRef) -> FieldKey {
        self.class(t, field.class);
        FieldKey(number(&mut self.numbers, (field.class.address(), Some(field.index)), &mut self.fields, field).0)
    }

    fn selector(&mut self, t: &Thread<'s>, selector: SelectorRef) -> SelectorKey {
        self.method(t, selector.method);
        self.class(t, selector.owner);
        SelectorKey(number(&mut self.numbers, (selector.address(), None), &mut self.selectors, selector).0)
    }

    fn object(&mut self, t: &Thread<'s>, object: Option<Raw>) -> Answer {
        let Some(object) = object else { return Answer::Bits(0) };
        let number = self.objects.iter().position(|known| known.get(t) == object).unwrap_or_else(|| {
            self.objects.push(t.root(object));
            self.objects.len() - 1
        });
        Answer::Object(ObjectKey(number as u32))
    }

    fn value(&mut self, t: &Thread<'s>, value: Value) -> Answer {
        match value.kind() {
            Some(Kind::Reference) => self.object(t, value.object().map(|object| object.get(t))),
            Some(Kind::Long | Kind::Double) => Answer::Bits(value.to_bits(t) as i64),
            _ => Answer::Bits((value.to_bits(t) as i32).into()),
        }
    }

    fn class_key(&self, class: ClassRef) -> ClassKey {
        ClassKey(self.numbers[&(class.address(), None)])
    }

    pub fn of_root(t: &Thread<'s>, root: MethodRef) -> Keys<'s> {
        let mut keys = Keys::default();
        keys.method(t, root);
        keys
    }

    /// Stands for which methods, fields and selectors the keys are, given which classes they are.
    pub fn members(&self) -> Key {
        let member = |class: ClassRef, index: u16| [self.class_key(class).0, index.into()];
        let methods = self.methods.iter().map(|method| member(method.class, method.index));
        let selectors = self.selectors.iter().flat_map(|own| {
            [member(own.method.class, own.method.index), member(own.owner, (own.record.sole_target != 0).into())]
        });
        let all = methods.chain(self.fields.iter().map(|field| member(field.class, field.index))).chain(selectors);
        Key::of(&all.flatten().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    }

    pub fn answer(&mut self, t: &mut Thread<'s>, query: Query) -> Option<Answer> {
        Some(match query {
            Query::Field { from, index, is_static, is_write } => {
                let field = Sites::of(self[from])?.known_field(t, index, is_static, is_write)?;
                Answer::Field(self.field(t, field))
            }
            Query::Dispatch { from, index, is_special } => {
                Answer::Selector(self.selector(t, Sites::of(self[from])?.known_selector(index, is_special)?))
            }
            Query::MemberSelector(member) => {
                Answer::Selector(self.selector(t, member_name::selector_of(t, self[member])?))
            }
            Query::IsInitialized(class) => self[class].is_initialized().then_some(Answer::Bits(1))?,
            Query::IsSubtype(class, other) => Answer::Bits(self[class].is_subtype_of(self[other]).into()),
            Query::IsVectorMask(class) => {
                let mut lineage = std::iter::successors(Some(self[class]), |class| class.super_class);
                Answer::Bits(
                    lineage.any(|class| class.name() == b"jdk/internal/vm/vector/VectorSupport$VectorMask").into(),
                )
            }
            Query::Length(array) => {
                Answer::Bits(Some(self[array]).filter(|array| array.class(t).is_array())?.length(t) as i64)
            }
            _ => {
                let class = self.find_class(t, query).map(|class| Answer::Class(self.class(t, class)));
                let class_or_method =
                    class.or_else(|| self.find_method(t, query).map(|method| Answer::Method(self.method(t, method))));
                class_or_method.or_else(|| self.find_value(t, query).map(|value| self.value(t, value)))?
            }
        })
    }

    fn find_class(&self, t: &mut Thread, query: Query) -> Option<ClassRef> {
        let vm = t.vm();
        let declared = |t: &Thread, holder: ClassRef, descriptor| {
            loading::find_loaded(t, holder.loader, descriptor::class_name(descriptor)?)
                .filter(|class| !class.element().is_interface())
        };
        match query {
            Query::Class(from, index) => self[from].class.resolved_class(t, index),
            Query::PrimitiveArray(kind) => Some(vm.classes.array_of(kind)),
            Query::ArrayOf(class) => self[class].existing_array_class(),
            Query::Component(class) => self[class].component,
            Query::SoleSubclass(class) => vm.tiers.dependencies.sole_subclass(self[class]),
            Query::FieldType(field) => declared(t, self[field].class, self[field].rom().descriptor()),
            Query::ParameterType(method, number) => match number.checked_sub((!self[method].is_static()).into()) {
                Some(number) => declared(
                    t,
                    self[method].class,
                    descriptor::parameters(self[method].descriptor()).nth(number.into())?,
                ),
                None => Some(self[method].class).filter(|class| !class.is_interface()),
            },
            // C code can return anything.
            Query::ReturnType(method) if !self[method].is_native() => {
                declared(t, self[method].class, descriptor::return_type(self[method].descriptor()))
            }
            Query::Mirrored(mirror) => {
                (self[mirror].class(t).record.shape == Shape::Mirror).then(|| self[mirror].mirrored(t))
            }
            Query::ClassOf(object) => Some(self[object].class(t)),
            Query::ProfiledClass(id) => {
                vm.classes.by_id(ClassId(id)).filter(|class| !class.record.mirror.get().is_null())
            }
            _ => None,
        }
    }

    fn find_method(&self, t: &mut Thread, query: Query) -> Option<MethodRef> {
        match query {
            Query::StaticCall(from, index) => Sites::of(self[from])?.known_static_call(t, index),
            Query::SpecialCall(from, index) => Sites::of(self[from])?.known_special_call(index),
            Query::Invoker(from, call) => Some(known_call(self[from], call)?.method),
            Query::Select(selector, class) => self[selector].select_quietly(self[class]),
            Query::SoleTarget(selector, class) => t.vm().tiers.dependencies.sole_target(self[selector], self[class]),
            Query::HandleEntry(handle) => {
                jdk::MethodHandle.is_instance(t, self[handle]).then_some(())?;
                let entry = self[handle].get(t).reference(METHOD_HANDLE_FORM)?.reference(LAMBDA_FORM_ENTRY)?;
                member_name::method_of(t, t.root(entry))
            }
            Query::MemberTarget(member) => {
                member_name::method_of(t, Some(self[member]).filter(|&member| jdk::MemberName.is_instance(t, member))?)
            }
            _ => None,
        }
    }

    fn find_value(&self, t: &mut Thread<'s>, query: Query) -> Option<Value<'s>> {
        let unless_zero = |t: &Thread, value: Value<'s>| Some(value).filter(|value| value.to_bits(t) != 0);
        match query {
            Query::Appendix(from, call) => {
                Some(self[from].class.constant_in(t, known_call(self[from], call)?.appendix).into())
            }
            Query::Constant(from, index) => {
                let class = self[from].class;
                let object = class.is_resolved(index).then(|| class.constant_object(t, index).ok())??;
                match class.declared().constant(index) {
                    Constant::Dynamic(dynamic) if descriptor::class_name(dynamic.descriptor).is_none() => {
                        Value::unboxed(t, object?)
                    }
                    _ => Some(object.into()),
                }
            }
            Query::Mirror(class) => Some(t.mirror(self[class]).into()),
            // The code that asks may be such as never runs, with an object of any class.
            Query::Read(object, key) => {
                let (object, field) = (self[object], self[key]);
                let is_ready = if field.is_static() {
                    field.class.is_initialized()
                } else {
                    object.class(t).is_subtype_of(field.class)
                };
                let value = is_ready.then(|| object.get(t).load(t, field.offset(), field.kind()))?;
                if is_trusted_final(field) { Some(value) } else { unless_zero(t, value) }
            }
            Query::ReadElement(array, index) => {
                let kind = self[array].class(t).element_kind().filter(|_| (index as usize) < self[array].length(t))?;
                unless_zero(
                    t,
                    self[array].get(t).load(t, ARRAY_DATA_OFFSET + ((index as usize) << size_shift(kind)), kind),
                )
            }
            Query::CallSiteTarget(site) if jdk::CallSite.is_instance(t, self[site]) => {
                Some(jdk::CallSite::target.get(t, self[site])?.into())
            }
            _ => None,
        }
    }
}

fn is_trusted_final(field: FieldRef) -> bool {
    let (class, is_boot) = (field.class, field.class.loader.is_boot());
    let is_stream =
        is_boot && class.name() == b"java/lang/System" && matches!(field.rom().name(), b"in" | b"out" | b"err");
    let is_trusted_class = || {
        TRUSTED_PACKAGES.iter().any(|package| package.as_bytes() == class.package())
            || class.name().starts_with(b"java/util/concurrent/atomic/") && class.name().ends_with(b"Impl")
    };
    !is_stream
        && (field.is_trusted_final() || is_boot && field.flags().contains(AccessFlags::FINAL) && is_trusted_class())
}

pub(super) struct VmOracle<'s> {
    thread: &'s ThreadData,
    keys: Keys<'s>,
}

impl<'s> VmOracle<'s> {
    pub fn consult<R>(
        t: &mut Thread<'s>,
        root: MethodRef,
        compile: impl for<'v> FnOnce(&'v mut dyn Oracle<'v>) -> R,
    ) -> (R, Keys<'s>) {
        let mut oracle = VmOracle { thread: t.data(), keys: Keys::of_root(t, root) };
        (t.in_native(|| compile(&mut oracle)), oracle.keys)
    }
}

impl<'v, 's: 'v> Oracle<'v> for VmOracle<'s> {
    fn ask(&mut self, query: Query) -> Answer {
        // SAFETY: an oracle exists only in `consult`, whose thread is in native code while it is in use.
        unsafe { Thread::enter(self.thread, |t| self.keys.answer(t, query)) }.unwrap_or(Answer::Unknown)
    }

    fn class(&mut self, class: ClassKey) -> ClassInfo {
        let class = self.keys[class];
        ClassInfo {
            is_interface: class.is_interface(),
            is_root: class.record.id == ClassId::OBJECT,
            is_final: class.element().flags.contains(AccessFlags::FINAL),
            is_instantiable: class.is_instantiable() && class.record.shape != Shape::Mirror,
            has_finalizer: class.header.has(Header::FINALIZABLE),
            is_special: matches!(class.record.shape, Shape::Mirror | Shape::Reference(_)),
            element: class.element_kind(),
            instance_words: class.record.instance_words,
        }
    }

    fn method(&mut self, method: MethodKey) -> MethodInfo<'v> {
        let method = self.keys[method].get();
        let commands = self.thread.shared_vm().options.optimizer.commands(method.class.name(), method.name());
        let inlining = match method.annotations {
            own if commands.is_never_inlined || commands.is_excluded || own.contains(VmAnnotations::DONT_INLINE) => {
                Inlining::Never
            }
            own if commands.is_always_inlined
                || own.intersects(VmAnnotations::FORCE_INLINE | VmAnnotations::COMPILED_LAMBDA_FORM) =>
            {
                Inlining::Always
            }
            _ if method.name() == vibe_bootstraps::LINK => Inlining::Always,
            _ => Inlining::IfProfitable,
        };
        MethodInfo {
            rom: method.rom(),
            holder: self.keys.class_key(method.class),
            is_boot: method.class.loader.is_boot(),
            inlining,
        }
    }

    fn field(&mut self, field: FieldKey) -> FieldInfo {
        let field = self.keys[field];
        let is =
            |class: &str, name: &str| field.class.name() == class.as_bytes() && field.rom().name() == name.as_bytes();
        let is_stable = field.rom().vm_annotations().contains(VmAnnotations::STABLE);
        let constancy = match is_trusted_final(field) {
            _ if is(jdk::CallSite.name, "target") => Constancy::CallSiteTarget,
            true if !field.is_static() => Constancy::Fixed,
            is_final if is_final || is_stable => Constancy::Settles,
            _ => Constancy::Variable,
        };
        FieldInfo {
            holder: self.keys.class_key(field.class),
            kind: field.kind(),
            offset: field.offset() as u32,
            // The collector clears a referent behind the program's back.
            is_volatile: field.flags().contains(AccessFlags::VOLATILE) || is("java/lang/ref/Reference", "referent"),
            constancy,
            stable_dimensions: if is_stable { descriptor::dimensions(field.rom().descriptor()) as u8 } else { 0 },
        }
    }

    fn selector(&mut self, selector: SelectorKey) -> SelectorInfo {
        let selector = self.keys[selector];
        let method = MethodKey(self.keys.numbers[&(selector.method.address(), None)]);
        SelectorInfo { method, class: self.keys.class_key(selector.owner), is_bound: selector.record.sole_target != 0 }
    }

    fn profile(&mut self, method: MethodKey) -> Profile {
        self.keys[method].profile()
    }
}
