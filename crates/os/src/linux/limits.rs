//! How much memory and how many processors the process may use, within its control groups (versions 1 and 2).

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::affinity::Affinity;
use crate::page_size;

/// The machine's physical memory, or the container's limit if that is lower.
pub fn available_memory(use_container: bool) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as u64 * page_size() as u64;
    let limit = use_container.then(|| Group::current("memory")?.memory_limit()).flatten();
    limit.map_or(physical, |limit| limit.min(physical))
}

/// The processors that the process may run on, or the container's quota, rounded up, if that is lower.
pub fn processor_count(use_container: bool) -> usize {
    let allowed = match Affinity::of_process().count() {
        // SAFETY: `sysconf` has no preconditions.
        0 => unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) as usize },
        count => count,
    };
    let quota = use_container.then(|| Group::current("cpu")?.processor_quota()).flatten();
    quota.map_or(allowed, |quota| allowed.min(quota as usize)).max(1)
}

/// Whether the process is limited by its control groups, or sees them read-only as containers do.
pub fn is_containerized() -> bool {
    Group::current("memory").is_some_and(|group| group.read_only)
        || available_memory(true) < available_memory(false)
        || processor_count(true) < processor_count(false)
}

/// The process's place in the hierarchy of one controller.
#[derive(Debug, PartialEq)]
struct Group {
    mount: PathBuf,
    below_mount: PathBuf,
    unified: bool,
    read_only: bool,
}

impl Group {
    fn current(controller: &str) -> Option<Group> {
        Self::find(controller, &read("/proc/self/cgroup".as_ref())?, &read("/proc/self/mountinfo".as_ref())?)
    }

    /// The formats are those of cgroups(7) and proc_pid_mountinfo(5).
    fn find(controller: &str, memberships: &str, mounts: &str) -> Option<Group> {
        let has = |list: &str, name: &str| list.split(',').any(|item| item == name);
        let path_for = |controller| {
            let mut entries = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            entries.find(|(controllers, _)| has(controllers, controller)).map(|(_, path)| Path::new(path))
        };
        let (path, unified) = path_for(controller).map(|path| (path, false)).or_else(|| Some((path_for("")?, true)))?;
        let candidates = mounts.lines().filter_map(|line| {
            let (mount, filesystem) = line.split_once(" - ")?;
            let wanted = match filesystem.split_once(' ')? {
                ("cgroup2", _) => unified,
                ("cgroup", rest) => !unified && has(rest.rsplit(' ').next()?, controller),
                _ => false,
            };
            let mut fields = wanted.then(|| mount.split(' ').skip(3))?;
            let (root, mount, options) = (fields.next()?, fields.next()?, fields.next()?);
            // A container may be told its path on the host, while it has only its own group mounted.
            let below_mount = path.strip_prefix(root).unwrap_or("".as_ref()).into();
            Some(Group { mount: mount.into(), below_mount, unified, read_only: has(options, "ro") })
        });
        candidates.min_by_key(|group| !group.mount.starts_with("/sys/fs/cgroup"))
    }

    /// A limit on any enclosing group binds too.
    fn lowest(&self, limit_in: impl Fn(&Path) -> Option<u64>) -> Option<u64> {
        self.below_mount.ancestors().filter_map(|group| limit_in(&self.mount.join(group))).min()
    }

    fn memory_limit(&self) -> Option<u64> {
        let file = if self.unified { "memory.max" } else { "memory.limit_in_bytes" };
        self.lowest(|folder| number(&read(&folder.join(file))?))
    }

    fn processor_quota(&self) -> Option<u64> {
        self.lowest(|folder| {
            let (quota, period) = if self.unified {
                let both = read(&folder.join("cpu.max"))?;
                let (quota, period) = both.split_once(' ')?;
                (number(quota)?, number(period)?)
            } else {
                (number(&read(&folder.join("cpu.cfs_quota_us"))?)?, number(&read(&folder.join("cpu.cfs_period_us"))?)?)
            };
            Some(quota.div_ceil(period.max(1)))
        })
    }
}

/// `None` for `max` and `-1`, which mean no limit.
fn number(text: &str) -> Option<u64> {
    text.trim().parse().ok()
}

/// These files claim to be empty, so without room to start with they would be read in many small steps.
fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_wins_on_a_hybrid_system() {
        let mounts = "42 36 0:38 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n\
                      39 36 0:35 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n\
                      37 36 0:33 /docker/a /sys/fs/cgroup/cpu,cpuacct ro,nosuid master:1 - cgroup cgroup rw,cpu,cpuacct\n";
        let group = Group::find("cpu", "3:cpuset:/docker/a\n2:cpu,cpuacct:/docker/a/b\n0::/\n", mounts);
        let mount = "/sys/fs/cgroup/cpu,cpuacct".into();
        assert_eq!(group, Some(Group { mount, below_mount: "b".into(), unified: false, read_only: true }));
    }

    #[test]
    fn the_lowest_enclosing_limit_binds() {
        let root = std::env::temp_dir().join(format!("vibe-cgroup-{}", std::process::id()));
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        let files = [("a/memory.max", "4096\n"), ("a/b/memory.max", "max\n"), ("a/cpu.max", "max 100000\n")];
        for (file, text) in files.into_iter().chain([("a/b/cpu.max", "150000 100000\n")]) {
            std::fs::write(root.join(file), text).unwrap();
        }
        let mounts = format!("1 2 0:3 / {} rw - cgroup2 cgroup2 rw\n", root.display());
        let group = Group::find("memory", "0::/a/b\n", &mounts).unwrap();
        assert_eq!((group.memory_limit(), group.processor_quota()), (Some(4096), Some(2)));
        std::fs::remove_dir_all(root).unwrap();
    }
}
