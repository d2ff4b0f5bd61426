//! Spawning and connecting between real nodes.

use std::path::PathBuf;
use std::time::Duration;

use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};
use support::{binary, program};

use crate::trial;

pub fn trials() -> Vec<Trial> {
    let crowded = Options {
        networks: 2,
        container_bridge: true,
        ..Options::default()
    };
    vec![
        trial(Options::default(), children_go_to_busy_and_idle_nodes),
        trial(Options::default(), a_refused_login_fails_only_the_spawn),
        trial(
            Options::default(),
            a_caller_that_waits_at_a_port_notices_a_cut,
        ),
        trial(crowded, jobs_on_two_nodes_meet_by_name_and_notice_a_death),
    ]
}

fn built(name: &str) -> PathBuf {
    program(&format!("tests/mpi/programs/dynamic/{name}.c"))
}

fn children_go_to_busy_and_idle_nodes(cluster: &Cluster) {
    let job = cluster
        .mpiexec()
        .args(["-hosts", "node1:2,node2:2", "-n", "1"]);
    let outcome = job.arg(built("family")).arg("head").run();
    outcome.assert_success().assert_stderr("").assert_lines([
        "0.0 on node1",
        "1.0 on node1",
        "1.1 on node2",
        "1.2 on node2",
        "2.0 on head",
        "2.1 on head",
    ]);
    cluster
        .nodes()
        .iter()
        .for_each(Machine::assert_becomes_idle);
}

fn a_refused_login_fails_only_the_spawn(cluster: &Cluster) {
    cluster.refuse_logins(cluster.node(2));
    let job = cluster.mpiexec().ranks(1).arg(built("family")).arg("node2");
    // The program leaves errors fatal, so the message is its own.
    job.run()
        .assert_code(53)
        .assert_stderr_contains("MPI_Comm_spawn")
        .assert_stderr_contains("cannot start the agent on node2");
}

fn a_caller_that_waits_at_a_port_notices_a_cut(cluster: &Cluster) {
    let program = built("unanswered");
    let mut server = cluster.node(1).job(&program).piped_stdin().spawn();
    let input = server.take_stdin();
    let client = cluster.node(2).job(&program).args(server.wait_for_lines(1));
    let client = client.env("MUSTER_NETWORK_TIMEOUT", "1").spawn();
    client.wait_for_lines(1);
    // Time to connect. If it has not, it must fail all the same.
    std::thread::sleep(Duration::from_millis(200));
    cluster.cut(cluster.node(1), 0);
    let outcome = client.wait();
    outcome.assert_failure();
    outcome.assert_stderr_contains("cannot connect to the port: it is closed or out of reach");
    drop(input);
    server.wait().assert_success();
}

fn jobs_on_two_nodes_meet_by_name_and_notice_a_death(cluster: &Cluster) {
    let service = built("service");
    for fate in [None, Some("crash")] {
        let server = cluster.node(1).job(binary("mpiexec")).ranks(2);
        let server = server.arg(&service).arg("server").args(fate).spawn();
        server.wait_for_lines(1);
        let client = cluster.node(2).job(&service).arg("client").args(fate).run();
        let server = server.wait();
        if fate.is_some() {
            server.assert_code(137);
            client
                .assert_code(58)
                .assert_stderr_contains("connected job, on node1");
        } else {
            server.assert_success();
            client.assert_success();
        }
        assert!(!cluster.home().join(".cache/muster/names").exists());
    }
}
