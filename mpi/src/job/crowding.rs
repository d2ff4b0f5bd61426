//! Compares the ranks of this machine with the CPUs that the job may use.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use muster_shm::Crowding;

/// The latest assessment, which lasts until the number of other worlds' processes changes.
#[derive(Debug, Default)]
pub(super) struct Estimate {
    /// 0 if there is none.
    code: AtomicU8,
    guests: AtomicUsize,
}

impl Estimate {
    /// `assess` is given the number of guests.
    #[inline]
    pub fn get(&self, assess: impl FnOnce(usize) -> Crowding) -> Crowding {
        match self.code.load(Ordering::Relaxed) {
            1 => Crowding::Roomy,
            2 => Crowding::Shared,
            3 => Crowding::Rationed,
            _ => self.renew(assess),
        }
    }

    #[cold]
    #[inline(never)]
    fn renew(&self, assess: impl FnOnce(usize) -> Crowding) -> Crowding {
        let crowding = assess(self.guests.load(Ordering::Relaxed));
        let code = match crowding {
            Crowding::Roomy => 1,
            Crowding::Shared => 2,
            Crowding::Rationed => 3,
        };
        self.code.store(code, Ordering::Relaxed);
        crowding
    }

    pub fn set_guests(&self, guests: usize) {
        if self.guests.swap(guests, Ordering::Relaxed) != guests {
            self.code.store(0, Ordering::Relaxed);
        }
    }
}

/// `launcher` is the process that started the ranks.
pub(super) fn assess(ranks: usize, launcher: Option<u32>) -> Crowding {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let quota = quota(&groups, Path::new("/sys/fs/cgroup"));
    classify(ranks, cpus(launcher), quota)
}

/// A rank that is bound sees only its own CPUs; its launcher still sees the job's.
pub(super) fn cpus(launcher: Option<u32>) -> usize {
    let launchers = launcher.map_or(0, |pid| allowed_cpus(pid as libc::pid_t));
    allowed_cpus(0).max(launchers).max(1)
}

fn classify(ranks: usize, cpus: usize, quota: Option<f64>) -> Crowding {
    if quota.is_some_and(|quota| quota < ranks.min(cpus) as f64) {
        Crowding::Rationed
    } else if ranks > cpus {
        Crowding::Shared
    } else {
        Crowding::Roomy
    }
}

fn allowed_cpus(pid: libc::pid_t) -> usize {
    let words = affinity_mask(pid).into_iter();
    words.map(|word| word.count_ones() as usize).sum()
}

/// The CPUs that thread `pid` may use, or this thread for 0.
pub(crate) fn affinity(pid: libc::pid_t) -> impl Iterator<Item = u32> {
    let mask = affinity_mask(pid);
    (0..mask.len() as u32 * 64).filter(move |cpu| mask[*cpu as usize / 64] >> (cpu % 64) & 1 == 1)
}

