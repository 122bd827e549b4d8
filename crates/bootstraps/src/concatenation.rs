//! `StringConcatFactory`: measures the parts, and then writes them from the last into an array of just that size.

use vibe_classfile::{Kind, descriptor, mutf8};

use crate::writer::{ClassWriter, Code, Head, Opcode, parameters};
use crate::{OBJECT, STRING};

/// The class is in this one's package, and so of the boot loader.
const HELPER: &str = "java/lang/StringConcatHelper";
/// What a recipe has in the place of an argument, and of a constant.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
const MOST_SLOTS: usize = 200;

/// An argument that is a string by now, or else a primitive that is written without becoming one.
struct Part {
    kind: Kind,
    local: usize,
}

impl Part {
    fn descriptor(&self) -> String {
        if self.kind == Kind::Reference { "Ljava/lang/String;".into() } else { char::from(self.kind.letter()).into() }
    }
}

/// The link method takes every reference as an `Object`. Text is modified UTF-8.
pub fn concatenation(site_type: &[u8], recipe: &[u8], constants: &[&[u8]]) -> Option<Vec<u8>> {
    let (mut constants, mut texts) = (constants.iter(), Vec::new());
    for piece in recipe.split(|&byte| byte == ARGUMENT) {
        let (first, rest) = piece.split_at(piece.iter().position(|&byte| byte == CONSTANT).unwrap_or(piece.len()));
        let mut literals = rest.split(|&byte| byte == CONSTANT).skip(1);
        texts.push(
            literals.try_fold(first.to_vec(), |text, literal| Some([&text, *constants.next()?, literal].concat()))?,
        );
    }
    let erased = descriptor::parameters(site_type)
        .map(|parameter| descriptor::class_name(parameter).map_or(parameter, |_| OBJECT));
    let erased: Vec<_> = erased.collect();
    let is_ordinary =
        constants.len() == 0 && texts.len() == erased.len() + 1 && descriptor::return_type(site_type) == STRING;
    (is_ordinary && descriptor::parameter_slots(site_type) <= MOST_SLOTS).then_some(())?;
    let (link, mut class) = (
        [b"(", &erased.concat()[..], b")", STRING].concat(),
        ClassWriter::new(b"java/lang/String$$Concatenation".into()),
    );
    class.method(Head::link(&link), 8, |code| {
        let parts: Vec<_> = parameters(&link, 0).map(|(_, kind, local)| prepare(code, kind, local)).collect();
        write(code, &parts, &texts)
    })?;
    class.finish()
}

fn prepare(code: &mut Code, kind: Kind, local: usize) -> Part {
    let parameter = match kind {
        Kind::Reference => "Ljava/lang/Object;",
        Kind::Float => "F",
        Kind::Double => "D",
        Kind::Byte | Kind::Short => return Part { kind: Kind::Int, local },
        _ => return Part { kind, local },
    };
    code.load(kind, local);
    code.access(Opcode::InvokeStatic, HELPER, "stringOf", format!("({parameter})Ljava/lang/String;"));
    let local = code.new_local(Kind::Reference);
    code.local(Opcode::Store, Kind::Reference, local);
    Part { kind: Kind::Reference, local }
}

/// Each part comes after one of the texts, and the last text ends it all.
fn write(code: &mut Code, parts: &[Part], texts: &[Vec<u8>]) -> Option<()> {
    let (suffix, prefixes) = texts.split_last()?;
    let [coder, length, bytes] = [Kind::Int, Kind::Int, Kind::Reference].map(|kind| code.new_local(kind));
    code.int(texts.iter().flat_map(|text| mutf8::to_utf16(text)).any(|unit| unit > u8::MAX.into()).into());
    for part in parts.iter().filter(|part| matches!(part.kind, Kind::Reference | Kind::Char)) {
        code.load(part.kind, part.local);
        match part.kind {
            Kind::Char => code.access(Opcode::InvokeStatic, HELPER, "stringCoder", "(C)B"),
            _ => code.access(Opcode::InvokeVirtual, "java/lang/String", "coder", "()B"),
        }
        code.op(Opcode::Or);
    }
    code.local(Opcode::Store, Kind::Int, coder);

    code.int(prefixes.iter().map(|text| mutf8::to_utf16(text).count()).sum());
    for part in parts {
        code.load(part.kind, part.local);
        code.access(Opcode::InvokeStatic, HELPER, "stringSize", format!("(I{})I", part.descriptor()));
    }
    code.local(Opcode::Store, Kind::Int, length);

    code.string(suffix);
    [length, coder].into_iter().for_each(|local| code.load(Kind::Int, local));
    code.access(Opcode::InvokeStatic, HELPER, "newArrayWithSuffix", "(Ljava/lang/String;IB)[B");
    code.local(Opcode::Store, Kind::Reference, bytes);
    for (part, prefix) in parts.iter().zip(prefixes).rev() {
        [(Kind::Int, length), (Kind::Int, coder), (Kind::Reference, bytes), (part.kind, part.local)]
            .into_iter()
            .for_each(|(kind, local)| code.load(kind, local));
        code.string(prefix);
        code.access(Opcode::InvokeStatic, HELPER, "prepend", format!("(IB[B{}Ljava/lang/String;)I", part.descriptor()));
        code.local(Opcode::Store, Kind::Int, length);
    }

    code.new_object(b"java/lang/String");
    code.load(Kind::Reference, bytes);
    code.load(Kind::Int, coder);
    code.access(Opcode::InvokeSpecial, "java/lang/String", "<init>", "([BB)V");
    code.return_value(Some(Kind::Reference));
    Some(())
}
