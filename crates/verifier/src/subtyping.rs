//! Which types may stand in for which (JVMS 4.10.1.2).

use hashbrown::HashMap;
use vibe_classfile::{Kind, MemberRef};

use crate::method::Verifier;
use crate::types::{Reference, Type};
use crate::{Fault, Hierarchy, Verified, VerifyError};

/// The hierarchy, and what it has answered.
pub struct Answers<'a> {
    hierarchy: &'a mut dyn Hierarchy<Error = ()>,
    interfaces: HashMap<Reference, bool>,
    subclasses: HashMap<(Reference, Reference), bool>,
    /// By the member's constant pool index.
    foreign_protected: Vec<Option<bool>>,
}

impl<'a> Answers<'a> {
    pub fn new(hierarchy: &'a mut dyn Hierarchy<Error = ()>, constant_count: u16) -> Self {
        let foreign_protected = vec![None; constant_count.into()];
        Answers { hierarchy, interfaces: HashMap::new(), subclasses: HashMap::new(), foreign_protected }
    }

    pub fn is_foreign_protected(&mut self, index: u16, member: MemberRef) -> Verified<bool> {
        let known = &mut self.foreign_protected[usize::from(index)];
        let answer = known.map_or_else(|| self.hierarchy.is_foreign_protected(member), Ok).map_err(failed)?;
        Ok(*known.insert(answer))
    }
}

#[cold]
fn failed((): ()) -> Fault {
    Box::new(VerifyError::Hierarchy(()))
}

impl Verifier<'_> {
    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verified<bool> {
        match (from, to) {
            (Type::Reference(from), Type::Reference(to)) if from != to => self.is_subtype(from, to),
            (_, Type::Top) | (Type::Null, Type::Reference(_)) => Ok(true),
            _ => Ok(from == to),
        }
    }

    /// Any object may stand in for an interface: calls check that when they run.
    pub fn is_subtype(&mut self, from: Reference, to: Reference) -> Verified<bool> {
        if from == to {
            return Ok(true);
        }
        let Some(extra_dimensions) = from.dimensions.checked_sub(to.dimensions) else { return Ok(false) };
        let is_primitive = |reference: Reference| reference.element_kind() != Kind::Reference;
        if is_primitive(to) || (extra_dimensions == 0 && is_primitive(from)) {
            return Ok(false);
        }
        let (from, to) = (from.with_dimensions(extra_dimensions), to.with_dimensions(0));
        if to == Reference::OBJECT {
            Ok(true)
        } else if self.is_interface(to)? {
            Ok(!from.is_array() || to == Reference::CLONEABLE || to == Reference::SERIALIZABLE)
        } else {
            Ok(!from.is_array() && self.is_subclass(from, to)?)
        }
    }

    pub fn is_interface(&mut self, class: Reference) -> Verified<bool> {
        let Answers { hierarchy, interfaces, .. } = &mut self.answers;
        if let Some(&known) = interfaces.get(&class) {
            return Ok(known);
        }
        let answer = hierarchy.is_interface(self.types.to_class(class)).map_err(failed)?;
        interfaces.insert(class, answer);
        Ok(answer)
    }

    fn is_subclass(&mut self, class: Reference, superclass: Reference) -> Verified<bool> {
        let Answers { hierarchy, subclasses, .. } = &mut self.answers;
        if let Some(&known) = subclasses.get(&(class, superclass)) {
            return Ok(known);
        }
        let types = &self.types;
        let answer = hierarchy.is_subclass(types.to_class(class), types.to_class(superclass)).map_err(failed)?;
        subclasses.insert((class, superclass), answer);
        Ok(answer)
    }
}
