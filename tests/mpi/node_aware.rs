//! Exchanges that bundle their messages, on simulated nodes.

use support::{Job, binary, is_ci, mpiexec, program};

const UNEVEN: &str = "--launcher fork --hosts a:3,b:1,c:2 -n 6";
const ROUND_ROBIN: &str = "--launcher fork --hosts a:3,b:3 --map-by node -n 6";
const FOUR_BY_FOUR: &str = "--launcher fork --hosts a:4,b:4,c:4,d:4 -n 16";

fn job(name: &str, placement: &str, mode: &str) -> Job {
    let job = mpiexec().env("MUSTER_NODE_AWARE", mode);
    job.args(placement.split(' ')).arg(built(name))
}

fn built(name: &str) -> std::path::PathBuf {
    program(&format!("tests/mpi/programs/{name}.c"))
}

#[track_caller]
fn assert_passes_in_each_mode(name: &str) {
    for (placement, mode) in [
        (UNEVEN, "3step"),
        (ROUND_ROBIN, "2step"),
        (ROUND_ROBIN, "auto"),
    ] {
        job(name, placement, mode).run().assert_success();
    }
}

#[test]
fn alltoall_moves_every_layout_in_every_form() {
    for (placement, mode) in [(ROUND_ROBIN, "3step"), (UNEVEN, "2step")] {
        job("collective/movement", placement, mode)
            .run()
            .assert_success();
    }
}

#[test]
fn neighbours_of_every_topology_get_their_parts() {
    assert_passes_in_each_mode("collective/neighbours");
}

#[test]
fn exchanges_start_without_waiting_and_end_in_any_order() {
    assert_passes_in_each_mode("node_aware/in_flight");
}

#[test]
fn random_graphs_deliver_while_ranks_lag() {
    for placement in [UNEVEN, ROUND_ROBIN] {
        let job = job("node_aware/random", placement, "off");
        job.arg("18").run().assert_success();
    }
}

#[test]
fn hints_are_obeyed_and_a_conflict_is_an_error() {
    job("node_aware/hints", UNEVEN, "2step")
        .run()
        .assert_success();
}

#[test]
fn one_message_crosses_for_each_pair_of_nodes() {
    let job = job("node_aware/messages", FOUR_BY_FOUR, "off");
    job.arg("4").run().assert_success();
}

#[test]
fn a_rank_without_memory_fails_those_that_miss_its_parts() {
    job("node_aware/no_memory", UNEVEN, "3step")
        .run()
        .assert_success();
}

#[test]
fn variables_that_differ_end_the_job_with_their_cause() {
    let halo = built("node_aware/in_flight");
    let job = mpiexec().args("--launcher fork --hosts a:2,b:2 -n 3".split(' '));
    let job = job
        .arg(&halo)
        .args(": -n 1 -env MUSTER_NODE_AWARE off".split(' '));
    let outcome = job.arg(&halo).run();
    outcome
        .assert_failure()
        .assert_stderr_contains("auto on rank 2 and off on rank 3");
}

#[test]
fn a_dense_halo_sends_at_most_a_fifth_of_the_packets() {
    let unshare = || Job::new("unshare").args(["--map-root-user", "--net"]);
    if !is_ci() && !unshare().arg("true").run().status.success() {
        return eprintln!("skipped: this machine allows no network namespace");
    }
    let job = unshare()
        .arg(built("node_aware/loopback"))
        .arg(binary("mpiexec"));
    let job = job
        .args(FOUR_BY_FOUR.split(' '))
        .arg(built("node_aware/packets"));
    let outcome = job.run();
    let lines = outcome.assert_success().stdout.lines();
    let counts: Vec<u32> = lines.map(|line| line.parse().unwrap()).collect();
    println!("packets an exchange, in three steps and directly: {counts:?}");
    assert!(counts[0] >= 4 * 3 && 5 * counts[0] <= counts[1]);
}
