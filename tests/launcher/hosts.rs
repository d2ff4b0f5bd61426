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

fn map(flags: &str, hostfile: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("hosts", hostfile);
    let job = with_flags(&format!("--dry-run {flags} app"));
    job.current_dir(scratch.path()).run()
}

#[test]
fn a_dry_run_prints_the_map_of_each_policy() {
    let lines = |on_a, on_b| format!("ranks {on_a} on n09 run app\nranks {on_b} on n10 run app\n");
    for (flags, on_a, on_b) in [
        ("", "0-3", "4-7"),
        ("-n 10", "0-3,8-9", "4-7"),
        ("-n 6 -ppn 2", "0-1,4-5", "2-3"),
        ("--map-by ppr:3:node", "0-2", "3-5"),
        ("-n 6 --map-by node", "0,2,4", "1,3,5"),
        ("-n 6 --map-by node --rank-by slot", "0-2", "3-5"),
        ("-n 6 --rank-by node", "0,2,4-5", "1,3"),
        ("-host localhost:3 -nolocal", "0-3", "4-7"),
    ] {
        let outcome = map(&format!("-hosts n[09-10]:4 {flags}"), "");
        outcome.assert_success().assert_stdout(&lines(on_a, on_b));
    }
    let hostfile = "\u{feff}# lab\r\n\tn[09-10]  slots = 2 # both\r\n";
    map("-f hosts", hostfile).assert_stdout(&lines("0-1", "2-3"));
    map("-host a:2 -n 1 one : -host b", "")
        .assert_stdout("rank 0 on a runs one\nrank 1 on b runs app\n");
}

#[test]
fn a_dry_run_binds_each_node_from_its_first_cpu() {
    let outcome = map("-hosts a,b --bind-to hwthread --report-bindings", "");
    let lines = outcome.assert_success().stdout.lines();
    let cpus = lines.filter_map(|line| line.split_once(" would be bound to CPUs "));
    let cpus: Vec<_> = cpus.collect();
    let first = cpus[0].1;
    assert_eq!(cpus, [("rank 0 on a", first), ("rank 1 on b", first)]);
}

#[test]
fn a_list_past_the_limits_is_refused() {
    for (flags, expected) in [
        ("-hosts r[1-99999]n[1-99999]", "limit of 262144 hosts"),
        ("-hosts n[1-100]:16777216", "limit of 16777216 slots"),
        ("-hosts n[1-100] -ppn 16777216", "limit of 16777216 ranks"),
        ("-f hosts", "hosts:2: in \"n[4-1]\", \"4-1\" counts down"),
    ] {
        assert_refused(&map(flags, "a\nn[4-1]\n"), expected);
    }
}
