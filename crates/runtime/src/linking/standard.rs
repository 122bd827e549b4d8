//! Linking the ordinary uses of the JDK's own bootstrap methods without running them.
//!
//! This resolves all that the JDK would, and leaves to the JDK whatever is unusual or wrong.

use vibe_bootstraps::{Hierarchy, Implementation, LINK, Label, Lambda};
use vibe_classfile::{AccessFlags, Constant, DynamicRef, MemberRef, VmAnnotations, descriptor};

use super::dynamic::{Invoker, accessible_class};
use super::is_signature_polymorphic;
use crate::loading::{self, HiddenOptions, NewClass};
use crate::{ClassRef, Thread, Throws, jdk};

// Kinds of method handle (JVMS 5.4.3.5).
const GET_FIELD: u8 = 1;
const INVOKE_STATIC: u8 = 6;
const INVOKE_SPECIAL: u8 = 7;

// The flags of `altMetafactory`.
const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;

/// Properties that start so steer or observe what the JDK spins.
const SETTINGS: [&str; 3] = ["java.lang.invoke.", "jdk.invoke.", "jdk.internal.lambda."];

struct Site<'a, 't, 's> {
    t: &'t mut Thread<'s>,
    caller: ClassRef,
    call: DynamicRef<'a>,
    arguments: std::vec::IntoIter<u16>,
}

/// `None` leaves the call site to the JDK.
pub(super) fn link(t: &mut Thread, caller: ClassRef, index: u16) -> Throws<Option<Invoker>> {
    let is_set = |(key, _): &(Vec<u8>, Vec<u8>)| SETTINGS.iter().any(|prefix| key.starts_with(prefix.as_bytes()));
    // No other class can name a hidden one.
    if caller.is_hidden() || t.vm().options.properties.iter().any(is_set) {
        return Ok(None);
    }
    let call = caller.get().declared().dynamic_ref(index);
    let bootstrap = caller.declared().bootstrap_method(call.bootstrap);
    let mut site = Site { t, caller, call, arguments: bootstrap.arguments.collect::<Vec<_>>().into_iter() };
    let Some((bytes, host)) = site.write_class(bootstrap.handle) else {
        // The JDK meets a linkage error again, and reports it in its own way.
        return t
            .check_exception()
            .map(|()| None)
            .or_else(|thrown| t.catch_only(thrown, jdk::LinkageError).map(|_| None));
    };
    let is_nestmate = host == caller;
    let hidden = HiddenOptions {
        nest_host: is_nestmate.then(|| caller.nest_host(t)).transpose()?,
        is_strong: is_nestmate,
        is_privileged: false,
        class_data: None,
    };
    let source = t.vm().options.verbose_class.then(|| caller.to_string());
    let protection_domain = jdk::Class::protectionDomain.get(t, t.mirror(host));
    let new = NewClass {
        hidden: Some(hidden),
        protection_domain,
        source: source.as_deref(),
        is_generated: true,
        ..NewClass::new(host.loader, bytes.into())
    };
    let class = loading::define(t, new)?;
    class.initialize(t)?;
    let method = class
        .method(class.declared().methods().find(|method| method.name() == LINK).expect("it has been written").index());
    let takes_instance =
        descriptor::parameters(method.descriptor()).count() > descriptor::parameters(call.descriptor).count();
    let instance = takes_instance.then(|| t.new_instance(class)).transpose()?;
    Invoker::kept_by(t, caller, method, instance).map(Some)
}

