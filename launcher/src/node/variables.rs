//! The variables that tell a rank who it is.

use std::ffi::CString;
use std::fmt::Display;
use std::os::fd::RawFd;

use super::NodePlan;
use super::pmi::Contact;

/// Whether an inherited variable describes a job in which the launcher itself is a rank. Left in
/// place, it would make the new ranks join that job, or see two launchers.
pub(crate) fn is_from_another_job(name: &[u8]) -> bool {
    const NAMES: &[&str] = &[
        "PMI_FD",
        "PMI_HOSTNAME",
        "PMI_ID",
        "PMI_JOBID",
        "PMI_PORT",
        "PMI_RANK",
        "PMI_SIZE",
        "PMI_SPAWNED",
        "MPI_LOCALRANKID",
        "MPI_LOCALNRANKS",
        "PRTE_LAUNCHED",
    ];
    NAMES.iter().any(|known| known.as_bytes() == name)
        || name.starts_with(b"OMPI_COMM_WORLD_")
        || (name.starts_with(b"PMIX_") && !name.starts_with(b"PMIX_MCA_"))
}

pub(super) fn of_rank(
    plan: &NodePlan,
    rank: u32,
    contact: &Contact,
    socket_number: RawFd,
) -> Vec<CString> {
    let size = plan.size();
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
    set("PMI_HOSTNAME", &plan.host);
    set("MPI_LOCALRANKID", &rank);
    set("MPI_LOCALNRANKS", &size);
    if plan.sets_open_mpi_variables {
        set("OMPI_COMM_WORLD_RANK", &rank);
        set("OMPI_COMM_WORLD_SIZE", &size);
        set("OMPI_COMM_WORLD_LOCAL_RANK", &rank);
        set("OMPI_COMM_WORLD_NODE_RANK", &rank);
        set("OMPI_COMM_WORLD_LOCAL_SIZE", &size);
    }
    entries
}
