//! How a job fails: its status, its one message, and what becomes of the other ranks.

use std::fs;

use support::process::assert_all_end;
use support::{Scratch, mpiexec};

use crate::shell::{assert_blames, assert_message, host, pids, ranks, with_flags};

/// Rank 1 of an MPI job does `act` while the others would sleep for ever.
fn rank_one(act: &str) -> support::Outcome {
    let script = format!("init; barrier; [ $rank = 1 ] || exec sleep 999; ulimit -c 0; {act}");
    ranks("-n 3 --grace-period 999", &script).run()
}

#[test]
fn the_first_failure_gives_the_status() {
    // Rank 0 goes on once the launcher has reaped rank 1.
    let scratch = Scratch::new();
    let script = "init; barrier; finalize
        if [ $rank = 1 ]; then echo $$ >new; mv new pid; exit 2; fi
        await pid; while [ -e /proc/$(cat pid) ]; do sleep 0.02; done; echo finished; exit 1";
    let outcome = ranks("-n 2 --grace-period 0", script)
        .current_dir(scratch.path())
        .run();
    assert_blames(
        outcome.assert_stdout("finished\n"),
        2,
        1,
        "exited with status 2",
    );
}

#[test]
fn an_abort_ends_the_job_with_its_code_and_its_message() {
    for (code, status) in [(42, 42), (256, 1), (-1, 255), (0, 0)] {
        let outcome = rank_one(&format!("pmi abort exitcode={code} message=no mesh file"));
        assert_blames(
            &outcome,
            status,
            1,
            &format!("aborted with code {code}: no mesh file"),
        );
    }
}

#[test]
fn an_abort_counts_even_if_the_rank_exits_at_once() {
    let outcome = rank_one("echo cmd=abort exitcode=42 >&$PMI_FD; exit 0");
    assert_blames(&outcome, 42, 1, "aborted with code 42");
}

#[test]
fn a_rank_killed_by_a_signal_is_named_with_the_signal() {
    assert_blames(&rank_one("kill -SEGV $$"), 139, 1, "was killed by SIGSEGV");
    assert_blames(&rank_one("kill -KILL $$"), 137, 1, "was killed by SIGKILL");
    assert_blames(&rank_one("kill -40 $$"), 168, 1, "was killed by signal 40");
}

#[test]
fn a_rank_that_exits_without_finalizing_fails_the_job() {
    assert_blames(
        &rank_one("exit 0"),
        1,
        1,
        "exited with status 0 without calling MPI_Finalize",
    );
    assert_blames(
        &rank_one("exit 5"),
        5,
        1,
        "exited with status 5 without calling MPI_Finalize",
    );
}

