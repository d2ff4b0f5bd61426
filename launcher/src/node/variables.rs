//! The variables that tell a rank who it is.

use std::ffi::CString;
use std::fmt::Display;
use std::os::fd::RawFd;

use muster_pmi_wire::adoption;

use super::pmi::Contact;
use super::pmix::{Pmix, STOP_OPEN_MPI};
use super::share::Share;

/// Whether an inherited variable describes a job in which the launcher itself is a rank. Left in
/// place, it would make the new ranks join that job, or see two launchers.
pub(crate) fn is_from_another_job(name: &[u8]) -> bool {
    const NAMES: &[&str] = &[
        "PMI_FD",
        "PMI_HOSTNAME",
        "PMI_ID",
        "PMI_JOBID",
        "PMI_PORT",
        adoption::MARK,
        "PMI_RANK",
        "PMI_REPORT",
        "PMI_SIMULATED_RANKS",
        "PMI_SIZE",
        "PMI_SPAWNED",
        "MPI_LOCALRANKID",
        "MPI_LOCALNRANKS",
        "PRTE_LAUNCHED",
        STOP_OPEN_MPI,
        muster_settings::PROFILE_VARIABLE,
        muster_settings::LOADER_VARIABLE,
    ];
    NAMES.iter().any(|known| known.as_bytes() == name)
        || crate::scheduler::describes_one_task(name)
        || name.starts_with(b"OMPI_COMM_WORLD_")
        || muster_pmix_host::is_of_one_job(name)
}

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
