//! The JDK's base module, as it is and damaged.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use vibe_baseline::{Target, is_intrinsic, listing};
use vibe_classfile::{AccessFlags, ParseOptions, RomClass};
use vibe_contract::routine::Routine;
use vibe_contract::trap::Trap;

use crate::source::compile_for;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn parse(bytes: Vec<u8>) -> Option<RomClass> {
    RomClass::parse(bytes.into(), ParseOptions { trusted: true, ..ParseOptions::default() }).ok()
}

static CLASSES: LazyLock<Vec<RomClass>> = LazyLock::new(|| {
    let kit = output(Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/kit/get")).arg("jdk"));
    let (jdk, folder) =
        (Path::new(kit.trim()).join("jdk/lib/jvm"), PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("base"));
    let mut extract = Command::new(jdk.join("bin/jimage"));
    output(
        extract
            .args(["extract", "--include", "regex:/java.base/.*/.*class", "--dir"])
            .arg(&folder)
            .arg(jdk.join("lib/modules")),
    );
    let mut files: Vec<_> =
        output(Command::new("find").arg(folder).args(["-type", "f"])).lines().map(String::from).collect();
    files.sort();
    files.iter().map(|file| parse(fs::read(file).unwrap()).unwrap()).collect()
});

fn class(name: &str) -> &'static RomClass {
    CLASSES.iter().find(|class| class.name() == name.as_bytes()).unwrap()
}

/// Whether the method is accepted. Its metadata must be readable either way.
fn compiles(target: Target, class: &RomClass, method: u16) -> bool {
    let metadata = compile_for(target, class, method).metadata;
    metadata.safepoints().for_each(|(offset, _)| metadata.references(class.method(method), Some(offset), drop));
    metadata.safepoints().all(|(_, trap)| trap != Some(Trap::InvalidCode))
}

#[test]
fn every_method_compiles_for_both_cpus() {
    assert!(CLASSES.len() > 7000);
    for method in CLASSES.iter().flat_map(RomClass::methods) {
        assert!(
            [Target::X64, Target::AArch64].iter().all(|&target| compiles(target, method.class(), method.index())),
            "{method:?}"
        );
    }
}

#[test]
fn damaged_code_is_refused_without_a_panic() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 2]);
    let seeds =
        ["java/util/HashMap", "java/math/BigInteger", "java/lang/Thread", "java/util/concurrent/ConcurrentHashMap"]
            .map(class);
    for round in 0..20_000 {
        let seed = seeds[round % seeds.len()];
        let method = seed.method(random.u16(..seed.method_count()));
        let Some(code) = method.code() else { continue };
        let (mut bytes, start) = (seed.bytes().to_vec(), code.bytes.as_ptr() as usize - seed.bytes().as_ptr() as usize);
        // The limits before the code, and the handlers after it, are hit too.
        bytes[random.usize(start - 8..start + code.bytes.len() + 10)] = random.u8(..202);
        if let Some(class) = parse(bytes).filter(|class| class.method_count() > method.index()) {
            let target = if random.bool() { Target::X64 } else { Target::AArch64 };
            outcomes[usize::from(compiles(target, &class, method.index()))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 2000), "{outcomes:?}");
}

#[test]
fn the_native_accessors_of_unsafe_are_intrinsics() {
    let natives =
        class("jdk/internal/misc/Unsafe").methods().filter(|method| method.flags().contains(AccessFlags::NATIVE));
    let is_accessor =
        |name: &[u8]| [&b"get"[..], b"put", b"compareAnd", b"fullFence"].iter().any(|start| name.starts_with(start));
    let others: Vec<_> = natives
        .filter(|method| is_accessor(method.name()) && !is_intrinsic(*method))
        .map(|method| method.name())
        .collect();
    assert_eq!(others, [&b"getUncompressedObject"[..], b"getLoadAverage0"]);
}

#[test]
fn a_listing_shows_bytecodes_and_traps() {
    let list = class("java/util/ArrayList");
    let method = list.method(list.find_method(b"size", b"()I").unwrap());
    for (target, load) in [(Target::X64, "mov "), (Target::AArch64, "ldr ")] {
        let text = listing(method, &compile_for(target, list, method.index()), target);
        let (_, after) = text.split_once("  1: getfield java/util/ArrayList.size:I\n").unwrap();
        assert!(after.lines().next().unwrap().contains(load) && after.contains("; Resolve"), "{text}");
    }
}

/// A row that names no method would only make programs slower, which no other test shows.
#[test]
fn each_routine_stands_for_a_method_of_the_jdk() {
    let mut found: Vec<_> = (CLASSES.iter().flat_map(|class| class.methods()))
        .filter_map(|method| Routine::of_method(method.class().name(), method.name(), method.descriptor()))
        // These have no method, and `Reference.get0` came after 25.0.2.
        .chain([Routine::COPY_PRIMITIVES, Routine::COPY_REFERENCES, Routine::REFERENT])
        .collect();
    found.sort_by_key(|routine| routine.cell_offset());
    found.dedup();
    assert_eq!(found.len(), Routine::COUNT, "{found:?}");
}
