//! `-ea`, `-da` and their relatives.

#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    /// In the order given.
    pub rules: Vec<AssertionRule>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssertionRule {
    /// With dots, as given; empty for the unnamed package.
    pub name: String,
    pub is_package: bool,
    pub enabled: bool,
}

impl Assertions {
    /// Tells whether the option is one of these.
    pub(crate) fn apply(&mut self, option: &str) -> bool {
        let (switch, target) = option.split_once(':').map_or((option, None), |(switch, name)| (switch, Some(name)));
        let enabled = switch.starts_with("-e");
        match (switch, target) {
            ("-ea" | "-da" | "-enableassertions" | "-disableassertions", None) => self.user_default = enabled,
            ("-ea" | "-da" | "-enableassertions" | "-disableassertions", Some(target)) => {
                let name = target.strip_suffix("...").unwrap_or(target).replace('/', ".");
                self.rules.push(AssertionRule { name, is_package: target.ends_with("..."), enabled });
            }
            ("-esa" | "-dsa" | "-enablesystemassertions" | "-disablesystemassertions", None) => {
                self.system_default = enabled;
            }
            _ => return false,
        }
        true
    }

    /// The most specific rule decides, and of equals the last.
    pub fn enabled_for(&self, internal_class_name: &[u8], is_system: bool) -> bool {
        let default = if is_system { self.system_default } else { self.user_default };
        if self.rules.is_empty() {
            return default;
        }
        let class = crate::text(internal_class_name).replace('/', ".");
        let covers = |rule: &&AssertionRule| match (rule.is_package, rule.name.as_str()) {
            (false, name) => class == name,
            (true, "") => !class.contains('.'),
            (true, name) => class.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')),
        };
        self.rules.iter().filter(covers).max_by_key(|rule| rule.name.len()).map_or(default, |rule| rule.enabled)
    }
}
