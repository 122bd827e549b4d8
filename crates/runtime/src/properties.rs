//! The system properties that the VM gives the JDK.

use std::os::unix::ffi::OsStrExt;

use vibe_classfile::Constant;

use crate::{Thread, Throws, jdk};

pub const VM_NAME: &str = "VibeJVM 64-Bit Server VM";

/// The JDK's own version. Programs expect the VM's to equal it.
fn runtime_version(t: &mut Thread) -> Throws<Vec<u8>> {
    let class = jdk::VersionProps.load(t)?;
    let field = class.declared_field(b"java_runtime_version", b"Ljava/lang/String;");
    match field.and_then(|field| field.rom().constant_value()).map(|index| class.declared().constant(index)) {
        Some(Constant::String(version)) => Ok(version.to_vec()),
        _ => Err(t.throw(jdk::InternalError, "the JDK does not state its version")),
    }
}

/// Our defaults and what the options add, in the platform's encoding.
pub fn initial(t: &mut Thread) -> Throws<Vec<(Vec<u8>, Vec<u8>)>> {
    let (vm, version) = (t.vm(), runtime_version(t)?);
    let variable = |name: &str| std::env::var_os(name).map(|value| value.as_bytes().to_vec());
    let defaults: [(&str, Vec<u8>); 13] = [
        ("java.home", vm.java_home.as_os_str().as_bytes().into()),
        ("sun.boot.library.path", vm.java_home.join("lib").as_os_str().as_bytes().into()),
        ("java.library.path", vibe_os::default_library_path().into_encoded_bytes()),
        ("java.class.path", variable("CLASSPATH").unwrap_or_default()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", "25".into()),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "VibeJVM".into()),
        ("java.vm.version", version),
        // Libraries take `emulated-client` to mean that there is no optimising compiler.
        (
            "java.vm.info",
            if vm.options.optimizer.is_enabled { "mixed mode" } else { "mixed mode, emulated-client" }.into(),
        ),
        ("jdk.debug", "release".into()),
        ("sun.management.compiler", "VibeJVM 64-Bit Tiered Compilers".into()),
    ];
    let mut properties: Vec<_> = defaults.into_iter().map(|(key, value)| (key.as_bytes().to_vec(), value)).collect();
    for (key, value) in &vm.options.properties {
        match properties.iter_mut().find(|(known, _)| known == key) {
            Some((_, default)) if key == b"sun.boot.library.path" => default.extend([b":", &value[..]].concat()),
            Some(_)
                if key.starts_with(b"java.vm.specification.")
                    || key == b"java.vm.name"
                    || key == b"java.vm.version" => {}
            Some((_, default)) => default.clone_from(value),
            None => properties.push((key.clone(), value.clone())),
        }
    }
    Ok(properties)
}
