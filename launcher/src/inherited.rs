//! The variables that a rank must not inherit.

use muster_pmi_wire::adoption;

/// Open MPI that reaches no server runs each rank as a job. A part that it lacks makes it stop, and
/// print the name. It looks for this part before the server, and users have no cause to choose it.
pub(crate) const STOP_OPEN_MPI: &str = "OMPI_MCA_timer";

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
