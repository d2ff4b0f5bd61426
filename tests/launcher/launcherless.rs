//! Programs that are started with no launcher, on one machine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use libc::{SIGKILL, SIGSEGV, SIGTERM};
use support::listing::{self, pids_of};
use support::process::{assert_all_end, is_alive, signal};
use support::{Job, Scratch, direct, library_directory, program, repository};

use crate::terminal::Terminal;

pub fn app() -> PathBuf {
    program("tests/launcher/programs/direct.c")
}

fn np(ranks: usize, words: &[&str]) -> Job {
    direct(app()).env("NP", ranks.to_string()).args(words)
}

fn library() -> PathBuf {
    library_directory().join("libmpi_abi.so.1")
}

#[test]
fn mpi_init_or_a_session_returns_in_every_rank() {
    for mode in ["hello", "session"] {
        let outcome = np(3, &[mode]).run();
        outcome.assert_success().assert_stderr("");
        outcome.assert_lines(["0 of 3", "1 of 3", "2 of 3"]);
    }
    let mapped = direct(app()).env("BEOWULF_JOB_MAP", "-1:-1").arg("hello");
    mapped.run().assert_lines(["0 of 2", "1 of 2"]);
    let alone = direct(app()).env("NP", "").arg("hello");
    alone.run().assert_stdout("0 of 1\n");
}

#[test]
fn ranks_start_as_the_program_did_whatever_it_has_changed() {
    let scratch = Scratch::new();
    scratch.write("sub/file", "");
    symlink(app(), scratch.join("alias")).unwrap();
    let job = direct("sh").args(["-c", "exec ./alias origin 'a b' ''"]);
    let job = job.env("NP", "3").env("MARK", "first");
    let directory = scratch.path().canonicalize().unwrap();
    let line = format!("./alias|a b||{}|first|3", directory.display());
    let outcome = job.current_dir(scratch.path()).run();
    outcome.assert_success().assert_lines([&line; 3]);
}

