//! What a compilation has been told, in the order that it asked.

use hashbrown::HashMap;

use crate::oracle::*;

pub struct Knowledge<'v> {
    oracle: &'v mut dyn Oracle<'v>,
    answers: HashMap<Query, Answer>,
    /// The answers on which the code may rely.
    pub record: Vec<(Query, Answer)>,
    /// Whether to rely on answers that may be revoked.
    pub is_optimistic: bool,
    /// For constant arrays, how many of their dimensions are `@Stable`.
    pub stable_dimensions: HashMap<ObjectKey, u8>,
}

macro_rules! typed_answers {
    ($($name:ident $variant:ident $type:ty;)*) => {$(
        pub fn $name(&mut self, query: Query) -> Option<$type> {
            if let Answer::$variant(answer) = self.ask(query) { Some(answer) } else { None }
        }
    )*};
}

impl<'v> Knowledge<'v> {
    pub fn new(oracle: &'v mut dyn Oracle<'v>, is_optimistic: bool) -> Self {
        let (answers, stable_dimensions) = Default::default();
        Knowledge { oracle, answers, record: Vec::new(), is_optimistic, stable_dimensions }
    }

    pub fn ask(&mut self, query: Query) -> Answer {
        if query.is_revocable() && !self.is_optimistic {
            return Answer::Unknown;
        }
        *self.answers.entry(query).or_insert_with(|| {
            let answer = self.oracle.ask(query);
            if answer != Answer::Unknown {
                self.record.push((query, answer));
            }
            answer
        })
    }

    typed_answers! {
        ask_bits Bits i64;
        ask_class Class ClassKey;
        ask_method Method MethodKey;
        ask_field Field FieldKey;
        ask_selector Selector SelectorKey;
        ask_object Object ObjectKey;
    }

    pub fn holds(&mut self, query: Query) -> bool {
        self.ask_bits(query) == Some(1)
    }

    pub fn is_subtype(&mut self, class: ClassKey, other: ClassKey) -> bool {
        class == other || self.holds(Query::IsSubtype(class, other))
    }

    /// Whether no class can be a subtype of both.
    pub fn are_disjoint(&mut self, one: ClassKey, other: ClassKey) -> bool {
        let is_plain = |info: ClassInfo| !info.is_interface && info.element.is_none();
        is_plain(self.class(one))
            && is_plain(self.class(other))
            && !self.is_subtype(one, other)
            && !self.is_subtype(other, one)
    }

    pub fn class(&mut self, class: ClassKey) -> ClassInfo {
        self.oracle.class(class)
    }

    pub fn method(&mut self, method: MethodKey) -> MethodInfo<'v> {
        self.oracle.method(method)
    }

    pub fn field(&mut self, field: FieldKey) -> FieldInfo {
        self.oracle.field(field)
    }

    pub fn selector(&mut self, selector: SelectorKey) -> SelectorInfo {
        self.oracle.selector(selector)
    }

    pub fn profile(&mut self, method: MethodKey) -> Profile {
        self.oracle.profile(method)
    }
}
