//! Mirrors: the `java.lang.Class` objects, which also hold static fields and resolved constants.

use vibe_classfile::AccessFlags;
use vibe_contract::jdk::{MIRROR_CLASS, MIRROR_STATIC_REFERENCES, MIRROR_WORDS};
use vibe_contract::object::words_for;

use super::{Class, ClassRef};
use crate::object::Generation;
use crate::{Handle, Thread, Throws, jdk};

/// What the definer of a class chooses about its mirror.
#[derive(Clone, Copy, Default)]
pub(crate) struct MirrorFields<'h> {
    pub protection_domain: Option<Handle<'h>>,
    pub class_data: Option<Handle<'h>>,
}

/// Gives `class` its mirror, or discards the class. From here on the class lives only while the mirror does.
pub(crate) fn create_mirror<'s>(t: &mut Thread<'s>, class: ClassRef, fields: MirrorFields) -> Throws<Handle<'s>> {
    let vm = t.vm();
    let java_lang_class = jdk::Class.load(t)?;
    let words = words_for(class.layout.mirror_bytes as usize).max(java_lang_class.record.instance_words as usize);
    let mirror = t.allocate(java_lang_class.header, words, Generation::Old).inspect_err(|_| {
        vm.heap.remove_class(class.record.id);
        vm.classes.remove(class.record.id);
    })?;
    let raw = mirror.get(t);
    raw.write(MIRROR_CLASS, class.address() as i64);
    raw.write(MIRROR_WORDS, words as i32);
    raw.write(MIRROR_STATIC_REFERENCES, class.layout.static_references as i32);
    class.record.mirror.set(raw.to_ref());

    jdk::Class::modifiers.set(t, mirror, class.modifiers().bits());
    jdk::Class::primitive.set(t, mirror, class.is_primitive());
    jdk::Class::classLoader.set(t, mirror, class.loader.object(t));
    jdk::Class::module.set(t, mirror, class.module.object(t));
    jdk::Class::componentType.set(t, mirror, class.component.map(|component| t.mirror(component)));
    jdk::Class::protectionDomain.set(t, mirror, fields.protection_domain);
    jdk::Class::classData.set(t, mirror, fields.class_data);
    Ok(mirror)
}

impl<'s> Thread<'s> {
    #[inline]
    pub fn mirror(&self, class: ClassRef) -> Handle<'s> {
        self.root_ref(class.record.mirror.get()).expect("a class has a mirror")
    }
}

impl Class {
    /// What `Class.getModifiers` gives: a member class's flags are those of its declaration.
    pub fn modifiers(&self) -> AccessFlags {
        let visibility = AccessFlags::PUBLIC | AccessFlags::PROTECTED | AccessFlags::PRIVATE;
        match (self.rom(), self.component) {
            (Some(_), _) => {
                self.own_declaration().map_or(self.flags, |entry| entry.flags)
                    - AccessFlags::SUPER
                    - AccessFlags::MODULE
            }
            (None, Some(component)) => {
                (component.modifiers() & visibility) | AccessFlags::FINAL | AccessFlags::ABSTRACT
            }
            (None, None) => self.flags,
        }
    }
}
