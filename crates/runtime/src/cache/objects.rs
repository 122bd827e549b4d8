//! A graph of the JDK's own objects, as bytes.
//!
//! An object that a constant static field holds is not copied but named, so that it keeps its one identity and its
//! class's initialiser runs as always. Identity hashes are kept, since the graph's tables are built on them.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use vibe_classfile::{AccessFlags, VmAnnotations};
use vibe_contract::class::Shape;
use vibe_contract::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, HEADER_BYTES, Header, size_shift};

use crate::{ClassRef, FieldRef, Handle, Kind, Raw, Thread, Throws, loading};

const WORD: usize = size_of::<u32>();

/// Stands for an object: 0 for null, and the others in the order of [`Graph::objects`].
pub(super) type Number = u32;

#[derive(Serialize, Deserialize)]
pub(super) struct Graph<'a> {
    /// With the offsets of an instance's references.
    #[serde(borrow)]
    classes: Vec<(&'a [u8], Vec<u16>)>,
    objects: Vec<Object<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Object<'a> {
    class: u16,
    hash: u32,
    #[serde(borrow)]
    source: Source<'a>,
}

#[derive(Serialize, Deserialize)]
enum Source<'a> {
    /// What follows the header, with numbers for references.
    Copy(&'a [u8]),
    /// The index of a static field of the class.
    Constant(u16),
}

/// Decides what is copied.
pub(super) struct Rules {
    /// Whether an object is copied though this constant holds it.
    pub is_copied: fn(FieldRef, Raw) -> bool,
    /// Whether an instance field is left zero.
    pub is_omitted: fn(FieldRef) -> bool,
}

/// Numbers objects as it meets them. No other thread is changing them.
pub(super) struct Writer<'t> {
    rules: Rules,
    constants: HashMap<usize, FieldRef>,
    numbers: HashMap<usize, Number>,
    met: Vec<Raw<'t>>,
}

impl<'t> Writer<'t> {
    pub fn new(t: &'t Thread, rules: Rules) -> Self {
        let is_constant = |field: &FieldRef| {
            field.is_static()
                && field.kind() == Kind::Reference
                && (field.is_trusted_final() || field.rom().vm_annotations().contains(VmAnnotations::STABLE))
        };
        let mut classes = t.vm().classes.snapshot();
        classes.retain(|class| class.rom().is_some() && class.is_initialized());
        // Of several holders the earliest counts, which is the cheapest to initialise.
        let constants = classes.iter().rev().flat_map(|class| class.declared_fields()).filter(is_constant);
        let constants = constants.filter_map(|field| {
            let object = t.raw(field.class.record.mirror.get())?.reference(field.offset())?;
            (!(rules.is_copied)(field, object)).then_some((object.address(), field))
        });
        Writer { constants: constants.collect(), rules, numbers: HashMap::new(), met: Vec::new() }
    }

    pub fn number(&mut self, object: Option<Raw<'t>>) -> Number {
        object.map_or(0, |object| {
            *self.numbers.entry(object.address()).or_insert_with(|| {
                self.met.push(object);
                self.met.len() as Number
            })
        })
    }

    /// The offset and kind of each field that is copied.
    fn fields_of(&self, class: ClassRef) -> Vec<(usize, Kind)> {
        let fields = class.ancestry().filter(|class| class.rom().is_some()).flat_map(ClassRef::declared_fields);
        let fields = fields.filter(|&field| !field.flags().contains(AccessFlags::STATIC));
        fields.filter(|&field| !(self.rules.is_omitted)(field)).map(|field| (field.offset(), field.kind())).collect()
    }

    fn copy(&mut self, object: Raw<'t>, fields: &[(usize, Kind)]) -> Vec<u8> {
        let mut bytes = vec![0; object.size_in_bytes()];
        let mut copy = |offset: usize, kind: Kind| match kind {
            Kind::Reference => {
                bytes[offset..offset + WORD].copy_from_slice(&self.number(object.reference(offset)).to_ne_bytes())
            }
            _ => (offset..offset + (1 << size_shift(kind))).for_each(|at| bytes[at] = object.read::<i8>(at) as u8),
        };
        fields.iter().for_each(|&(offset, kind)| copy(offset, kind));
        if let Some(kind) = object.class().element_kind() {
            copy(ARRAY_LENGTH_OFFSET, Kind::Int);
            (0..object.length()).for_each(|index| copy(object.element_offset(kind, index, 1), kind));
        }
        bytes.split_off(HEADER_BYTES)
    }

