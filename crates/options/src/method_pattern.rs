//! HotSpot's patterns for methods: `java.lang.String::index*`, `java/lang/String.indexOf` or `*String,indexOf`.

use crate::Parsed;

const SEPARATORS: [char; 5] = [',', ' ', '\t', '.', ':'];

#[derive(Clone, Debug)]
pub struct MethodPattern {
    /// In the internal form, with slashes.
    class: NamePattern,
    method: NamePattern,
}

/// A name that may have a `*` at either end.
#[derive(Clone, Debug)]
struct NamePattern {
    core: String,
    has_any_start: bool,
    has_any_end: bool,
}

impl MethodPattern {
    /// Also returns the word that follows. A descriptor is skipped, so a pattern covers all overloads.
    pub fn parse(text: &str) -> Parsed<(MethodPattern, &str)> {
        let text = text.trim_start_matches([',', ' ', '\t']);
        let (class, rest) = text.split_once("::").or_else(|| text.split_once(SEPARATORS)).unwrap_or((text, ""));
        let rest = rest.trim_start_matches([' ', '\t']);
        let (method, rest) = rest.split_at(rest.find([',', ' ', '\t', '(']).unwrap_or(rest.len()));
        if class.is_empty() || method.is_empty() || method.contains(['.', ':', '/']) {
            return Err("expected pkg.Class::method or pkg/Class.method".into());
        }
        let mut words = rest.split([',', ' ', '\t']).filter(|word| !word.is_empty() && !word.starts_with('('));
        let (class, method) = (NamePattern::parse(&class.replace('.', "/"))?, NamePattern::parse(method)?);
        Ok((MethodPattern { class, method }, words.next().unwrap_or_default()))
    }

    pub fn matches(&self, class: &str, method: &str) -> bool {
        self.class.matches(class) && self.method.matches(method)
    }
}

impl NamePattern {
    fn parse(text: &str) -> Parsed<NamePattern> {
        let core = text.trim_matches('*');
        if core.contains('*') {
            return Err("a * may stand only at the start or the end of a name".into());
        }
        Ok(NamePattern { core: core.into(), has_any_start: text.starts_with('*'), has_any_end: text.ends_with('*') })
    }

    fn matches(&self, name: &str) -> bool {
        match (self.has_any_start, self.has_any_end) {
            (false, false) => name == self.core,
            (false, true) => name.starts_with(&self.core),
            (true, false) => name.ends_with(&self.core),
            (true, true) => name.contains(&self.core),
        }
    }
}
