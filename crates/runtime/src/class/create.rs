//! Making classes whose supertypes are at hand. Nothing here loads or checks anything.

use std::sync::Arc;

use vibe_classfile::{AccessFlags, RomClass, descriptor};
use vibe_contract::class::{ClassId, ClassRecord, Shape, Strength};
use vibe_contract::jdk::REFERENCE_REFERENT;
use vibe_contract::object::{HEADER_BYTES, Header, words_for};

use super::layout::Layout;
use super::{Class, ClassRef, Form, MirrorFields, Origin, Visibility, create_mirror};
use crate::{Kind, LoaderRef, ModuleRef, Thread, Throws, Vm, gc, jdk};

/// A class or interface whose supertypes have been loaded and checked.
pub(crate) struct Definition {
    pub rom: RomClass,
    pub origin: Origin,
    pub needs_verification: bool,
    /// For a hidden class this is the definer's choice, whatever the class file says.
    pub name: Vec<u8>,
    pub visibility: Visibility,
    pub loader: LoaderRef,
    pub module: ModuleRef,
    pub super_class: Option<ClassRef>,
    pub interfaces: Box<[ClassRef]>,
}

fn new_id(t: &mut Thread) -> Throws<ClassId> {
    let heap = &t.vm().heap;
    let id = heap.new_class_id().or_else(|| {
        gc::collect_fully(t);
        heap.new_class_id()
    });
    id.ok_or_else(|| gc::out_of_memory(t, "Compressed class space"))
}

fn all_interfaces(super_class: Option<ClassRef>, interfaces: &[ClassRef]) -> Arc<[ClassRef]> {
    let inherited = super_class.map(|parent| parent.all_interfaces.clone()).unwrap_or_default();
    if interfaces.is_empty() {
        return inherited;
    }
    let indirect = interfaces.iter().flat_map(|interface| interface.all_interfaces());
    let mut all: Vec<ClassRef> = inherited.iter().chain(interfaces).chain(indirect).copied().collect();
    all.sort_unstable_by_key(|interface| interface.record.id.0);
    all.dedup();
    all.into()
}

impl Class {
    /// A class with no fields and no methods, for its maker to fill in.
    fn bare(
        id: ClassId,
        name: Vec<u8>,
        module: ModuleRef,
        super_class: Option<ClassRef>,
        interfaces: Box<[ClassRef]>,
    ) -> Class {
        Class {
            record: ClassRecord {
                subtypes: Default::default(),
                component: 0,
                initializer: Default::default(),
                mirror: Default::default(),
                id,
                instance_words: 0,
                shape: Shape::Instance,
                reference_offsets: Box::default(),
            },
            header: Header::new(id),
            form: Form::Array,
            flags: AccessFlags::PUBLIC | AccessFlags::FINAL | AccessFlags::ABSTRACT,
            loader: module.loader(),
            module,
            super_class,
            all_interfaces: all_interfaces(super_class, &interfaces),
            interfaces,
            component: None,
            name: name.into(),
            depth: super_class.map_or(0, |parent| parent.depth + 1),
            origin: Origin::default(),
            needs_verification: false,
            layout: Layout::default(),
            methods: Box::default(),
            array: Default::default(),
            state: (super::initialize::State::Initialized as u8).into(),
            subtypes: Default::default(),
            pool: Default::default(),
            links: Default::default(),
            nest_host: Default::default(),
            final_methods: Default::default(),
        }
    }
}

impl Definition {
    /// Makes the class, as yet without a mirror.
    pub fn create(self, t: &mut Thread) -> Throws<ClassRef> {
        let Definition {
            rom,
            origin,
            needs_verification,
            mut name,
            visibility,
            loader,
            module,
            super_class,
            interfaces,
        } = self;
        let vm = t.vm();
        let id = if super_class.is_none() { ClassId::OBJECT } else { new_id(t)? };
        if visibility != Visibility::Named {
            name.extend(format!("+0x{:016x}", vm.loaders.next_hidden_number()).bytes());
        }
        let mut class = Class::bare(id, name, module, super_class, interfaces);

        let start = super_class.map_or(HEADER_BYTES as u32, |parent| parent.layout.instance_bytes);
        let statics = *vm.classes.mirror_bytes.get().expect("known before the first class is made");
        let is_jdks = loader.is_boot() && visibility == Visibility::Named;
        let (layout, own_references) = Layout::new(&rom, is_jdks, start, statics);
        let shape = shape(&rom, loader, super_class);
        let inherited = super_class.iter().flat_map(|parent| parent.record.reference_offsets.iter().copied());
        let is_referent = |&offset: &u32| matches!(shape, Shape::Reference(_)) && offset as usize == REFERENCE_REFERENT;
        class.record.reference_offsets =
            inherited.chain(own_references).filter(|offset| !is_referent(offset)).collect();
        class.record.instance_words = words_for(layout.instance_bytes as usize) as u32;
        class.record.shape = shape;
        class.layout = layout;

        if vm.options.finalization && has_finalizer(&rom, super_class) {
            class.header.0 |= Header::FINALIZABLE;
        }
        class.origin = origin.with_supertypes(super_class.iter().chain(&class.interfaces).copied());
        class.flags = rom.flags();
        class.needs_verification = needs_verification;
        class.methods = rom.methods().map(|_| Default::default()).collect();
        class.state = (super::initialize::State::Loaded as u8).into();
        class.form = Form::Declared(rom, visibility);
        Ok(vm.classes.add(&vm.heap, class))
    }
}

