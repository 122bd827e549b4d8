//! Resolving a field or a method, with its checks and their errors (JVMS 5.4.3.2 to 5.4.3.4).

use vibe_classfile::{AccessFlags, descriptor, mutf8};

use super::access::can_access_member;
use super::{describe_place, describe_places};
use crate::class::dotted;
use crate::loading::constrain_descriptor;
use crate::{ClassRef, FieldRef, MethodRef, Thread, Thrown, Throws, jdk};

/// A symbolic reference whose class has been resolved.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub class: ClassRef,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    /// The class that must have access.
    pub accessor: Option<ClassRef>,
    /// The class whose loader must agree with the member's on the descriptor.
    pub constrained: Option<ClassRef>,
}

/// JVMS 2.9.3.
pub fn is_signature_polymorphic(class: ClassRef, name: &[u8]) -> bool {
    polymorphic_declaration(class, name).is_some()
}

fn polymorphic_declaration(class: ClassRef, name: &[u8]) -> Option<MethodRef> {
    if !matches!(class.name(), b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle") {
        return None;
    }
    let is_polymorphic = |flags: AccessFlags| flags.contains(AccessFlags::NATIVE | AccessFlags::VARARGS);
    let found = class.declared().methods().find(|method| is_polymorphic(method.flags()) && method.name() == name);
    Some(class.method(found?.index()))
}

impl Request<'_> {
    pub fn field(self, t: &mut Thread) -> Throws<FieldRef> {
        let Request { class, name, descriptor, .. } = self;
        let Some(field) = class.lookup_field(name, descriptor) else {
            let (kind, name) = (descriptor::java_name(descriptor), mutf8::display(name));
            return Err(t.throw(
                jdk::NoSuchFieldError,
                format_args!("Class {class} does not have member field '{kind} {name}'"),
            ));
        };
        self.check_access(t, field.class, field.flags(), &|| format!("field {field}"))?;
        if let Some(from) = self.constrained {
            constrain_descriptor(t.vm(), descriptor, [from.loader, field.class.loader]).map_err(|type_name| {
                let (holder, type_name) = (field.class, dotted(type_name));
                let message = format!(
                    "loader constraint violation: when resolving field \"{}\" of type {type_name}, the class loader {} of \
                     the current class, {from}, and the class loader {} for the field's defining {}, {holder}, have \
                     different Class objects for type {type_name} ({}; {})",
                    mutf8::display(name),
                    from.loader.describe(t),
                    holder.loader.describe(t),
                    holder.kind_name(),
                    describe_place(t, from, true),
                    describe_place(t, holder, true),
                );
                t.throw(jdk::LinkageError, message)
            })?;
        }
        Ok(field)
    }

    /// For a signature polymorphic method this gives its declaration.
    pub fn method(self, t: &mut Thread, is_interface: bool) -> Throws<MethodRef> {
        let Request { class, name, descriptor, .. } = self;
        if class.is_interface() != is_interface {
            let (found, expected) = if is_interface { ("class", "interface") } else { ("interface", "class") };
            let message = format!("Found {found} {class}, but {expected} was expected");
            return Err(t.throw(jdk::IncompatibleClassChangeError, message));
        }
        let found = polymorphic_declaration(class, name).or_else(|| class.lookup_method(name, descriptor));
        let Some(method) = found.filter(|method| name != b"<init>" || method.class == class) else {
            return Err(self.no_such_method(t));
        };
        // An array's `clone` is public.
        let flags = if class.is_array() && name == b"clone" { AccessFlags::PUBLIC } else { method.flags };
        self.check_access(t, method.class, flags, &|| format!("method '{method}'"))?;
        if let Some(from) = self.constrained {
            constrain_descriptor(t.vm(), method.descriptor(), [from.loader, method.class.loader]).map_err(|type_name| {
                let message = format!(
                    "loader constraint violation: when resolving {}method '{}' the class loader {} of the current class, \
                     {}, and the class loader {} for the method's defining class, {}, have different Class objects for \
                     the type {} used in the signature ({}; {})",
                    if is_interface { "interface " } else { "" },
                    class.signature(name, descriptor),
                    from.loader.describe(t),
                    mutf8::display(from.name()),
                    method.class.loader.describe(t),
                    mutf8::display(method.class.name()),
                    mutf8::display(type_name),
                    describe_place(t, from, true),
                    describe_place(t, method.class, true),
                );
                t.throw(jdk::LinkageError, message)
            })?;
        }
        Ok(method)
    }

    fn no_such_method(self, t: &mut Thread) -> Thrown {
        t.throw(jdk::NoSuchMethodError, format_args!("'{}'", self.class.signature(self.name, self.descriptor)))
    }

    fn check_access(
        self,
        t: &mut Thread,
        holder: ClassRef,
        flags: AccessFlags,
        member: &dyn Fn() -> String,
    ) -> Throws<()> {
        let Some(from) = self.accessor else { return Ok(()) };
        if can_access_member(t, from, self.class, holder, flags)? {
            return Ok(());
        }
        let words = [
            (AccessFlags::ABSTRACT, "abstract "),
            (AccessFlags::PROTECTED, "protected "),
            (AccessFlags::PRIVATE, "private "),
        ];
        let modifiers: String =
            words.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, word)| word).collect();
        let places = describe_places(t, from, holder, false);
        let mut message = format!("class {from} tried to access {modifiers}{} ({places})", member());
        if flags.contains(AccessFlags::PRIVATE) {
            message.extend(
                [from, holder].into_iter().filter_map(ClassRef::nest_problem).map(|problem| format!(", ({problem})")),
            );
        }
        Err(t.throw(jdk::IllegalAccessError, message))
    }
}

impl MethodRef {
    /// Fails unless the method is static exactly if the instruction expects that.
    pub fn expect_static(self, t: &mut Thread, is_static: bool) -> Throws<MethodRef> {
        let problem = match (is_static, self.is_static()) {
            (true, false) => "Expected static method",
            (false, true) if self.class.is_interface() => "Expected instance not static method",
            (false, true) => "Expecting non-static method",
            _ => return Ok(self),
        };
        Err(t.throw(jdk::IncompatibleClassChangeError, format_args!("{problem} '{self}'")))
    }
}