    /// Appends all that the numbered objects reach. Gives the class of one that cannot be stored.
    pub fn finish(mut self, out: Vec<u8>) -> Result<Vec<u8>, ClassRef> {
        let (mut classes, mut objects) = (Vec::<(ClassRef, Vec<(usize, Kind)>)>::new(), Vec::new());
        while let Some(&object) = self.met.get(objects.len()) {
            let constant = self.constants.get(&object.address()).copied();
            let class = constant.map_or(object.class(), |field| field.class);
            let is_plain = matches!(class.record.shape, Shape::Instance | Shape::Array(_)) || constant.is_some();
            if !is_plain || class.is_hidden() || !class.loader.is_boot() || object.header().has(Header::INFLATED) {
                return Err(class);
            }
            let index = classes.iter().position(|known| known.0 == class).unwrap_or_else(|| {
                classes.push((class, self.fields_of(class)));
                classes.len() - 1
            });
            let source = constant.map_or_else(|| Ok(self.copy(object, &classes[index].1)), |field| Err(field.index));
            objects.push((index as u16, object.header().identity(), source));
        }
        let references = |fields: &[(usize, Kind)]| {
            fields.iter().filter(|field| field.1 == Kind::Reference).map(|field| field.0 as u16).collect()
        };
        let graph = Graph {
            classes: classes.iter().map(|(class, fields)| (class.name(), references(fields))).collect(),
            objects: Vec::from_iter(objects.iter().map(|&(class, hash, ref source)| Object {
                class,
                hash,
                source: source.as_ref().map_or_else(|&field| Source::Constant(field), |bytes| Source::Copy(bytes)),
            })),
        };
        Ok(postcard::to_extend(&graph, out).expect("a vector has room"))
    }
}

/// Objects whose classes must be initialised before Java code sees them.
pub(super) struct Restored<'s> {
    pub classes: Vec<ClassRef>,
    objects: Vec<Handle<'s>>,
}

impl<'s> Restored<'s> {
    pub fn get(&self, number: Number) -> Option<Handle<'s>> {
        Some(self.objects[number.checked_sub(1)? as usize])
    }
}

impl Graph<'_> {
    /// `None` if a constant is missing, or has been given another hash.
    pub fn restore<'s>(&self, t: &mut Thread<'s>) -> Throws<Option<Restored<'s>>> {
        let classes = self.classes.iter().map(|(name, _)| loading::load(t, t.vm().loaders.boot(), name));
        let mut restored =
            Restored { classes: classes.collect::<Throws<_>>()?, objects: Vec::with_capacity(self.objects.len()) };
        for &Object { class, hash, ref source } in &self.objects {
            let class = restored.classes[usize::from(class)];
            let object = match *source {
                Source::Copy(bytes) if class.is_array() => {
                    Some(t.new_array(class, word(bytes, ARRAY_LENGTH_OFFSET) as usize)?)
                }
                Source::Copy(_) => Some(t.new_instance(class)?),
                Source::Constant(index) => {
                    class.initialize(t)?;
                    t.mirror(class).get(t).reference(FieldRef { class, index }.offset()).map(|object| t.root(object))
                }
            };
            let Some(object) = object.filter(|object| hash == 0 || give_hash(object.get(t), hash)) else {
                return Ok(None);
            };
            restored.objects.push(object);
        }
        for (stored, object) in self.objects.iter().zip(&restored.objects) {
            let Source::Copy(bytes) = stored.source else { continue };
            let object = object.get(t);
            let relink = |offset| object.set_reference(offset, restored.get(word(bytes, offset)).map(|to| to.get(t)));
            object.fill(bytes);
            match object.class().element_kind() {
                Some(Kind::Reference) => {
                    (0..object.length()).for_each(|index| relink(ARRAY_DATA_OFFSET + index * WORD))
                }
                _ => self.classes[usize::from(stored.class)].1.iter().for_each(|&offset| relink(offset.into())),
            }
        }
        Ok(Some(restored))
    }
}

/// By its offset in the object.
fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_ne_bytes(bytes.as_chunks().0[(offset - HEADER_BYTES) / WORD])
}

fn give_hash(object: Raw, hash: u32) -> bool {
    let header = object.header();
    !header.has(Header::INFLATED)
        && (header.identity() == hash
            || header.identity() == 0 && object.replace_header(header, header.with_identity(hash)))
}
