//! The tarball and the install from a git URL, each made from a clone that is gone before they are used.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Outcome, run};
use crate::setup::*;

/// Commits the working tree as it is to a repository of its own, and clones that by URL.
const PUBLISH: &str = r#"
    git init -q "$1"
    git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$1"
    git -C "$1" add -A
    git -C "$1" -c user.name=test -c user.email= -c commit.gpgsign=false commit -qm Publish
    git clone -q --depth 1 "file://$1" "$2"
    rm -rf "$1"
"#;

fn shell(script: &str, arguments: &[&Path]) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-eo", "pipefail", "-c", script, "bash"]).args(arguments).env_remove("CARGO_TARGET_DIR");
    shell
}

/// Gives the clone a copy of our release build, and our files' times, so that cargo finds nothing to do there.
fn lend_build(clone: &Path) {
    let files = run(Command::new("git").arg("ls-files").current_dir(clone)).succeeded().stdout;
    for file in files.lines() {
        File::open(clone.join(file))
            .unwrap()
            .set_modified(source(file).metadata().unwrap().modified().unwrap())
            .unwrap();
    }
    // A cross build keeps its build scripts beside the target's folder.
    let built = LIBRARY.ancestors().nth(if *EMULATED { 3 } else { 1 }).unwrap();
    fs::create_dir(clone.join("target")).unwrap();
    let into = clone.join(if *EMULATED { "target/aarch64" } else { "target/release" });
    let copy = r#"mkdir "$2"; tar -c -C "$1" --format=posix --exclude={debug,incremental,tmp} . | tar -x -C "$2""#;
    run(&mut shell(copy, &[built, &into])).succeeded();
}

/// Without a time limit, as cargo builds everything if it is lent a build of another profile.
fn in_clone(clone: &Path, script: &str, arguments: &[&Path]) {
    assert!(shell(script, arguments).current_dir(clone).status().unwrap().success());
}

fn with_jdk(mut command: Command) -> Outcome {
    run(command.env("JAVA_HOME", &*JDK)).succeeded()
}

fn c_host_runs(prefix: &Path, examples: &Path) {
    let mut pkg_config = Command::new(kit("cmake").join("bin/pkgconf"));
    pkg_config.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).args(["--cflags", "--libs", "vibejvm"]);
    let flags = run(pkg_config.arg(format!("--define-variable=jdk={}", REFERENCE.display()))).succeeded().stdout;
    let compiler = if *EMULATED { "aarch64-linux-gnu-gcc" } else { "cc" };
    let build = format!("{compiler} -Wall -Werror c-host/host.c -o host {flags}");
    run(shell(&build, &[]).current_dir(examples)).succeeded();

    let host = || on_target(examples.join("host"));
    with_jdk(host()).printed(&format!("VibeJVM {} says that hypot(3, 4) is 5\n", env!("CARGO_PKG_VERSION")));
    run(host().arg("-XX:+Typo")).exited_with(1).complained("No VM: Unrecognized VM option 'Typo'");
}

fn cpp_host_runs(prefix: &Path, examples: &Path) {
    let build = r#"PATH=$1/bin:$PATH; cmake -B build -G Ninja -DCMAKE_PREFIX_PATH="$2"; cmake --build build"#;
    let mut cmake = shell(build, &[&kit("cmake"), prefix]);
    cmake.current_dir(examples.join("cpp-host"));
    with_jdk(cmake);
    with_jdk(on_target(examples.join("cpp-host/build/host"))).printed("first: VibeJVM\nsecond: VibeJVM\n");
}

#[test]
fn both_packages_work_once_the_checkout_is_gone() {
    let folder = Outside::new("packages");
    let at = |name: &str| -> PathBuf { folder.0.join(name) };
    let (clone, examples) = (at("clone"), at("examples"));
    run(shell(PUBLISH, &[&at("origin"), &clone]).current_dir(source(""))).succeeded();
    lend_build(&clone);

    let cpu = Path::new(if *EMULATED { "aarch64" } else { "" });
    in_clone(&clone, r#"scripts/install "$1" "$2""#, &[&at("from git"), cpu]);
    let unpack = r#"tarball=$(scripts/package "$2"); mkdir "$1"; tar -xf "$tarball" -C "$1" --strip-components=1"#;
    in_clone(&clone, unpack, &[&at("from tarball"), cpu]);
    fs::rename(clone.join("examples"), &examples).unwrap();
    fs::remove_dir_all(&clone).unwrap();

    for prefix in [at("from git"), at("from tarball")] {
        let mut home = on_target(prefix.join("bin/vibejvm"));
        home.arg("home").arg(at("home"));
        with_jdk(home);
        assert!(
            fs::read(at("home/lib/server/libjvm.so")).unwrap()
                == fs::read(prefix.join("lib/vibejvm/libjvm.so")).unwrap()
        );
        assert!(fs::read_to_string(at("home/.vibejvm-home")).unwrap().contains(prefix.to_str().unwrap()));
        run(on_target(at("home/bin/java")).arg("-cp").arg(&*FIXTURES).arg("Hello"))
            .succeeded()
            .printed("Hello, world\n");
        c_host_runs(&prefix, &examples);
        for file in ["lib/vibejvm/libvibeselector.so", "share/doc/vibejvm/dependencies/libc-LICENSE-MIT"] {
            assert!(prefix.join(file).is_file(), "{file}");
        }
    }
    if !*EMULATED {
        cpp_host_runs(&at("from tarball"), &examples);
    }
}
