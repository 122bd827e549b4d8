//! The `vibejvm` command and the selector, on copies of the JDK whose paths have spaces.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Outcome, Process, run};
use crate::setup::*;

const HOTSPOT: &str = "OpenJDK 64-Bit Server VM";
const VIBE: &str = "VibeJVM 64-Bit Server VM";

fn vibejvm(jdk: &Path, action: &str) -> Command {
    let mut command = on_target(LIBRARY.with_file_name("vibejvm"));
    command.env("JAVA_HOME", jdk).arg(action);
    command
}

/// The launchers, `release` and HotSpot are copies, and the rest are links.
fn copy_of_jdk(folder: &Path) -> PathBuf {
    let jdk = folder.join("a jdk");
    run(Command::new("cp").arg("-rs").arg(JDK.canonicalize().unwrap()).arg(&jdk)).succeeded();
    for file in ["bin/java", "release", "lib/server/libjvm.so"] {
        fs::remove_file(jdk.join(file)).unwrap();
        fs::copy(JDK.join(file), jdk.join(file)).unwrap();
    }
    jdk
}

/// The name, mode and time of every file, and the bytes of those that are not links.
fn fingerprint(jdk: &Path) -> String {
    let script = r"find . ! -type d -printf '%p %m %T@ %l\n' -o -printf '%p %m\n' | sort; find . -type f -exec cksum {} + | sort";
    run(Command::new("sh").args(["-c", script]).current_dir(jdk)).succeeded().stdout
}

fn java_of(jdk: &Path) -> Command {
    on_target(jdk.join("bin/java"))
}

#[track_caller]
fn version(java: &mut Command) -> Outcome {
    run(java.arg("-version")).succeeded()
}

fn installed(name: &str) -> PathBuf {
    let jdk = copy_of_jdk(&scratch(name));
    run(&mut vibejvm(&jdk, "install")).succeeded();
    jdk
}

#[test]
fn uninstall_undoes_any_number_of_installs() {
    let jdk = copy_of_jdk(&scratch("install"));
    let before = fingerprint(&jdk);
    run(&mut vibejvm(&jdk, "uninstall")).succeeded().mentioned("was not in");
    for install in [(); 3].map(|()| Process::start(&mut vibejvm(&jdk, "install"))) {
        install.finish().succeeded();
    }
    assert_eq!(
        fingerprint(&jdk).lines().filter(|line| line.starts_with('.') && line.contains("/libjvm.so ")).count(),
        1
    );
    version(&mut java_of(&jdk)).complained(HOTSPOT);
    version(java_of(&jdk).args(["-server", "-XX:+UseVibe"])).complained(VIBE);
    run(&mut vibejvm(&jdk, "uninstall")).succeeded();
    assert_eq!(fingerprint(&jdk), before);
}

#[test]
fn the_last_switch_wins_wherever_it_is() {
    let jdk = installed("switches");
    let file = jdk.with_file_name("options");
    fs::write(&file, "-Xmx64m -XX:+UseVibe\n").unwrap();
    version(java_of(&jdk).arg(format!("-XX:VMOptionsFile={}", file.display()))).complained(VIBE);
    version(java_of(&jdk).env("JAVA_TOOL_OPTIONS", "-XX:+UseVibe")).complained(VIBE);
    version(java_of(&jdk).env("JAVA_TOOL_OPTIONS", "-XX:+UseVibe").arg("-XX:-UseVibe")).complained(HOTSPOT);
    version(java_of(&jdk).args(["-XX:+UseVibe", "-XX:-UseVibe"])).complained(HOTSPOT);
    run(java_of(&jdk).args(["-XX:-UseVibe", "-XX:+Typo", "-version"])).exited_with(1).complained("'Typo'");
}

#[test]
fn the_library_path_comes_before_the_installed_build() {
    let jdk = installed("library-path");
    fs::remove_file(jdk.join("lib/server/libjvm.so.vibe")).unwrap();
    run(java_of(&jdk).args(["-XX:+UseVibe", "-version"])).exited_with(1).complained("Could not load VibeJVM");
    // Neither the selector nor a HotSpot there is taken for VibeJVM.
    let folders = [jdk.join("lib/server"), JDK.join("lib/server"), LIBRARY.parent().unwrap().into()];
    let path = std::env::join_paths(folders).unwrap();
    version(java_of(&jdk).env("LD_LIBRARY_PATH", &path).arg("-XX:+UseVibe")).complained(VIBE);
    version(java_of(&jdk).env("LD_LIBRARY_PATH", LIBRARY.parent().unwrap())).complained(HOTSPOT);
}

#[test]
fn a_host_linked_against_hotspot_reaches_either_vm_through_the_selector() {
    let jdk = installed("selected-host");
    let (host, mut cc) = (jdk.with_file_name("host"), cc(*EMULATED));
    cc.arg("-o").args([&host, &source("tests/end_to_end/fixtures/host/host.c")]).arg("-L").arg(JDK.join("lib/server"));
    run(cc.args(["-ljvm", "-Wl,--allow-shlib-undefined"])).succeeded();
    for (options, answer) in [("-XX:+UseVibe", "VibeJVM: yes"), ("-Dplain", "VibeJVM: no")] {
        let mut host = on_target(host.clone());
        host.env("LD_LIBRARY_PATH", jdk.join("lib/server")).env("JAVA_TOOL_OPTIONS", options);
        let outcome = run(host.arg(format!("-Djava.class.path={}", FIXTURES.display()))).succeeded();
        assert_eq!(outcome.stderr, format!("Picked up JAVA_TOOL_OPTIONS: {options}\n"));
        outcome.mentioned(answer).mentioned("created: 1\nsecond VM: -5\nHello, world\n");
    }
}

