//! Showing, warming and clearing the cache.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use vibe_cache::Folder;

use crate::jdk::Jdk;
use crate::package::Package;
use crate::{run, say};

/// The first run leaves classes and code, and the second what only then turns out to be hot.
const WARMING_RUNS: usize = 2;

#[derive(Subcommand)]
pub enum Action {
    /// List what it holds (the default)
    Show,
    /// Build the boot image, and run `java ARGS` twice if there are any
    Warm {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Empty it
    Clear,
}

pub fn perform(
    action: Option<Action>,
    path: Option<PathBuf>,
    jdk: Result<Jdk>,
    package: Result<Package>,
) -> Result<()> {
    let path =
        path.or_else(vibe_cache::default_folder).context("there is no home folder: set XDG_CACHE_HOME or --folder")?;
    let folder = Folder { path, most_bytes: u64::MAX };
    let outcome = match action.unwrap_or(Action::Show) {
        Action::Show => show(&folder),
        Action::Warm { args } => return warm(&folder, &jdk?.beneath_home()?, &package?, &args),
        Action::Clear => folder.clear(),
    };
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            say(format_args!("{}: 0 packs", folder.path.display()));
            Ok(())
        }
        outcome => outcome.with_context(|| format!("cannot use {}", folder.path.display())),
    }
}

fn show(folder: &Folder) -> std::io::Result<()> {
    let (packs, megabytes) = (folder.packs()?, |bytes: u64| bytes as f64 / f64::from(1 << 20));
    say(format_args!(
        "{}: {} packs, {:.1} MB",
        folder.path.display(),
        packs.len(),
        megabytes(packs.iter().map(|pack| pack.bytes).sum())
    ));
    for pack in packs {
        let (hours, name) =
            (pack.last_used.elapsed().unwrap_or_default().as_secs() / 3600, pack.path.file_stem().unwrap_or_default());
        say(format_args!("{:8.1} MB  used {hours:4} hours ago  {}", megabytes(pack.bytes), name.display()));
    }
    Ok(())
}

fn warm(folder: &Folder, jdk: &Jdk, package: &Package, arguments: &[OsString]) -> Result<()> {
    let (mut option, dump) = (OsString::from("-XX:CacheDirectory="), [OsString::from("-Xshare:dump")]);
    option.push(&folder.path);
    let runs = std::iter::repeat_n(arguments, if arguments.is_empty() { 0 } else { WARMING_RUNS });
    for arguments in [&dump[..]].into_iter().chain(runs) {
        let status = run::launcher(jdk, package)?.arg(&option).args(arguments).status().context("cannot start java")?;
        ensure!(status.success(), "java ended with {status}");
    }
    Ok(())
}
