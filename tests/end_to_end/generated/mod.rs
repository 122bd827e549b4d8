//! Random programs must compute on VibeJVM what they do on HotSpot.

mod expression;
mod program;
mod random;

use std::ops::Range;
use std::{env, fs};

use crate::process::run;
use crate::setup::*;

const SEEDS_PER_VM: usize = 40;

/// `VIBE_TEST_SEEDS` is a count, or a range such as `7..8`.
fn seeds() -> Range<u64> {
    let setting = env::var("VIBE_TEST_SEEDS").unwrap_or("80".into());
    let (start, end) = setting.split_once("..").unwrap_or(("0", &setting));
    start.parse().expect("VIBE_TEST_SEEDS")..end.parse().expect("VIBE_TEST_SEEDS")
}

#[test]
fn programs_agree_with_hotspot() {
    let seeds: Vec<_> = seeds().collect();
    assert!(!seeds.is_empty(), "VIBE_TEST_SEEDS names no seed");
    for seeds in seeds.chunks(SEEDS_PER_VM) {
        let folder = scratch("generated");
        let classes: Vec<_> = seeds.iter().map(|seed| format!("Seed{seed}")).collect();
        let files: Vec<_> = classes.iter().map(|class| folder.join(class).with_extension("java")).collect();
        for (&seed, file) in seeds.iter().zip(&files) {
            fs::write(file, program::generate(seed)).unwrap();
        }
        let base = source("tests/end_to_end/generated/Generated.java");
        run(javac().arg("-d").arg(&folder).arg(base).args(files)).succeeded();

        let start =
            |java: &mut std::process::Command| run(java.arg("-cp").arg(&folder).arg("Generated").args(&classes));
        let hotspot = start(&mut reference("java")).succeeded();
        for option in [None, Some(gc_stress(300))] {
            let ours = start(java().args(option));
            let Err(report) = ours.agrees_with(&hotspot) else { continue };
            let agreed = ours.stdout.lines().zip(hotspot.stdout.lines()).take_while(|(ours, theirs)| ours == theirs);
            let seed = seeds[(agreed.count() / program::METHODS).min(seeds.len() - 1)];
            let (next, folder) = (seed + 1, folder.display());
            panic!("{report}seed {seed} failed: see {folder}/Seed{seed}.java, and use VIBE_TEST_SEEDS={seed}..{next}");
        }
    }
}