fn shape(rom: &RomClass, loader: LoaderRef, super_class: Option<ClassRef>) -> Shape {
    match rom.name() {
        b"java/lang/Class" if loader.is_boot() => Shape::Mirror,
        b"java/lang/ref/SoftReference" if loader.is_boot() => Shape::Reference(Strength::Soft),
        b"java/lang/ref/WeakReference" if loader.is_boot() => Shape::Reference(Strength::Weak),
        b"java/lang/ref/FinalReference" if loader.is_boot() => Shape::Reference(Strength::Final),
        b"java/lang/ref/PhantomReference" if loader.is_boot() => Shape::Reference(Strength::Phantom),
        _ => super_class.map_or(Shape::Instance, |parent| parent.record.shape),
    }
}

/// Whether `finalize` does anything but return.
fn has_finalizer(rom: &RomClass, super_class: Option<ClassRef>) -> bool {
    const RETURN: u8 = 0xb1;
    match rom.find_method(b"finalize", b"()V") {
        Some(index) => rom.method(index).code().is_none_or(|code| code.bytes != [RETURN]),
        None => super_class.is_some_and(|parent| parent.header.has(Header::FINALIZABLE)),
    }
}

fn create_array(vm: &Vm, id: ClassId, component: ClassRef) -> ClassRef {
    let known = |class: jdk::KnownClass| class.loaded(vm).expect("loaded before any array class is made");
    let (name, kind) = ([b"[", &component.descriptor()[..]].concat(), component.kind().expect("not void"));
    let interfaces = Box::new([known(jdk::Cloneable), known(jdk::Serializable)]);
    let mut class = Class::bare(id, name, component.module, Some(known(jdk::JavaObject)), interfaces);
    class.record.shape = Shape::Array(kind);
    class.record.component = if kind == Kind::Reference { component.address() } else { 0 };
    class.component = Some(component);
    class.origin = Origin::of_made("[]", Some(component));
    class.flags.set(AccessFlags::PUBLIC, component.is_public());
    vm.classes.add(&vm.heap, class)
}

/// Makes the primitive types, their arrays and `Object[]`, as yet without mirrors.
pub(crate) fn create_basic_types(t: &mut Thread) -> Throws<()> {
    let vm = t.vm();
    let mut primitives = Vec::new();
    for kind in Kind::PRIMITIVES.map(Some).into_iter().chain([None]) {
        let name = kind.map_or("void", Kind::keyword);
        let class = Class::bare(new_id(t)?, name.into(), vm.loaders.java_base(), None, Box::default());
        let class = vm
            .classes
            .add(&vm.heap, Class { form: Form::Primitive(kind), origin: Origin::of_made(name, None), ..class });
        if let Some(kind) = kind {
            class.array.get_or_init(|| create_array(vm, ClassId::array_of(kind), class));
        }
        primitives.push(class);
    }
    vm.classes.primitives.get_or_init(|| std::array::from_fn(|index| primitives[index]));
    let object = jdk::JavaObject.load(t)?;
    object.array.get_or_init(|| create_array(vm, ClassId::OBJECT_ARRAY, object));
    Ok(())
}

impl ClassRef {
    /// The class of arrays of this type, if there has been one.
    pub fn existing_array_class(self) -> Option<ClassRef> {
        self.array.get().copied()
    }

    /// The class of arrays of this type, which is not `void`.
    pub fn array_class(self, t: &mut Thread) -> Throws<ClassRef> {
        if let Some(array) = self.existing_array_class() {
            return Ok(array);
        }
        if descriptor::dimensions(self.name()) >= descriptor::MAX_DIMENSIONS {
            return Err(t.throw(jdk::IllegalArgumentException, "Wrong number of dimensions"));
        }
        t.scope(|t| {
            let candidate = create_array(t.vm(), new_id(t)?, self);
            create_mirror(t, candidate, MirrorFields::default())?;
            // If another thread was first, nothing refers to ours, and it is unloaded.
            let array = *self.array.get_or_init(|| candidate);
            jdk::Class::vmArray.set(t, t.mirror(self), t.mirror(array));
            Ok(array)
        })
    }
}
