//! What a class must satisfy towards its supertypes.

use vibe_classfile::{AccessFlags, RomClass, RomMethod, mutf8};

use super::access::{Denial, class_denial, describe_module_denial};
use super::describe_places;
use crate::class::dotted;
use crate::loading::{constrain_descriptor, is_constrained};
use crate::{ClassRef, MethodRef, Thread, Throws, jdk};

/// Checks that a direct supertype permits `class` and is accessible to it (JVMS 5.3.5).
pub(crate) fn check_supertype(t: &mut Thread, class: ClassRef, supertype: ClassRef) -> Throws<()> {
    if let Some(problem) = sealing_problem(t, class, supertype) {
        return Err(t.throw(jdk::IncompatibleClassChangeError, problem));
    }
    let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
    let message = match class_denial(t, &class, &supertype) {
        None => return Ok(()),
        Some(Denial::PackagePrivate) => {
            let abstractness = if supertype.kind_name() == "abstract class" { "abstract " } else { "" };
            let places = describe_places(t, class, supertype, false);
            format!("class {class} cannot access its {abstractness}{role} {supertype} ({places})")
        }
        Some(denial) => {
            format!("{role} access check failed: {}", describe_module_denial(t, &class, &supertype, &denial))
        }
    };
    Err(t.throw(jdk::IllegalAccessError, message))
}

fn sealing_problem(t: &Thread, class: ClassRef, sealed: ClassRef) -> Option<String> {
    let mut permitted = sealed.declared().permitted_subclasses()?;
    let module = |class: ClassRef| {
        format!("module '{}' with loader {}", class.module.name().unwrap_or("unnamed module"), class.loader.describe(t))
    };
    let package = |class: ClassRef| {
        let name =
            if class.package().is_empty() { "unnamed".into() } else { mutf8::display(class.package()).into_owned() };
        format!("package '{name}' with classloader {}", class.loader.describe(t))
    };
    if class.module != sealed.module {
        let (own, other) = (module(class), module(sealed));
        Some(format!("Failed same module check: subclass {class} is in {own}, and sealed class {sealed} is in {other}"))
    } else if !class.is_public() && !class.is_in_package_of(&sealed) {
        let (own, other) = (package(class), package(sealed));
        Some(format!(
            "Failed same package check: non-public subclass {class} is in {own}, and sealed class {sealed} is in {other}"
        ))
    } else {
        (!permitted.any(|index| sealed.declared().class_name(index) == class.name())).then(|| {
            format!("Failed listed permitted subclass check: class {class} is not a permitted subclass of {sealed}")
        })
    }
}

/// The methods that can override or be overridden.
fn virtual_methods(rom: &RomClass) -> impl Iterator<Item = RomMethod<'_>> {
    let is_virtual = |method: &RomMethod| !method.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE);
    rom.methods().filter(move |method| is_virtual(method) && !method.name().starts_with(b"<"))
}

/// The method of `class` that overrides `inherited`, which `holder` declares.
fn overrider_in(class: ClassRef, holder: ClassRef, inherited: RomMethod) -> Option<MethodRef> {
    let is_visible = inherited.flags().intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED);
    let method = class.declared_method(inherited.name(), inherited.descriptor())?;
    (!method.is_static() && !method.is_private() && (is_visible || class.is_in_package_of(&holder))).then_some(method)
}

pub(crate) fn forbid_overriding_final(t: &mut Thread, class: ClassRef) -> Throws<()> {
    for ancestor in class.ancestry().skip(1) {
        for inherited in ancestor.final_methods().map(|index| ancestor.declared().method(index)) {
            if overrider_in(class, ancestor, inherited).is_some() {
                let (name, descriptor) = (mutf8::display(inherited.name()), mutf8::display(inherited.descriptor()));
                let message = format!("class {class} overrides final method {ancestor}.{name}{descriptor}");
                return Err(t.throw(jdk::IncompatibleClassChangeError, message));
            }
        }
    }
    Ok(())
}

