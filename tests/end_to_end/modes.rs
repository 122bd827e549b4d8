//! The modes of `tests/modes.txt`, which decide what the optimiser gets to see.

use std::env;
use std::process::Command;

use crate::setup::{gc_stress, java};

pub struct Mode {
    pub name: &'static str,
    options: &'static str,
}

impl Mode {
    pub fn named(name: &str) -> Mode {
        Mode::all().find(|mode| mode.name == name).unwrap_or_else(|| panic!("there is no mode `{name}`"))
    }

    /// Those in `VIBE_TEST_MODES`, or all.
    pub fn chosen() -> Vec<Mode> {
        env::var("VIBE_TEST_MODES").map_or(Mode::all().collect(), |names| names.split(',').map(Mode::named).collect())
    }

    fn all() -> impl Iterator<Item = Mode> {
        let lines = include_str!("../modes.txt").lines().filter(|line| !line.starts_with('#'));
        lines.filter_map(|line| line.split_once(' ')).map(|(name, options)| Mode { name, options })
    }

    /// `java` on VibeJVM. A mode that stresses the collector does so at the given interval.
    pub fn java(&self, gc_interval: u32) -> Command {
        let mut java = java();
        for option in self.options.split_whitespace() {
            java.arg(if option.starts_with("-XX:GCStressInterval") { gc_stress(gc_interval) } else { option.into() });
        }
        java
    }
}
