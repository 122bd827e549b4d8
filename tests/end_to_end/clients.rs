//! Real clients of JNI and the invocation API, unmodified. Their drivers are in `tests/clients`.
//!
//! The kit has them for this machine's CPU only, so `scripts/test` leaves them out under qemu.

use std::process::Command;

use crate::process::{Outcome, run};
use crate::setup::*;

fn python(script: &str) -> Outcome {
    run(on_target(kit("clients").join("python/bin/python"))
        .env("JAVA_HOME", &*HOME)
        .arg(source("tests/clients").join(script)))
}

fn library(name: &str) -> Outcome {
    let (clients, driver) = (kit("clients"), source("tests/clients/ThroughLibraries.java"));
    let jars = ["jna", "sqlite-jdbc", "slf4j-api", "slf4j-nop", "jctools-core"].into_iter().map(String::from);
    let jars = jars.chain(["buffer", "common", "resolver", "transport"].map(|part| format!("netty-{part}")));
    let mut class_path: Vec<_> = jars.map(|jar| format!("{}/java/{jar}.jar", clients.display())).collect();
    class_path.push(clients.join("jna").display().to_string());
    let natives = clients.join(format!("root/usr/lib/{}-linux-gnu/jni", std::env::consts::ARCH));
    let mut java = java();
    java.arg(format!("-Djava.library.path={}", natives.display()));
    java.args([
        "--enable-native-access=ALL-UNNAMED",
        "--sun-misc-unsafe-memory-access=allow",
        "-cp",
        &class_path.join(":"),
    ]);
    run(java.arg(driver).arg(name)).succeeded()
}

#[test]
fn jpype() {
    python("through_jpype.py")
        .succeeded()
        .printed("VibeJVM\n[fig, pear, banana]\n4950\nFor input string: \"x\"\noverflowed\nTrue\n");
}

#[test]
fn pyjnius() {
    python("through_pyjnius.py").succeeded().printed("VibeJVM\n[fig, pear, banana]\nFor input string: \"x\"\n");
}

#[test]
fn jna() {
    library("jna").printed("7 [1, 3, 5, 9]\ncalled back on a thread of C's\n");
}

#[test]
fn sqlite_jdbc() {
    library("sqlite").printed("4002000 größe 999\nerror 19\n");
}

#[test]
fn netty() {
    library("netty").printed("echoed intact: true\n");
}

#[test]
fn the_jni_crate() {
    let target = source("target/clients");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--locked", "--manifest-path"]).arg(source("tests/clients/rust/Cargo.toml"));
    assert!(cargo.arg("--target-dir").arg(&target).status().unwrap().success());
    run(on_target(target.join("debug/through-jni")).env("JAVA_HOME", &*HOME))
        .succeeded()
        .printed("VibeJVM 64-Bit Server VM\n1\n2\n");
}
