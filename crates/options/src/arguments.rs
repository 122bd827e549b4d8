//! What each argument means.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::optimizer::{ExecutionMode, OptimizerOptions};
use crate::sources::{self, Argument};
use crate::table::{Value, size};
use crate::{Options, Origin, Parsed, initialization_error, path, text};

/// The module options that may be repeated, and their properties under `jdk.module.`, which are numbered.
const REPEATED_MODULE_OPTIONS: [(&str, &str); 6] = [
    ("--add-exports", "addexports"),
    ("--add-modules", "addmods"),
    ("--add-opens", "addopens"),
    ("--add-reads", "addreads"),
    ("--enable-native-access", "enable.native.access"),
    ("--patch-module", "patch"),
];
const SINGLE_MODULE_OPTIONS: [(&str, &str); 4] = [
    ("--illegal-native-access", "illegal.native.access"),
    ("--limit-modules", "limitmods"),
    ("--module-path", "path"),
    ("--upgrade-module-path", "upgrade.path"),
];

/// The options that give a size: what the size is called, and the flags that it sets.
const SIZE_OPTIONS: [(&str, &str, &[&str]); 6] = [
    ("-Xmx", "maximum heap", &["MaxHeapSize"]),
    ("-XX:MaxHeapSize=", "maximum heap", &["MaxHeapSize"]),
    ("-Xms", "initial heap", &["MinHeapSize", "InitialHeapSize"]),
    ("-Xmn", "initial young generation", &["NewSize", "MaxNewSize"]),
    ("-Xmaxjitcodesize", "maximum code cache", &["ReservedCodeCacheSize"]),
    ("-Xss", "thread stack", &["ThreadStackSize"]),
];

/// How the launcher describes the program, and the hooks of `JNI_CreateJavaVM`: no input arguments.
const LAUNCHER_PROPERTIES: [&str; 3] = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];
const HOOKS: [&str; 3] = ["vfprintf", "exit", "abort"];

pub struct Parser {
    pub options: Options,
    properties: BTreeMap<Vec<u8>, Vec<u8>>,
    /// How many properties each repeated module option has made.
    counts: BTreeMap<&'static str, usize>,
    mode: ExecutionMode,
    origin: Origin,
    ignore_unrecognized: bool,
}

impl Parser {
    pub fn new() -> Parser {
        Parser {
            options: Options { finalization: true, ..Options::default() },
            properties: BTreeMap::new(),
            counts: BTreeMap::new(),
            mode: ExecutionMode::Mixed,
            origin: Origin::Default,
            ignore_unrecognized: false,
        }
    }

    pub fn parse(&mut self, given: &[&[u8]], ignore: bool, variable: &dyn Fn(&str) -> Option<OsString>) -> Parsed {
        let arguments = sources::gather(given, variable, &mut self.options.messages)?;
        // These two also act on the options before them.
        let is_on = |name: &str| {
            let mut flags = arguments.iter().rev().filter_map(|argument| argument.bytes.strip_prefix(b"-XX:"));
            flags.find(|flag| flag.get(1..) == Some(name.as_bytes())).is_some_and(|flag| flag[0] == b'+')
        };
        let (ignore_everywhere, print) = (is_on("IgnoreUnrecognizedVMOptions"), is_on("PrintVMOptions"));
        for Argument { bytes, origin } in arguments {
            self.origin = origin;
            self.ignore_unrecognized = ignore_everywhere || ignore && origin == Origin::CommandLine;
            let option = &*text(&bytes);
            if HOOKS.contains(&option) {
                continue;
            }
            let flag = if origin == Origin::ConfigFile { Some(option) } else { option.strip_prefix("-XX:") };
            self.options.output.extend(flag.filter(|_| print).map(|flag| format!("VM option '{flag}'")));
            if !self.size_option(option)? {
                match flag {
                    Some(flag) => self.flag(flag.strip_prefix("-XX:").unwrap_or(flag))?,
                    None => self.option(option, &bytes)?,
                }
            }
            if !LAUNCHER_PROPERTIES.iter().any(|prefix| option.starts_with(prefix)) {
                self.options.input_arguments.push(bytes);
            }
        }
        self.options.conclude()?;
        self.options.optimizer = OptimizerOptions::new(&self.options.flags, self.mode)?;
        self.imply_properties();
        self.options.properties = std::mem::take(&mut self.properties).into_iter().collect();
        Ok(())
    }

    fn flag(&mut self, flag: &str) -> Parsed {
        let flag = match flag.split_once([':', '=']).unwrap_or((flag, "")) {
            ("Flags", _) => return Ok(()),
            (name @ ("StartFlightRecording" | "FlightRecorderOptions"), "") => &format!("{name}=default"),
            (name @ ("StartFlightRecording" | "FlightRecorderOptions"), value) => &format!("{name}={value}"),
            _ => flag,
        };
        self.options.set_flag(flag, self.origin, self.ignore_unrecognized)
    }

