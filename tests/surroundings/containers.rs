//! What container runtimes do: a small `/dev/shm`, denied calls, PID namespaces and CPU quotas.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libtest_mimic::Trial;
use support::process::eventually;

use crate::site::{ANN, ROOT, Site};
use crate::trial;
use crate::workout::{TWO_NODES, assert_all_found, facts, hold, release};

pub fn trials() -> Vec<Trial> {
    let mut quota = trial(a_job_under_a_cpu_quota_works_and_counts_its_cpus_by_it);
    // Even root may be given no control group to write in.
    if Quota::new("trial").is_none() {
        quota = quota.with_ignored_flag(true);
    }
    vec![
        trial(a_job_shares_more_memory_than_dev_shm_has),
        trial(a_job_works_where_process_vm_readv_is_denied),
        trial(a_job_works_in_a_pid_namespace_with_any_proc),
        trial(mpiexec_as_process_1_takes_signals_and_reaps_orphans),
        trial(each_rank_may_have_a_pid_namespace_of_its_own),
        trial(jobs_with_one_number_are_not_mistaken_for_each_other),
        trial(job_maps_count_cpus_by_a_quota_of_cgroup_v2),
        quota,
    ]
}

const NEW_PIDS: &str = "unshare --pid --fork --kill-child";

fn a_job_shares_more_memory_than_dev_shm_has(site: &Site<'_>) {
    site.administer("mount -n -t tmpfs -o size=64m tmpfs /dev/shm; fallocate -l 64m /dev/shm/all");
    (site.run(ANN, "echo >/dev/shm/more")).assert_stderr_contains("No space left");
    let outcome = site.run(ANN, "mpiexec -n 3 workout 23000000");
    assert_all_found(outcome.assert_stderr(""), 3, "user", ANN);
}

fn a_job_works_where_process_vm_readv_is_denied(site: &Site<'_>) {
    for (errno, flags) in [(libc::EPERM, "-n 3"), (libc::ENOSYS, TWO_NODES)] {
        let outcome = site.run(ANN, &format!("sandbox {errno} mpiexec {flags} workout"));
        assert_all_found(outcome.assert_stderr(""), 3, "readv_errno", errno as u32);
    }
    let mixed = format!(
        "mpiexec workout : sandbox {} workout : workout",
        libc::EPERM
    );
    let errors = facts(&site.run(ANN, &mixed), "readv_errno");
    assert_eq!(errors[1], libc::EPERM as u64);
}

/// Without a `/proc` of its own, the numbers there are those of other processes.
fn a_job_works_in_a_pid_namespace_with_any_proc(site: &Site<'_>) {
    for proc in ["--mount-proc", ""] {
        let run = |command: &str| site.run(ROOT, &format!("{NEW_PIDS} {proc} {command}"));
        let below_shell = run("sh -c 'mpiexec -n 3 workout; exit'");
        assert_all_found(below_shell.assert_stderr(""), 3, "parent", 2_u32);
        let as_first = run("mpiexec -n 3 workout");
        assert_all_found(as_first.assert_stderr(""), 3, "parent", 1_u32);
        let without_launcher = facts(&run("env NP=3 workout"), "pid");
        assert_eq!((without_launcher.len(), without_launcher[0]), (3, 1));
    }
}

/// The kernel drops the signals that process 1 has no use for, and gives it every orphan.
fn mpiexec_as_process_1_takes_signals_and_reaps_orphans(site: &Site<'_>) {
    let run = |rank: &str| {
        let rank = format!("[ $PPID = 1 ] || exit 99; {rank}");
        let script = format!("{NEW_PIDS} --mount-proc mpiexec -n 2 sh -c '{rank}'");
        site.run(ROOT, &script)
    };
    let orphan = "orphan=$( (sleep 0.05; exit 7) >/dev/null & echo $!); \
                  while [ -e /proc/$orphan ]; do sleep 0.02; done";
    run(orphan).assert_success().assert_stderr("");
    run("[ $PMI_RANK = 0 ] || kill -TERM 1; exec sleep 999").assert_code(128 + libc::SIGTERM);
    run("[ $PMI_RANK = 0 ] || exit 5; exec sleep 999").assert_code(5);
}

