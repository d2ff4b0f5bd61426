//! The variables that tell a rank who it is.

use std::ffi::CString;
use std::fmt::Display;
use std::os::fd::RawFd;

use muster_pmi_wire::adoption;

use super::pmi::Contact;
use super::pmix::Pmix;
use super::share::Share;

pub(super) fn of_rank(
    share: &Share<'_>,
    local_rank: usize,
    contact: &Contact,
    pmix: &Pmix<'_>,
    socket_number: RawFd,
) -> Vec<CString> {
    let (job, local_size) = (share.job, share.ranks.len());
    let (rank, size) = (share.ranks[local_rank], job.size());
    let mut entries = Vec::new();
    let mut set = |name: &str, value: &dyn Display| {
        entries.extend(CString::new(format!("{name}={value}")));
    };
    match contact {
        Contact::Socket(_) => {
            set("PMI_FD", &socket_number);
            set("PMI_RANK", &rank);
            set("PMI_SIZE", &size);
        }
        Contact::Port { address, id } => {
            set("PMI_PORT", address);
            set("PMI_ID", id);
        }
    }
    set("PMI_HOSTNAME", &job.host_of(rank));
    set("MPI_LOCALRANKID", &local_rank);
    set("MPI_LOCALNRANKS", &local_size);
    if job.simulates_nodes() {
        set("PMI_SIMULATED_RANKS", &size);
    }
    if job.is_launcherless {
        set(adoption::MARK, &std::process::id());
    }
    if job.origin.is_some() {
        set("PMI_SPAWNED", &1);
    }
    if job.wants_report {
        set("PMI_REPORT", &1);
    }
    if job.sets_open_mpi_variables {
        set("OMPI_COMM_WORLD_RANK", &rank);
        set("OMPI_COMM_WORLD_SIZE", &size);
        set("OMPI_COMM_WORLD_LOCAL_RANK", &local_rank);
        set("OMPI_COMM_WORLD_NODE_RANK", &local_rank);
        set("OMPI_COMM_WORLD_LOCAL_SIZE", &local_size);
    }
    for (name, value) in pmix.variables(job, rank) {
        set(name, &value);
    }
    entries
}
