//! The VM's options: whatever command line HotSpot 25 accepts, turned into what the VM should do.
//!
//! `sources` gathers the arguments, `arguments` reads each, mostly into the `flags` of one table, and
//! `ergonomics` fills in what was left open.
#![forbid(unsafe_code)]

mod arguments;
mod assertions;
mod ergonomics;
mod flags;
mod log;
mod log_syntax;
mod method_pattern;
mod optimizer;
mod sources;
mod table;

use std::ffi::OsString;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

pub use assertions::{AssertionRule, Assertions};
pub use flags::{Flags, Origin};
pub use log::{Logs, Stream, Topic};
pub use optimizer::{MethodCommands, OptimizerOptions};
pub use table::Value;

use crate::arguments::Parser;

#[derive(Debug, Default)]
pub struct Options {
    /// Lines for standard error: "Picked up" notes and warnings.
    pub messages: Vec<String>,
    /// Lines for standard output, which options such as `-XX:+PrintVMOptions` ask for.
    pub output: Vec<String>,
    /// An option such as `-Xlog:help` wants the process to end with status 0 once `output` is printed.
    pub exit_after_output: bool,
    /// Every `-D`, and what other options imply, without the VM's own defaults. Keys are unique.
    pub properties: Vec<(Vec<u8>, Vec<u8>)>,
    /// What `RuntimeMXBean.getInputArguments` returns.
    pub input_arguments: Vec<Vec<u8>>,
    pub flags: Flags,
    /// Where `-Xlog` and `-verbose` send their lines.
    pub logs: Logs,
    pub optimizer: OptimizerOptions,
    pub cache: CacheOptions,

    pub min_heap: usize,
    pub max_heap: usize,
    pub thread_stack: usize,
    pub processors: usize,
    pub use_container_support: bool,

    pub assertions: Assertions,
    pub boot_append: Vec<PathBuf>,
    pub patch_modules: Vec<(String, Vec<PathBuf>)>,
    pub enable_preview: bool,
    pub verify_local: bool,
    pub verify_remote: bool,
    pub finalization: bool,
    pub reduce_signals: bool,
    /// The options that name agents, as given.
    pub agents: Vec<String>,
    pub dump_archive: bool,

    /// Whether `logs` has any output for the topic.
    pub verbose_class: bool,
    pub verbose_gc: bool,
    pub verbose_jni: bool,
    pub check_jni: bool,
    pub print_compilation: bool,
    pub print_assembly: bool,
    pub print_flags_final: bool,
    pub gc_stress_interval: Option<NonZeroU32>,
    pub verify_heap: bool,

    pub disable_explicit_gc: bool,
    pub exit_on_out_of_memory: bool,
    pub crash_on_out_of_memory: bool,
    pub heap_dump_on_out_of_memory: bool,
    /// Shell commands, separated by semicolons or line ends.
    pub on_out_of_memory: Option<String>,
    pub helpful_null_messages: bool,
    pub show_hidden_frames: bool,
    /// `usize::MAX` if there is no limit.
    pub max_stack_trace_depth: usize,
    pub stack_trace_in_throwable: bool,
}

#[derive(Debug, Default)]
pub struct CacheOptions {
    pub is_enabled: bool,
    /// `None` for the user's own.
    pub folder: Option<PathBuf>,
    pub most_bytes: u64,
}

const WARNING: &str = "VibeJVM 64-Bit Server VM warning: ";

/// Displays as all that should be printed: the messages so far, then the cause.
#[derive(Debug)]
pub struct OptionError {
    pub messages: Vec<String>,
    pub cause: String,
}

impl fmt::Display for OptionError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.messages.iter().try_for_each(|message| writeln!(formatter, "{message}"))?;
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for OptionError {}

/// The error is the text to print.
type Parsed<T = ()> = Result<T, String>;

impl Options {
    /// Reads the arguments of `JNI_CreateJavaVM`, with the environment variables and files that add to them.
    pub fn parse(arguments: &[&[u8]], ignore_unrecognized: bool) -> Result<Options, OptionError> {
        Self::parse_with(arguments, ignore_unrecognized, &trusted_variable)
    }

    /// Like [`Options::parse`], in another environment than the process's.
    pub fn parse_with(
        arguments: &[&[u8]],
        ignore_unrecognized: bool,
        variable: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Options, OptionError> {
        let mut parser = Parser::new();
        let parsed = parser.parse(arguments, ignore_unrecognized, variable);
        if !parser.options.flags.is_on("PrintWarnings") {
            parser.options.messages.retain(|line| !line.starts_with(WARNING));
        }
        match parsed {
            Ok(()) => Ok(parser.options),
            Err(cause) => Err(OptionError { messages: parser.options.messages, cause }),
        }
    }

    /// What `-XX:+PrintFlagsFinal` prints.
    pub fn flags_listing(&self) -> String {
        self.flags.listing()
    }

    /// Adds a warning, once, in the form that tools know to skip.
    fn warn(&mut self, warning: impl fmt::Display) {
        let line = format!("{WARNING}{warning}");
        if !self.messages.contains(&line) {
            self.messages.push(line);
        }
    }
}

/// Each `-XX:+UseVibe` (true) and `-XX:-UseVibe` that applies to the arguments of `JNI_CreateJavaVM`, in order.
/// No other option is judged, as they may be meant for HotSpot.
pub fn vibe_switches(arguments: &[&[u8]]) -> Vec<bool> {
    let switch = |bytes: &[u8]| match bytes.strip_prefix(b"-XX:").unwrap_or(bytes) {
        b"+UseVibe" => Some(true),
        b"-UseVibe" => Some(false),
        _ => None,
    };
    match sources::gather(arguments, &trusted_variable, &mut Vec::new()) {
        Ok(gathered) => gathered.iter().filter_map(|argument| switch(&argument.bytes)).collect(),
        // The VM that is chosen will name the fault.
        Err(_) => arguments.iter().copied().filter_map(switch).collect(),
    }
}

fn trusted_variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|_| !vibe_os::is_privileged())
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// For options that are well formed, but cannot be obeyed.
fn initialization_error(cause: &str) -> String {
    format!("Error occurred during initialization of VM\n{cause}")
}

impl Options {
    pub fn property(&self, key: &str) -> Option<&[u8]> {
        self.properties.iter().find(|(known, _)| known == key.as_bytes()).map(|(_, value)| &value[..])
    }

    /// Whether the options come from the JDK's launcher, rather than from a host that embeds the VM.
    pub fn is_launched(&self) -> bool {
        self.property("sun.java.launcher") == Some(b"SUN_STANDARD")
    }
}
