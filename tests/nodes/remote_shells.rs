//! The `ssh` launcher, with scripts in the place of `ssh`.

use std::fs;
use std::os::unix::fs::symlink;

use support::process::assert_all_end;
use support::{Job, Scratch, binary};

use crate::shell::{assert_message, host, pids, with_flags};

/// Runs the command here as `sshd` would, through a shell and in another directory.
const LOGIN: &str = r#"until [ "$1" = -- ]; do shift; done; shift 2; cd /; exec sh -c "$*""#;

fn through(scratch: &Scratch, script: &str, flags: &str) -> Job {
    scratch.script("ssh", script);
    with_flags(&format!("--launcher-exec ./ssh {flags}")).current_dir(scratch.path())
}

#[test]
fn the_command_line_holds_the_login_and_nothing_of_the_job() {
    let scratch = Scratch::new();
    scratch.write("hosts", "a user=bob port=2222");
    let script = format!("printf '%s|' \"$@\" > words; {LOGIN}");
    let job = through(&scratch, &script, "-f hosts --mca plm_rsh_args -4");
    let job = job.args(["--launcher-args", "-F 'my config'", "echo", "secret"]);
    job.run().assert_success().assert_stdout("secret\n");
    let expected = "-4|-F|my config|-x|-T|-oBatchMode=yes|-oConnectTimeout=10|-lbob|-p2222|--|a|";
    let words = scratch.read("words");
    let command = words.strip_prefix(expected).expect(&words);
    assert!(command.ends_with("|--muster-agent|") && command.matches('|').count() == 2);
}

#[test]
fn a_program_that_is_not_ssh_gets_only_the_host_and_the_command() {
    let scratch = Scratch::new();
    let shell = scratch.script(
        "kubexec",
        r#"[ "$1 $2" = "-q pod" ] && shift 2 && exec sh -c "$*""#,
    );
    let job = with_flags("-host pod --mca plm_ssh_agent").arg(format!("{} -q", shell.display()));
    job.args(["echo", "ran"])
        .run()
        .assert_success()
        .assert_stdout("ran\n");
}

#[test]
fn this_machines_ranks_need_no_agent_and_join_the_others() {
    let scratch = Scratch::new();
    let job = through(&scratch, LOGIN, "--fan-out 1 -hosts a,localhost,b");
    let script = "init; barrier; finalize; echo $PMI_HOSTNAME $(ls) $((PPID == $(cat pid)))";
    let job = crate::shell::with_script(job, &format!("await pid; {script}")).spawn();
    fs::rename(
        scratch.write("new", job.pid().to_string()),
        scratch.join("pid"),
    )
    .unwrap();
    let own = format!("{} pid ssh 1", host());
    job.wait()
        .assert_success()
        .assert_lines(["a pid ssh 0", &own, "b pid ssh 0"]);
}

#[test]
fn a_chatty_login_and_an_odd_prefix_do_no_harm() {
    let scratch = Scratch::new();
    let prefix = scratch.join("it's $(here) \\ !");
    fs::create_dir_all(prefix.join("bin")).unwrap();
    symlink(binary("mpiexec"), prefix.join("bin/mpiexec")).unwrap();
    let script = format!("seq 30000; seq 30000 >&2; printf 'no newline'; {LOGIN}");
    let job = through(&scratch, &script, "-host a --prefix").arg(prefix);
    let outcome = job.args(["echo", "ran"]).run();
    outcome
        .assert_success()
        .assert_stdout("ran\n")
        .assert_stderr("");
}

#[test]
fn a_failed_start_gives_the_host_and_the_real_cause() {
    for (flags, on_b, cause) in [
        (
            "",
            "echo 'No route' >&2; exit 255",
            "ssh exited with status 255: No route",
        ),
        (
            "",
            r"printf '\0muster agent 0.0.1\n'; sleep 999",
            "it is Muster 0.0.1, and this is",
        ),
        ("", "exec yes", "its login printed more than 1 MiB"),
        ("", "exec >&-; sleep 999", "the link has closed"),
        (
            "--network-timeout 1",
            "sleep 999",
            "it has not answered in 3 s",
        ),
    ] {
        let script = format!("case \"$*\" in *'-- b '*) {on_b};; esac; {LOGIN}");
        let scratch = Scratch::new();
        let outcome = through(&scratch, &script, &format!("{flags} -hosts a,b sleep 999")).run();
        assert_message(
            outcome.assert_stderr_contains(cause),
            1,
            "cannot start the agent on b: ",
        );
    }
}

#[test]
fn an_agent_that_gets_no_job_leaves() {
    let agent = support::mpiexec().arg("--muster-agent").piped_stdin();
    let mut agent = agent.env("MUSTER_NETWORK_TIMEOUT", "0.01").spawn();
    let _silent_link = agent.take_stdin();
    let outcome = agent.wait();
    outcome.assert_failure();
    outcome.assert_stderr_contains("mpiexec has sent the agent no job in 0.2 s");
}

#[test]
fn a_missing_shell_or_agent_is_named_with_the_fix() {
    let outcome = with_flags("--launcher-exec no-such-shell -host a true").run();
    assert_message(&outcome, 1, "agent on a: no-such-shell is not in PATH");
    let outcome = through(&Scratch::new(), LOGIN, "--prefix /no/such -host a true").run();
    outcome.assert_stderr_contains("/no/such/bin/mpiexec");
    assert_message(
        &outcome,
        1,
        "install Muster at the same path there, or see --prefix",
    );
}

#[test]
fn a_signal_calls_off_a_login_that_hangs() {
    let scratch = Scratch::new();
    let hang = "sleep 999 & echo $$ $! > new; mv new pids; wait";
    let job = through(&scratch, hang, "-hosts localhost,a");
    let script = "trap 'exit 0' TERM; await pids; cat pids; sleep 999 & wait";
    let job = crate::shell::with_script(job, script).spawn();
    let login = pids(&job.wait_for_lines(1));
    job.signal(libc::SIGTERM);
    assert_message(&job.wait(), 143, "the job was ended by SIGTERM");
    assert_all_end(&login);
}

#[test]
fn a_remote_shell_outlives_the_signals_that_warn_a_whole_job() {
    let warned = format!("kill -TERM $$; kill -USR1 $$; kill -USR2 $$; {LOGIN}");
    let scratch = Scratch::new();
    let job = through(&scratch, &warned, "-host a sh -c").arg("kill -USR1 $$");
    assert_message(&job.run(), 138, "rank 0 on a was killed by SIGUSR1");
}

#[test]
fn stray_text_on_a_link_ends_the_job() {
    let scratch = Scratch::new();
    let script = format!("(until [ -e go ]; do sleep 0.02; done; echo You have mail) & {LOGIN}");
    let job = through(&scratch, &script, "-host a sh -c").arg("touch go; exec sleep 999");
    assert_message(
        &job.run(),
        1,
        "lost the agent on a: its messages are garbled",
    );
}

#[cfg(not(feature = "libssh2"))]
#[test]
fn a_build_without_libssh2_says_how_to_get_it() {
    let outcome = with_flags("--launcher libssh2 -host a true").run();
    crate::shell::assert_refused(&outcome, "--features libssh2");
}
