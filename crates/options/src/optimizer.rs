//! What the options ask of the optimising compiler, as a whole and for single methods.

use crate::method_pattern::MethodPattern;
use crate::table::Value;
use crate::{Flags, Parsed, sources, text};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Chosen by the last of `-Xmixed`, `-Xint` and `-Xcomp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ExecutionMode {
    #[default]
    Mixed,
    Interpreted,
    Compiled,
}

#[derive(Clone, Debug)]
pub struct OptimizerOptions {
    pub is_enabled: bool,
    /// Every method is optimised when it is first called.
    pub is_eager: bool,
    /// The program runs on while a method is optimised.
    pub is_background: bool,
    /// Multiplies the counts at which a method is hot. Positive while the optimiser is enabled.
    pub threshold_scaling: f64,
    pub uses_osr: bool,
    pub inlines: bool,
    /// Optimised code deoptimises at about every Nth guard or safepoint; 0 is off.
    pub stress_interval: u32,
    /// The IR is checked after each pass, and so is the register allocation.
    pub verifies: bool,
    pub dumps_perf_map: bool,
    pub prints_statistics: bool,
    pub disabled_passes: Vec<String>,
    /// The only methods that may be optimised, as `pkg.Class::method`, sorted. [`Self::commands`] obeys it.
    pub only_listed: Option<Vec<String>>,
    rules: Vec<Rule>,
}

/// What the options say about one method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MethodCommands {
    /// It gets no optimised code of its own, but may be inlined unless `is_never_inlined`.
    pub is_excluded: bool,
    pub is_never_inlined: bool,
    pub is_always_inlined: bool,
    pub is_printed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Command {
    Exclude,
    CompileOnly,
    DontInline,
    Inline,
    Print,
}

#[derive(Clone, Debug)]
struct Rule {
    command: Command,
    pattern: MethodPattern,
    is_on: bool,
}

impl Default for OptimizerOptions {
    fn default() -> Self {
        OptimizerOptions {
            is_enabled: true,
            is_eager: false,
            is_background: true,
            threshold_scaling: 1.0,
            uses_osr: true,
            inlines: true,
            stress_interval: 0,
            verifies: false,
            dumps_perf_map: false,
            prints_statistics: false,
            disabled_passes: Vec::new(),
            only_listed: None,
            rules: Vec::new(),
        }
    }
}

impl OptimizerOptions {
    /// Differs between options under which a method could be compiled differently.
    pub fn fingerprint(&self) -> u64 {
        let relevant = (self.is_eager, self.inlines, self.stress_interval, &self.disabled_passes, &self.only_listed);
        BuildHasherDefault::<DefaultHasher>::new().hash_one((relevant, format!("{:?}", self.rules)))
    }

    pub(crate) fn new(flags: &Flags, mode: ExecutionMode) -> Parsed<OptimizerOptions> {
        let given = |name| if flags.is_set(name) { flags.value(name).to_string() } else { String::new() };
        let Value::Double(threshold_scaling) = flags.value("CompileThresholdScaling") else {
            unreachable!("the table makes it a double")
        };
        // Without tiers HotSpot has only its top one, wherever it is told to stop.
        let stops_early = flags.value("TieredStopAtLevel") < Value::Integer(4) && flags.is_on("TieredCompilation");
        let is_off = mode == ExecutionMode::Interpreted || stops_early || threshold_scaling == 0.0;
        let is_enabled = !is_off && flags.is_on("UseCompiler");
        let is_eager = is_enabled && mode == ExecutionMode::Compiled;

        let mut rules = Vec::new();
        let command_file = lines_of(&given("CompileCommandFile"))?.unwrap_or_default();
        for line in given("CompileCommand").lines().chain(command_file.iter().map(String::as_str)) {
            rules.extend(Rule::parse(line).map_err(|cause| format!("Invalid CompileCommand '{line}': {cause}"))?);
        }
        for item in items(&given("CompileOnly")) {
            let pattern = MethodPattern::parse(item).map_err(|cause| format!("Invalid CompileOnly '{item}': {cause}"));
            rules.push(Rule { command: Command::CompileOnly, pattern: pattern?.0, is_on: true });
        }
        let mut only_listed = lines_of(&given("OptimizeOnlyFile"))?;
        only_listed.iter_mut().for_each(|methods| methods.sort());

        Ok(OptimizerOptions {
            is_enabled,
            is_eager,
            is_background: !is_eager && flags.is_on("BackgroundCompilation"),
            threshold_scaling,
            uses_osr: flags.is_on("UseOnStackReplacement"),
            inlines: flags.is_on("Inline"),
            stress_interval: flags.given("DeoptimizeStressInterval").unwrap_or(0) as u32,
            verifies: flags.is_on("VerifyOptimizer"),
            dumps_perf_map: flags.is_on("DumpPerfMapAtExit"),
            prints_statistics: flags.is_on("PrintOptimizerStatistics"),
            disabled_passes: items(&given("DisableOptimizerPasses")).map(String::from).collect(),
            only_listed,
            rules,
        })
    }

    pub fn commands(&self, class_internal_name: &[u8], method_name: &[u8]) -> MethodCommands {
        if self.rules.is_empty() && self.only_listed.is_none() {
            return MethodCommands::default();
        }
        let (class, method) = (text(class_internal_name), text(method_name));
        // A hidden class's address differs from run to run, so it is no part of the name.
        let class = ["+0x", "/0x"].iter().find_map(|mark| class.split_once(mark)).map_or(&*class, |parts| parts.0);
        let rules = |command| self.rules.iter().filter(move |rule| rule.command == command);
        let applies =
            |command| rules(command).rfind(|rule| rule.pattern.matches(class, &method)).is_some_and(|rule| rule.is_on);
        let is_unlisted = (self.only_listed.as_ref())
            .is_some_and(|listed| listed.binary_search(&format!("{}::{method}", class.replace('/', "."))).is_err());
        let is_left_out = rules(Command::CompileOnly).next().is_some() && !applies(Command::CompileOnly);
        let is_never_inlined = applies(Command::DontInline) || applies(Command::Exclude);
        MethodCommands {
            is_excluded: applies(Command::Exclude) || is_left_out || is_unlisted,
            is_never_inlined,
            is_always_inlined: !is_never_inlined && applies(Command::Inline),
            is_printed: applies(Command::Print),
        }
    }
}

impl Rule {
    /// `None` for the commands that only mean something to HotSpot.
    fn parse(line: &str) -> Parsed<Option<Rule>> {
        let (name, rest) = line.trim().split_once([',', ' ', '\t']).unwrap_or((line.trim(), ""));
        let command = match &*name.to_ascii_lowercase() {
            "exclude" => Command::Exclude,
            "compileonly" => Command::CompileOnly,
            "dontinline" => Command::DontInline,
            "inline" => Command::Inline,
            "print" => Command::Print,
            _ => return Ok(None),
        };
        let (pattern, value) = MethodPattern::parse(rest)?;
        Ok(Some(Rule { command, pattern, is_on: !value.eq_ignore_ascii_case("false") }))
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty())
}

/// A file's lines, less blank ones and comments; `None` if no file is named.
fn lines_of(file: &str) -> Parsed<Option<Vec<String>>> {
    if file.is_empty() {
        return Ok(None);
    }
    let contents = sources::read(file.as_bytes()).ok_or_else(|| format!("Could not open file '{file}'"))?;
    let contents = text(&contents);
    let lines = contents.split(['\r', '\n']).map(|line| line.split('#').next().unwrap_or_default().trim());
    Ok(Some(lines.filter(|line| !line.is_empty()).map(String::from).collect()))
}