#[test]
fn an_update_of_the_jdk_is_not_undone() {
    let jdk = installed("update");
    let (vm, newer) =
        (jdk.join("lib/server/libjvm.so"), [fs::read(JDK.join("lib/server/libjvm.so")).unwrap(), vec![1]].concat());
    for actions in [&["uninstall"][..], &["install", "uninstall"]] {
        fs::remove_file(&vm).unwrap();
        fs::write(&vm, &newer).unwrap();
        actions.iter().for_each(|action| _ = run(&mut vibejvm(&jdk, action)).succeeded());
        assert!(fs::read(&vm).unwrap() == newer && !vm.with_file_name("libjvm.so.hotspot").exists());
        fs::copy(JDK.join("lib/server/libjvm.so"), &vm).unwrap();
        run(&mut vibejvm(&jdk, "install")).succeeded();
    }
}

#[test]
fn another_version_is_refused() {
    let jdk = copy_of_jdk(&scratch("version"));
    fs::write(jdk.join("release"), "JAVA_VERSION=\"21.0.5\"\n").unwrap();
    let before = fingerprint(&jdk);
    for action in ["install", "run"] {
        run(&mut vibejvm(&jdk, action)).exited_with(1).complained("is JDK 21.0.5, but VibeJVM needs JDK 25");
    }
    run(&mut vibejvm(&jdk.join("lib"), "install")).exited_with(1).complained("(from JAVA_HOME) is not a JDK");
    assert_eq!(fingerprint(&jdk), before);
}

#[test]
fn a_read_only_jdk_is_refused() {
    const NOBODY: u32 = 65534;
    if *EMULATED {
        return;
    }
    // Root may write anywhere, so the command then runs as another user, from where that user can read.
    let folder = Outside::new("read-only");
    let jdk = copy_of_jdk(&folder.0);
    let built = ["vibejvm", "libjvm.so", "libvibeselector.so"].map(|name| LIBRARY.with_file_name(name));
    run(Command::new("cp").args(built).arg(&folder.0)).succeeded();
    run(Command::new("chmod").args(["-R", "a+rX,a-w"]).arg(&folder.0)).succeeded();
    let (before, mut install) = (fingerprint(&jdk), Command::new(folder.0.join("vibejvm")));
    if jdk.metadata().unwrap().uid() == 0 {
        install.uid(NOBODY);
    }
    run(install.args(["install", "--jdk"]).arg(&jdk)).exited_with(1).complained("read-only").complained("vibejvm home");
    assert_eq!(fingerprint(&jdk), before);
}

#[test]
fn a_home_is_made_again_without_loss_and_never_over_other_files() {
    let folder = scratch("homes");
    let (jdk, home) = (copy_of_jdk(&folder), folder.join("a home"));
    fs::write(jdk.join("lib/extra"), "").unwrap();
    let before = fingerprint(&jdk);
    run(vibejvm(&jdk, "home").arg(&home)).succeeded();
    run(vibejvm(&jdk, "home").arg(&folder)).exited_with(1).complained("neither empty nor a VibeJVM home");
    run(vibejvm(&jdk, "home").arg(jdk.join("lib/new"))).exited_with(1).complained("inside the JDK");
    run(&mut vibejvm(&home, "install")).exited_with(1).complained("is a VibeJVM home");
    assert_eq!(fingerprint(&jdk), before);

    fs::write(home.join("lib/mine"), "kept").unwrap();
    fs::remove_file(jdk.join("lib/extra")).unwrap();
    run(vibejvm(&home, "home").arg(&home)).succeeded();
    assert_eq!(fs::read(home.join("lib/mine")).unwrap(), b"kept");
    assert!(!home.join("lib/extra").is_symlink());
    version(&mut java_of(&home)).complained(VIBE);
}

/// Under qemu one AArch64 program cannot start another, so the tests below are for the machine's own CPU.
#[test]
fn run_is_java_with_children_on_vibejvm_too() {
    if *EMULATED {
        return;
    }
    let folder = scratch("run");
    fs::write(folder.join("a file"), "").unwrap();
    for cache in ["a cache", "a file"] {
        let java = || {
            let mut java = vibejvm(&JDK, "run");
            java.env("XDG_CACHE_HOME", folder.join(cache));
            java
        };
        run(java().arg("-cp").arg(&*FIXTURES).arg("Parent")).succeeded().printed("Hello, world\nchild: 0\n");
        run(java().arg("--version")).succeeded().mentioned(VIBE);
        run(java().arg("--help")).succeeded().mentioned("Usage: java");
        run(java().args(["Missing", "--jdk", "--"])).exited_with(1).complained("main class Missing");
    }
}

#[test]
fn doctor_says_what_runs_and_what_is_wrong() {
    if *EMULATED {
        return;
    }
    let jdk = installed("doctor");
    let healthy = run(&mut vibejvm(&jdk, "doctor")).succeeded().mentioned(&format!("java                {HOTSPOT}\n"));
    healthy.mentioned(&format!("java -XX:+UseVibe   {VIBE}")).mentioned(&format!("vibejvm run         {VIBE}\n"));
    let unread = std::io::pipe().unwrap().1;
    assert!(vibejvm(&jdk, "doctor").stdout(unread).status().unwrap().success());
    fs::write(jdk.join("lib/server/libjvm.so.vibe"), "cut short").unwrap();
    run(&mut vibejvm(&jdk, "doctor")).exited_with(1).mentioned("damaged: run `vibejvm install`");
    run(vibejvm("".as_ref(), "doctor").env("PATH", "/nowhere")).exited_with(1).mentioned("found no JDK");
}
