//! Access control (JVMS 5.4.4), and how error messages say where a class is.

use vibe_classfile::AccessFlags;

use crate::class::dotted;
use crate::{Class, ClassRef, Thread, Throws, jdk};

impl Class {
    /// `class`, `abstract class` or `interface`.
    pub fn kind_name(&self) -> &'static str {
        match self.flags {
            flags if flags.contains(AccessFlags::INTERFACE) => "interface",
            flags if flags.contains(AccessFlags::ABSTRACT) && self.rom().is_some() => "abstract class",
            _ => "class",
        }
    }
}

fn module_and_loader(t: &Thread, class: ClassRef, with_parent: bool) -> String {
    let (module, loader) = (class.module, class.loader);
    let is_jdks = module.location.get().is_some_and(|location| location.starts_with("jrt:/"));
    let version = module.version.get().filter(|_| !is_jdks).map(|version| format!("@{version}")).unwrap_or_default();
    let mut text = format!("{module}{version} of loader {}", loader.describe(t));
    if let Some(object) = loader.object(t).filter(|_| with_parent && !loader.is_permanent) {
        let parent = crate::LoaderRef::of(t, jdk::ClassLoader::parent.get(t, object));
        text += &format!(", parent loader {}", parent.describe(t));
    }
    text
}

/// `p.C is in module m of loader 'app'`.
pub fn describe_place(t: &Thread, class: ClassRef, with_parent: bool) -> String {
    format!("{class} is in {}", module_and_loader(t, class, with_parent))
}

/// Where two classes are, in one clause if they are in one module.
pub fn describe_places(t: &Thread, first: ClassRef, second: ClassRef, with_parent: bool) -> String {
    if first.module == second.module {
        format!("{first} and {second} are in {}", module_and_loader(t, second, with_parent))
    } else {
        format!("{}; {}", describe_place(t, first, with_parent), describe_place(t, second, with_parent))
    }
}

pub(super) enum Denial {
    PackagePrivate,
    Unread,
    Unexported,
}

pub(super) fn class_denial(t: &Thread, from: &Class, class: &Class) -> Option<Denial> {
    let class = class.element();
    if !class.is_public() {
        return (!from.is_in_package_of(class)).then_some(Denial::PackagePrivate);
    }
    if from.module == class.module || class.is_primitive() || !t.vm().loaders.java_base().is_defined() {
        return None;
    }
    if !from.module.can_read(&class.module) {
        return Some(Denial::Unread);
    }
    (!class.module.exports(class.package(), &from.module)).then_some(Denial::Unexported)
}

/// The message for a denial that is due to modules.
pub(super) fn describe_module_denial(t: &Thread, from: &Class, class: &Class, denial: &Denial) -> String {
    let describe = |class: &Class| match class.module.object(t).filter(|_| class.module.name().is_none()) {
        Some(object) => format!("unnamed module @0x{:08x}", t.identity_hash(object)),
        None => class.module.to_string(),
    };
    let (reader, target) = (describe(from), describe(class));
    let reason = match denial {
        Denial::Unread => format!("{reader} does not read {target}"),
        _ => format!("{target} does not export {} to {reader}", dotted(class.package())),
    };
    format!("class {from} (in {reader}) cannot access class {class} (in {target}) because {reason}")
}

pub fn can_access_class(t: &Thread, from: &Class, class: &Class) -> bool {
    class_denial(t, from, class).is_none()
}

pub fn check_class_access(t: &mut Thread, from: ClassRef, class: ClassRef) -> Throws<()> {
    let element = ClassRef::new(class.element());
    let message = match class_denial(t, &from, &element) {
        None => return Ok(()),
        Some(Denial::PackagePrivate) => {
            format!("failed to access class {element} from class {from} ({})", describe_places(t, element, from, false))
        }
        Some(denial) => describe_module_denial(t, &from, &element, &denial),
    };
    Err(t.throw(jdk::IllegalAccessError, message))
}

/// Whether `from` may use a member that `holder` declares, and that it reached through `through`.
pub(super) fn can_access_member(
    t: &mut Thread,
    from: ClassRef,
    through: ClassRef,
    holder: ClassRef,
    flags: AccessFlags,
) -> Throws<bool> {
    if flags.contains(AccessFlags::PUBLIC) || from == holder {
        return Ok(true);
    }
    if flags.contains(AccessFlags::PRIVATE) {
        return Ok(from.nest_host(t)? == holder.nest_host(t)?);
    }
    let is_related = flags.contains(AccessFlags::STATIC) || through.is_subtype_of(from) || from.is_subtype_of(through);
    let is_inherited = !from.is_interface() && from.is_subtype_of(holder) && is_related;
    Ok(flags.contains(AccessFlags::PROTECTED) && is_inherited || from.is_in_package_of(&holder))
}

impl ClassRef {
    /// The class itself, if it names no host or one that does not accept it.
    pub fn nest_host(self, t: &mut Thread) -> Throws<ClassRef> {
        if let Some(&host) = self.nest_host.get() {
            return Ok(host);
        }
        let Some(index) = self.rom().and_then(|rom| rom.nest_host()) else { return Ok(self) };
        let host = t.scope(|t| {
            let (this, host_name) = (self.loader.describe(t), dotted(self.declared().class_name(index)));
            let problem = match self.resolve_class(t, index) {
                Ok(host) => {
                    let lists_this = |rom: &vibe_classfile::RomClass| {
                        rom.nest_members().any(|member| rom.class_name(member) == self.name())
                    };
                    let reason = match host.rom() {
                        _ if !host.is_in_package_of(&self) => "types are in different packages",
                        Some(rom) if lists_this(rom) => return Ok(host),
                        Some(_) => "current type is not listed as a nest member",
                        None => "host is not an instance class",
                    };
                    let other = host.loader.describe(t);
                    format!(
                        "Type {self} (loader: {this}) is not a nest member of type {host} (loader: {other}): {reason}"
                    )
                }
                Err(thrown) => {
                    let error = t.catch(thrown);
                    if jdk::VirtualMachineError.is_instance(t, error) {
                        return Err(t.throw_object(error));
                    }
                    format!(
                        "Nest host resolution of {self} with host {host_name} failed: {}",
                        crate::exception::describe(t, error)
                    )
                }
            };
            self.links().lock().nest_problem = Some(problem);
            Ok(self)
        })?;
        Ok(*self.nest_host.get_or_init(|| host))
    }

    /// Why the class is not in the nest that it names.
    pub(super) fn nest_problem(self) -> Option<String> {
        self.links.get()?.lock().nest_problem.clone()
    }
}