impl<'a> Site<'a, '_, '_> {
    /// Also gives the class in whose package the new one belongs.
    fn write_class(&mut self, handle: u16) -> Option<(Vec<u8>, ClassRef)> {
        let (INVOKE_STATIC, reference, member) = self.handle_at(handle)? else { return None };
        let write = match (member.class.strip_prefix(b"java/lang/")?, member.name) {
            (b"invoke/LambdaMetafactory", b"metafactory") => |site: &mut Self| site.lambda(false),
            (b"invoke/LambdaMetafactory", b"altMetafactory") => |site: &mut Self| site.lambda(true),
            (b"invoke/StringConcatFactory", b"makeConcatWithConstants") => Self::concatenation,
            (b"runtime/ObjectMethods", b"bootstrap") => Self::record_method,
            (b"runtime/SwitchBootstraps", b"typeSwitch") => Self::type_switch,
            _ => return None,
        };
        let holder = self.caller.resolve_method(self.t, reference).ok().filter(|method| method.is_static())?.class;
        self.resolve_types(self.call.descriptor).filter(|()| holder.loader.is_boot())?;
        let bytes = write(self).filter(|_| self.arguments.len() == 0)?;
        Some((
            bytes,
            if member.name == b"makeConcatWithConstants" { jdk::String.loaded(self.t.vm())? } else { self.caller },
        ))
    }

