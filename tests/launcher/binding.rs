//! Which CPUs ranks may run on.

use std::process;

use support::{Job, binary};

use crate::shell::{assert_refused, host, process_status, ranks, with_script};

const SHOW_CPUS: &str = "sed -n 's/^Cpus_allowed_list:\\s*//p' /proc/self/status";

fn own_cpu_list() -> String {
    process_status(process::id(), "Cpus_allowed_list")
}

fn own_cpus() -> Vec<u32> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        first.parse().unwrap()..=last.parse().unwrap()
    };
    own_cpu_list().split(',').flat_map(range).collect()
}

/// `mpiexec` under `taskset`, with only the last of this test's CPUs.
fn confined(flags: &str) -> (Job, u32) {
    let cpu = *own_cpus().last().unwrap();
    let job = Job::new("taskset")
        .args(["-c", &cpu.to_string()])
        .arg(binary("mpiexec"));
    (with_script(job.args(flags.split(' ')), SHOW_CPUS), cpu)
}

#[test]
fn ranks_are_not_pinned_unless_that_is_asked_for() {
    for flags in ["-n 2", "-n 2 --bind-to none", "-n 2 --map-by slot"] {
        let outcome = ranks(flags, SHOW_CPUS).run();
        outcome
            .assert_success()
            .assert_lines([own_cpu_list(), own_cpu_list()]);
    }
}

#[test]
fn each_rank_gets_a_hardware_thread_of_its_own() {
    let cpus = own_cpus();
    let outcome = ranks(&format!("-n {} -bind-to hwthread", cpus.len()), SHOW_CPUS).run();
    outcome
        .assert_success()
        .assert_lines(cpus.iter().map(u32::to_string));
}

#[test]
fn named_cpus_are_used_and_reported() {
    let cpu = *own_cpus().last().unwrap();
    for flags in [format!("--cpu-set {cpu}"), format!("-bind-to user:{cpu}")] {
        let outcome = ranks(&format!("{flags} --report-bindings"), SHOW_CPUS).run();
        let report = format!("mpiexec: rank 0 on {} is bound to CPUs {cpu}\n", host());
        outcome
            .assert_success()
            .assert_stdout(&format!("{cpu}\n"))
            .assert_stderr(&report);
    }
}

#[test]
fn no_rank_is_bound_outside_the_cpus_that_taskset_allows() {
    for level in [
        "--bind-to core",
        "--bind-to socket",
        "--map-by numa",
        "--map-by core:PE=1",
    ] {
        let (job, cpu) = confined(&format!("-n 2 {level}"));
        job.run()
            .assert_success()
            .assert_lines([cpu.to_string(), cpu.to_string()]);
    }
    let (job, cpu) = confined("--cpu-set 0-4000");
    assert_refused(&job.run(), &format!("this job may use only {cpu}"));
}

#[test]
fn only_the_cpus_that_taskset_allows_count_as_slots() {
    assert_refused(
        &confined("-n 2 --nooversubscribe").0.run(),
        "2 ranks in 1 slots",
    );
    let (job, cpu) = confined("--map-by ppr:1:core");
    job.run().assert_success().assert_lines([cpu.to_string()]);
}
