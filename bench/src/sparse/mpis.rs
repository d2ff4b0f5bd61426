//! The MPIs, each with shared memory within a simulated node and TCP between them.

use std::path::PathBuf;
use std::process::Command;

use super::{NODES, RANKS_PER_NODE};
use crate::Options;
use crate::contender::{CPUS, peer};
use crate::settings::{
    MPICH_ON_OFI, MPICH_ON_UCX, MPICH_THROTTLE, MUSTER, OPEN_MPI_ON_TCP, OPEN_MPI_YIELD,
};

type Variables = &'static [(&'static str, &'static str)];

pub(super) const OPEN_MPI: &str = "Open MPI";
pub(super) const MPICH: &str = "MPICH";

/// TCP needs none. The default ones are slow to install, and those of `reloc` corrupt this program's heap.
const NO_UCX_HOOKS: (&str, &str) = ("UCX_MEM_MMAP_HOOK_MODE", "none");

/// The name in the table, the family, the name in `scripts/install-peers`, the variables, and those that
/// keep a waiting rank from holding on to a CPU.
const PEERS: [(&str, &str, &str, Variables, Variables); 3] = [
    (
        OPEN_MPI,
        OPEN_MPI,
        "openmpi-5",
        OPEN_MPI_ON_TCP,
        OPEN_MPI_YIELD,
    ),
    (
        "MPICH on UCX",
        MPICH,
        "mpich-5",
        MPICH_ON_UCX,
        MPICH_THROTTLE,
    ),
    (
        "MPICH on OFI",
        MPICH,
        "mpich-5",
        MPICH_ON_OFI,
        MPICH_THROTTLE,
    ),
];

pub(super) struct Mpi {
    pub(super) name: &'static str,
    /// How its version string starts.
    pub(super) family: &'static str,
    mpicc: Option<PathBuf>,
    variables: Vec<(&'static str, &'static str)>,
}

impl Mpi {
    /// Has a `muster bench` command run on it.
    pub(super) fn choose(&self, command: &mut Command) {
        command.envs(self.variables.iter().copied());
        if let Some(mpicc) = &self.mpicc {
            command.arg("--use-mpi").arg(mpicc);
        }
    }
}

/// Muster comes first. Also gives a note for each missing peer.
pub(super) fn at_hand(options: &Options) -> (Vec<Mpi>, Vec<String>) {
    let mut mpis = vec![Mpi {
        name: MUSTER,
        family: MUSTER,
        mpicc: None,
        variables: Vec::new(),
    }];
    let mut absences = Vec::new();
    let is_oversubscribed = NODES * RANKS_PER_NODE > *CPUS;
    let common = [NO_UCX_HOOKS, ("MPICH_CC", "cc"), ("OMPI_CC", "cc")];
    for (name, family, installed, variables, yielding) in
        PEERS.into_iter().filter(|_| !options.only_muster)
    {
        let yielding = if is_oversubscribed { yielding } else { &[] };
        match peer(installed) {
            Ok(prefix) => mpis.push(Mpi {
                name,
                family,
                mpicc: Some(prefix.join("bin/mpicc")),
                variables: [&common, variables, yielding].concat(),
            }),
            Err(error) => absences.push(format!("**{name} was not compared:** {error:#}.")),
        }
    }
    (mpis, absences)
}