impl ClassRef {
    fn final_methods<'a>(self) -> impl Iterator<Item = u16> + 'a {
        let is_final = |method: &RomMethod| method.flags().contains(AccessFlags::FINAL);
        let find = || virtual_methods(self.declared()).filter(is_final).map(|method| method.index()).collect();
        self.get().final_methods.get_or_init(find).iter().copied()
    }
}

/// Imposes the loading constraints between methods and those of other loaders that they override (JVMS 5.4.2).
pub(crate) fn constrain_overriders(t: &mut Thread, class: ClassRef) -> Throws<()> {
    let supertypes = || class.ancestry().skip(1).chain(class.all_interfaces().iter().copied());
    let own_methods: Vec<_> =
        virtual_methods(class.declared()).filter(|own| is_constrained(own.descriptor())).collect();
    for supertype in supertypes().filter(|supertype| supertype.loader != class.loader) {
        for own in &own_methods {
            let Some(index) = supertype.declared().find_method(own.name(), own.descriptor()) else { continue };
            let inherited = supertype.declared().method(index);
            if !inherited.flags().intersects(AccessFlags::STATIC | AccessFlags::PRIVATE)
                && let Some(method) = overrider_in(class, supertype, inherited)
            {
                constrain(t, class, method, supertype)?;
            }
        }
    }
    // An inherited method, or another interface's default, may implement an interface for the first time here.
    let is_new = |interface: &ClassRef| class.super_class.is_none_or(|parent| !parent.is_subtype_of(*interface));
    if class.is_interface() || !class.all_interfaces().iter().any(is_new) {
        return Ok(());
    }
    for &interface in class.all_interfaces() {
        if supertypes().all(|supertype| supertype.loader == interface.loader || supertype.super_class.is_none()) {
            continue;
        }
        for wanted in virtual_methods(interface.declared()).filter(|wanted| is_constrained(wanted.descriptor())) {
            if let Some(method) =
                class.lookup_method(wanted.name(), wanted.descriptor()).filter(|&method| is_selected(class, method))
            {
                constrain(t, class, method, interface)?;
            }
        }
    }
    Ok(())
}

/// An abstract method never runs, nor does a default method that conflicts with another.
fn is_selected(class: ClassRef, method: MethodRef) -> bool {
    let defaults = || {
        class.maximally_specific(method.name(), method.descriptor()).into_iter().filter(|other| !other.is_abstract())
    };
    !method.is_abstract() && (!method.class.is_interface() || defaults().count() == 1)
}

fn constrain(t: &mut Thread, class: ClassRef, method: MethodRef, supertype: ClassRef) -> Throws<()> {
    constrain_descriptor(t.vm(), method.descriptor(), [method.class.loader, supertype.loader]).map_err(|name| {
        let (holder, name) = (method.class, dotted(name));
        let (own, other) = (holder.loader.describe(t), supertype.loader.describe(t));
        let overrides = holder == class && class.super_class.is_some_and(|parent| parent.is_subtype_of(supertype));
        let message = if !overrides {
            format!(
                "loader constraint violation in interface itable initialization for class {class}: when selecting \
                 method '{}' the class loader {other} for super interface {supertype}, and the class loader {own} of \
                 the selected method's {}, {holder} have different Class objects for the type {name} used in the \
                 signature ({})",
                supertype.signature(method.name(), method.descriptor()),
                holder.kind_name(),
                describe_places(t, supertype, holder, true),
            )
        } else {
            format!(
                "loader constraint violation for class {class}: when selecting overriding method '{method}' the class \
                 loader {own} of the selected method's type {holder}, and the class loader {other} for its super \
                 type {supertype} have different Class objects for the type {name} used in the signature ({})",
                describe_places(t, holder, supertype, true),
            )
        };
        t.throw(jdk::LinkageError, message)
    })
}
