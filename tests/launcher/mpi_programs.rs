//! The launcher with real MPI programs, on Muster's library.

use std::path::PathBuf;

use support::process::assert_all_end;
use support::{Job, binary, mpiexec, program};

use crate::shell::{assert_blames, pids, with_flags};

fn misbehave() -> PathBuf {
    program("tests/launcher/programs/misbehave.c")
}

fn job(flags: &str, act: &str) -> Job {
    with_flags(flags).arg(misbehave()).args(act.split(' '))
}

#[test]
fn two_programs_form_one_world_over_a_socket_or_a_port() {
    for flags in ["-n 1", "-pmi-port -n 1"] {
        let outcome = job(flags, "greet : -n 2")
            .arg(misbehave())
            .arg("greet")
            .run();
        outcome
            .assert_success()
            .assert_lines(["0/3 of 0", "1/3 of 1", "2/3 of 1"]);
    }
}

#[test]
fn each_way_to_fail_has_its_status_and_one_message() {
    for (act, status, cause) in [
        ("abort 42", 42, "aborted with code 42"),
        ("abort 256", 1, "aborted with code 256"),
        (
            "exit 0",
            1,
            "exited with status 0 without calling MPI_Finalize",
        ),
        (
            "exit 3",
            3,
            "exited with status 3 without calling MPI_Finalize",
        ),
        ("crash", 139, "was killed by SIGSEGV"),
    ] {
        for flags in ["-n 4", "-n 4 -pmi-port"] {
            assert_blames(&job(flags, act).run(), status, 1, cause);
        }
    }
}

#[test]
fn a_fatal_error_in_a_call_is_the_one_message() {
    let outcome = job("-n 4", "bad-call").run();
    let error_class_of_a_bad_rank = 6;
    assert_blames(
        outcome.assert_stderr_contains("MPI_Send"),
        error_class_of_a_bad_rank,
        1,
        "aborted",
    );
}

#[test]
fn a_rank_that_never_calls_init_does_not_leave_the_others_in_it() {
    let outcome = job("-n 2", "greet : true").run();
    assert_blames(&outcome, 1, 2, "exited without initializing MPI");
}

#[test]
fn the_time_limit_ends_a_stuck_job() {
    let outcome = job("-n 3 --timeout 0.5", "hang").run();
    outcome.assert_code(124);
    let is_told = outcome.stderr.starts_with("mpiexec: time limit of 0.5 s");
    assert!(is_told, "{outcome}");
}

#[test]
fn a_launcher_killed_outright_takes_waiting_ranks() {
    let job = job("-n 4", "hang").spawn();
    let ranks = pids(&job.wait_for_lines(4));
    job.signal(libc::SIGKILL);
    assert_all_end(&ranks);
}

#[test]
fn a_rank_can_run_a_job_of_its_own() {
    let job = mpiexec()
        .ranks(2)
        .arg(misbehave())
        .args(["system", r#""$mpiexec" -n 3 "$app" greet"#]);
    let outcome = job
        .env("mpiexec", binary("mpiexec"))
        .env("app", misbehave())
        .run();
    outcome
        .assert_success()
        .assert_lines(["0/3 of 0", "1/3 of 0", "2/3 of 0"]);
}
