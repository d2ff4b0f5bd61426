//! The commands of `docs/debugging.md`, with the real gdb and valgrind.

use std::fs;

use support::{Job, Outcome, Scratch, binary, listing, repository};

use crate::{TWO_NODES, mpiexec, program};

crate::tests! {
    a_debugger_that_starts_the_job_finds_the_ranks_held: "gdb";
    a_debugger_that_attaches_finds_the_ranks_even_in_a_stripped_launcher: "gdb";
    gdb_runs_one_rank_or_attaches_to_it: "gdb";
    memcheck_finds_the_programs_fault_and_no_other: "valgrind";
}

/// Has gdb see `mpiexec` as in a release build, with no debugging information.
const WITHOUT_TYPES: &str = "--readnever";

fn gdb<'a>(commands: impl IntoIterator<Item = &'a str>) -> Job {
    let job = Job::new("gdb").args(["-batch", "-nx", "-iex", "set debuginfod enabled off"]);
    job.args(commands.into_iter().flat_map(|command| ["-ex", command]))
}

/// The commands that the manual gives for printing the table.
fn table_script(scratch: &Scratch) -> String {
    let manual = fs::read_to_string(repository("docs/debugging.md")).unwrap();
    let script = manual.split("```gdb\n").nth(1).unwrap();
    let script = scratch.write("ranks.gdb", script.split("```").next().unwrap());
    format!("source {}", script.display())
}

#[track_caller]
fn assert_table(outcome: &Outcome, name: &str, pids: [&str; 2]) {
    for (rank, (host, pid)) in ["a", "b"].into_iter().zip(pids).enumerate() {
        let line = format!("{rank} {host} {} {pid}\n", program(name).display());
        outcome.assert_stdout_contains(&line);
    }
}

fn a_debugger_that_starts_the_job_finds_the_ranks_held() {
    let scratch = Scratch::new();
    let output = scratch.join("output");
    let job = gdb([
        "starti",
        "set language c",
        "set var *(int *)&MPIR_being_debugged = 1",
        "break MPIR_Breakpoint",
        "continue",
        "printf \"state %d\\n\", *(int *)&MPIR_debug_state",
        &table_script(&scratch),
        // Longer than the agents would bear the silence of a launcher that is not being debugged.
        "shell sleep 1.5; echo printed $(wc -c <output)",
        "continue",
    ]);
    let job = job
        .args([WITHOUT_TYPES, "--args"])
        .arg(binary("mpiexec"))
        .args(TWO_NODES.split(' '));
    let job = job.args([
        "--network-timeout",
        "1",
        "-genv",
        "MUSTER_NETWORK_TIMEOUT",
        "30",
    ]);
    // Past `mpiexec`, which is stopped.
    let script = scratch.script("rank", "exec \"$1\" >>output");
    let job = job.arg(&script).arg(program("correct"));
    let outcome = job.current_dir(scratch.path()).run();
    for text in ["state 1\n", "printed 0\n", "exited normally"] {
        outcome.assert_stdout_contains(text);
    }
    let output = fs::read_to_string(output).unwrap();
    assert_eq!(output.lines().count(), 2, "{outcome}");
    for line in output.lines() {
        let words = Vec::from_iter(line.split(' '));
        let host = if words[1] == "0" { "a" } else { "b" };
        let row = format!("{} {host} {} {}\n", words[1], script.display(), words[3]);
        outcome.assert_stdout_contains(&row);
    }
}

/// Waits until both ranks of a job wait, and gives their process ids.
fn pids_once_stuck(id: u32) -> [String; 2] {
    let mut job = serde_json::Value::Null;
    assert!(support::process::eventually(listing::SOON, || {
        let outcome = support::muster()
            .args(["ps", "--json", &id.to_string()])
            .run();
        job = serde_json::from_str(&outcome.stdout).unwrap();
        job["jobs"][0]["is_deadlocked"] == true
    }));
    [0, 1].map(|rank| job["jobs"][0]["ranks"][rank]["pid"].to_string())
}

fn a_debugger_that_attaches_finds_the_ranks_even_in_a_stripped_launcher() {
    let scratch = Scratch::new();
    let stripped = scratch.join("mpiexec");
    let strip = Job::new("strip")
        .arg(binary("mpiexec"))
        .arg("-o")
        .arg(&stripped);
    strip.run().assert_success();
    let job = Job::new(stripped)
        .args(TWO_NODES.split(' '))
        .args(["--network-timeout", "0"]);
    let job = job.arg(program("stuck")).arg("ring").spawn();
    let [first, second] = pids_once_stuck(job.pid());
    let others = [
        "MPIR_Breakpoint",
        "MPIR_being_debugged",
        "MPIR_debug_state",
        "MPIR_i_am_starter",
        "MPIR_partial_attach_ok",
    ];
    let (table, others) = (
        table_script(&scratch),
        others.map(|it| format!("info address {it}")),
    );
    let attach = gdb([&table].into_iter().chain(&others).map(String::as_str));
    let outcome = attach
        .args([WITHOUT_TYPES, "-p", &job.pid().to_string()])
        .run();
    assert_table(&outcome, "stuck", [&first, &second]);
    assert_eq!(
        outcome.stdout.matches("\" is at 0x").count(),
        others.len(),
        "{outcome}"
    );
}

fn gdb_runs_one_rank_or_attaches_to_it() {
    let correct = program("correct");
    let job = mpiexec("--stdin 1 -n 1").arg(&correct);
    let job = job.args(": -n 1 gdb -q --args".split(' ')).arg(&correct);
    let outcome = job
        .input("break exchange\nrun\nbacktrace\ndelete\ncontinue\nquit\n")
        .run();
    for text in ["exchange (peer=0, bytes=1)", "in main", "exited normally"] {
        outcome.assert_success().assert_stdout_contains(text);
    }

    let in_gdb = || {
        let job = mpiexec("-n 2 gdb -q -batch -return-child-result -ex run -ex");
        job.args(["thread apply all backtrace", "--args"])
    };
    in_gdb().arg(&correct).run().assert_success();
    let outcome = in_gdb().arg(program("stuck")).run();
    // Without its argument, the program reads a null pointer.
    outcome.assert_failure().assert_stdout_contains("in main");

    let job = mpiexec("-n 2").arg(program("stuck")).arg("ring").spawn();
    let [_, pid] = pids_once_stuck(job.pid());
    let outcome = gdb(["backtrace"]).args(["-p", &pid]).run();
    outcome
        .assert_stdout_contains("MPI_Recv")
        .assert_stdout_contains("in main");
}

fn memcheck_finds_the_programs_fault_and_no_other() {
    let (scratch, correct) = (Scratch::new(), program("correct"));
    let valgrind = "-n 2 valgrind -q --sim-hints=lax-ioctls --error-exitcode=9 --leak-check=full \
                    --show-leak-kinds=definite --errors-for-leak-kinds=definite";
    let start = |place| mpiexec(&format!("{place} {valgrind}"));
    let jobs = ["", TWO_NODES].map(|place| start(place).arg(&correct).spawn());
    let faulty = start("").arg("--log-file=rank.%q{PMI_RANK}.log");
    let faulty = faulty
        .arg(&correct)
        .arg("overrun")
        .current_dir(scratch.path());
    faulty.run().assert_code(9);
    let log = |rank| fs::read_to_string(scratch.join(format!("rank.{rank}.log"))).unwrap();
    assert_eq!(log(0), "");
    assert!(log(1).contains("Invalid write of size 4"), "{}", log(1));
    for job in jobs {
        job.wait().assert_success().assert_stderr("");
    }
}
