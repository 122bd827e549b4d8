//! Random programs must compute on VibeJVM what they do on HotSpot.

mod expression;
mod loops;
mod objects;
mod program;
mod random;
mod surprises;

use std::ops::Range;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use crate::modes::Mode;
use crate::process::run;
use crate::setup::*;

const GC_STRESS_INTERVAL: u32 = 5000;

/// `VIBE_TEST_SEEDS` is a count, or a range such as `7..8`.
fn seeds() -> Range<u64> {
    let setting = env::var("VIBE_TEST_SEEDS").unwrap_or(if *EMULATED { "60" } else { "300" }.into());
    let (start, end) = setting.split_once("..").unwrap_or(("0", &setting));
    start.parse().expect("VIBE_TEST_SEEDS")..end.parse().expect("VIBE_TEST_SEEDS")
}

/// The seeds share one javac, and one VM for each mode. Returns a line for each mode that failed.
fn check(seeds: Range<u64>) -> Vec<String> {
    let folder = scratch(&format!("generated-{}", seeds.start));
    let files: Vec<_> = seeds.clone().map(|seed| format!("Seed{seed}.java")).collect();
    for (seed, file) in seeds.clone().zip(&files) {
        fs::write(folder.join(file), program::generate(seed)).unwrap();
    }
    let timed = |name: &str, command: &mut Command| {
        let (started, outcome) = (Instant::now(), run(command));
        println!("seeds {seeds:?} ({name}) took {:.1?}", started.elapsed());
        outcome
    };
    let base = source("tests/end_to_end/generated/Generated.java");
    timed("javac", javac().current_dir(&folder).args(["-proc:none", "-d", "."]).arg(base).args(files)).succeeded();

    let arguments = ["-cp".into(), folder.display().to_string(), "Generated".into()];
    let arguments = [&arguments[..], &[seeds.start, seeds.end].map(|seed| seed.to_string())].concat();
    let hotspot = timed("HotSpot", reference("java").arg("-XX:TieredStopAtLevel=1").args(&arguments)).succeeded();
    assert_eq!(hotspot.stdout.lines().count(), seeds.clone().count());
    let mut failures = Vec::new();
    for mode in Mode::chosen() {
        let ours = timed(mode.name, mode.java(GC_STRESS_INTERVAL).args(&arguments));
        let Err(report) = ours.agrees_with(&hotspot) else { continue };
        println!("{report}");
        let agreed = ours.stdout.lines().zip(hotspot.stdout.lines()).take_while(|(ours, theirs)| ours == theirs);
        let seed = (seeds.start + agreed.count() as u64).min(seeds.end - 1);
        let (name, next, folder) = (mode.name, seed + 1, folder.display());
        failures.push(format!("{folder}/Seed{seed}.java: VIBE_TEST_MODES={name} VIBE_TEST_SEEDS={seed}..{next}"));
    }
    if failures.is_empty() {
        fs::remove_dir_all(folder).unwrap();
    }
    failures
}

#[test]
fn programs_agree_with_hotspot() {
    let (seeds, per_vm) = (seeds(), if *EMULATED { 100 } else { 1000 });
    assert!(!seeds.is_empty(), "VIBE_TEST_SEEDS names no seed");
    let batches = seeds.clone().step_by(per_vm).map(|start| start..seeds.end.min(start + per_vm as u64));
    let failures: Vec<_> = batches.flat_map(check).collect();
    assert!(failures.is_empty(), "these differ from HotSpot:\n{}", failures.join("\n"));
}
