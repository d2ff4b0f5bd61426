//! What ranks find when they start.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use support::{Scratch, muster};

use crate::shell::{assert_message, assert_refused, host, process_status, ranks, with_flags};
use crate::{CHAIN, on_chain};

#[test]
fn each_rank_knows_its_node_and_its_place_there() {
    let script = "echo $PMI_RANK/$PMI_SIZE $PMI_HOSTNAME $MPI_LOCALRANKID/$MPI_LOCALNRANKS \
                  $OMPI_COMM_WORLD_LOCAL_RANK/$OMPI_COMM_WORLD_LOCAL_SIZE";
    let outcome = ranks("--launcher fork -hosts a,b -n 3", script).run();
    outcome.assert_success().assert_stderr("");
    outcome.assert_lines(["0/3 a 0/2 0/2", "1/3 b 0/1 0/1", "2/3 a 1/2 1/2"]);
}

#[test]
fn a_barrier_spans_a_tree_of_any_shape() {
    for fan_out in [2, 3, 32] {
        let flags = format!("--launcher fork --fan-out {fan_out} -hosts n[1-13]");
        let outcome = ranks(&flags, "init; barrier; finalize; echo $PMI_HOSTNAME").run();
        outcome
            .assert_success()
            .assert_lines((1..=13).map(|node| format!("n{node}")));
    }
}

#[test]
fn arguments_variables_and_the_directory_arrive_byte_for_byte() {
    let odd = OsStr::from_bytes(b"a b\n'\"$(x) \\ \xff*");
    let scratch = Scratch::new();
    let directory = scratch.path().canonicalize().unwrap().join(odd);
    std::fs::create_dir(&directory).unwrap();
    let job = ranks(
        "--launcher fork -host a",
        r#"printf '%s|' "$1" "$2" "$ODD" "$(pwd -P)""#,
    );
    let job = job.arg("sh").arg(odd).arg("").env("ODD", odd);
    let outcome = job.current_dir(&directory).run();
    let expected = [odd, "".as_ref(), odd, directory.as_ref(), "".as_ref()].join("|".as_ref());
    assert_eq!(outcome.assert_success().stdout_bytes, expected.as_bytes());
}

#[test]
fn the_library_gets_the_network_settings_in_force() {
    for (flags, expected) in [
        ("", "lo  "),
        (
            "-genvnone -iface ib0 --network-timeout 70 --network tcp",
            "ib0 70 tcp",
        ),
        ("--mca btl_tcp_if_include eth0,eth1", "eth0,eth1  "),
        ("--mca btl_tcp_if_exclude docker0", "^docker0  "),
    ] {
        let script = r#"echo "$MUSTER_INTERFACE $MUSTER_NETWORK_TIMEOUT $MUSTER_NETWORK""#;
        let outcome = ranks(&format!("--launcher fork -host a {flags}"), script).run();
        outcome
            .assert_success()
            .assert_lines([expected])
            .assert_stderr("");
    }
}

#[test]
fn binding_starts_afresh_on_each_node() {
    let script = "grep Cpus_allowed_list /proc/self/status | cut -f 2";
    let outcome = ranks(
        "--launcher fork -hosts a,b --bind-to hwthread --report-bindings",
        script,
    );
    let allowed = process_status(std::process::id(), "Cpus_allowed_list");
    let first = allowed.split([',', '-']).next().unwrap();
    let outcome = outcome.run();
    outcome.assert_success().assert_lines([first, first]);
    outcome.assert_stderr_contains(&format!("rank 1 on b is bound to CPUs {first}\n"));
}

#[test]
fn what_a_node_lacks_is_named_with_the_node() {
    for (second, status, cause) in [
        (
            "-host b /no/such",
            127,
            "rank 1 on b cannot start /no/such: not found",
        ),
        (
            "-host b -wdir /no/such true",
            2,
            "rank 1 on b cannot enter the directory /no/such",
        ),
    ] {
        let flags = format!("--launcher fork -host a sleep 999 : {second}");
        assert_message(&with_flags(&flags).run(), status, cause);
    }
    let outcome = on_chain("--cpu-set 65000", "true").run();
    assert_message(&outcome, 2, ", cannot bind to CPUs 65000");
}

#[test]
fn muster_run_is_its_own_agent() {
    let job = muster().arg("run").args(CHAIN.split(' '));
    let outcome = job.args(["printenv", "PMI_HOSTNAME"]).run();
    outcome.assert_success().assert_lines(["a", "a", "b", "c"]);
}

#[test]
fn with_no_host_listed_nothing_is_simulated() {
    let outcome = ranks("--launcher fork", "echo $PMI_HOSTNAME $PPID").spawn();
    let expected = format!("{} {}", host(), outcome.pid());
    outcome.wait().assert_success().assert_lines([expected]);
}

#[test]
fn bad_values_are_refused_before_anything_starts() {
    for (flags, problem) in [
        ("--fan-out 0", "\"0\" is not a whole number"),
        ("--launcher shh", "ssh"),
        ("--launcher-args 'open", "launcher-args"),
        ("--pset solvers", "is not NAME=RANKS"),
        ("--pset solvers=1-4", "--pset solvers: there is no rank 4"),
        ("--pset s=0 --pset s=1", "s is named twice"),
        ("--report /no/such/file", "cannot create /no/such/file"),
    ] {
        assert_refused(&on_chain(flags, "echo started").run(), problem);
    }
}
