//! Signals to the launcher, and its death.

use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2};
use support::process::assert_all_end;
use support::{Job, Running, binary};

use crate::shell::{assert_message, pids, ranks, with_script};

/// Two ranks that have run `setup`, and idle.
fn idle_after(flags: &str, setup: &str) -> Running {
    let script =
        format!("{setup}; echo ready; exec 2>/dev/null; while :; do sleep 0.05 & wait; done");
    let job = ranks(&format!("-n 2 {flags}"), &script).spawn();
    job.wait_for_lines(2);
    job
}

#[test]
fn a_launcher_killed_outright_takes_the_ranks_and_their_children() {
    // `timeout` makes itself the leader of a group, and a rank may close all that it inherits.
    for wrapper in ["", "timeout 999"] {
        let script = "eval \"exec $PMI_FD>&-\"; trap '' HUP TERM; sleep 999 & echo $$ $!; wait";
        let job = ranks(&format!("-n 4 {wrapper}"), script).spawn();
        let processes = pids(&job.wait_for_lines(4));
        job.signal(SIGKILL);
        assert_all_end(&processes);
    }
}

#[test]
fn a_signal_that_ends_the_ranks_ends_the_job() {
    for (signal, name) in [(SIGTERM, "SIGTERM"), (SIGINT, "SIGINT"), (SIGHUP, "SIGHUP")] {
        let job = ranks("-n 2 env --default-signal", "echo $$; exec sleep 999").spawn();
        let processes = pids(&job.wait_for_lines(2));
        job.signal(signal);
        assert_message(
            &job.wait(),
            128 + signal,
            &format!("the job was ended by {name}"),
        );
        assert_all_end(&processes);
    }
}

#[test]
fn checkpoint_signals_are_passed_on_and_the_job_goes_on() {
    let job = idle_after(
        "--grace-period 0",
        "trap 'echo one' USR1; trap 'echo two; exit 0' USR2",
    );
    job.signal(SIGUSR1);
    job.wait_for_lines(4);
    job.signal(SIGUSR2);
    job.wait()
        .assert_lines(["ready", "ready", "one", "one", "two", "two"]);
}

#[test]
fn after_sigterm_ranks_have_the_grace_period_to_save_their_work() {
    let job = idle_after(
        "--grace-period 999",
        "trap 'sleep 0.$((rank * 4)); echo saved; exit 0' TERM",
    );
    job.signal(SIGTERM);
    let outcome = job.wait();
    outcome
        .assert_success()
        .assert_lines(["ready", "ready", "saved", "saved"])
        .assert_stderr("");
}

#[test]
fn a_rank_that_dies_of_sigterm_does_not_cut_the_others_short() {
    let job = idle_after(
        "--grace-period 999",
        "init; [ $rank = 0 ] || trap 'sleep 0.3; echo saved; exit' TERM",
    );
    job.signal(SIGTERM);
    job.wait().assert_code(143).assert_stdout_contains("saved");
}

#[test]
fn ranks_that_outstay_the_grace_period_are_killed() {
    let job = idle_after("--grace-period 0.2", "trap '' TERM");
    job.signal(SIGTERM);
    assert_message(&job.wait(), 143, "killed 0.2 s after SIGTERM");
}

#[test]
fn a_second_interrupt_kills_at_once() {
    let job = idle_after("--grace-period 999", "trap 'echo no' INT");
    job.signal(SIGINT);
    job.wait_for_lines(4);
    job.signal(SIGINT);
    assert_message(&job.wait(), 130, "the job was ended by SIGINT");
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let job = Job::new("nohup")
        .arg(binary("mpiexec"))
        .args(["--grace-period", "0"]);
    let job = with_script(job, "echo ready; sleep 0.5; echo done").spawn();
    job.wait_for_lines(1);
    job.signal(SIGHUP);
    job.wait().assert_success().assert_stdout("ready\ndone\n");
}

#[test]
fn ranks_start_with_no_signal_blocked_and_die_of_a_broken_pipe() {
    let outcome = crate::shell::with_flags("grep SigBlk /proc/self/status").run();
    outcome.assert_stdout("SigBlk:\t0000000000000000\n");
    ranks("", "yes | head -n 1")
        .run()
        .assert_success()
        .assert_stderr("");
}

#[test]
fn a_parent_that_ignores_sigchld_does_not_hide_the_ranks_statuses() {
    let job = Job::new("env")
        .arg("--ignore-signal=CHLD")
        .arg(binary("mpiexec"));
    with_script(job, "exit 9").run().assert_code(9);
}
