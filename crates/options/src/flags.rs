//! The values of the `-XX` flags: setting them, reading them and listing them.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::table::{Flag, Treatment, Value};
use crate::{Options, Parsed};

/// Where a flag's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Environment,
    ConfigFile,
    Ergonomic,
    /// Given on the command line, then adjusted.
    CommandLineErgonomic,
}

impl Origin {
    fn label(self) -> &'static str {
        match self {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Environment => "environment",
            Origin::ConfigFile => "config file",
            Origin::Ergonomic => "ergonomic",
            Origin::CommandLineErgonomic => "command line, ergonomic",
        }
    }
}

#[derive(Debug)]
struct Setting {
    flag: Flag,
    value: Value,
    origin: Origin,
}

/// The flags that have been set; all others have their defaults.
#[derive(Debug, Default)]
pub struct Flags(BTreeMap<&'static str, Setting>);

impl Flags {
    /// The value that the VM works by, or `None` if there is no such flag.
    pub fn get(&self, name: &str) -> Option<(Value, Origin)> {
        Flag::named(name).filter(|flag| flag.treatment != Treatment::Removed).map(|flag| self.reported(flag))
    }

    fn reported(&self, flag: Flag) -> (Value, Origin) {
        match self.0.get(flag.name) {
            Some(set) if !matches!(flag.treatment, Treatment::Fixed | Treatment::Collector) => {
                (set.value.clone(), set.origin)
            }
            _ => (flag.default(), Origin::Default),
        }
    }

    /// The value that was asked for. The crate passes only names from the table.
    pub(crate) fn value(&self, name: &str) -> Value {
        self.0.get(name).map_or_else(|| known(name).default(), |set| set.value.clone())
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.value(name) == Value::Bool(true)
    }

    pub(crate) fn is_set(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// An integer flag's value, if it has been set and is positive.
    pub(crate) fn given(&self, name: &str) -> Option<u64> {
        match self.0.get(name)?.value {
            Value::Integer(value @ 1..) => Some(value as u64),
            _ => None,
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: Value, origin: Origin) {
        let flag = known(name);
        self.0.insert(flag.name, Setting { flag, value, origin });
    }

    /// Records the value that the VM chose.
    pub(crate) fn settle(&mut self, name: &str, value: u64) {
        let value = Value::Integer(value.into());
        match self.0.get(name) {
            Some(set) if set.value == value => {}
            Some(set) if set.origin == Origin::CommandLine => self.set(name, value, Origin::CommandLineErgonomic),
            _ => self.set(name, value, Origin::Ergonomic),
        }
    }

    /// The flags of a treatment that have been given other values than their defaults, as options.
    pub(crate) fn changed(&self, treatment: Treatment) -> Vec<String> {
        let matters = |set: &&Setting| treatment == Treatment::Tuning || set.value != set.flag.default();
        let spell = |set: &Setting| match &set.value {
            Value::Bool(on) => format!("-XX:{}{}", if *on { '+' } else { '-' }, set.flag.name),
            value => format!("-XX:{}={value}", set.flag.name),
        };
        self.0.values().filter(|set| set.flag.treatment == treatment).filter(matters).map(spell).collect()
    }

    /// The option that must come before a flag, unless it has.
    fn lock_on(&self, flag: Flag) -> Option<&'static str> {
        let is_product_jvmci = || ["EnableJVMCIProduct", "UseGraalJIT"].iter().any(|name| self.is_set(name));
        let key = match flag.kind() {
            "diagnostic" => "UnlockDiagnosticVMOptions",
            "experimental" if flag.name.contains("JVMCI") && is_product_jvmci() => return None,
            "experimental" => "UnlockExperimentalVMOptions",
            _ => return None,
        };
        (!self.is_on(key)).then_some(key)
    }

    /// In HotSpot's layout, which tools parse.
    pub(crate) fn listing(&self) -> String {
        let is_listed = |flag: &Flag| flag.treatment != Treatment::Removed && self.lock_on(*flag).is_none();
        let mut flags: Vec<_> = Flag::all().filter(is_listed).collect();
        flags.sort_by_key(|flag| flag.name);
        let mut listing = String::from("[Global flags]\n");
        for flag in flags {
            let (value, origin) = self.reported(flag);
            let (type_name, name, kind) = (flag.type_name(), flag.name, format!("{{{}}}", flag.kind()));
            for value in value.to_string().split('\n') {
                _ = writeln!(listing, "{type_name:>9} {name:<40} = {value:<30} {kind:>20} {{{}}}", origin.label());
            }
        }
        listing
    }
}

fn known(name: &str) -> Flag {
    Flag::named(name).expect("the flag is in the table")
}

impl Options {
    /// Applies `+Name`, `-Name`, `Name=value` or `Name:=value`.
    pub(crate) fn set_flag(&mut self, option: &str, origin: Origin, ignore_unrecognized: bool) -> Parsed {
        let body = option.strip_prefix(['+', '-']).unwrap_or(option);
        let sign = (body.len() < option.len()).then(|| option.starts_with('+'));
        let (name, text) = body.split_once('=').map_or((body, None), |(name, text)| (name, Some(text)));
        let (name, replaces) = name.strip_suffix(':').map_or((name, false), |name| (name, true));
        let Some(flag) = Flag::named(name) else {
            return if ignore_unrecognized { Ok(()) } else { Err(unrecognized(body, name)) };
        };
        if let (Treatment::Removed, Some(version)) = (flag.treatment, flag.retired_in()) {
            self.warn(format_args!("Ignoring option {name}; support was removed in {version}.0"));
            return Ok(());
        }

        let improper = format!("Improperly specified VM option '{body}'");
        if let Some(key) = self.flags.lock_on(flag) {
            return Err(format!(
                "Error: VM option '{name}' is {} and must be enabled via -XX:+{key}.\n\
                 Error: The unlock option must precede '{name}'.\n{improper}",
                flag.kind()
            ));
        }
        let mut value = match (flag.is_bool(), sign, text) {
            (true, Some(on), None) => Value::Bool(on),
            (true, None, _) => return Err(format!("Missing +/- setting for VM option '{body}'")),
            (false, Some(_), _) => return Err(format!("Unexpected +/- setting in VM option '{body}'")),
            (false, None, Some(text)) => flag.value(text).ok_or(&improper)?,
            _ => return Err(improper),
        };
        if let Some((least, greatest)) = flag.range().filter(|(least, greatest)| value < *least || value > *greatest) {
            let type_name = flag.type_name();
            return Err(format!(
                "{type_name} {name}={value} is outside the allowed range [ {least} ... {greatest} ]\n{improper}"
            ));
        }
        if let Some(version) = flag.retired_in() {
            self.warn(format_args!(
                "Option {name} was deprecated in version {version}.0 and will likely be removed in a future release."
            ));
        }
        if flag.type_name() == "ccstrlist" && !replaces && self.flags.is_set(name) {
            value = Value::Text(format!("{}\n{value}", self.flags.value(name)));
        }
        self.flags.set(name, value, origin);
        Ok(())
    }
}

fn unrecognized(option: &str, name: &str) -> String {
    let hint = Flag::nearest(name).map_or_else(String::new, |flag| match flag.is_bool() {
        true => format!("\nDid you mean '(+/-){}'?", flag.name),
        false => format!("\nDid you mean '{}=<value>'?", flag.name),
    });
    format!("Unrecognized VM option '{option}'{hint}")
}
