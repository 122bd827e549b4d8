//! A tiny world. `class0` and its subclass `class2` are plain, `class1` is `int[]`, and `class3` has a finalizer.
//! Every method is static, and no field is constant.

use std::sync::LazyLock;

use vibe_classfile::{Kind, ParseOptions, RomClass};
use vibe_optimizer::oracle::*;

use crate::builder::Builder;

static HOLDER: LazyLock<RomClass> = LazyLock::new(|| {
    const STATIC_NATIVE: u16 = 0x108;
    let mut builder = Builder::new("Holder", "java/lang/Object");
    builder.member(STATIC_NATIVE, "method", "()V", &[]);
    RomClass::parse(builder.build().into(), ParseOptions::default()).unwrap()
});

pub struct Classes;

impl<'v> Oracle<'v> for Classes {
    fn ask(&mut self, query: Query) -> Answer {
        match query {
            Query::IsSubtype(class, other) => Answer::Bits(((class.0, other.0) == (2, 0)).into()),
            Query::PrimitiveArray(Kind::Int) => Answer::Class(ClassKey(1)),
            _ => Answer::Unknown,
        }
    }

    fn class(&mut self, class: ClassKey) -> ClassInfo {
        let (element, has_finalizer) = ((class.0 == 1).then_some(Kind::Int), class.0 == 3);
        ClassInfo { element, has_finalizer, is_instantiable: true, instance_words: 3, ..ClassInfo::default() }
    }

    fn method(&mut self, _: MethodKey) -> MethodInfo<'v> {
        let rom = HOLDER.methods().next().unwrap();
        MethodInfo { rom, holder: ClassKey(0), is_boot: false, inlining: Inlining::IfProfitable }
    }

    fn field(&mut self, _: FieldKey) -> FieldInfo {
        unreachable!("no test reads a constant object")
    }

    fn selector(&mut self, _: SelectorKey) -> SelectorInfo {
        unreachable!("only the builder dispatches")
    }

    fn profile(&mut self, _: MethodKey) -> Profile {
        Profile::default()
    }
}