/// With equal ids and equal addresses, a rank that mistook itself for a peer would find wrong data.
fn each_rank_may_have_a_pid_namespace_of_its_own(site: &Site<'_>) {
    for (flags, wrapper) in [("-n 3", "--mount-proc setarch -R"), (TWO_NODES, "")] {
        let script = format!("mpiexec {flags} {NEW_PIDS} {wrapper} workout");
        assert_all_found(site.run(ROOT, &script).assert_stderr(""), 3, "pid", 1_u32);
    }
}

fn jobs_with_one_number_are_not_mistaken_for_each_other(site: &Site<'_>) {
    let script = format!("{NEW_PIDS} --mount-proc mpiexec -n 2 workout 1000 hold");
    let jobs = [(); 2].map(|()| hold(site, ROOT, &script, 2).0);
    let refusal = site.run(ROOT, "muster kill 1");
    (refusal.assert_code(1)).assert_stderr_contains("several PID namespaces have the number 1");
    for job in jobs {
        assert_all_found(&release(job), 2, "parent", 1_u32);
    }
}

fn a_job_under_a_cpu_quota_works_and_counts_its_cpus_by_it(site: &Site<'_>) {
    let quota = Quota::new("job").expect("this process may make a control group with a CPU quota");
    let enter = format!("echo 0 >'{}/cgroup.procs'", quota.0.display());
    let outcome = site.run(ROOT, &format!("{enter}; mpiexec -n 3 workout"));
    assert_all_found(outcome.assert_stderr(""), 3, "user", ROOT);
    assert!(quota.times_throttled() > 0);
    let map = site.ask(ROOT, &format!("{enter}; beomap --all-cpus --all-local"));
    assert_eq!(map, "-1");
}

/// The test above takes whichever version the kernel has. Here the files are only an imitation, in a
/// mount namespace of their own.
fn job_maps_count_cpus_by_a_quota_of_cgroup_v2(site: &Site<'_>) {
    let map_under = |quota: &str| {
        let imitate = format!(
            "mount -n -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir -p job/step
             touch job/cgroup.controllers job/step/cgroup.controllers cgroup.controllers
             echo {quota} 100000 >job/cpu.max; echo max 100000 >job/step/cpu.max
             echo 0::/job/step >own; mount -n --bind own /proc/$$/cgroup
             exec beomap --all-cpus --all-local"
        );
        site.ask(ROOT, &format!("unshare --mount sh -ec '{imitate}'"))
    };
    let cpus: usize = site.ask(ROOT, "nproc").parse().unwrap();
    assert_eq!(map_under("max"), vec!["-1"; cpus].join(":"));
    assert_eq!(map_under("150000"), "-1");
    assert_eq!(map_under("20000"), "-1");
}

/// A control group beneath this process's, with a fifth of a CPU. Dropping it removes it.
struct Quota(PathBuf);

impl Quota {
    fn new(name: &str) -> Option<Self> {
        let name = format!("muster-test-{}-{name}", std::process::id());
        let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
        groups.lines().find_map(|line| {
            let (controllers, own) = line.split_once(':')?.1.split_once(":/")?;
            let (mount, limits): (_, &[_]) = match controllers {
                "" => ("/sys/fs/cgroup", &[("cpu.max", "2000 10000")]),
                _ if controllers.split(',').any(|it| it == "cpu") => (
                    "/sys/fs/cgroup/cpu",
                    &[("cpu.cfs_period_us", "10000"), ("cpu.cfs_quota_us", "2000")],
                ),
                _ => return None,
            };
            let own = Path::new(mount).join(own);
            own.join("cgroup.procs").exists().then_some(())?;
            fs::create_dir(own.join(&name)).ok()?;
            let quota = Self(own.join(&name));
            let set = |(file, value): &(&str, &str)| fs::write(quota.0.join(file), value).is_ok();
            limits.iter().all(set).then_some(quota)
        })
    }

    fn times_throttled(&self) -> u64 {
        let text = fs::read_to_string(self.0.join("cpu.stat")).unwrap();
        let count = text.lines().find_map(|it| it.strip_prefix("nr_throttled "));
        count.unwrap().parse().unwrap()
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        // Its last process may still be on its way out.
        eventually(Duration::from_secs(10), || fs::remove_dir(&self.0).is_ok());
    }
}