#[test]
fn an_interpreter_that_loads_mpi_late_runs_its_script_again() {
    let scratch = Scratch::new();
    scratch.write("sub/file", "");
    let include = library().parent().unwrap().with_file_name("include");
    let compiler = Job::new("cc").arg(repository("tests/launcher/programs/interpreter.c"));
    let compiler = compiler.arg("-I").arg(include).arg("-I");
    let compiler = compiler.arg(repository("tests/mpi/programs")).arg("-ldl");
    let interpreter = scratch.join("interpreter");
    compiler.arg("-o").arg(&interpreter).run().assert_success();
    let script = scratch.write("script", format!("#!{}\n", interpreter.display()));
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    let job = direct("sh").args(["-c", r#"./script "$0""#]).arg(library());
    let outcome = job.current_dir(scratch.path()).run();
    let lines = (0..3).map(|rank| format!("{rank} runs ./script"));
    outcome.assert_success().assert_lines(lines);
}

#[test]
fn the_process_outlasts_its_job_and_has_its_status() {
    let scratch = Scratch::new();
    let job = direct("sh").args(["-c", r#""$0" outlast 200 >out; echo $?; cat out"#]);
    let job = job.arg(app()).env("NP", "3").current_dir(scratch.path());
    job.run().assert_stdout("9\nalone\ndone\n");
}

#[test]
fn a_finalization_in_an_early_exit_handler_counts() {
    let outcome = np(2, &["late"]).run();
    outcome.assert_success().assert_stderr("");
    outcome.assert_lines(["0 finalized", "1 finalized"]);
}

#[test]
fn any_ranks_failure_gives_the_status_while_the_others_compute() {
    for culprit in ["0", "2"] {
        for (how, cause) in [
            ("abort", "aborted with code 7"),
            ("exit", "exited with status 5 without"),
            ("crash", "was killed by SIGSEGV"),
        ] {
            let outcome = np(3, &["fail", how, culprit]).run();
            match (how, culprit) {
                ("crash", "0") => assert_eq!(outcome.status.signal(), Some(SIGSEGV), "{outcome}"),
                ("crash", _) => _ = outcome.assert_code(128 + SIGSEGV),
                ("abort", _) => _ = outcome.assert_code(7),
                _ => _ = outcome.assert_code(5),
            }
            outcome.assert_stderr_contains(&format!("last words\nmuster: rank {culprit} on "));
            outcome.assert_stderr_contains(cause);
        }
    }
}

#[test]
fn the_process_is_rank_0_and_the_job_dies_with_it() {
    for fatal in [SIGKILL, SIGTERM] {
        let job = np(3, &["stay"]).spawn();
        let mut pids = pids_of(&job, 3);
        assert_eq!(pids[0], job.pid());
        pids.push(listing::launcher(&listing::of(job.pid(), |job| job)));
        job.signal(fatal);
        assert_eq!(job.wait().status.signal(), Some(fatal));
        assert_all_end(&pids);
    }
}

#[test]
fn a_signal_reaches_the_job_after_rank_0_has_ended() {
    let job = np(2, &["outlast", "999000"]).spawn();
    job.wait_for_lines(1);
    listing::await_states(job.pid(), |job| job, &["ended", "sleeping"]);
    assert!(is_alive(job.pid()));
    job.signal(SIGTERM);
    assert_eq!(job.wait().status.signal(), Some(SIGTERM));
}

#[test]
fn the_job_ends_if_its_launcher_is_killed_or_its_time_is_up() {
    let job = np(2, &["stay"]).spawn();
    let pids = pids_of(&job, 2);
    signal(
        listing::launcher(&listing::of(job.pid(), |job| job)),
        SIGKILL,
    );
    let outcome = job.wait();
    outcome
        .assert_code(1)
        .assert_stderr_contains("launcher was killed");
    assert_all_end(&pids);
    let limited = np(2, &["stay"]).env("MUSTER_TIMEOUT", "0.3");
    limited.run().assert_code(124);
}

#[test]
fn a_refused_job_has_status_2_or_75_and_mpi_init_does_not_return() {
    let bad = direct(app()).env("NP", "four").arg("hello").run();
    bad.assert_code(2)
        .assert_stdout("")
        .assert_stderr_contains("NP");
    let large = np(5000, &["hello"]).env("NO_OVER", "1").run();
    large.assert_code(75).assert_stdout("");
    large.assert_stderr_contains("NO_OVER");
}

#[test]
fn the_launcher_is_no_child_of_the_program() {
    np(2, &["wait"]).run().assert_success().assert_stderr("");
}

#[test]
fn the_children_of_ranks_run_alone() {
    let outcome = np(2, &["child", r#""$APP" hello"#]).env("APP", app()).run();
    outcome.assert_success().assert_lines(["0 of 1"; 2]);
    let outcome = np(2, &["forget"]).run();
    outcome.assert_success().assert_lines(["0 of 1"; 2]);
    let nested = np(2, &["child", r#""$MPIEXEC" "$APP" hello"#]).env("APP", app());
    let outcome = nested.env("MPIEXEC", support::binary("mpiexec")).run();
    outcome.assert_success().assert_lines(["0 of 1"; 2]);
}

#[test]
fn lines_stay_whole_and_rank_0_has_the_input() {
    let line = |index| format!("rank {} says the same as ever", index % 3);
    let outcome = np(3, &["chatter"]).run();
    outcome.assert_success().assert_lines((0..15_000).map(line));
    let outcome = np(2, &["ask"]).input("one\ntwo\n").run();
    outcome
        .assert_success()
        .assert_stdout_contains("0 read one\n");
    assert!(!outcome.stdout.contains("1 read"), "{outcome}");
}

#[test]
fn a_library_with_no_launcher_beside_it_says_so() {
    let scratch = Scratch::new();
    let copy = scratch.write("lib/libmpi_abi.so.1", fs::read(library()).unwrap());
    let job = np(2, &["hello"]).env("LD_LIBRARY_PATH", "lib");
    let outcome = job.current_dir(scratch.path()).run();
    outcome.assert_failure().assert_stdout("");
    let copy = copy.canonicalize().unwrap();
    outcome.assert_stderr_contains(&format!("{} has no launcher", copy.display()));
}

#[test]
fn ctrl_z_stops_every_rank_and_fg_gives_rank_0_the_terminal_again() {
    let script = format!(
        r#"NP=2 '{}' ask; echo suspended; read -r pid
        until grep -q stopped /proc/$pid/status; do sleep 0.02; done
        echo "all stopped"; fg >/dev/null; echo "status $?""#,
        app().display()
    );
    let mut terminal = Terminal::run(&script);
    let pid = terminal.expect("ready 0").rest_of_line("ready 1 ");
    terminal.press("\x1a").expect("suspended");
    (terminal.press(&format!("{pid}\n")).expect("all stopped"))
        .press("more\n")
        .expect("0 read more")
        .expect("on a terminal")
        .expect("status 0");
}

#[test]
fn ctrl_c_ends_every_rank() {
    let script = format!(
        r#"trap : INT; NP=2 '{}' ask; echo "status $?""#,
        app().display()
    );
    let mut terminal = Terminal::run(&script);
    let pid = terminal.expect("ready 0").rest_of_line("ready 1 ");
    (terminal
        .press("\x03")
        .expect("muster: the job was ended by SIGINT"))
    .expect("status 130");
    assert_all_end(&[pid.parse().unwrap()]);
}
