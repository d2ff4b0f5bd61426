//! `muster ps` and `muster kill`, on one machine.

use std::os::unix::process::ExitStatusExt;

use libc::{SIGSTOP, SIGTERM, SIGUSR1};
use support::listing::{self, await_states, pids_of};
use support::process::{assert_all_end, eventually};
use support::{Job, Outcome, Running, direct, mpiexec, muster};

use crate::launcherless::app;

fn kill(flags: &[&str], job: &Running, rank: &str) -> Outcome {
    let target = format!("{}{rank}", job.pid());
    muster().arg("kill").args(flags).arg(target).run()
}

fn both_ways() -> [Job; 2] {
    [mpiexec().ranks(2).arg(app()), direct(app()).env("NP", "2")].map(|job| job.arg("stay"))
}

#[test]
fn every_job_is_listed_with_its_ranks() {
    for job in both_ways().map(Job::spawn) {
        let (id, pids) = (job.pid(), pids_of(&job, 2));
        await_states(id, |job| job, &["sleeping"; 2]);
        let listed = listing::of(id, |job| job);
        assert_eq!(listed["commands"][0][1], "stay");
        let field = |rank: usize, name: &str| listed["ranks"][rank][name].as_f64().unwrap();
        assert_eq!([0, 1].map(|rank| field(rank, "pid") as u32), pids[..]);
        assert!(field(0, "memory_bytes") < 40e6 && field(1, "memory_bytes") > 40e6);

        let table = muster().arg("ps").run();
        let rows = table.assert_success().stdout.lines();
        let rows = rows.take_while(|row| !row.is_empty());
        let rows: Vec<Vec<_>> = rows.map(|row| row.split_whitespace().collect()).collect();
        assert_eq!(
            rows[0].join(" "),
            "JOB RANK NODE PID %CPU TIME MEMORY STATE COMMAND"
        );
        let row = rows
            .iter()
            .find(|row| row[..2] == [&id.to_string(), "1"])
            .unwrap();
        assert_eq!([row[3], row[7]], [&pids[1].to_string(), "sleeping"]);
    }
}

#[test]
fn cpu_time_is_the_ranks_own() {
    let script = "[ $PMI_RANK = 0 ] && exec sleep 999; while :; do :; done";
    let job = mpiexec()
        .ranks(2)
        .args(["sh", "-c", &format!("echo; {script}")])
        .spawn();
    job.wait_for_lines(2);
    assert!(eventually(listing::SOON, || {
        let listed = listing::of(job.pid(), |job| job);
        let [idle, busy] = [0, 1].map(|rank| &listed["ranks"][rank]);
        let more =
            |name: &str, margin| busy[name].as_f64() > idle[name].as_f64().map(|it| it + margin);
        busy["state"] == "running" && more("cpu_seconds", 0.05) && more("cpu_percent", 0.1)
    }));
}

#[test]
fn a_job_or_one_rank_is_signalled() {
    for job in both_ways().map(Job::spawn) {
        let pids = pids_of(&job, 2);
        kill(&["-s", "usr1"], &job, ":1").assert_success();
        assert_eq!(job.wait_for_lines(3)[2], format!("1 got {SIGUSR1}"));
        kill(&["-USR1"], &job, "").assert_success();
        job.wait_for_lines(5);
        kill(&["-STOP"], &job, "").assert_success();
        await_states(job.pid(), |job| job, &["stopped"; 2]);
        kill(&["-CONT"], &job, ":0").assert_success();
        await_states(job.pid(), |job| job, &["sleeping", "stopped"]);
        (kill(&[], &job, ":2").assert_code(1)).assert_stderr_contains("has no rank 2");
        kill(&[], &job, "").assert_success();
        let outcome = job.wait();
        let status = outcome
            .status
            .signal()
            .map(|it| it + 128)
            .or(outcome.status.code());
        assert_eq!(status, Some(128 + SIGTERM), "{outcome}");
        assert_eq!(outcome.stdout.matches("0 got").count(), 1, "{outcome}");
        assert_all_end(&pids);
    }
}

#[test]
fn a_stopped_job_is_listed_and_can_be_killed() {
    for job in both_ways().map(Job::spawn) {
        let pids = pids_of(&job, 2);
        job.signal(SIGSTOP);
        assert!(eventually(listing::SOON, || {
            let listed = listing::of(job.pid(), |job| job);
            listed["problem"] == "its launcher is stopped"
                || listed["ranks"][0]["state"] == "stopped"
        }));
        kill(&["-9"], &job, "").assert_success();
        job.wait()
            .assert_code(137)
            .assert_stderr_contains("the job was killed");
        assert_all_end(&pids);
    }
}

#[test]
fn what_names_no_job_or_no_signal_is_refused() {
    for (words, status, cause) in [
        ("kill 4000000000", 1, "no job 4000000000"),
        ("ps 4000000000", 1, "no job 4000000000"),
        ("kill 4000000000:x", 2, "4711:0"),
        ("kill -s NOPE 4000000000", 2, "no such signal"),
    ] {
        let outcome = muster().args(words.split(' ')).run();
        outcome.assert_code(status).assert_stderr_contains(cause);
    }
}
