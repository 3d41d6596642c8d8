//! How much host memory this process may really use.

use std::sync::LazyLock;

use sysinfo::System;

/// The bytes that it can still fill without being refused, swapped out or killed.
pub fn available_memory() -> usize {
    let mut system = System::new();
    system.refresh_memory();
    // A system that sysinfo does not know reports 0.
    let free = Some(system.available_memory()).filter(|&bytes| bytes > 0).unwrap_or(u64::MAX);
    limits::room().fold(free, u64::min).try_into().unwrap_or(usize::MAX)
}

/// The bytes that it could ever fill: the machine's memory and swap, or its container's limit.
pub fn memory_capacity() -> usize {
    static CAPACITY: LazyLock<u64> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory();
        let total = Some(system.total_memory() + system.total_swap()).filter(|&bytes| bytes > 0);
        limits::control_groups().map(|group| group.0).fold(total.unwrap_or(u64::MAX), u64::min)
    });
    (*CAPACITY).try_into().unwrap_or(usize::MAX)
}

/// sysinfo sees only the root control group, and so neither a scheduler's limit nor systemd's.
#[cfg(target_os = "linux")]
mod limits {
    use std::fs::read_to_string;
    use std::path::Path;

    use rustix::process::{Resource, getrlimit};

    /// The number after `name` in a file that has a name and a number on each line.
    fn field(file: &Path, name: &str) -> Option<u64> {
        let text = read_to_string(file).ok()?;
        let mut words = text.split_whitespace().skip_while(|word| *word != name);
        words.nth(1)?.parse().ok()
    }

    /// The limit of its own group and of each around that, with what is in use there and cannot be reclaimed.
    pub fn control_groups() -> impl Iterator<Item = (u64, u64)> {
        let mut groups = Vec::new();
        for line in read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
            let (root, path, limit, used) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", path] => ("/sys/fs/cgroup", path, "memory.max", ["anon", "shmem"]),
                [_, "memory", path] => (
                    "/sys/fs/cgroup/memory",
                    path,
                    "memory.limit_in_bytes",
                    ["total_rss", "total_shmem"],
                ),
                _ => continue,
            };
            for group in Path::new(path.trim_start_matches('/')).ancestors() {
                let folder = Path::new(root).join(group);
                let limit = read_to_string(folder.join(limit)).ok();
                let limit = limit.and_then(|text| text.trim().parse::<u64>().ok());
                let used = used.iter().filter_map(|name| field(&folder.join("memory.stat"), name));
                // Version 1 writes no limit as a number near 2⁶³.
                groups.extend(
                    limit.filter(|&limit| limit < 1 << 62).map(|limit| (limit, used.sum())),
                );
            }
        }
        groups.into_iter()
    }

    /// What is left under each limit.
    pub fn room() -> impl Iterator<Item = u64> {
        let own = [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")];
        let own = own.into_iter().filter_map(|(resource, name)| {
            Some((getrlimit(resource).current?, field(Path::new("/proc/self/status"), name)? << 10))
        });
        own.chain(control_groups()).map(|(limit, used)| limit.saturating_sub(used))
    }
}

#[cfg(not(target_os = "linux"))]
mod limits {
    pub fn control_groups() -> impl Iterator<Item = (u64, u64)> {
        std::iter::empty()
    }

    pub fn room() -> impl Iterator<Item = u64> {
        std::iter::empty()
    }
}
