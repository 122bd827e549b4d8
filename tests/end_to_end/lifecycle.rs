//! How a program ends.

use std::os::unix::process::ExitStatusExt;

use crate::process::{Outcome, Process, run};
use crate::setup::fixture;

fn exits(how: &str) -> Outcome {
    run(&mut fixture(&["-Xmx32m", "Exits", how]))
}

fn sleeper(options: &[&str]) -> Process {
    let process = Process::start(&mut fixture(&[options, &["Exits", "sleep"]].concat()));
    process.await_line("asleep");
    process
}

#[test]
fn returning_from_main_runs_the_hooks() {
    exits("return").succeeded().printed("hook\n");
}

#[test]
fn exit_runs_the_hooks_and_sets_the_status() {
    exits("exit").exited_with(42).printed("hook\n");
    exits("exit-from-thread").exited_with(43).printed("hook\n");
}

#[test]
fn halt_skips_the_hooks() {
    exits("halt").exited_with(7).printed("");
}

#[test]
fn the_vm_waits_for_threads_but_not_for_daemons() {
    exits("outlive-main").succeeded().printed("after main\nhook\n");
    exits("daemons").succeeded().printed("hook\n");
}

#[test]
fn an_uncaught_exception_in_main() {
    let outcome = exits("throw").exited_with(1).printed("hook\n");
    outcome
        .complained("Exception in thread \"main\" java.lang.IllegalStateException: outer\n\tat Exits.fail(Exits.java:")
        .complained("Caused by: java.lang.ArithmeticException: / by zero")
        .complained("\t... 1 more");
}

#[test]
fn an_uncaught_exception_in_another_thread_leaves_the_status_alone() {
    exits("throw-in-thread").succeeded().complained("Exception in thread \"worker\" java.lang.IllegalStateException");
}

#[test]
fn uncaught_errors() {
    exits("recurse").exited_with(1).complained("java.lang.StackOverflowError\n\tat Exits.recurse(");
    exits("hoard").exited_with(1).complained("java.lang.OutOfMemoryError: Java heap space");
}

#[test]
fn exit_on_out_of_memory() {
    let outcome = run(&mut fixture(&["-Xmx32m", "-XX:+ExitOnOutOfMemoryError", "Exits", "hoard"]));
    outcome.exited_with(3).printed("Terminating due to java.lang.OutOfMemoryError: Java heap space\n");
}

#[test]
fn assertions_are_off_unless_asked_for() {
    exits("assert").succeeded();
    run(&mut fixture(&["-ea", "Exits", "assert"])).exited_with(1).complained("java.lang.AssertionError: checked");
}

#[test]
fn termination_runs_the_hooks() {
    let process = sleeper(&[]);
    process.signal("TERM");
    process.finish().exited_with(128 + 15).printed("hook\n");
}

#[test]
fn with_reduced_signal_usage_termination_is_the_systems_business() {
    let process = sleeper(&["-Xrs"]);
    process.signal("TERM");
    assert_eq!(process.finish().printed("").status.and_then(|status| status.signal()), Some(15));
}

#[test]
fn a_program_can_handle_a_signal() {
    let process = sleeper(&[]);
    process.signal("USR1");
    process.finish().exited_with(44).printed("SIGUSR1\nhook\n");
}

#[test]
fn a_broken_pipe_is_no_reason_to_end() {
    let process = sleeper(&[]);
    process.signal("PIPE");
    process.signal("TERM");
    process.finish().exited_with(128 + 15);
}

#[test]
fn quit_prints_the_stacks_and_carries_on() {
    let process = sleeper(&[]);
    process.signal("QUIT");
    process.await_line("\"main\"");
    process.await_line("at Exits.main(Exits.java:");
    process.signal("TERM");
    process.finish().exited_with(128 + 15).mentioned("hook\n");
}

#[test]
fn defining_classes_leads_to_unloading_them() {
    run(&mut fixture(&["ThrowAway"])).succeeded().printed("unloaded before 60 MB of classes: true\n");
}
