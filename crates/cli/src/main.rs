//! The `vibejvm` command.
#![forbid(unsafe_code)]

mod cache;
mod doctor;
mod files;
mod home;
mod install;
mod jdk;
mod package;
mod run;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::home::Home;
use crate::jdk::Jdk;
use crate::package::Package;

/// Makes a JDK 25 run on VibeJVM.
#[derive(Parser)]
#[command(name = "vibejvm", version)]
struct Arguments {
    /// The JDK [default: JAVA_HOME, or else the JDK of the `java` on PATH]
    #[arg(long, global = true, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// VibeJVM's library [default: the one that came with this command]
    #[arg(long, global = true, value_name = "FILE")]
    library: Option<PathBuf>,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run `java ARGS` on VibeJVM
    #[command(disable_help_flag = true)]
    Run {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Make DIR a JAVA_HOME that runs on VibeJVM, without touching the JDK
    Home { dir: PathBuf },
    /// Add VibeJVM to the JDK: `java -XX:+UseVibe` then runs it, and plain `java` still runs HotSpot
    Install,
    /// Leave the JDK as it was before `install`
    Uninstall,
    /// Say which JDK and VM would run, and what is wrong
    Doctor,
    /// Show, warm or clear the cache from which programs start warm
    Cache {
        /// The cache [default: vibejvm in XDG_CACHE_HOME, or else in ~/.cache]
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
        #[command(subcommand)]
        action: Option<cache::Action>,
    },
}

fn main() -> ExitCode {
    match perform(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("vibejvm: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line. It is no failure that nobody reads it, as with `vibejvm doctor | head`.
fn say(line: std::fmt::Arguments) {
    _ = writeln!(std::io::stdout(), "{line}");
}

fn perform(Arguments { jdk, library, action }: Arguments) -> Result<()> {
    let (jdk, package) = (Jdk::find(jdk), Package::find(library));
    match action {
        Action::Run { args } => run::run(&jdk?.beneath_home()?, &package?, &args),
        Action::Home { dir } => Home::plan(&jdk?.beneath_home()?, &package?)?.make(&dir),
        Action::Install => install::install(&jdk?, &package?),
        Action::Uninstall => install::uninstall(&jdk?),
        Action::Cache { folder, action } => cache::perform(action, folder, jdk, package),
        Action::Doctor => doctor::examine(jdk, package),
    }
}
