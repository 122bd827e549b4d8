//! Putting the selector into a JDK, and taking it out.
//!
//! One rename does each: that of the selector over HotSpot, which has a second name by then, and that of
//! HotSpot back over the selector. So `java` works at every moment, and either command finishes a half-done one.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vibe_installation::{INSTALLED_VIBE, KEPT_HOTSPOT, Role, VM, library_in, role_of};

use crate::files::{lock, remove, replace, staging_path};
use crate::jdk::Jdk;
use crate::package::Package;
use crate::{home, say};

pub fn install(jdk: &Jdk, package: &Package) -> Result<()> {
    jdk.check(package.cpu)?;
    let selector = package.selector()?;
    change(jdk, |folder, [vm, hotspot, vibe]| {
        let role = role_of(vm);
        match role {
            Some(Role::Selector) => require_kept(hotspot)?,
            Some(Role::OtherVm) => {}
            Some(Role::Vibe) | None => bail!("{} is not HotSpot", vm.display()),
        }
        let outcome = (|| {
            replace(vibe, |new| copy(&package.library, new))?;
            // One that was kept before is out of date: an update of the JDK has replaced the selector.
            if role == Some(Role::OtherVm) {
                replace(hotspot, |new| fs::hard_link(vm, new))?;
            }
            File::open(folder)?.sync_all()?;
            replace(vm, |new| copy(&selector, new))
        })();
        if outcome.is_err() && role == Some(Role::OtherVm) {
            _ = (remove(vibe), remove(hotspot));
        }
        outcome
    })?;
    say(format_args!(
        "Installed in {}: `java -XX:+UseVibe` runs VibeJVM, and plain `java` runs HotSpot.",
        jdk.root.display()
    ));
    Ok(())
}

pub fn uninstall(jdk: &Jdk) -> Result<()> {
    let was_installed = change(jdk, |folder, [vm, hotspot, vibe]| {
        let role = role_of(vm);
        let was_installed = role == Some(Role::Selector) || hotspot.exists() || vibe.exists();
        // An update of the JDK brings a newer HotSpot than the one that we kept.
        if was_installed && role != Some(Role::OtherVm) {
            require_kept(hotspot)?;
            fs::rename(hotspot, vm).with_context(|| format!("cannot write {}", vm.display()))?;
        }
        [hotspot, vibe, &staging_path(folder)].into_iter().try_for_each(remove)?;
        Ok(was_installed)
    })?;
    say(format_args!(
        "VibeJVM {} {}.",
        if was_installed { "is removed from" } else { "was not in" },
        jdk.root.display()
    ));
    Ok(())
}

/// Gives `body` the VM's folder, and there the paths of the VM, of the kept HotSpot and of VibeJVM.
fn change<T>(jdk: &Jdk, body: impl FnOnce(&Path, [&Path; 3]) -> Result<T>) -> Result<T> {
    if let Some(beneath) = home::jdk_of(&jdk.root) {
        bail!("{} is a VibeJVM home; to change its JDK, pass --jdk {}", jdk.root.display(), beneath.display());
    }
    let folder = jdk.vm_folder();
    let _lock = lock(&folder)?;
    let [vm, hotspot, vibe] = [VM, KEPT_HOTSPOT, INSTALLED_VIBE].map(|name| library_in(&folder, name));
    body(&folder, [&vm, &hotspot, &vibe]).map_err(|error| match error.downcast_ref().map(io::Error::kind) {
        Some(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => error.context(
            "this JDK is read-only to you (run this as its owner, or use `vibejvm home`, which does not change it)",
        ),
        _ => error,
    })
}

pub fn require_kept(hotspot: &Path) -> Result<()> {
    ensure!(role_of(hotspot) == Some(Role::OtherVm), "HotSpot is not at {}: install the JDK again", hotspot.display());
    Ok(())
}

/// Everyone who runs the JDK must be able to read the copy, and it must be on the disk before it gets its name.
fn copy(source: &Path, destination: &Path) -> io::Result<()> {
    fs::copy(source, destination)?;
    fs::set_permissions(destination, Permissions::from_mode(0o644))?;
    File::open(destination)?.sync_all()
}
