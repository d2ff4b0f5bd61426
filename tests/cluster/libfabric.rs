//! The libfabric transport between machines that have networks of their own.

use libtest_mimic::Trial;
use support::cluster::{Cluster, Options};
use support::{Job, peer, program};

use crate::mimic::Needs;
use crate::trial;

pub fn trials() -> Vec<Trial> {
    let two_networks = Options {
        networks: 2,
        ..Options::default()
    };
    let trials = [
        trial(Options::default(), an_interface_is_found_without_help),
        trial(two_networks, data_takes_the_interface_that_is_named),
    ];
    let is_there = peer("libfabric").is_some();
    trials.map(|trial| trial.needs(is_there)).into()
}

fn traffic(cluster: &Cluster, hosts: &str) -> Job {
    let prefix = peer("libfabric").expect("run `scripts/install-peers libfabric`");
    (cluster.mpiexec().args(["--hosts", hosts]).ranks(2))
        .arg(program("tests/mpi/programs/transport/random_traffic.c"))
        .env("MUSTER_NETWORK", "ofi")
        .env("FI_PROVIDER", "tcp")
        .env("LD_LIBRARY_PATH", prefix.join("lib"))
}

fn an_interface_is_found_without_help(cluster: &Cluster) {
    traffic(cluster, "node1,node2").run().assert_success();
}

fn data_takes_the_interface_that_is_named(cluster: &Cluster) {
    for (used, hosts) in [(0, "node1,node2"), (1, "node1-eth1,node2-eth1")] {
        cluster.cut(cluster.node(2), 1 - used);
        let job = traffic(cluster, hosts).env("MUSTER_INTERFACE", format!("eth{used}"));
        job.run().assert_success();
        cluster.mend(cluster.node(2), 1 - used);
    }
}
