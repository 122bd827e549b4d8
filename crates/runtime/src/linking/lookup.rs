//! Searching a hierarchy for a member by name and descriptor, with no checks.

use smallvec::SmallVec;

use crate::{ClassRef, FieldRef, MethodRef};

impl ClassRef {
    /// Field lookup (JVMS 5.4.3.2): the class, then its superinterfaces, then its superclass.
    pub fn lookup_field(self, name: &[u8], descriptor: &[u8]) -> Option<FieldRef> {
        let mut seen = SmallVec::<[ClassRef; 8]>::new();
        let mut pending = SmallVec::<[ClassRef; 8]>::from_slice(&[self]);
        while let Some(class) = pending.pop() {
            if let Some(field) = class.declared_field(name, descriptor) {
                return Some(field);
            }
            // Without this, a lattice of interfaces would be searched once for each path through it.
            if class.is_interface() && !class.interfaces.is_empty() {
                if seen.contains(&class) {
                    continue;
                }
                seen.push(class);
            }
            pending.extend(class.super_class.filter(|_| !class.is_interface()));
            pending.extend(class.interfaces.iter().rev().copied());
        }
        None
    }

    /// Method lookup in a class (JVMS 5.4.3.3) or an interface (5.4.3.4).
    pub fn lookup_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        let inherited = |method: &MethodRef| {
            method.class == self || !self.is_interface() || method.is_public() && !method.is_static()
        };
        self.ancestry().find_map(|class| class.declared_method(name, descriptor)).filter(inherited).or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
        })
    }

    /// The superinterface methods that no other one overrides.
    pub(super) fn maximally_specific(self, name: &[u8], descriptor: &[u8]) -> SmallVec<[MethodRef; 2]> {
        let mut found = SmallVec::<[MethodRef; 2]>::new();
        let declared = self.all_interfaces().iter().filter_map(|interface| interface.declared_method(name, descriptor));
        for method in declared.filter(|method| !method.is_private() && !method.is_static()) {
            if !found.iter().any(|other| other.class.is_subtype_of(method.class)) {
                found.retain(|other| !method.class.is_subtype_of(other.class));
                found.push(method);
            }
        }
        found
    }
}
