//! The rules for instructions that use a field or method (JVMS 4.10.1.8, 4.10.1.9).

use vibe_classfile::bytecode::{InvokeKind, mnemonic};
use vibe_classfile::{Constant, MemberRef, version};

use crate::Verified;
use crate::method::Verifier;
use crate::report::{Origin, Reason};
use crate::types::{Reference, Type};

impl<'a> Verifier<'a> {
    /// The field at `index`, and the type of its value.
    #[inline(always)]
    fn field(&mut self, index: u16) -> Verified<(MemberRef<'a>, Type)> {
        let Constant::Field(field) = self.class.constant(index) else { return Err(self.bad_constant(index)) };
        Ok((field, self.types.signature(self.class.descriptor_index(index)).result.unwrap_or(Type::Top)))
    }

    pub fn static_field(&mut self, index: u16) -> Verified<Type> {
        self.field(index).map(|(_, value)| value)
    }

    fn field_holder(&mut self, index: u16, field: MemberRef) -> Verified<Reference> {
        let holder = self.types.class(field.class_index);
        if holder.is_array() {
            let class = self.class_name();
            let message = format_args!("Expecting reference to class in class {class} at constant pool index {index}");
            return Err(self.fault(message, Reason::Invalid(Origin::Constant(index, holder))));
        }
        Ok(holder)
    }

    pub fn get_field(&mut self, index: u16) -> Verified {
        let (field, value) = self.field(index)?;
        let holder = self.field_holder(index, field)?;
        let object = self.pop_slot(holder.into())?;
        self.check_protected(index, field, object)?;
        self.push(value)
    }

    pub fn put_field(&mut self, index: u16) -> Verified {
        let (field, value) = self.field(index)?;
        let holder = self.field_holder(index, field)?;
        self.pop(value)?;
        let object = self.pop_any()?;
        // A constructor may set its class's own fields before it calls another.
        let is_own = || holder == self.types.this && self.class.find_field(field.name, field.descriptor).is_some();
        if object == Type::UninitializedThis && is_own() {
            return Ok(());
        }
        if !self.is_assignable(object, holder.into())? {
            return Err(self.bad_operand(Some(Origin::Constant(index, holder))));
        }
        self.check_protected(index, field, object)
    }

    fn check_protected(&mut self, index: u16, member: MemberRef, object: Type) -> Verified {
        if self.may_use_on(index, member, object)? {
            return Ok(());
        }
        let opcode = mnemonic(self.code.bytes[usize::from(self.bci)]);
        let reason = Reason::Mismatch(self.frame.popped(), self.types.this.into());
        Err(self.fault(format_args!("Bad access to protected data in {opcode}"), reason))
    }

    /// A protected member from another package may be used only on an object of this class.
    fn may_use_on(&mut self, index: u16, member: MemberRef, object: Type) -> Verified<bool> {
        let this = self.types.this;
        let Type::Reference(object) = object else { return Ok(true) };
        if object == this || !self.answers.is_foreign_protected(index, member)? {
            return Ok(true);
        }
        // Arrays make `clone` public.
        if object.is_array() && member.name == b"clone" && member.class == b"java/lang/Object" {
            return Ok(true);
        }
        // Though any object passes for an interface, that must not open `Object`'s members on all of them.
        Ok(self.is_subtype(object, this)? && object != Reference::OBJECT)
    }

    pub fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verified {
        use InvokeKind::{Dynamic, Interface, Special, Static, Virtual};
        let has_interface_bodies = self.class.major_version() >= version::JAVA_8;
        let (name, method) = match (kind, self.class.constant(index)) {
            (Dynamic, Constant::InvokeDynamic(site)) => (site.name, None),
            (Virtual | Special | Static, Constant::Method(method)) | (Interface, Constant::InterfaceMethod(method)) => {
                (method.name, Some(method))
            }
            (Special | Static, Constant::InterfaceMethod(method)) if has_interface_bodies => {
                (method.name, Some(method))
            }
            _ => return Err(self.bad_constant(index)),
        };
        let signature = self.types.signature(self.class.descriptor_index(index));
        self.check_trailing_operands(kind, signature.parameters.len())?;
        let is_constructor = name.starts_with(b"<");
        if is_constructor && (kind != Special || name != b"<init>") {
            return Err(self.bad_code("Illegal call to internal method"));
        }
        if let (Special, false, Some(method)) = (kind, is_constructor, method) {
            self.check_special_holder(method)?;
        }
        for position in signature.parameters.rev() {
            self.pop_slot(self.types.parameter(position))?;
        }
        match method {
            Some(method) if is_constructor => self.construct(index, method)?,
            Some(method) if kind != Static => self.pop_receiver(kind, index, method)?,
            _ => {}
        }
        match signature.result {
            Some(_) if is_constructor => Err(self.bad_code("Return type must be void in <init> method")),
            Some(result) => self.push(result),
            None => Ok(()),
        }
    }