    fn constant(&self, index: u16) -> Constant<'a> {
        self.caller.get().declared().constant(index)
    }

    fn handle_at(&self, index: u16) -> Option<(u8, u16, MemberRef<'a>)> {
        let Constant::MethodHandle { kind, reference } = self.constant(index) else { return None };
        Some((kind, reference, self.caller.get().declared().member_ref(reference)))
    }

    fn next(&mut self) -> Option<Constant<'a>> {
        self.arguments.next().map(|index| self.constant(index))
    }

    fn next_int(&mut self) -> Option<i32> {
        if let Constant::Integer(value) = self.next()? { Some(value) } else { None }
    }

    fn next_text(&mut self) -> Option<&'a [u8]> {
        if let Constant::String(text) = self.next()? { Some(text) } else { None }
    }

    fn next_class(&mut self) -> Option<ClassRef> {
        let index = self.arguments.next().filter(|&index| matches!(self.constant(index), Constant::Class(_)))?;
        self.caller.resolve_class(self.t, index).ok()
    }

    fn next_method_type(&mut self) -> Option<&'a [u8]> {
        let Constant::MethodType(method_type) = self.next()? else { return None };
        self.resolve_types(method_type).map(|()| method_type)
    }

    /// As making a `MethodType` would.
    fn resolve_types(&mut self, method_type: &[u8]) -> Option<()> {
        let mut types = descriptor::parameters(method_type).chain([descriptor::return_type(method_type)]);
        types.try_for_each(|own| accessible_class(self.t, self.caller, own).ok().map(drop))
    }

    /// A count, and then so many items, if the flag is set.
    fn next_list<T>(&mut self, is_present: bool, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = if is_present { u16::try_from(self.next_int()?).ok()? } else { 0 };
        (0..count).map(|_| item(self)).collect()
    }

    fn lambda(&mut self, has_flags: bool) -> Option<Vec<u8>> {
        let (erased, handle) = (self.next_method_type()?, self.arguments.next()?);
        let (implementation, is_declared_there) = self.implementation(handle)?;
        let (exact_type, flags) = (self.next_method_type()?, if has_flags { self.next_int()? } else { 0 });
        let markers = self.next_list(flags & MARKERS != 0, |site| {
            Some(site.next_class().filter(|class| class.is_interface())?.get().name())
        })?;
        let bridges = self.next_list(flags & BRIDGES != 0, Self::next_method_type)?;
        let (DynamicRef { name, descriptor: factory_type, .. }, is_serializable) =
            (self.call, flags & SERIALIZABLE != 0);
        let interface = accessible_class(self.t, self.caller, descriptor::return_type(factory_type)).ok()?;
        // A serialised lambda names the class that declares its method.
        let is_ordinary =
            interface.is_interface() && !name.starts_with(b"<") && (is_declared_there || !is_serializable);
        let erased_types = [vec![erased], bridges].concat();
        let caller = self.caller.get().name();
        is_ordinary.then(|| {
            Lambda { caller, name, factory_type, erased_types, exact_type, implementation, is_serializable, markers }
                .write(self)
        })?
    }

    /// Also tells whether the class that the handle names declares the method.
    fn implementation(&mut self, handle: u16) -> Option<((Implementation, MemberRef<'a>), bool)> {
        let (kind, reference, member) =
            self.handle_at(handle).filter(|handle| handle.2.descriptor.starts_with(b"("))?;
        let (method, named) = (
            self.caller.resolve_method(self.t, reference).ok()?,
            self.caller.resolved_class(self.t, member.class_index)?,
        );
        self.resolve_types(member.descriptor)?;
        let how = match (method.is_static(), method.is_constructor(), member.is_interface) {
            (true, ..) => Implementation::Static,
            (_, true, _) => Implementation::Constructor,
            (.., true) => Implementation::Interface,
            _ => Implementation::Virtual,
        };
        // Old compilers call a private method specially.
        let is_own_private =
            kind == INVOKE_SPECIAL && method.is_private() && named == self.caller && method.class == named;
        let is_fit =
            kind == how as u8 || is_own_private && matches!(how, Implementation::Virtual | Implementation::Interface);
        // The lambda's class has neither the caller's identity nor its rights as a subclass.
        let needs_handle = method.annotations.contains(VmAnnotations::CALLER_SENSITIVE)
            || method.flags.contains(AccessFlags::PROTECTED) && !method.class.is_in_package_of(&self.caller)
            || is_signature_polymorphic(method.class, member.name)
            || named.is_array();
        (is_fit && !needs_handle && (how != Implementation::Constructor || named.is_instantiable()))
            .then_some(((how, member), method.class == named))
    }

    fn concatenation(&mut self) -> Option<Vec<u8>> {
        let recipe = self.next_text()?;
        let constants: Vec<_> = (0..self.arguments.len()).map(|_| self.next_text()).collect::<Option<_>>()?;
        vibe_bootstraps::concatenation(self.call.descriptor, recipe, &constants)
    }

    fn record_method(&mut self) -> Option<Vec<u8>> {
        let (record, names) = (self.next_class().filter(|&class| class == self.caller)?, self.next_text()?);
        let fields = std::mem::take(&mut self.arguments).map(|handle| {
            let (GET_FIELD, reference, member) = self.handle_at(handle)? else { return None };
            let field = record.resolve_field(self.t, reference).ok()?;
            accessible_class(self.t, record, member.descriptor).ok()?;
            (field.class == record && member.class == record.name() && !field.is_static()).then_some(member)
        });
        let fields: Vec<_> = fields.collect::<Option<_>>()?;
        vibe_bootstraps::record_method(record.name(), self.call.name, self.call.descriptor, names, &fields)
    }

    fn type_switch(&mut self) -> Option<Vec<u8>> {
        let labels = (0..self.arguments.len()).map(|_| match self.constant(self.arguments.as_slice()[0]) {
            Constant::String(_) => self.next_text().map(Label::String),
            _ => self.next_class().map(|class| Label::Class(class.get().name())),
        });
        let labels: Vec<_> = labels.collect::<Option<_>>()?;
        vibe_bootstraps::type_switch(self.caller.name(), self.call.descriptor, &labels)
    }
}

impl Hierarchy for Site<'_, '_, '_> {
    /// Beside the call site's own types, it is asked about a few of `java.base`.
    fn is_subtype(&mut self, class: &[u8], other: &[u8]) -> bool {
        let [class, other] = [class, other].map(|own| {
            let known =
                descriptor::class_name(own).and_then(|name| loading::find_loaded(self.t, self.caller.loader, name));
            known.or_else(|| {
                loading::class_of_descriptor(self.t, self.t.vm().loaders.boot(), own)
                    .inspect_err(|_| self.t.clear_exception())
                    .ok()
            })
        });
        class.zip(other).is_some_and(|(class, other)| class.is_subtype_of(other))
    }
}