    /// Tells whether the option is one that gives a size.
    fn size_option(&mut self, option: &str) -> Parsed<bool> {
        let Some(&(prefix, what, flags)) = SIZE_OPTIONS.iter().find(|(prefix, ..)| option.starts_with(prefix)) else {
            return Ok(false);
        };
        let invalid = format!("Invalid {what} size: {option}");
        let value = match (prefix, size(&option[prefix.len()..]).ok_or(&invalid)?) {
            ("-Xss", bytes) if bytes > 1 << 30 => {
                return Err(invalid + "\nThe specified size exceeds the maximum representable size.");
            }
            ("-Xss", bytes) => bytes.div_ceil(1024),
            (_, 0) if prefix != "-Xms" => return Err(invalid),
            (_, bytes) => bytes,
        };
        flags.iter().for_each(|flag| self.options.flags.set(flag, Value::Integer(value.into()), self.origin));
        Ok(true)
    }

    fn option(&mut self, option: &str, bytes: &[u8]) -> Parsed {
        if let Some(definition) = bytes.strip_prefix(b"-D") {
            return self.define(definition);
        }
        if option.starts_with("--") && option.contains('=') {
            let (name, value) = split_at_equals(bytes);
            return self.long_option(&text(name), value, option);
        }
        let (name, tail) = option.split_at(option.find(':').unwrap_or(option.len()));
        match (name, tail) {
            _ if self.options.assertions.apply(option) => {}
            ("--enable-preview", "") => self.options.enable_preview = true,
            ("-verbose", "" | ":class") => self.log(":class+load")?,
            ("-verbose", ":gc") => self.log(":gc")?,
            ("-verbose", ":jni") => self.log(":jni+resolve=debug")?,
            ("-verbose", ":module") => self.log(":module+load")?,
            ("-verbose", _) => {}
            ("-Xloggc", _) if !tail.is_empty() => {
                self.options.warn(format_args!("-Xloggc is deprecated. Will use -Xlog:gc{tail} instead."));
                self.log(&format!(":gc:file=\"{}\"", &tail[1..]))?;
            }
            _ if name.starts_with("-Xlog") => self.log(&option["-Xlog".len()..])?,

            ("-Xbootclasspath/a", _) if !tail.is_empty() => {
                self.options.boot_append.extend(paths(&bytes[name.len()..]))
            }
            ("-Xbootclasspath" | "-Xbootclasspath/p", _) => {
                return Err(format!("{name} is no longer a supported option."));
            }
            ("-Xverify", "" | ":all") => self.verify(true, true),
            ("-Xverify", ":remote") => self.verify(false, true),
            ("-Xverify", ":none") => {
                self.verify(false, false);
                self.deprecated("Options -Xverify:none and -noverify were", 13);
            }
            ("-Xverify", _) => self.unrecognized("verification ", option)?,
            ("-Xcheck", ":jni") => self.switch("CheckJNICalls", true),
            ("-Xcheck", _) => self.unrecognized("check ", option)?,
            ("-Xrs", "") => self.switch("ReduceSignalUsage", true),
            ("-Xshare", ":dump") => self.options.dump_archive = true,
            ("-Xinternalversion", "") => {
                self.options.output.push(format!("VibeJVM 64-Bit Server VM ({})", env!("CARGO_PKG_VERSION")));
                self.options.exit_after_output = true;
            }

            ("-javaagent", _) if !tail.is_empty() => {
                self.options.agents.push(option.into());
                self.add_module_property("addmods", b"java.instrument");
            }
            ("-agentlib" | "-agentpath", _) if !tail.is_empty() => self.options.agents.push(option.into()),
            _ if name.starts_with("-Xrun") => self.options.agents.push(option.into()),

            ("-Xint", "") => {
                self.mode = ExecutionMode::Interpreted;
                self.options.warn("-Xint only turns the optimising compiler off; this VM has no interpreter");
            }
            ("-Xmixed", "") => self.mode = ExecutionMode::Mixed,
            ("-Xcomp", "") => self.mode = ExecutionMode::Compiled,
            ("-Xdebug", "") => self.deprecated("Option -Xdebug was", 22),
            ("-Xprof", "") => self.options.warn("Ignoring option -Xprof; support was removed in 10.0"),
            ("-Xnoclassgc", "") => self.switch("ClassUnloading", false),
            ("-Xbatch", "") => self.switch("BackgroundCompilation", false),
            ("-Xshare", ":on" | ":auto" | ":off") => self.switch("UseCache", tail != ":off"),
            ("-native", "") => {}
            _ if name.starts_with("-Xmaxf") || name.starts_with("-Xminf") => {
                let bad = |_| format!("Bad {} heap free percentage size: {option}", &option[2..5]);
                option["-Xmaxf".len()..].parse::<f64>().map_err(bad)?;
            }
            // The launcher has acted on these, and passes some on.
            _ if name.starts_with("-XXaltjvm=") || option == "-Xdiag" => {}
            _ => self.unrecognized("", option)?,
        }
        Ok(())
    }

