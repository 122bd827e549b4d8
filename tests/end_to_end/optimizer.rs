//! The optimiser settles down, gives back what it no longer needs, and can be watched.

use crate::modes::Mode;
use crate::process::run;
use crate::setup::FIXTURES;

fn restless(scenario: &str) -> String {
    let mut java = Mode::named("early").java(0);
    java.args(["-XX:+PrintCompilation", "-XX:+PrintOptimizerStatistics", "-cp"]).arg(&*FIXTURES);
    run(java.args(["Restless", scenario])).succeeded().stdout
}

fn top_tier_compilations(log: &str, method: &str) -> usize {
    let is_top_tier = |line: &&str| line.split(method).next().is_some_and(|columns| columns.trim_end().ends_with(" 4"));
    log.lines().filter(|line| line.contains(method) && !line.contains("made not entrant")).filter(is_top_tier).count()
}

/// The program has thousands of faults of each kind, and sets its call site a thousand times.
#[test]
fn deoptimisation_does_not_go_on_for_ever() {
    let log = restless("faults");
    let counts = ["Restless::faults", "Restless::relinked"].map(|method| top_tier_compilations(&log, method));
    assert!((2..20).contains(&counts[0]) && (2..60).contains(&counts[1]), "{counts:?}");
    let by_reason = log.lines().filter_map(|line| line.strip_prefix("Deoptimizations: ")?.split_once(' '));
    let total: u32 = by_reason.map(|(count, _)| count.parse::<u32>().unwrap()).sum();
    assert!((1..1000).contains(&total), "{total} deoptimisations");
}

#[test]
fn the_code_of_unloaded_classes_is_reclaimed() {
    let log = restless("plugins");
    assert!(top_tier_compilations(&log, "Restless$Plugin") >= 450);
    let sizes: Vec<u64> = log.lines().filter_map(|line| line.strip_prefix("code ")?.parse().ok()).collect();
    // Qemu does not show the program which of its mappings are executable.
    assert!(sizes.len() == 3 && sizes[2] <= sizes[1] + (64 << 10), "{sizes:?}");
    assert!(sizes[0] > 0 || *crate::setup::EMULATED);
}
