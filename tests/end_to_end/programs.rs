//! Each program in `tests/programs` must do on VibeJVM what it does on HotSpot.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::thread;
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

impl Program {
    /// Names the modes in which it differs from HotSpot.
    fn faults_in(&self, modes: &[Mode]) -> Vec<String> {
        let hotspot = self.run(&mut reference("java"), &CLASSES.join("reference")).succeeded();
        assert!(!hotspot.stdout.is_empty(), "{} prints nothing to compare", self.name);
        let interval = self.setting("stress interval").map_or(STRESS_INTERVAL, |n| n.parse().unwrap());
        let fault = |mode: &Mode| {
            let started = Instant::now();
            let ours = self.run(&mut mode.java(interval), &CLASSES);
            println!("{} ({}) took {:.1?}", self.name, mode.name, started.elapsed());
            println!("{}", ours.agrees_with(&hotspot).err()?);
            Some(format!("{} ({})", self.name, mode.name))
        };
        modes.iter().filter_map(fault).collect()
    }
}

#[test]
fn agree_with_hotspot() {
    let programs = chosen();
    assert!(!programs.is_empty(), "VIBE_TEST_PROGRAMS names no program");
    let is_sampled = *EMULATED && ["VIBE_TEST_MODES", "VIBE_TEST_PROGRAMS"].iter().all(|name| env::var(name).is_err());
    let modes = Mode::chosen().into_iter();
    // Emulation is slow, so there the programs take turns at the modes, and leave out the slowest.
    let modes = Vec::from_iter(
        modes.map(|mode| if is_sampled && mode.name == "eager" { Mode::named("default") } else { mode }),
    );
    let (next, failed) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for (index, program) in indexes.map_while(|index| Some((index, programs.get(index)?))) {
            let modes = if is_sampled { std::slice::from_ref(&modes[index % modes.len()]) } else { &modes };
            let faults = program.faults_in(modes);
            failed.lock().unwrap().extend(faults);
        }
    };
    thread::scope(|scope| (0..thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work)));
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these differ from HotSpot: {failed:?}");
}