#[test]
fn a_rank_that_exits_before_init_ends_the_ranks_that_wait_for_it() {
    let mpich_init = "init; pmi get_my_kvsname
        pmi get kvsname=${reply##*kvsname=} key=PMI_hwloc_xmlfile; exec sleep 999";
    for init in ["init; barrier", mpich_init] {
        for (before_exit, before_init) in [("sleep 0.2", ":"), (":", "sleep 0.2")] {
            for (code, cause) in [
                (0, "exited without initializing MPI"),
                (3, "exited with status 3"),
            ] {
                let script =
                    format!("[ $rank = 1 ] && {before_exit} && exit {code}; {before_init}; {init}");
                let outcome = ranks("-n 3 --grace-period 999", &script).run();
                assert_blames(&outcome, code.max(1), 1, cause);
            }
        }
    }
}

#[test]
fn ranks_that_nobody_waits_for_need_not_call_mpi() {
    let script = "[ $rank = 1 ] && exit; init; sleep 0.1; pmi barrier_in group=0,2:1; finalize";
    ranks("-n 3", script)
        .run()
        .assert_success()
        .assert_stderr("");
}

#[test]
fn after_a_plain_program_fails_the_others_have_the_grace_period() {
    let script = "[ $rank = 1 ] && exit 3; sleep 0.2; echo done";
    let outcome = ranks("-n 2 --grace-period 999", script).run();
    assert_blames(
        outcome.assert_stdout("done\n"),
        3,
        1,
        "exited with status 3",
    );
    let script = "[ $rank = 1 ] && exit 3; sleep 999";
    assert_blames(
        &ranks("-n 2 --grace-period 0.1", script).run(),
        3,
        1,
        "exited with status 3",
    );
}

#[test]
fn without_auto_cleanup_the_others_finish_and_every_status_can_be_listed() {
    let script = "init; barrier; [ $rank = 1 ] && kill -9 $$; sleep 0.2; finalize; echo done";
    let outcome = ranks("-n 2 -disable-auto-cleanup -print-all-exitcodes", script).run();
    outcome.assert_code(137).assert_stdout("done\n");
    outcome.assert_stderr_contains("mpiexec: exit statuses by rank: 0,137\n");
}

#[test]
fn the_message_follows_the_ranks_last_words() {
    let outcome = rank_one("printf 'first\\nlast' >&2; exit 4");
    assert!(
        outcome.stderr.starts_with("first\nlast\nmpiexec: rank 1 "),
        "{outcome}"
    );
}

#[test]
fn a_failure_leaves_nothing_running() {
    let script = "init; sleep 999 & echo $$ $!; barrier; [ $rank = 1 ] && exit 1; wait";
    let job = ranks("-n 3", script).spawn();
    let processes = pids(&job.wait_for_lines(3));
    job.wait().assert_code(1);
    assert_all_end(&processes);
}

#[test]
fn a_bad_pmi_line_fails_the_job() {
    assert_blames(
        &rank_one("echo nonsense >&$PMI_FD; sleep 999"),
        1,
        1,
        "sent a",
    );
}

#[test]
fn a_missing_program_is_127_and_starts_nothing() {
    for name in ["no-such-program", "./no/such", "/no/such"] {
        let outcome = with_flags("-n 2 echo :").arg(name).run();
        assert_blames(
            outcome.assert_stdout(""),
            127,
            2,
            &format!("cannot start {name}: not found"),
        );
    }
    assert_message(&mpiexec().arg("two\nlines").run(), 127, "two\\nlines");
}

#[test]
fn a_program_that_cannot_run_is_126() {
    let scratch = Scratch::new();
    let damaged = scratch.script("damaged", "");
    fs::write(&damaged, b"\x7fELF\0\0").unwrap();
    for (program, cause) in [
        (scratch.write("plain", "echo"), "it is not executable"),
        (scratch.path().into(), "it is not a file"),
        (damaged, "Exec format error"),
    ] {
        let outcome = mpiexec().ranks(3).arg(&program).run();
        assert_blames(
            &outcome,
            126,
            0,
            &format!("cannot start {}: {cause}", program.display()),
        );
    }
}

#[test]
fn a_script_with_dos_line_ends_is_explained() {
    let scratch = Scratch::new();
    let script = scratch.script("dos", "");
    fs::write(&script, "#!/bin/sh\r\necho\r\n").unwrap();
    assert_message(&mpiexec().arg(script).run(), 127, "DOS line ends");
}

#[test]
fn the_time_limit_is_124_and_says_what_each_rank_was_doing() {
    let script = "[ $rank = 3 ] || init; [ $rank -lt 2 ] && barrier; exec sleep 999";
    let outcome = ranks("-n 4", script).env("MPIEXEC_TIMEOUT", "3").run();
    let expected = format!(
        "mpiexec: time limit of 3 s reached on {}\n\
         mpiexec:   ranks 0-1 in a start-up or shutdown barrier, waiting for ranks 2-3\n\
         mpiexec:   rank 2 on another MPI, whose calls are not known\n\
         mpiexec:   rank 3 outside MPI, not initialized\n",
        host()
    );
    outcome.assert_code(124).assert_stderr(&expected);
}

#[test]
fn the_time_limit_also_ends_ranks_that_ignore_it() {
    let outcome = ranks(
        "-n 2 --timeout 0.3 --grace-period 0.1",
        "trap '' TERM; sleep 999",
    );
    assert_message(
        &outcome.env("MPIEXEC_TIMEOUT", "999").run(),
        124,
        "time limit of 0.3 s",
    );
}
