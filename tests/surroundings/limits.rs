//! Few open files, and many ranks.

use std::time::Duration;

use libtest_mimic::Trial;
use support::Outcome;

use crate::site::{ANN, ROOT, Site};
use crate::trial;
use crate::workout::{TWO_NODES, assert_all_found, facts};

pub fn trials() -> Vec<Trial> {
    vec![
        trial(a_low_soft_limit_on_files_stops_no_job),
        trial(a_launcher_with_too_few_files_names_the_limit),
        trial(a_rank_with_too_few_files_names_the_limit),
        trial(a_thousand_ranks_work_on_one_machine),
        // It takes half a minute of CPU time.
        trial(a_thousand_ranks_each_meet_every_other).with_ignored_flag(true),
    ]
}

/// Where a rank's inbox is opened, where it is handed over, and where there are sockets as well.
const LAYOUTS: [(&str, &str); 3] = [
    ("-n 3", ""),
    ("-n 3", "unshare --pid --fork --kill-child"),
    (TWO_NODES, ""),
];

/// The standard three, and one for the loader.
const FEWEST: u32 = 4;

fn a_low_soft_limit_on_files_stops_no_job(site: &Site<'_>) {
    for (flags, wrapper) in LAYOUTS {
        let script = format!("mpiexec {flags} {wrapper} prlimit -n{FEWEST}: workout 100000");
        let limits = facts(site.run(ROOT, &script).assert_stderr(""), "soft");
        assert!(limits.len() == 3 && limits.iter().all(|&it| it <= 64));
    }
    // Each rank has more peers on other nodes than it may open files.
    let hosts = Vec::from_iter((0..14).map(|node| format!("n{node}"))).join(",");
    let script = format!("ulimit -Sn 16; mpiexec --launcher fork -hosts {hosts} workout 100000");
    let limits = facts(site.run(ANN, &script).assert_stderr(""), "soft");
    assert!(limits.len() == 14 && limits.iter().all(|it| (17..=64).contains(it)));
}

/// Raises the hard limit until the job works. Until then, each must be refused with the fix.
fn assert_refused_until_enough(limits: impl Iterator<Item = u32>, run: impl Fn(u32) -> Outcome) {
    for (refusals, limit) in limits.enumerate() {
        let outcome = run(limit);
        if outcome.status.success() && refusals > 0 {
            return assert_all_found(&outcome, 3, "hard", limit);
        }
        outcome.assert_failure().assert_stderr_contains("ulimit -");
    }
    panic!("no limit was enough");
}

fn a_launcher_with_too_few_files_names_the_limit(site: &Site<'_>) {
    for flags in ["-n 3", TWO_NODES] {
        assert_refused_until_enough((FEWEST..12).chain((12..=64).step_by(4)), |limit| {
            let script = format!("prlimit -n{limit} mpiexec {flags} workout 100000");
            site.run(ANN, &script)
        });
    }
}

fn a_rank_with_too_few_files_names_the_limit(site: &Site<'_>) {
    for (flags, wrapper) in LAYOUTS {
        assert_refused_until_enough(FEWEST..=24, |limit| {
            let script = format!("mpiexec {flags} {wrapper} prlimit -n{limit} workout 100000");
            site.shell(ROOT, &script)
                .time_limit(Duration::from_secs(60))
                .run()
        });
    }
}

fn a_thousand_ranks_work_on_one_machine(site: &Site<'_>) {
    assert_a_thousand_pass(site, "sparse");
}

fn a_thousand_ranks_each_meet_every_other(site: &Site<'_>) {
    assert_a_thousand_pass(site, "");
}

/// With the soft limit that most logins have.
fn assert_a_thousand_pass(site: &Site<'_>, mode: &str) {
    let script = format!("ulimit -Sn 1024; mpiexec -n 1000 -q workout 70000 {mode}");
    let outcome = site.run(ANN, &script);
    assert_all_found(outcome.assert_stderr(""), 1000, "soft", 1024_u32);
}
