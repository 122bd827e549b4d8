//! Command lines as users and launchers write them.

use std::path::PathBuf;

use vibe_options::{OptionError, Options, Topic};

const MEGABYTE: usize = 1 << 20;

fn parse_in(line: &str, variables: &[(&str, &str)]) -> Result<Options, OptionError> {
    let arguments: Vec<_> = line.split_whitespace().map(str::as_bytes).collect();
    Options::parse_with(&arguments, false, &|name| variables.iter().find(|v| v.0 == name).map(|v| v.1.into()))
}

fn parse(line: &str) -> Options {
    parse_in(line, &[]).unwrap()
}

fn properties(options: &Options) -> Vec<String> {
    let text = String::from_utf8_lossy;
    options.properties.iter().map(|(key, value)| format!("{}={}", text(key), text(value))).collect()
}

/// A folder that is removed afterwards.
struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> Scratch {
        let folder = std::env::temp_dir().join(format!("vibe-options-{name}-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        Scratch(folder)
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.0.join(name), contents).unwrap();
        self.0.join(name).display().to_string()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

#[test]
fn what_the_launcher_passes_becomes_properties() {
    let options = parse(
        "-Dsun.java.launcher=SUN_STANDARD exit -Da=1 -Da=b=c -Dflag --add-modules=x -javaagent:a.jar=o \
         --module-path=p --patch-module=m=a:b -Xbootclasspath/a:c:d -XX:MaxDirectMemorySize=1k -Djdk.module.path=no",
    );
    let expected = "a=b=c flag= jdk.boot.class.path.append=c:d jdk.module.addmods.0=x \
                    jdk.module.addmods.1=java.instrument jdk.module.patch.0=m=a:b jdk.module.path=p \
                    sun.java.launcher=SUN_STANDARD sun.nio.MaxDirectMemorySize=1024";
    assert_eq!(properties(&options).join(" "), expected);
    assert_eq!(options.input_arguments[0], b"-Da=1");
    assert_eq!(options.patch_modules, [("m".into(), vec!["a".into(), "b".into()])]);
    assert_eq!(options.agents, ["-javaagent:a.jar=o"]);
    assert_eq!(options.messages.len(), 1);
}

#[test]
fn variables_apply_before_and_after_the_command_line() {
    let variables = [("JAVA_TOOL_OPTIONS", "-Da=1 -Db=1 -Dc='x y'"), ("_JAVA_OPTIONS", "-Db=3")];
    let options = parse_in("-Da=2 -Db=2", &variables).unwrap();
    assert_eq!(properties(&options), ["a=2", "b=3", "c=x y"]);
    assert_eq!(options.messages[1], "Picked up _JAVA_OPTIONS: -Db=3");
    let error = parse_in("", &[("_JAVA_OPTIONS", "-Da='")]).unwrap_err();
    assert_eq!(error.to_string(), "Picked up _JAVA_OPTIONS: -Da='\nUnmatched quote in _JAVA_OPTIONS");
}

#[test]
fn the_heap_follows_memory_and_options() {
    for (line, min, max) in [
        ("-XX:MaxRAM=8g", 8, 2048),
        ("-XX:MaxRAM=400m", 8, 126),
        ("-XX:MaxRAM=100m", 8, 50),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75.0 -XX:InitialRAMPercentage=50", 512, 768),
        ("-XX:MaxRAM=1g -Xms1g", 1024, 1024),
        ("-Xmx4m", 4, 4),
        ("-Xms0 -Xmx1t", 8, 32766),
    ] {
        let options = parse(line);
        assert_eq!((options.min_heap, options.max_heap), (min * MEGABYTE, max * MEGABYTE), "{line}");
        assert_eq!(options.messages.len(), usize::from(max == 32766), "{line}");
    }
}

#[test]
fn tuning_is_quiet_and_broken_promises_are_not() {
    let tuning = "-XX:+UseG1GC -XX:MaxGCPauseMillis=20 -Xmn8m -XX:UseSVE=1 -XX:+UseCompressedOops -Xshare:off \
                  -XX:+HeapDumpOnOutOfMemoryError -XX:+UnlockDiagnosticVMOptions -XX:-PrintInlining -Xlog:all=off";
    assert_eq!(parse(tuning).messages, [""; 0]);
    assert_eq!(parse("-XX:-UseCompressedOops -XX:+ZGenerational -Xint -Xint -Xlog:safepoint").messages.len(), 4);
    assert_eq!(parse("-XX:+UseZGC -XX:+PrintIgnoredOptions").messages, ["Ignored option -XX:+UseZGC"]);
    assert!(parse("-Xfoo -XX:Bar -XX:+IgnoreUnrecognizedVMOptions -XX:GCStressInterval=9").verify_heap);
}

#[test]
fn mistakes_are_named() {
    for (line, cause) in [
        ("-Xfoo", "Unrecognized option: -Xfoo"),
        ("-XX:MaxPermSize=1m", "Unrecognized VM option 'MaxPermSize=1m'"),
        ("-XX:+UseG1Gc", "Did you mean '(+/-)UseG1GC'?"),
        ("-XX:", "Unrecognized VM option ''"),
        ("-XX:UseG1GC", "Missing +/- setting for VM option 'UseG1GC'"),
        ("-XX:+MaxRAM", "Unexpected +/- setting in VM option 'MaxRAM'"),
        ("-XX:MaxRAM=-1", "Improperly specified VM option 'MaxRAM=-1'"),
        ("-XX:TieredStopAtLevel=9", "intx TieredStopAtLevel=9 is outside the allowed range [ 0 ... 4 ]"),
        ("-XX:+PrintInlining", "is diagnostic and must be enabled via -XX:+UnlockDiagnosticVMOptions."),
        ("-XX:+UseG1GC -XX:+UseZGC", "Multiple garbage collectors selected"),
        ("-Xmx1x", "Invalid maximum heap size: -Xmx1x"),
        ("-Xmx1m", "Too small maximum heap"),
        ("-Xms1g -Xmx8m", "Initial heap size set to a larger value than the maximum heap size"),
        ("-Xss1k", "Specify at least 136k"),
        ("-Xlog:gcc", "Invalid tag 'gcc' in log selection."),
        ("-Xlog:gc::x", "Invalid decorator 'x'."),
        ("-Xlog:gc:file=/dev/null/x", "Error opening log file '/dev/null/x'"),
        ("-XX:VMOptionsFile=/dev/zero", "Could not open options file '/dev/zero'"),
    ] {
        let error = parse_in(line, &[]).unwrap_err().to_string();
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn the_listing_reports_what_is_true() {
    let listing = parse("-Xmx1g -XX:+UseG1GC -XX:-UseCompressedOops").flags_listing();
    let lines: Vec<_> = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "size_t MaxHeapSize = 1073741824 {product} {command line}",
        "uint64_t MaxDirectMemorySize = 0 {product} {default}",
        "bool UseG1GC = false {product} {default}",
        "bool UseCompressedOops = true {product} {default}",
    ] {
        assert!(lines.contains(&line.into()), "{line}");
    }
    assert!(!listing.contains("PrintInlining"));
}

#[test]
fn the_most_specific_assertion_rule_wins() {
    let assertions = parse("-ea -da:a.b.C -ea:a.b... -da:a... -da:... -da:a.b.D -ea:a.b.D").assertions;
    let classes = ["a/b/C", "a/b/D", "a/b/c/E", "a/bc/E", "Top", "x/Y"];
    assert_eq!(classes.map(|c| assertions.enabled_for(c.as_bytes(), false)), [false, true, true, false, false, true]);
    assert!(!assertions.enabled_for(b"x/Y", true));
}

#[test]
fn option_files_are_read_however_they_were_saved() {
    let scratch = Scratch::new("files");
    let text = "\u{feff}# it's a comment\r\n-Xss2m\t\"-Dname=é #1\"\r\n\r\n-Da=b#c";
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [text.into(), text[3..].replace('\n', "").into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let options = parse(&format!("-Da=0 -XX:VMOptionsFile={}", scratch.file("options", bytes)));
        assert_eq!(properties(&options), ["a=b#c", "name=é #1"]);
        assert_eq!(options.thread_stack, 2 * MEGABYTE);
    }
    let flags = scratch.file("flags", "+DisableExplicitGC\r\nMaxHeapSize=16m # small\r\nActiveProcessorCount=7");
    let options = parse(&format!("-XX:ActiveProcessorCount=5 -XX:Flags={flags}"));
    assert_eq!((options.disable_explicit_gc, options.max_heap, options.processors), (true, 16 * MEGABYTE, 5));
}

#[test]
fn logs_go_to_their_files_and_rotate() {
    let scratch = Scratch::new("logs");
    let file = scratch.file("gc:log", "earlier\n");
    let options = parse(&format!("-Xlog:gc*,gc+age=trace,safepoint:file=\"{file}\":tags,l:filecount=2,filesize=30"));
    assert!(options.verbose_gc && !options.verbose_class && options.messages.is_empty());
    ["one", "two", "three"].iter().for_each(|message| options.logs.write(Topic::Gc, message));
    assert_eq!(std::fs::read_to_string(format!("{file}.0")).unwrap(), "earlier\n[info][gc] one\n[info][gc] two\n");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "[info][gc] three\n");
    assert!(parse("-verbose:class").verbose_class && !parse("-verbose:gc -Xlog:gc=off").verbose_gc);
}

#[test]
fn execution_modes_steer_the_optimizer() {
    for (line, enabled_eager_background) in [
        ("", (true, false, true)),
        ("-XX:TieredStopAtLevel=3", (false, false, true)),
        ("-XX:TieredStopAtLevel=1 -XX:-TieredCompilation", (true, false, true)),
        ("-XX:CompileThresholdScaling=0", (false, false, true)),
        ("-Xcomp -Xint", (false, false, true)),
        ("-Xint -Xcomp", (true, true, false)),
        ("-Xcomp -Xmixed -Xbatch", (true, false, false)),
    ] {
        let chosen = parse(line).optimizer;
        assert_eq!((chosen.is_enabled, chosen.is_eager, chosen.is_background), enabled_eager_background, "{line}");
    }
    let chosen = parse("-XX:DisableOptimizerPasses=a,b -XX:DisableOptimizerPasses=c -XX:CompileThresholdScaling=.5");
    assert_eq!(chosen.optimizer.disabled_passes, ["a", "b", "c"]);
    assert_eq!(chosen.optimizer.threshold_scaling, 0.5);
}

#[test]
fn compile_commands_match_methods() {
    let scratch = Scratch::new("commands");
    let listed = format!("-XX:OptimizeOnlyFile={}", scratch.file("listed", "z.Z::z\r\n# note\np.A$$Lambda::run\n"));
    let from_file = format!("-XX:CompileCommandFile={}", scratch.file("file", "quiet\nexclude p/A run # why\n"));
    for (line, class, expected) in [
        ("-XX:CompileCommand=exclude,p.A::run", "p/A", "excluded never"),
        ("-XX:CompileCommand=exclude,p.A::run", "p/AB", ""),
        ("-XX:CompileCommand=DontInline,p/A*.r*(I)V -XX:CompileCommand=inline,*::*", "p/AB", "never"),
        ("-XX:CompileCommand=inline,*A,*u* -XX:CompileCommand=quiet", "p/A", "always"),
        ("-XX:CompileCommand=print,*.* -XX:CompileCommand=print,p.A::run,false", "p/A", ""),
        ("-XX:CompileCommand=print,*.* -XX:CompileCommand=print,p.A::run,false", "p/B", "printed"),
        ("-XX:CompileOnly=p.B::*,p.A::run", "p/A", ""),
        ("-XX:CompileCommand=compileonly,p.B::*", "p/A", "excluded"),
        (&listed, "p/A$$Lambda+0x0123", ""),
        (&listed, "p/A", "excluded"),
        (&from_file, "p/A", "excluded never"),
    ] {
        let found = parse(line).optimizer.commands(class.as_bytes(), b"run");
        let words = [
            (found.is_excluded, "excluded"),
            (found.is_never_inlined, "never"),
            (found.is_always_inlined, "always"),
            (found.is_printed, "printed"),
        ];
        let words: Vec<_> = words.iter().filter(|word| word.0).map(|word| word.1).collect();
        assert_eq!(words.join(" "), expected, "{line} on {class}");
    }
    for line in ["-XX:CompileCommand=exclude,a*b::c", "-XX:CompileOnly=Lonely", "-XX:OptimizeOnlyFile=/no/such/file"] {
        assert!(parse_in(line, &[]).is_err(), "{line}");
    }
}
