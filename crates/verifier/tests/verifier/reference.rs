//! Tests against the reference JDK: its classes must pass, and damaged ones must fare as they do on HotSpot.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use vibe_classfile::{FormatErrorKind, ParseOptions, RomClass, version};
use vibe_verifier::VerifyError;

use crate::exercise::{check_and_verify, read_everything};
use crate::library::{Library, class_files, mutate, parse};

/// It uses most of what the language has, and needs only `java.base`.
const SEED_MODULE: &str = "java.net.http";

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

static JDK: LazyLock<PathBuf> = LazyLock::new(|| {
    Path::new(run(Command::new(source("../../scripts/kit/get")).arg("jdk")).trim()).join("jdk/lib/jvm")
});

/// A folder with a folder of classes for each module.
pub static MODULES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("modules");
    let pattern = format!("regex:/(java.base|{SEED_MODULE})/.*class");
    let mut extract = Command::new(JDK.join("bin/jimage"));
    run(extract.args(["extract", "--include", &pattern, "--dir"]).arg(&folder).arg(JDK.join("lib/modules")));
    folder
});

#[test]
fn the_base_module_passes() {
    let folder = MODULES.join("java.base");
    let files = class_files(&folder);
    assert!(files.len() > 7000);
    let mut library = Library::new(vec![folder]);
    for file in files {
        let class = parse(&fs::read(&file).unwrap()).unwrap();
        assert_eq!(library.verify(class, false), Ok(()), "{file:?}");
    }
}

fn mutants(count: usize) -> impl Iterator<Item = Vec<u8>> {
    let files = class_files(&MODULES.join(SEED_MODULE).join("jdk"));
    let seeds: Vec<_> = files.iter().map(|file| parse(&fs::read(file).unwrap()).unwrap()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| mutate(&seeds[random.usize(..seeds.len())], &mut random))
}

#[test]
fn mutants_cause_no_panic() {
    let outcomes: HashSet<_> =
        mutants(20_000).map(|bytes| (read_everything(&bytes), check_and_verify(&bytes))).collect();
    // What passes the checks also parses without them.
    assert_eq!(outcomes, HashSet::from([(false, false), (true, false), (true, true)]));
}

#[test]
fn mutants_get_the_verdicts_of_hotspot() {
    let verdicts = verdicts(&mutants(2000).collect::<Vec<_>>(), &MODULES.join(SEED_MODULE));
    assert!(verdicts.len() > 1700, "only {} could be compared", verdicts.len());
    let mut same_text = 0;
    for (ours, theirs) in &verdicts {
        assert_eq!(ours.split(' ').nth(1), theirs.split(' ').nth(1), "\n{ours}\n{theirs}");
        same_text += usize::from(ours == theirs);
    }
    // One changed byte can make several faults, and which is found first may differ.
    assert!(same_text * 100 > verdicts.len() * 90, "{same_text} of {} messages agree", verdicts.len());
}

/// Our verdict and HotSpot's, for each case that the parser and the type checker decide on their own.
pub fn verdicts(cases: &[Vec<u8>], folder: &Path) -> Vec<(String, String)> {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cases");
    let records = cases.iter().map(|case| [&(case.len() as u32).to_be_bytes()[..], case].concat());
    fs::write(&file, records.collect::<Vec<_>>().concat()).unwrap();
    let mut oracle = Command::new(JDK.join("bin/java"));
    oracle.args(["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dstdout.encoding=UTF-8"]);
    let theirs = run(oracle.arg(source("tests/verifier/Oracle.java")).arg(file).arg(folder));
    assert_eq!(theirs.lines().count(), cases.len());
    let mut library = Library::new(vec![folder.into(), MODULES.join("java.base")]);
    let is_comparable = |verdict: &str| {
        let error = verdict.split(' ').nth(1);
        matches!(error, None | Some("VerifyError" | "ClassFormatError" | "UnsupportedClassVersionError"))
    };
    let pairs = cases.iter().zip(theirs.lines()).filter(|(_, theirs)| is_comparable(theirs));
    pairs
        .filter_map(|(case, theirs)| {
            Some((our_verdict(case, theirs, &mut library)?.replace(['\n', '\r'], "|"), theirs.into()))
        })
        .collect()
}

fn our_verdict(bytes: &[u8], theirs: &str, library: &mut Library) -> Option<String> {
    let class = match RomClass::parse(bytes.to_vec().into(), ParseOptions::default()) {
        Ok(class) => class,
        Err(error) => {
            let name = match error.kind {
                FormatErrorKind::ClassFormat => "ClassFormatError",
                FormatErrorKind::UnsupportedVersion => "UnsupportedClassVersionError",
                FormatErrorKind::NoClassDefFound => "NoClassDefFoundError",
            };
            return Some(format!("define {name} {}", error.message("<Unknown>")));
        }
    };
    if class.major_version() < version::JAVA_7 {
        return (!theirs.starts_with("link")).then(|| "ok".into());
    }
    match library.verify(class, false) {
        Ok(()) => Some("ok".into()),
        Err(VerifyError::Verify(message)) => Some(format!("link VerifyError {message}")),
        Err(VerifyError::Format(message)) => Some(format!("link ClassFormatError {message}")),
        Err(VerifyError::Hierarchy(_)) => None,
    }
}
