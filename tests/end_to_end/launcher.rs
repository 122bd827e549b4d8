//! The ways to start a program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::run;
use crate::setup::*;

const GREETING: &str = "Hello, world\n";
const JAVAC: [&str; 2] = ["-m", "jdk.compiler/com.sun.tools.javac.Main"];

fn stock_java() -> Command {
    on_target(JDK.join("bin/java"))
}

fn jar(name: &str) -> PathBuf {
    let jar = scratch(name).join("app.jar");
    run(reference("jar").arg("-cfe").arg(&jar).args(["Hello", "-C"]).arg(&*FIXTURES).arg("Hello.class")).succeeded();
    jar
}

#[test]
fn version_names_vibejvm() {
    run(java().arg("-version")).succeeded().printed("").complained("openjdk version \"25").complained("VibeJVM");
}

#[test]
fn runs_a_class() {
    assert_eq!(run(&mut fixture(&["Hello"])).succeeded().printed(GREETING).stderr, "");
}

#[test]
fn an_untouched_jdk_finds_us_through_the_environment() {
    let mut java = stock_java();
    java.env("JDK_ALTERNATE_VM", LIBRARY.parent().unwrap()).args(["-XX:+UseVibe", "-jar"]).arg(jar("alternate-vm"));
    run(&mut java).succeeded().printed(GREETING);
}

#[test]
fn an_untouched_jdk_finds_us_through_altjvm() {
    let altjvm = format!("-XXaltjvm={}", LIBRARY.parent().unwrap().display());
    run(stock_java().args([&altjvm, "-XX:+UseVibe", "-jar"]).arg(jar("altjvm"))).succeeded().printed(GREETING);
}

/// Without this, the two tests above would prove nothing.
#[test]
fn hotspot_refuses_our_flag() {
    run(stock_java().args(["-XX:+UseVibe", "-version"])).exited_with(1).complained("Unrecognized VM option 'UseVibe'");
}

#[test]
fn runs_a_source_file() {
    run(java().arg(source("examples/Hello.java"))).succeeded().printed(GREETING);
}

#[test]
fn runs_a_module() {
    let (modules, sources) = (scratch("modules"), source("tests/end_to_end/fixtures/greeter"));
    let files = ["module-info.java", "greeting/Main.java"].map(|file| sources.join(file));
    run(javac().arg("-d").arg(modules.join("greeter")).args(files)).succeeded();
    let outcome = run(java().arg("-p").arg(modules).args(["-m", "greeter/greeting.Main"]));
    outcome.succeeded().printed("module greeter reads java.logging: true, java.sql: false\n");
}

#[test]
fn passes_arguments_properties_and_environment() {
    let mut java = fixture(&["-Dcolour=grün", "Echo", "", "two words", "π≠😀"]);
    java.env("JAVA_TOOL_OPTIONS", "-Dshape=round").env("ECHO", "é");
    let outcome = run(&mut java).succeeded().complained("Picked up JAVA_TOOL_OPTIONS: -Dshape=round");
    outcome.printed("[, two words, π≠😀] grün round é\n");
}

#[test]
fn a_child_vm_is_ours_too() {
    run(&mut fixture(&["Parent"])).succeeded().printed("Hello, world\nchild: 0\n");
}

#[test]
fn the_start_benchmark_of_modern_java_agrees_with_hotspot() {
    let classes = compile("modern", &[source("benches/drivers/Modern.java")]);
    let [ours, theirs] = [java(), reference("java")].map(|mut java| run(java.arg("-cp").arg(&classes).arg("Modern")));
    ours.agrees_with(&theirs.succeeded()).unwrap_or_else(|report| panic!("{report}"));
}

fn class_files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.file_name().unwrap().into(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

/// Our javac must write the very bytes that the same JDK's javac writes on HotSpot.
fn check_javac(name: &str, options: &[String]) {
    let sources = ["Exits", "Echo", "Parent"].map(|name| source(&format!("tests/end_to_end/fixtures/{name}.java")));
    let mut ours = java();
    ours.args(options);
    let [ours, theirs] = [("ours", ours), ("theirs", reference("java"))].map(|(side, mut java)| {
        let folder = scratch(&format!("{name}-{side}"));
        run(java.args(JAVAC).arg("-d").arg(&folder).args(&sources)).succeeded();
        class_files(&folder)
    });
    assert!(theirs.len() >= sources.len());
    assert!(ours == theirs, "the class files differ");
}

#[test]
fn javac_compiles() {
    check_javac("javac", &[]);
}

#[test]
fn javac_compiles_under_gc_stress() {
    check_javac("javac-stress", &[gc_stress(5000)]);
}

#[test]
fn gc_stress_collects() {
    let collections = |options: &[&str]| {
        let outcome = run(&mut fixture(&[options, &["-Xlog:gc", "Hello"]].concat())).succeeded();
        outcome.stdout.lines().filter(|line| line.contains("GC(")).count()
    };
    assert!(collections(&["-XX:GCStressInterval=500"]) >= collections(&[]) + 5);
}
