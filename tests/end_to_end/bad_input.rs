//! What a user gets wrong draws a message and status 1. A fault says where it happened.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;

use crate::process::{Outcome, run};
use crate::setup::*;

fn run_hello_from(name: &str, damage: impl FnOnce(&mut Vec<u8>)) -> Outcome {
    let (folder, mut bytes) = (scratch(name), fs::read(FIXTURES.join("Hello.class")).unwrap());
    damage(&mut bytes);
    fs::write(folder.join("Hello.class"), bytes).unwrap();
    run(java().arg("-cp").arg(folder).arg("Hello")).exited_with(1).printed("")
}

#[test]
fn a_missing_main_class() {
    let outcome = run(&mut fixture(&["Absent"])).exited_with(1);
    outcome.complained("Could not find or load main class Absent").complained("ClassNotFoundException: Absent");
}

#[test]
fn a_class_without_main() {
    run(&mut fixture(&["java.lang.Object"])).exited_with(1).complained("Main method not found in class");
}

#[test]
fn a_truncated_class() {
    for length in [0, 9, 100, 300] {
        run_hello_from("truncated", |bytes| bytes.truncate(length))
            .complained("ClassFormatError: Truncated class file");
    }
}

#[test]
fn a_class_from_a_later_java() {
    run_hello_from("later", |bytes| bytes[7] = 70)
        .complained("UnsupportedClassVersionError: Hello has been compiled by a more recent version");
}

#[test]
fn a_class_that_does_not_verify() {
    const GETSTATIC: u8 = 0xb2;
    const LDC: u8 = 0x12;
    const ILOAD: u8 = 0x15;
    let outcome = run_hello_from("unverifiable", |bytes| {
        let main = bytes.windows(4).position(|code| code[0] == GETSTATIC && code[3] == LDC).unwrap();
        bytes[main + 3..main + 5].copy_from_slice(&[ILOAD, 0]);
    });
    outcome.complained("java.lang.VerifyError");
}

#[test]
fn an_unknown_or_malformed_option() {
    for (option, message) in [
        ("-XX:+NoSuchFlag", "Unrecognized VM option 'NoSuchFlag'"),
        ("-Xnonsense", "Unrecognized option: -Xnonsense"),
        ("-Xmxlots", "Invalid maximum heap size: -Xmxlots"),
    ] {
        let outcome = run(&mut fixture(&[option, "Hello"])).exited_with(1).complained(message);
        outcome.complained("Could not create the Java Virtual Machine");
    }
}

#[test]
fn an_unknown_pass() {
    let outcome = run(&mut fixture(&["-XX:DisableOptimizerPasses=hoist,hiost", "Hello"])).exited_with(1);
    outcome.mentioned("There is no pass 'hiost'; the passes are: ").mentioned("escape, ");
}

#[test]
fn an_unknown_module() {
    run(&mut fixture(&["--add-modules=absent", "Hello"])).exited_with(1).mentioned("Module absent not found");
}

/// A JDK 25 whose `java.lang.Class` says that it is from JDK 21.
#[test]
fn another_jdk_version() {
    let (home, mut modules) = (scratch("jdk-21"), fs::read(JDK.join("lib/modules")).unwrap());
    let mut rest = &mut modules[..];
    while let Some(magic) = rest.iter().position(|&byte| byte == 0xca) {
        if rest[magic..].starts_with(&[0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 69]) {
            rest[magic + 7] = 65;
        }
        rest = &mut rest[magic + 1..];
    }
    fs::create_dir(home.join("lib")).unwrap();
    for entry in fs::read_dir(JDK.join("lib")).unwrap().map(Result::unwrap).filter(|it| it.file_name() != "modules") {
        symlink(entry.path(), home.join("lib").join(entry.file_name())).unwrap();
    }
    fs::write(home.join("lib/modules"), modules).unwrap();
    let outcome = run(&mut fixture(&[&format!("-Djava.home={}", home.display()), "Hello"]));
    fs::remove_dir_all(home).unwrap();
    outcome.exited_with(1).mentioned("needs JDK 25").mentioned("is JDK 21");
}

/// Real ones, where this machine has them. Each launcher asks different things of the library.
#[test]
fn every_installed_jdk_runs_or_is_refused() {
    let installed = fs::read_dir("/usr/lib/jvm").into_iter().flatten().map(|entry| entry.unwrap().path());
    for home in installed.filter(|_| !*EMULATED).chain([JDK.clone()]).filter(|home| home.join("lib/modules").exists()) {
        let mut java = on_target(home.join("bin/java"));
        let outcome = run(java.arg(format!("-XXaltjvm={}", LIBRARY.parent().unwrap().display())).arg("-version"));
        if fs::read_to_string(home.join("release")).unwrap().contains("JAVA_VERSION=\"25") {
            outcome.succeeded().complained("VibeJVM");
        } else {
            outcome.exited_with(1).mentioned("needs JDK 25");
        }
    }
}

#[test]
fn a_fault_in_native_code_shows_the_java_stack() {
    const SIGABRT: i32 = 6;
    let outcome = run(&mut fixture(&["--enable-native-access=ALL-UNNAMED", "Fault"]));
    assert_eq!(outcome.status.and_then(|status| status.signal()), Some(SIGABRT), "{outcome}");
    let outcome = outcome.mentioned("A fatal error has been detected").mentioned("libFault.so");
    outcome
        .mentioned("at Fault.writeTo(Native Method)\n\tat Fault.inner(Fault.java:5)\n\tat Fault.main(Fault.java:10)");
}
