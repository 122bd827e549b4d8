//! The flag table. It stays text, searched on demand, so that it costs nothing at start-up.

use std::fmt;

const TABLE: &str = include_str!("flags.txt");

/// What setting a flag does. `flags.txt` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Effective,
    Fixed,
    Deferred,
    Collector,
    Removed,
    Tuning,
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Double(f64),
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&match self {
            Value::Bool(value) => value.to_string(),
            Value::Integer(value) => value.to_string(),
            Value::Double(value) => format!("{value:.6}"),
            Value::Text(value) => value.clone(),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub treatment: Treatment,
    /// The rest of its line.
    columns: &'static str,
}

impl Flag {
    /// Every flag, those that take effect first.
    pub fn all() -> impl Iterator<Item = Flag> {
        let mut treatment = Treatment::Effective;
        TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
            treatment = match line {
                "[fixed]" => Treatment::Fixed,
                "[deferred]" => Treatment::Deferred,
                "[collector]" => Treatment::Collector,
                "[removed]" => Treatment::Removed,
                "[tuning]" => Treatment::Tuning,
                _ => treatment,
            };
            line.split_once(' ').map(|(name, columns)| Flag { name, treatment, columns })
        })
    }

    pub fn named(name: &str) -> Option<Flag> {
        Flag::all().find(|flag| flag.name == name)
    }

    /// The flag that a misspelt name most likely means, by the share of letter pairs that they have in common.
    pub fn nearest(name: &str) -> Option<Flag> {
        let name = name.as_bytes();
        let score = |flag: &Flag| {
            let has = |pair: &&[u8]| flag.name.as_bytes().windows(2).any(|own| own.eq_ignore_ascii_case(pair));
            200 * name.windows(2).filter(has).count() / (name.len() + flag.name.len() - 2)
        };
        let candidates = Flag::all().filter(|flag| flag.treatment != Treatment::Removed && name.len() < 80);
        candidates.max_by_key(score).filter(|flag| score(flag) >= 70)
    }

    /// HotSpot's name for its type.
    pub fn type_name(self) -> &'static str {
        self.columns.split(' ').next().unwrap_or_default()
    }

    /// `product`, `manageable`, `diagnostic` or `experimental`.
    pub fn kind(self) -> &'static str {
        self.column(|column| column.starts_with(char::is_lowercase).then_some(column)).unwrap_or("product")
    }

    /// The version that deprecated or removed it.
    pub fn retired_in(self) -> Option<&'static str> {
        self.column(|column| column.strip_prefix('@'))
    }

    pub fn is_bool(self) -> bool {
        self.type_name() == "bool"
    }

    pub fn default(self) -> Value {
        let unset = if self.type_name().starts_with("ccstr") { "" } else { "0" };
        self.value(self.column(|column| column.strip_prefix('=')).unwrap_or(unset)).expect("the table is well formed")
    }

    /// The least and greatest value, if they are narrower than its type's.
    pub fn range(self) -> Option<(Value, Value)> {
        let (least, greatest) = self.column(|column| column.split_once(".."))?;
        let widest = self.integer_limits().map_or(Value::Double(f64::MAX), |limits| Value::Integer(*limits.end()));
        Some((self.value(least)?, self.value(greatest).unwrap_or(widest)))
    }

    /// Reads a value of its type.
    pub fn value(self, text: &str) -> Option<Value> {
        match self.type_name() {
            "bool" => Some(Value::Bool(text == "true")),
            "ccstr" | "ccstrlist" => Some(Value::Text(text.into())),
            "double" => text.parse().ok().filter(|value: &f64| value.is_finite()).map(Value::Double),
            _ => {
                let value =
                    text.strip_prefix('-').map_or(size(text).map(i128::from), |n| Some(-i128::from(size(n)?)))?;
                self.integer_limits()?.contains(&value).then_some(Value::Integer(value))
            }
        }
    }

    fn integer_limits(self) -> Option<std::ops::RangeInclusive<i128>> {
        Some(match self.type_name() {
            "int" => i32::MIN.into()..=i32::MAX.into(),
            "uint" => 0..=u32::MAX.into(),
            "intx" => i64::MIN.into()..=i64::MAX.into(),
            "uintx" | "uint64_t" | "size_t" => 0..=u64::MAX.into(),
            _ => return None,
        })
    }

    fn column<T>(self, pick: impl FnMut(&'static str) -> Option<T>) -> Option<T> {
        self.columns.split(' ').skip(1).find_map(pick)
    }
}

/// Reads a decimal or hexadecimal number, which may end in `k`, `m`, `g` or `t`.
pub fn size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let (digits, shift) = match "kmgt".find(text.chars().last()?) {
        Some(unit) => (&text[..text.len() - 1], 10 * (unit + 1)),
        None => (&text[..], 0),
    };
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_well_formed_and_names_another_flag() {
        let mut names = std::collections::HashSet::new();
        for flag in Flag::all() {
            assert!(names.insert(flag.name), "{flag:?}");
            assert!(["product", "manageable", "diagnostic", "experimental"].contains(&flag.kind()), "{flag:?}");
            assert_eq!(flag.range().is_some_and(|(low, high)| low <= high), flag.columns.contains(".."), "{flag:?}");
            assert_eq!(matches!(flag.default(), Value::Bool(_)), flag.is_bool());
        }
    }

    #[test]
    fn sizes_have_units_and_limits() {
        assert_eq!(["7", "2K", "0x10m", "1t"].map(size), [7, 2048, 16 << 20, 1 << 40].map(Some));
        assert_eq!(["", "k", "+1", "-1", "1.5g", "1kb", "é", "16777216t"].map(size), [None; 8]);
    }
}
