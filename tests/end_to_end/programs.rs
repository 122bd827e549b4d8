//! Each program in `tests/programs` must do on VibeJVM what it does on HotSpot.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, fs};

use crate::modes::Mode;
use crate::process::{Outcome, run};
use crate::setup::*;

const STRESS_INTERVAL: u32 = 1000;

static CLASSES: LazyLock<PathBuf> =
    LazyLock::new(|| compile("programs", &[files_in("tests/programs"), files_in("tests/programs/support")].concat()));

struct Program {
    name: String,
    text: String,
}

impl Program {
    /// What follows `// KEY: ` at the start of a line.
    fn setting(&self, key: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn run(&self, java: &mut Command, libraries: &Path) -> Outcome {
        java.args(self.setting("options").unwrap_or_default().split_whitespace());
        if self.text.contains("System.loadLibrary") {
            java.arg("--enable-native-access=ALL-UNNAMED").arg(format!("-Djava.library.path={}", libraries.display()));
        }
        run(java.arg("-cp").arg(&*CLASSES).arg(&self.name))
    }
}

fn chosen() -> Vec<Program> {
    let only = env::var("VIBE_TEST_PROGRAMS").ok();
    let sources = files_in("tests/programs").into_iter().filter(|file| file.extension().unwrap() == "java");
    let programs = sources.map(|file| Program {
        name: file.file_stem().unwrap().to_string_lossy().into(),
        text: fs::read_to_string(file).unwrap(),
    });
    programs.filter(|program| only.as_ref().is_none_or(|only| only.split(',').any(|it| it == program.name))).collect()
}

#[test]
fn agree_with_hotspot() {
    let programs = chosen();
    assert!(!programs.is_empty(), "VIBE_TEST_PROGRAMS names no program");
    let is_sampled = *EMULATED && ["VIBE_TEST_MODES", "VIBE_TEST_PROGRAMS"].iter().all(|name| env::var(name).is_err());
    let mut failed = Vec::new();
    for (index, program) in programs.iter().enumerate() {
        let hotspot = program.run(&mut reference("java"), &CLASSES.join("reference")).succeeded();
        assert!(!hotspot.stdout.is_empty(), "{} prints nothing to compare", program.name);
        let interval = program.setting("stress interval").map_or(STRESS_INTERVAL, |n| n.parse().unwrap());
        let modes = Mode::chosen();
        for (turn, mode) in modes.iter().enumerate() {
            // Emulation is slow, so there the programs take turns at the other modes, and leave out the slowest.
            if is_sampled && mode.name != "default" && (index % modes.len() != turn || mode.name == "eager") {
                continue;
            }
            let started = Instant::now();
            let ours = program.run(&mut mode.java(interval), &CLASSES);
            println!("{} ({}) took {:.1?}", program.name, mode.name, started.elapsed());
            if let Err(report) = ours.agrees_with(&hotspot) {
                println!("{report}");
                failed.push(format!("{} ({})", program.name, mode.name));
            }
        }
    }
    assert!(failed.is_empty(), "these differ from HotSpot: {failed:?}");
}
