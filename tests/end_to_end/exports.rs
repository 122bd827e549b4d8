//! `jvm_exports.def`, the JDK's needs and the built library must agree.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::process::run;
use crate::setup::*;

const VERSION: &str = "SUNWprivate_1.1";

fn listed() -> BTreeSet<String> {
    let text = fs::read_to_string(source("jvm_exports.def")).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let names: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).collect();
    let set: BTreeSet<_> = names.iter().map(|name| name.to_string()).collect();
    assert_eq!(set.len(), names.len(), "a name is listed twice");
    set
}

fn readelf(option: &str, file: &Path) -> String {
    run(Command::new("readelf").args(["--wide", option]).arg(file)).succeeded().stdout
}

/// The dynamic symbols that a file defines, or those that it imports, each with its `@version`.
fn symbols(file: &Path, defined: bool) -> BTreeSet<String> {
    let symbol = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, _, "GLOBAL" | "WEAK", _, section, name, ..] if (section != "UND") == defined => Some(name.to_owned()),
        _ => None,
    };
    readelf("--dyn-syms", file).lines().filter_map(symbol).collect()
}

/// The two JDKs are different updates, so the run for each CPU checks a different set.
#[test]
fn the_list_has_all_that_the_jdk_imports() {
    let name = |symbol: String| symbol.split('@').next().unwrap().to_owned();
    let listed = listed();
    for jdk in BTreeSet::from([&*REFERENCE, &*JDK]) {
        let from_hotspot: BTreeSet<_> =
            symbols(&jdk.join("lib/server/libjvm.so"), true).into_iter().map(name).collect();
        let files = fs::read_dir(jdk.join("lib")).unwrap().map(|entry| entry.unwrap().path());
        let libraries = files.filter(|file| file.extension().is_some_and(|extension| extension == "so"));
        let imports = libraries.flat_map(|library| symbols(&library, false)).map(name);
        let needed: BTreeSet<_> = imports.filter(|import| from_hotspot.contains(import)).collect();
        assert!(needed.len() > 100, "{needed:?}");
        assert_eq!(needed.difference(&listed).collect::<Vec<_>>(), [""; 0], "missing for {}", jdk.display());
    }
}

#[test]
fn the_library_exports_the_list_and_nothing_else() {
    let mut exported = symbols(&LIBRARY, true);
    exported.remove(VERSION);
    let expected: BTreeSet<_> = listed().iter().map(|name| format!("{name}@@{VERSION}")).collect();
    assert_eq!(exported.symmetric_difference(&expected).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_library_has_hotspots_soname() {
    assert!(readelf("--dynamic", &LIBRARY).contains("Library soname: [libjvm.so]"));
}