    fn long_option(&mut self, name: &str, value: &[u8], option: &str) -> Parsed {
        let property = |table: &[(&str, &'static str)]| table.iter().find(|row| row.0 == name).map(|row| row.1);
        if name == "--patch-module" {
            self.patch_module(value)?;
        }
        if let Some(property) = property(&REPEATED_MODULE_OPTIONS) {
            self.add_module_property(property, value);
            return Ok(());
        }
        if let Some(property) = property(&SINGLE_MODULE_OPTIONS) {
            self.set_property(&format!("jdk.module.{property}"), value);
            return Ok(());
        }
        match (name, &*text(value)) {
            ("--sun-misc-unsafe-memory-access", "allow" | "warn" | "debug" | "deny") => {
                self.set_property("sun.misc.unsafe.memory.access", value);
            }
            ("--sun-misc-unsafe-memory-access", value) => {
                return Err(format!("Value specified to {name} not recognized: '{value}'"));
            }
            ("--finalization", value @ ("enabled" | "disabled")) => self.options.finalization = value == "enabled",
            ("--finalization", value) => {
                return Err(format!("Invalid finalization value '{value}', must be 'disabled' or 'enabled'."));
            }
            ("--illegal-access", _) => {
                self.options.warn(format_args!("Ignoring option {option}; support was removed in 17.0"));
            }
            _ => self.unrecognized("", option)?,
        }
        Ok(())
    }

    fn patch_module(&mut self, patch: &[u8]) -> Parsed {
        if !patch.contains(&b'=') {
            return Err("Missing '=' in --patch-module specification".into());
        }
        let (module, list) = split_at_equals(patch);
        if module == b"java.base" && self.options.patch_modules.iter().any(|(patched, _)| patched == "java.base") {
            return Err(initialization_error("Cannot specify java.base more than once to --patch-module"));
        }
        self.options.patch_modules.push((text(module).into(), paths(list).collect()));
        Ok(())
    }

    fn define(&mut self, definition: &[u8]) -> Parsed {
        let (key, value) = split_at_equals(definition);
        let is_reserved = |name: &str| {
            let mut properties = REPEATED_MODULE_OPTIONS.iter().chain(&SINGLE_MODULE_OPTIONS);
            properties.any(|row| name.strip_prefix(row.1).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        match &*text(key) {
            key if key.strip_prefix("jdk.module.").is_some_and(is_reserved) => self.options.warn(
                "Ignoring system property options whose names match the '-Djdk.module.*'. names that are reserved \
                 for internal use.",
            ),
            key @ ("java.ext.dirs" | "java.endorsed.dirs") if !matches!(value, b"" | b"\"\"") => {
                return Err(format!("-D{key}={} is not supported.  Use -classpath instead.", text(value)));
            }
            // Only their own options set these.
            "sun.nio.MaxDirectMemorySize" | "jdk.boot.class.path.append" => {}
            name => {
                if name.starts_with("com.sun.management") {
                    self.switch("ManagementServer", true);
                    self.add_module_property("addmods", b"jdk.management.agent");
                }
                self.properties.insert(key.into(), value.into());
            }
        }
        Ok(())
    }

    fn imply_properties(&mut self) {
        let implied = [
            ("MaxDirectMemorySize", "sun.nio.MaxDirectMemorySize"),
            ("AutoBoxCacheMax", "java.lang.Integer.IntegerCache.high"),
        ];
        for (flag, property) in implied {
            if self.options.flags.is_set(flag) {
                self.set_property(property, self.options.flags.value(flag).to_string().as_bytes());
            }
        }
        let appended: Vec<_> =
            self.options.boot_append.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        if !appended.is_empty() {
            self.set_property("jdk.boot.class.path.append", &appended.join(&b':'));
        }
    }

    fn set_property(&mut self, key: &str, value: &[u8]) {
        self.properties.insert(key.into(), value.into());
    }

    fn add_module_property(&mut self, property: &'static str, value: &[u8]) {
        let count = self.counts.entry(property).or_default();
        let key = format!("jdk.module.{property}.{count}");
        *count += 1;
        self.set_property(&key, value);
    }

    fn log(&mut self, tail: &str) -> Parsed {
        self.options.configure_log(tail)
    }

    fn switch(&mut self, flag: &str, on: bool) {
        self.options.flags.set(flag, Value::Bool(on), self.origin);
    }

    fn verify(&mut self, local: bool, remote: bool) {
        self.switch("BytecodeVerificationLocal", local);
        self.switch("BytecodeVerificationRemote", remote);
    }

    fn deprecated(&mut self, subject: &str, version: u32) {
        self.options
            .warn(format!("{subject} deprecated in JDK {version} and will likely be removed in a future release."));
    }

    fn unrecognized(&self, kind: &str, option: &str) -> Parsed {
        if self.ignore_unrecognized { Ok(()) } else { Err(format!("Unrecognized {kind}option: {option}")) }
    }
}

/// Without an equals sign, the second part is empty.
fn split_at_equals(bytes: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == b'=');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

fn paths(list: &[u8]) -> impl Iterator<Item = PathBuf> {
    list.split(|&byte| byte == b':').filter(|entry| !entry.is_empty()).map(path)
}
