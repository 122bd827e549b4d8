//! The VM as a guest of C hosts: hooks, signals, restart and `-Xcheck:jni`. The hosts are in `tests/hosts`.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::process::{Outcome, run};
use crate::setup::*;

/// The hosts, and a jar of the classes that they use: a VM must close that when it ends.
static HOSTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let files = files_in("tests/hosts");
    let header = std::fs::read(source("include/vibejvm.h")).unwrap();
    made_once("hosts", (contents(&files), header), |folder| {
        let classes =
            compile("host-classes", &["Guest", "Restarted"].map(|name| source(&format!("tests/hosts/{name}.java"))));
        run(reference("jar").arg("cf").arg(folder.join("classes.jar")).arg("-C").arg(classes).arg(".")).succeeded();
        for file in files.iter().filter(|file| file.extension().unwrap() == "c") {
            let host = folder.join(file.file_stem().unwrap());
            run(cc(*EMULATED).arg("-I").arg(source("include")).arg("-o").args([&host, file]).arg("-ldl")).succeeded();
        }
    })
});

fn host(name: &str, arguments: &[&str]) -> Outcome {
    run(on_target(HOSTS.join(name))
        .arg(HOME.join("lib/server/libjvm.so"))
        .arg(HOSTS.join("classes.jar"))
        .args(arguments))
}

#[test]
fn restarts_with_flat_memory_threads_and_files() {
    let rounds = if *EMULATED { 6 } else { 100 };
    let outcome = host("restart", &[&rounds.to_string()]).succeeded();
    let held: Vec<Vec<u64>> = (outcome.stdout.lines().filter(|line| line.starts_with("round")))
        .map(|line| line.split(' ').skip(3).step_by(2).map(|number| number.parse().unwrap()).collect())
        .collect();
    assert_eq!(held.len(), rounds, "{outcome}");
    let (early, last) = (&held[4], &held[rounds - 1]);
    assert_eq!(early[..2], last[..2], "threads and files\n{outcome}");
    assert!(last[3] < early[3] + 12 * rounds as u64, "what is allocated grew from {early:?} to {last:?}");
    // Each arena of `malloc` that a thread happens on keeps some free memory, and qemu all the code that it has seen.
    assert!(*EMULATED || last[0] == 1 && last[2] < early[2] + 8192, "{early:?} grew to {last:?}");
    outcome
        .mentioned("refused: Unrecognized VM option 'NoSuchFlag'")
        .complained("Module no.such.module not found")
        .mentioned("its daemon thread \"reader\" is still inside a native library\nafter the read: 1\n");
}

#[test]
fn hooks_see_output_exit_and_abort() {
    host("guest", &["exit"]).exited_with(5).printed("exit hook 5\n");
    host("guest", &["fatal"]).exited_with(9).printed("[out] FATAL ERROR in native method: on purpose\nabort hook\n");
    host("guest", &["handlers", "-verbose:class"]).succeeded().mentioned("[out] [0.");
}

#[test]
fn no_option_ends_the_host() {
    for (option, reason) in [
        ("-Xmx1", "Too small maximum heap"),
        ("-Xlog:help", "asks for no program"),
        ("-Xshare:dump", "asks for no program"),
        ("-javaagent:none.jar", "Agents are not supported"),
        ("-Djava.system.class.loader=NoSuchLoader", "NoSuchLoader"),
    ] {
        let outcome = host("guest", &["handlers", option]).succeeded();
        let refusal = outcome.stdout.split_once(concat!("refused by VibeJVM ", env!("CARGO_PKG_VERSION")));
        assert!(refusal.is_some_and(|(_, text)| text.contains(reason)), "{outcome}");
    }
}

#[test]
fn exceptions_need_no_signal_and_the_hosts_handlers_stay() {
    let outcome = host("guest", &["signals"]).succeeded();
    assert!(!outcome.stdout.contains("SIGSEGV"), "{outcome}");
    outcome
        .mentioned("NullPointerException\nArithmeticException\nStackOverflowError\nhost's SIGQUIT\n")
        .mentioned("handlers left: 2\n");
    host("guest", &["handlers", "-Xrs"]).succeeded().printed("handlers: 0\ndestroyed: 0\nhandlers left: 0\n");
    host("guest", &["handlers"]).succeeded().mentioned("destroyed: 0\nhandlers left: 0\n");
}

#[test]
fn a_thread_detaches_from_its_destructor() {
    host("guest", &["destructor"]).succeeded().mentioned("detached in a destructor: 0\ndestroyed: 0\n");
}

#[test]
fn checking_names_each_misuse() {
    for (scenario, status, message) in [
        ("deleted", 9, "GetStringLength, argument 2: Bad global or local ref passed to JNI"),
        ("array", 9, "GetArrayLength, argument 2: Expected an array, but got an instance of java.lang.String"),
        ("field", 9, "GetStaticIntField, argument 3: The function's type is not that of Guest.wide"),
        ("method", 9, "CallVoidMethod, argument 3: java.lang.String does not have void Guest.own()"),
        ("thread", 9, "FindClass: Using JNIEnv in the wrong thread"),
        ("pending", 0, "GetStringLength: JNI call made with exception pending"),
    ] {
        host("guest", &[scenario, "-Xcheck:jni"]).exited_with(status).mentioned(message);
    }
    host("guest", &["none", "-Xcheck:jni"]).succeeded().printed("destroyed: 0\nhandlers left: 0\n");
}
