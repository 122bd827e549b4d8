//! The link step: turns `jvm_exports.def` into the library's symbols and its version script.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The symbol version that the JDK's libraries, and hosts linked against HotSpot, ask for.
const VERSION: &str = "SUNWprivate_1.1";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=jvm_exports.def");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (mut source, mut script) = (String::new(), format!("{VERSION} {{\n  global:\n"));
    for line in fs::read_to_string("jvm_exports.def")?.lines().filter(|line| !line.starts_with('#')) {
        let name = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [name] => name,
            [name, "unsupported"] => {
                writeln!(source, "unsupported!({name});")?;
                name
            }
            _ => return Err(format!("jvm_exports.def: cannot read `{line}`").into()),
        };
        writeln!(source, "export!({name});")?;
        writeln!(script, "    {name};")?;
    }
    fs::write(out.join("exports.rs"), source)?;
    fs::write(out.join("exports.map"), script + "};\n")?;

    // GNU ld refuses a version script beside the one that rustc writes, so we use the lld that Rust ships.
    let sysroot = String::from_utf8(Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout)?;
    let lld = Path::new(sysroot.trim()).join("lib/rustlib").join(env::var("HOST")?).join("bin/gcc-ld");
    for argument in [
        format!("-B{}", lld.display()),
        "-fuse-ld=lld".into(),
        "-Wl,-soname,libjvm.so".into(),
        format!("-Wl,--version-script={}", out.join("exports.map").display()),
    ] {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    Ok(())
}
