//! The classes that a class's attributes name: inner and outer classes, nestmates and permitted subclasses.

use vibe_classfile::InnerClass;

use crate::{Class, ClassRef, Thread, Thrown, Throws, jdk};

impl Class {
    fn inner_classes(&self) -> impl Iterator<Item = InnerClass<'_>> {
        self.rom().into_iter().flat_map(|rom| rom.inner_classes()).filter(|entry| entry.inner != 0)
    }

    /// Whether one of this class's constants has the name of `class`. It may yet resolve to another.
    fn names(&self, index: u16, class: &Class) -> bool {
        let rom = self.declared();
        class.name() == if index == rom.this_class_index() { self.name() } else { rom.class_name(index) }
    }

    /// What the `InnerClasses` attribute says of this class itself.
    pub fn own_declaration(&self) -> Option<InnerClass<'_>> {
        self.inner_classes().find(|entry| self.names(entry.inner, self))
    }
}

fn throw_disagreement(t: &mut Thread, outer: ClassRef, inner: ClassRef) -> Thrown {
    t.throw(jdk::IncompatibleClassChangeError, format_args!("{outer} and {inner} disagree on InnerClasses attribute"))
}

impl ClassRef {
    fn refers_to(self, t: &mut Thread, index: u16, class: ClassRef) -> Throws<bool> {
        Ok(self.names(index, &class) && self.resolve_class(t, index)? == class)
    }

    /// `Class.getDeclaredClasses`.
    pub fn member_classes(self, t: &mut Thread) -> Throws<Vec<ClassRef>> {
        let is_member = |entry: &InnerClass| entry.outer.is_some_and(|outer| self.names(outer, &self));
        self.inner_classes().filter(is_member).map(|entry| self.resolve_class(t, entry.inner)).collect()
    }

    /// The class of which this one is a member. Whatever encloses it must know of it.
    pub fn declaring_class(self, t: &mut Thread) -> Throws<Option<ClassRef>> {
        let Some(declaration) = self.own_declaration() else { return Ok(None) };
        let enclosing = || Some(self.declared().enclosing_method()?.class);
        let Some(outer) = declaration.outer.or_else(enclosing) else { return Ok(None) };
        let (outer, is_member) = (self.resolve_class(t, outer)?, declaration.outer.is_some());
        for entry in outer.inner_classes() {
            let is_alike = entry.outer.map_or(!is_member, |index| is_member && outer.names(index, &outer));
            if is_alike && outer.refers_to(t, entry.inner, self)? {
                return Ok(is_member.then_some(outer));
            }
        }
        Err(throw_disagreement(t, outer, self))
    }

    /// The host of this class's nest, then the members that it lists and that agree.
    pub fn nest_members(self, t: &mut Thread) -> Throws<Vec<ClassRef>> {
        let host = self.nest_host(t)?;
        let mut members = vec![host];
        for member in host.resolvable(t, host.rom().into_iter().flat_map(|rom| rom.nest_members()))? {
            if member.nest_host(t)? == host {
                members.push(member);
            }
        }
        Ok(members)
    }

    /// `None` unless the class is sealed.
    pub fn permitted_subclasses(self, t: &mut Thread) -> Throws<Option<Vec<ClassRef>>> {
        self.rom().and_then(|rom| rom.permitted_subclasses()).map(|indexes| self.resolvable(t, indexes)).transpose()
    }

    /// Resolves constants, and leaves out those that fail or are arrays.
    fn resolvable(self, t: &mut Thread, indexes: impl Iterator<Item = u16>) -> Throws<Vec<ClassRef>> {
        let mut classes = Vec::new();
        for index in indexes {
            match self.resolve_class(t, index) {
                Ok(class) => classes.extend(class.rom().map(|_| class)),
                Err(thrown) => {
                    let error = t.catch(thrown);
                    if jdk::VirtualMachineError.is_instance(t, error) {
                        return Err(t.throw_object(error));
                    }
                }
            }
        }
        Ok(classes)
    }
}
