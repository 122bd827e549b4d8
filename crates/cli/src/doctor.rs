//! Which JDK and VM would run, and what is wrong.

use std::fmt::Display;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use vibe_installation::{
    INSTALLED_VIBE, KEPT_HOTSPOT, LIBRARY_PATH_VARIABLE, Role, VM, library_in, role_of, selected_vibe,
};

use crate::jdk::{Jdk, java_on_path};
use crate::package::Package;
use crate::{install, run, say};

const SETTINGS: [&str; 5] =
    [run::ALTERNATE_VM, LIBRARY_PATH_VARIABLE, "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

#[derive(Default)]
struct Report {
    problems: usize,
}

impl Report {
    fn line(&mut self, subject: &str, finding: Result<impl Display>) {
        match finding {
            Ok(finding) => say(format_args!("{subject:<20}{finding}")),
            Err(problem) => {
                say(format_args!("{subject:<20}PROBLEM: {problem:#}"));
                self.problems += 1;
            }
        }
    }

    /// Describes something that later checks need.
    fn found<T>(&mut self, subject: &str, found: Result<T>, describe: impl FnOnce(&T) -> String) -> Option<T> {
        let mut kept = None;
        self.line(subject, found.map(|found| describe(kept.insert(found))));
        kept
    }
}

pub fn examine(jdk: Result<Jdk>, package: Result<Package>) -> Result<()> {
    let mut report = Report::default();
    let package = report.found("VibeJVM", package, |package| package.library.display().to_string());
    let jdk = report.found("JDK", jdk, |jdk| format!("{} ({}, from {})", jdk.root.display(), jdk.version, jdk.origin));
    for (name, value) in SETTINGS.iter().filter_map(|name| Some((name, env::var_os(name)?))) {
        report.line(name, Ok(value.display()));
    }
    if let Some(jdk) = jdk {
        let java = jdk.root.join("bin/java");
        if let Some(other) = java_on_path().filter(|other| *other != java) {
            report.line("java on PATH", Ok(format!("{}, which is not the one examined below", other.display())));
        }
        report.line("Installed", installation(&jdk, package.as_ref()));
        report.line("java", vm_of(&mut Command::new(&java)));
        if role_of(&library_in(&jdk.vm_folder(), VM)) == Some(Role::Selector) {
            let library = selected_vibe(&jdk.vm_folder());
            let vm = vm_of(Command::new(&java).arg("-XX:+UseVibe"));
            report.line("java -XX:+UseVibe", vm.map(|vm| format!("{vm} from {}", library.display())));
        }
        if let Some(package) = &package {
            let java = jdk.beneath_home().and_then(|jdk| run::launcher(&jdk, package));
            report.line("vibejvm run", java.and_then(|mut java| vm_of(&mut java)));
        }
    }
    ensure!(report.problems == 0, "problems found: {}", report.problems);
    Ok(())
}

fn installation(jdk: &Jdk, package: Option<&Package>) -> Result<String> {
    let [vm, hotspot, vibe] = [VM, KEPT_HOTSPOT, INSTALLED_VIBE].map(|name| library_in(&jdk.vm_folder(), name));
    match role_of(&vm) {
        Some(Role::Vibe) => Ok(format!("in place of HotSpot: {}", vm.canonicalize()?.display())),
        Some(Role::Selector) => {
            install::require_kept(&hotspot)?;
            ensure!(
                role_of(&vibe) == Some(Role::Vibe),
                "{} is missing or damaged: run `vibejvm install`",
                vibe.display()
            );
            let differs = package.is_some_and(|package| fs::read(&package.library).ok() != fs::read(&vibe).ok());
            Ok(if differs { "yes, but another build: `vibejvm install` puts this one there" } else { "yes" }.into())
        }
        Some(Role::OtherVm) if hotspot.exists() || vibe.exists() => {
            bail!("only in part, as after an update of the JDK: run `vibejvm install` or `vibejvm uninstall`")
        }
        Some(Role::OtherVm) => Ok("no: `java -XX:+UseVibe` needs `vibejvm install`".into()),
        None => bail!("{} is missing or damaged", vm.display()),
    }
}

/// Starts a VM to ask for its name.
fn vm_of(java: &mut Command) -> Result<String> {
    let output = java.args(["-XshowSettings:properties", "-version"]).output().context("cannot start it")?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let name = text.lines().find_map(|line| line.trim().strip_prefix("java.vm.name = "));
    let failure = || format!("it failed ({}): {}", output.status, text.lines().take(6).collect::<Vec<_>>().join(" "));
    name.filter(|_| output.status.success()).map(String::from).with_context(failure)
}
