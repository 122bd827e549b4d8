//! The JDKs, the library and the compiled inputs that the tests share.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::process::run;

/// Whether the VM under test is the AArch64 build, under qemu.
pub static EMULATED: LazyLock<bool> = LazyLock::new(|| match env::var("VIBE_TEST_CPU").as_deref() {
    Err(_) => false,
    Ok("aarch64") => env::consts::ARCH != "aarch64",
    Ok(other) => panic!("VIBE_TEST_CPU is `{other}`, but can only be `aarch64`"),
});

/// The JDK whose HotSpot and javac we trust.
pub static REFERENCE: LazyLock<PathBuf> = LazyLock::new(|| kit("jdk").join("lib/jvm"));

/// An untouched JDK for the CPU under test.
pub static JDK: LazyLock<PathBuf> =
    LazyLock::new(|| if *EMULATED { kit("arm64").join("jdk") } else { REFERENCE.clone() });

/// Cargo builds no `cdylib` for a test, so we ask it to.
pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(library) = env::var_os("VIBE_TEST_LIBRARY") {
        return fs::canonicalize(library).expect("VIBE_TEST_LIBRARY");
    }
    let (cargo, target) = if *EMULATED {
        (source("scripts/cargo-aarch64"), source("target/aarch64/aarch64-unknown-linux-gnu"))
    } else {
        (env!("CARGO").into(), Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().into())
    };
    assert!(Command::new(cargo).args(["build", "--release", "--quiet"]).status().unwrap().success());
    target.join("release/libjvm.so")
});

/// A Java home that runs on the library.
pub static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = source("scripts/home");
    made_once(
        "home",
        (&*JDK, &*LIBRARY, LIBRARY.metadata().unwrap().modified().unwrap(), fs::read(&script).unwrap()),
        |folder| {
            run(Command::new(&script).args([folder, &JDK, &LIBRARY])).succeeded();
        },
    )
});

/// The classes and native libraries of `fixtures`, and hello world.
pub static FIXTURES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut files = files_in("tests/end_to_end/fixtures");
    files.push(source("examples/Hello.java"));
    compile("fixtures", &files)
});

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(source(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    files.sort();
    files
}

pub fn contents(files: &[PathBuf]) -> Vec<Vec<u8>> {
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

/// A part of the kit, which is installed if need be.
pub fn kit(part: &str) -> PathBuf {
    let output = Command::new(source("scripts/kit/get")).arg(part).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Path::new(String::from_utf8(output.stdout).unwrap().trim()).join(part)
}

/// An empty folder for one test.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(if *EMULATED { "emulated" } else { "native" }).join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// An empty folder outside the checkout, which is removed with this value.
pub struct Outside(pub PathBuf);

impl Outside {
    pub fn new(name: &str) -> Outside {
        let folder = env::temp_dir().canonicalize().unwrap().join(format!("vibejvm-{name}-{}", std::process::id()));
        fs::create_dir(&folder).unwrap();
        Outside(folder)
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        _ = Command::new("chmod").args(["-R", "u+w"]).arg(&self.0).status();
        _ = fs::remove_dir_all(&self.0);
    }
}

/// A folder that `make` fills, unless it has done so for the same inputs. Test processes may race for it.
pub fn made_once(name: &str, inputs: impl Hash, make: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (inputs, *EMULATED).hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{:x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();
    let done = File::options().create(true).append(true).open(folder.with_extension("done")).unwrap();
    done.lock().unwrap();
    if done.metadata().unwrap().len() == 0 {
        make(&folder);
        done.set_len(1).unwrap();
    }
    folder
}

/// Compiles files into a folder. `libNAME.c` becomes `libNAME.so` for the CPU under test, and `reference/libNAME.so`.
pub fn compile(name: &str, files: &[PathBuf]) -> PathBuf {
    made_once(name, (files, contents(files)), |folder| {
        let with_extension = |wanted| files.iter().filter(move |file| file.extension().unwrap() == wanted);
        run(javac().args(["--add-modules=jdk.incubator.vector", "-d"]).arg(folder).args(with_extension("java")))
            .succeeded();
        fs::create_dir_all(folder.join("reference")).unwrap();
        for file in with_extension("c") {
            for (emulated, folder) in [(*EMULATED, folder), (false, &folder.join("reference"))] {
                let library = folder.join(file.file_name().unwrap()).with_extension("so");
                run(cc(emulated).args(["-shared", "-fPIC", "-o"]).args([&library, file])).succeeded();
            }
        }
    })
}

pub fn cc(emulated: bool) -> Command {
    let mut cc = Command::new(if emulated { "aarch64-linux-gnu-gcc" } else { "cc" });
    cc.args(["-O1", "-Wall", "-Werror", "-pthread"]);
    cc.args(["include", "include/linux"].map(|folder| format!("-I{}", REFERENCE.join(folder).display())));
    cc
}

/// A command that the caller's Java settings do not reach. Anything it drops lands among the tests' files.
fn isolated(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("LC_ALL", "C.UTF-8");
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

/// Starts a program that was built for the CPU under test.
pub fn on_target(program: PathBuf) -> Command {
    if !*EMULATED {
        return isolated(program);
    }
    let mut qemu = isolated(kit("arm64").join("run"));
    qemu.arg(program);
    qemu
}

/// A tool of the reference JDK, on HotSpot.
pub fn reference(tool: &str) -> Command {
    isolated(REFERENCE.join("bin").join(tool))
}

pub fn javac() -> Command {
    let mut javac = reference("javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-g", "-nowarn"]);
    javac
}

/// `java` on VibeJVM.
pub fn java() -> Command {
    isolated(HOME.join("bin/java"))
}

/// `java` on VibeJVM, with the fixtures on its paths.
pub fn fixture(arguments: &[&str]) -> Command {
    let mut java = java();
    java.arg("-cp").arg(&*FIXTURES).arg(format!("-Djava.library.path={}", FIXTURES.display())).args(arguments);
    java
}

pub fn gc_stress(interval: u32) -> String {
    format!("-XX:GCStressInterval={}", if *EMULATED { interval * 10 } else { interval })
}
