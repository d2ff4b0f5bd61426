//! `--use-mpi PATH` on the test cluster, where a login has none of the user's variables.

use libtest_mimic::Trial;
use support::cluster::{Cluster, Machine, Options};

use crate::mimic::Needs;
use crate::mpis::{INTEL_MPI, MPICH_5, MUSTER, Mpi, OPEN_MPI_4};
use crate::{assert_ran_on, trial};

pub fn trials() -> Vec<Trial> {
    let make = |library: &'static Mpi| {
        let name = format!("through_ssh::muster_on_{}", library.name).replace('-', "_");
        trial(name, &[library], move || spans_nodes(library)).needs_cluster(Options::default())
    };
    [&MPICH_5, &INTEL_MPI, &OPEN_MPI_4].map(make).into()
}

fn spans_nodes(library: &Mpi) {
    let cluster = Cluster::start(Options::default());
    let job = cluster.head().host(library.imposed());
    let job = job
        .env("UCX_TLS", "self,sm,tcp")
        .env("FI_TCP_IFACE", "eth0");
    let job = job.env("OMPI_MCA_btl_tcp_if_include", "eth0");
    let job = job.args(["-hosts", "node1:2,node2:1"]).arg(MUSTER.which());
    assert_ran_on(&job.run(), 3, library);
    (cluster.nodes().iter()).for_each(Machine::assert_becomes_idle);
}