/// It is empty if unknown.
fn affinity_mask(pid: libc::pid_t) -> [u64; 128] {
    let mut mask = [0_u64; 128];
    // SAFETY: the kernel writes at most the given length, and a CPU set is an array of words.
    unsafe { libc::sched_getaffinity(pid, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask
}

/// The tightest CPU quota, in CPUs, of the control groups in `groups` and their ancestors.
fn quota(groups: &str, mount: &Path) -> Option<f64> {
    let limits = groups.lines().flat_map(|line| {
        let mut fields = line.splitn(3, ':').skip(1);
        let (controllers, group) = (fields.next()?, fields.next()?);
        let (base, files): (_, &[_]) = if controllers.is_empty() {
            (mount.to_owned(), &["cpu.max"])
        } else if controllers.split(',').any(|name| name == "cpu") {
            (
                mount.join("cpu"),
                &["cpu.cfs_quota_us", "cpu.cfs_period_us"],
            )
        } else {
            return None;
        };
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        Some(ancestors.filter_map(move |ancestor| limit_in(&base.join(ancestor), files)))
    });
    limits.flatten().reduce(f64::min)
}

/// The files hold the time allowed and the period. No limit is `max` or -1.
fn limit_in(directory: &Path, files: &[&str]) -> Option<f64> {
    let mut numbers = Vec::new();
    for file in files {
        for word in fs::read_to_string(directory.join(file))
            .ok()?
            .split_whitespace()
        {
            numbers.push(word.parse::<u64>().ok()? as f64);
        }
    }
    Some(numbers.first()? / numbers.get(1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quota_with(groups: &str, files: &[(&str, &str)]) -> Option<f64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        quota(groups, mount.path())
    }

    #[test]
    fn the_tightest_quota_among_the_ancestors_counts() {
        let files = [
            ("cpu.max", "800000 100000\n"),
            ("a/cpu.max", "150000 100000\n"),
            ("a/b/cpu.max", "max 100000\n"),
        ];
        assert_eq!(quota_with("0::/a/b\n", &files), Some(1.5));
        assert_eq!(quota_with("0::/\n", &files), Some(8.0));
        assert_eq!(quota_with("0::/a/b\n", &files[2..]), None);
    }

    #[test]
    fn a_second_version_control_group_is_found_wherever_a_system_puts_it() {
        let half = "25000 50000\n";
        for (groups, file) in [
            // A container that sees its own group at the mount, under the host's name for it.
            ("0::/docker/1\n", "cpu.max"),
            ("0::/pods/cri:runc:1\n", "pods/cri:runc:1/cpu.max"),
            ("0::/two words\n", "two words/cpu.max"),
            ("2:cpu:/\n1:name=systemd:/x\n0::/a\n", "a/cpu.max"),
        ] {
            assert_eq!(quota_with(groups, &[(file, half)]), Some(0.5), "{groups}");
        }
        assert_eq!(quota_with("0::/a\n", &[("b/cpu.max", half)]), None);
        assert_eq!(quota_with("1:memory:/a\n", &[("a/cpu.max", half)]), None);
    }

    #[test]
    fn a_file_that_gives_no_quota_does_not_hide_an_ancestors() {
        for text in ["", "max\n", "50000\n", "half 100000\n", "max 100000\n"] {
            let files = [("cpu.max", "200000 100000\n"), ("a/cpu.max", text)];
            assert_eq!(quota_with("0::/a\n", &files), Some(2.0), "{text:?}");
        }
    }

    #[test]
    fn a_first_version_control_group_is_read_too() {
        let groups = "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n";
        let period = ("cpu/cpu.cfs_period_us", "100000\n");
        let quota = |text| quota_with(groups, &[("cpu/cpu.cfs_quota_us", text), period]);
        assert_eq!(quota("50000\n"), Some(0.5));
        assert_eq!(quota("-1\n"), None);
    }

    #[test]
    fn guests_bring_a_new_assessment() {
        let estimate = Estimate::default();
        let crowding = || estimate.get(|guests| classify(2 + guests, 4, None));
        for (guests, expected) in [
            (2, Crowding::Roomy),
            (3, Crowding::Shared),
            (0, Crowding::Roomy),
        ] {
            estimate.set_guests(guests);
            assert_eq!(
                [crowding(), estimate.get(|_| unreachable!())],
                [expected; 2]
            );
        }
    }

    #[test]
    fn ranks_spin_only_if_each_can_have_a_whole_cpu() {
        assert_eq!(classify(4, 4, None), Crowding::Roomy);
        assert_eq!(classify(2, 64, Some(2.0)), Crowding::Roomy);
        assert_eq!(classify(5, 4, None), Crowding::Shared);
        assert_eq!(classify(8, 2, Some(2.0)), Crowding::Shared);
        assert_eq!(classify(4, 64, Some(2.0)), Crowding::Rationed);
    }
}
