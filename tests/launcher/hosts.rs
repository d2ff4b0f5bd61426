//! Host lists and hostfiles that name this machine.

use support::{Job, Outcome, Scratch, binary};

use crate::shell::{assert_refused, host, with_flags};

fn run(flags: &str, hostfile: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("hosts", hostfile);
    with_flags(flags)
        .arg("echo")
        .current_dir(scratch.path())
        .run()
}

#[track_caller]
fn assert_ranks(outcome: &Outcome, count: usize) {
    outcome.assert_success().assert_stdout(&"\n".repeat(count));
}

#[test]
fn listed_slots_give_the_number_of_ranks() {
    for (flags, count) in [
        ("-host localhost", 1),
        ("-hosts localhost:2,127.0.0.1", 3),
        ("-H localhost --host localhost,[::1]:2", 4),
        (&format!("-hostlist {}:2", host()), 2),
        ("-host localhost:2 -n 5", 5),
        ("-host localhost:9 -ppn 2", 2),
        ("-N 3", 3),
        ("--map-by ppr:3:node", 3),
        ("-host localhost:2 echo : -host 127.0.0.1:3", 5),
        ("-host localhost:4 -n 2 echo :", 3),
    ] {
        assert_ranks(&run(flags, ""), count);
    }
}

#[test]
fn a_hostfile_written_for_another_mpi_is_read() {
    for hostfile in [
        "localhost:3\n",
        "localhost\nlocalhost\nlocalhost",
        "localhost slots=3 max_slots=8 # Open MPI\n",
        "\u{feff}# Notepad\r\n\r\n\tlocalhost:2 user=bob \r\nbob@::1\r\n",
    ] {
        for flags in ["-f hosts", "--hostfile hosts", "-machinefile hosts"] {
            assert_ranks(&run(flags, hostfile), 3);
        }
    }
}

#[test]
fn a_typo_in_a_hostfile_is_named_by_file_and_line() {
    assert_refused(
        &run("-f hosts", "localhost\nlocalhost:x\n"),
        "hosts:2: slots of localhost",
    );
    assert_refused(
        &run("-f hosts", "localhost slot=2"),
        "hosts:1: \"slot\" is not one of",
    );
    assert_refused(&run("-f hosts", ""), "lists no host");
    assert_refused(&run("-f missing", ""), "cannot read missing");
}

#[test]
fn a_list_picks_this_machine_from_a_hostfile() {
    let hostfile = "localhost:2\nnode.invalid:4\n";
    assert_refused(&run("-nolocal", ""), "no rank may run on this machine");
    assert_ranks(&run("-f hosts -host localhost", hostfile), 2);
}

#[test]
fn slots_are_a_limit_only_on_request() {
    assert_refused(
        &run("-n 3 -host localhost:2 --nooversubscribe", ""),
        "3 ranks in 2 slots",
    );
    let outcome = run("-n 4 -f hosts", "localhost slots=2 max_slots=3");
    assert_refused(&outcome, "max_slots allows 3");
}

/// The launcher is linked with nothing that could ask for its name, whether or not that resolves.
#[test]
fn a_local_job_looks_up_no_name() {
    let job = Job::new(binary("mpiexec")).env("LD_DEBUG", "symbols");
    let job = job.args([
        "-genvnone",
        "-pmi-port",
        "-host",
        &format!("{},localhost", host()),
        "true",
    ]);
    let outcome = job.run();
    outcome
        .assert_success()
        .assert_stderr_contains("symbol=gethostname");
    for lookup in ["getaddrinfo", "gethostbyname", "getnameinfo", "libnss"] {
        assert!(!outcome.stderr.contains(lookup), "{lookup}");
    }
}