    fn check_trailing_operands(&self, kind: InvokeKind, parameter_slots: usize) -> Verified {
        let operand = |offset| usize::from(self.code.bytes[usize::from(self.bci) + offset]);
        Err(self.bad_code(match kind {
            InvokeKind::Interface if operand(3) != parameter_slots + 1 => {
                "Inconsistent args count operand in invokeinterface"
            }
            InvokeKind::Interface if operand(4) != 0 => "Fourth operand byte of invokeinterface must be zero",
            InvokeKind::Dynamic if operand(3) != 0 || operand(4) != 0 => {
                "Third and fourth operand bytes of invokedynamic must be zero"
            }
            _ => return Ok(()),
        }))
    }

    fn pop_receiver(&mut self, kind: InvokeKind, index: u16, method: MemberRef) -> Verified {
        let wanted = if kind == InvokeKind::Special { self.types.this } else { self.types.class(method.class_index) };
        let receiver = self.pop_slot(wanted.into())?;
        if kind == InvokeKind::Virtual { self.check_protected(index, method, receiver) } else { Ok(()) }
    }

    /// `invokespecial` reaches only this class, its superclasses and its direct interfaces.
    fn check_special_holder(&mut self, method: MemberRef) -> Verified {
        let holder = self.types.class(method.class_index);
        if self.is_this_or_superclass(holder) || holder == Reference::OBJECT || self.is_direct_interface(holder) {
            return Ok(());
        }
        let why = if !self.is_subtype(self.types.this, holder)? {
            "current class isn't assignable to reference class"
        } else if self.is_interface(holder)? {
            "interface method to invoke is not in a direct superinterface"
        } else {
            return Ok(());
        };
        Err(self.bad_code(format_args!("Bad invokespecial instruction: {why}.")))
    }

    fn is_this_or_superclass(&self, class: Reference) -> bool {
        class == self.types.this || Some(class) == self.types.superclass
    }

    fn is_direct_interface(&mut self, class: Reference) -> bool {
        let find = || self.class.interfaces().map(|name| self.types.named(name)).collect();
        self.direct_interfaces.get_or_insert_with(find).contains(&class)
    }

    fn construct(&mut self, index: u16, constructor: MemberRef) -> Verified {
        let holder = self.types.class(constructor.class_index);
        let object = self.pop_reference()?;
        let class = match object {
            Type::UninitializedThis if self.is_this_or_superclass(holder) => self.types.this,
            Type::UninitializedThis => {
                return Err(
                    self.fault("Bad <init> method call", Reason::Mismatch(holder.into(), self.types.this.into()))
                );
            }
            Type::Uninitialized(bci) => self.created_class(bci, index, constructor)?,
            _ => return Err(self.fault("Bad operand type when invoking <init>", Reason::Invalid(self.frame.popped()))),
        };
        // The constructor may throw before or after it has done its work. Either way `this` stays unusable.
        let is_this = object == Type::UninitializedThis;
        self.frame.set_this_is_uninitialized(is_this || self.frame.this_is_uninitialized);
        self.check_handlers()?;
        self.frame.initialize(object, class.into());
        if is_this {
            self.check_handlers()?;
            self.frame.set_this_is_uninitialized(false);
        }
        Ok(())
    }

    /// The class that the `new` at `bci` makes, if this constructor may be called on it.
    fn created_class(&mut self, bci: u16, index: u16, constructor: MemberRef) -> Verified<Reference> {
        let class_index = self.new_at(bci).ok_or_else(|| self.bad_code("Expecting new instruction"))?;
        let (class, holder) = (self.class_constant(class_index)?, self.types.class(constructor.class_index));
        let found = Origin::Constant(class_index, class);
        if class != holder {
            let wanted = Origin::Constant(index, holder);
            Err(self.fault("Call to wrong <init> method", Reason::Mismatch(found, wanted)))
        } else if self.may_use_on(index, constructor, class.into())? {
            Ok(class)
        } else {
            Err(self.fault("Bad access to protected <init> method", Reason::Mismatch(found, self.types.this.into())))
        }
    }
}
