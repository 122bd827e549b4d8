//! The link step of the VM and of the selector: turns the package's `jvm_exports.def` into its symbols.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The symbol version that the JDK's libraries, and hosts linked against HotSpot, ask for.
const VERSION: &str = "SUNWprivate_1.1";

/// The cache is for one build alone.
fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    if path.is_dir() && !path.ends_with("tests") {
        let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| hash_sources(path, hasher))?;
    } else if path.is_file() {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=jvm_exports.def");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut sources = DefaultHasher::new();
    ["Cargo.lock", "crates", "src"].iter().try_for_each(|path| hash_sources(Path::new(path), &mut sources))?;
    println!("cargo::rustc-env=VIBE_BUILD={:016x}", sources.finish());
    let list = fs::read_to_string("jvm_exports.def")?;
    let (mut source, mut names) = (String::new(), Vec::new());
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        let name = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [name] => name,
            [name, "unsupported"] => {
                source += &format!("unsupported!({name});\n");
                name
            }
            _ => return Err(format!("jvm_exports.def: cannot read `{line}`").into()),
        };
        source += &format!("vibe_os::export!({name});\n");
        names.push(name);
    }
    fs::write(out.join("exports.rs"), source)?;

    // The JDK's libraries find the VM by the name that it gives itself, so the selector must not answer to that.
    let is_vm = env::var("CARGO_PKG_NAME")? == "vibejvm";
    let link = if env::var("CARGO_CFG_TARGET_OS")? == "macos" { mach_o } else { elf };
    for argument in link(&names, &out.join("exports.map"), is_vm)? {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    Ok(())
}

fn elf(names: &[&str], script: &Path, is_vm: bool) -> Result<Vec<String>, Box<dyn Error>> {
    fs::write(script, format!("{VERSION} {{\n  global:\n    {};\n}};\n", names.join(";\n    ")))?;
    // GNU ld refuses a version script beside the one that rustc writes, so we use the lld that Rust ships.
    let sysroot = String::from_utf8(Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout)?;
    let lld = Path::new(sysroot.trim()).join("lib/rustlib").join(env::var("HOST")?).join("bin/gcc-ld");
    let mut arguments = vec![
        format!("-B{}", lld.display()),
        "-fuse-ld=lld".into(),
        format!("-Wl,--version-script={}", script.display()),
    ];
    arguments.extend(is_vm.then(|| "-Wl,-soname,libjvm.so".into()));
    Ok(arguments)
}

fn mach_o(names: &[&str], list: &Path, is_vm: bool) -> Result<Vec<String>, Box<dyn Error>> {
    fs::write(list, format!("_{}\n", names.join("\n_")))?;
    Ok(vec![
        // The linker adds this list to rustc's.
        format!("-Wl,-exported_symbols_list,{}", list.display()),
        format!("-Wl,-install_name,@rpath/{}.dylib", if is_vm { "libjvm" } else { "libvibeselector" }),
        // HotSpot's, which the JDK's libraries have recorded.
        "-Wl,-compatibility_version,1.0.0,-current_version,1.0.0".into(),
    ])
}
