//! Shell scripts that write to the PMI socket themselves.

use support::{Outcome, mpiexec};

/// Rank 1 writes what `command` prints to its socket, and both ranks then sleep.
fn send(command: &str) -> Outcome {
    let script =
        format!(r#"if [ "$PMI_RANK" = 1 ]; then {command} >&"$PMI_FD"; fi; exec sleep 600"#);
    mpiexec().ranks(2).args(["bash", "-c", &script]).run()
}

#[test]
fn a_malformed_line_fails_the_job_and_is_shown_safely() {
    let outcome = send(r"printf 'cmd=dance\033[2J\n'");
    outcome.assert_failure().assert_stderr_contains("rank 1");
    outcome.assert_stderr_contains(r#"malformed PMI line "cmd=dance\u{1b}[2J": unknown command"#);
}

#[test]
fn an_endless_line_fails_the_job() {
    let outcome = send(r"tr '\0' x </dev/zero");
    outcome
        .assert_failure()
        .assert_stderr_contains("rank 1")
        .assert_stderr_contains("oversized PMI line");
}

#[test]
fn a_malformed_line_counts_even_if_its_sender_exits_at_once() {
    let job = mpiexec()
        .ranks(1)
        .args(["bash", "-c", r#"echo nonsense >&"$PMI_FD""#]);
    job.run()
        .assert_failure()
        .assert_stderr_contains("malformed PMI line");
}

#[test]
fn a_barrier_on_a_rank_that_has_exited_fails_the_job() {
    let script = r#"[ "$PMI_RANK" = 1 ] && exit; echo cmd=barrier_in >&"$PMI_FD"; exec sleep 600"#;
    let outcome = mpiexec().ranks(2).args(["bash", "-c", script]).run();
    outcome.assert_failure().assert_stderr_contains("rank 1");
}

#[test]
fn a_connection_with_a_wrong_id_is_closed_and_the_job_goes_on() {
    let script = r#"
        port=/dev/tcp/127.0.0.1/${PMI_PORT##*:}
        exec 7<>"$port" 8<>"$port"
        echo "cmd=initack pmiid=$((PMI_ID ^ 1))" >&7
        cat <&7
        echo "cmd=initack pmiid=$PMI_ID" >&8
        head -n 3 <&8"#;
    let outcome = mpiexec()
        .arg("-pmi-port")
        .ranks(1)
        .args(["bash", "-c", script])
        .run();
    outcome
        .assert_success()
        .assert_stdout("cmd=initack\ncmd=set size=1\ncmd=set rank=0\n");
}
