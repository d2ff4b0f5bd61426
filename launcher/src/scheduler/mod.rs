//! Batch schedulers.
//!
//! `allocation` reads which hosts the surrounding job was given. This module says how each
//! scheduler starts an agent on one of them, in place of `ssh`. PBS gives such a process no input
//! and keeps its output, so there `call_back` stands between.

mod allocation;
pub(crate) mod call_back;

pub(crate) use allocation::Allocation;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Scheduler {
    Slurm,
    Pbs,
    Lsf,
    GridEngine,
}

/// One task that may use all that the job has on its node, beside any other step. Each option
/// overrules a variable of the job that `srun` would otherwise obey.
const SRUN_OPTIONS: &[&str] = &[
    "--nodes=1",
    "--ntasks=1",
    "--ntasks-per-node=1",
    "--distribution=block",
    "--overlap",
    "--whole",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--input=all",
    // Without this, Slurm holds output back until a line ends.
    "--unbuffered",
    "--quiet",
    "--job-name=muster",
];

impl Scheduler {
    /// The program that starts a process on another node of the job.
    pub fn starter(self) -> OsString {
        let variable = |name| env::var_os(name).map(PathBuf::from);
        let (name, directory) = match self {
            Self::Slurm => ("srun", None),
            Self::Pbs if is_torque() => ("pbsdsh", None),
            Self::Pbs => ("pbs_tmrsh", None),
            Self::Lsf => ("blaunch", variable("LSF_BINDIR")),
            Self::GridEngine => {
                let parts = variable("SGE_ROOT").zip(variable("ARC"));
                ("qrsh", parts.map(|(root, arc)| root.join("bin").join(arc)))
            }
        };
        let path = directory.map(|directory| directory.join(name));
        let path = path.filter(|path| path.is_absolute() && path.is_file());
        path.map_or(name.into(), Into::into)
    }

    /// The starter's arguments, up to the command.
    pub fn arguments(self, host: &str) -> Vec<OsString> {
        let node = format!("--nodelist={host}");
        let words: &[&str] = match self {
            Self::Slurm => &[SRUN_OPTIONS, &[&node]].concat(),
            Self::Pbs if is_torque() => &["-h", host],
            Self::Pbs | Self::Lsf => &[host],
            Self::GridEngine => &["-inherit", "-V", host],
        };
        words.iter().map(Into::into).collect()
    }

    /// Whether the starter hands the command to a shell.
    pub fn uses_a_shell(self) -> bool {
        matches!(self, Self::Lsf | Self::GridEngine)
    }
}

fn is_torque() -> bool {
    env::var("PBS_VERSION").is_ok_and(|version| version.starts_with("TORQUE"))
}

/// Whether a variable would have `srun` label or redirect an agent's output. No option undoes that.
pub(crate) fn would_garble_a_link(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        "SLURM_LABELIO",
        "SLURM_STDERRMODE",
        "SLURM_STDOUTMODE",
        "SRUN_ERROR",
        "SRUN_OUTPUT",
    ];
    NAMES.iter().any(|known| name == *known)
}

/// Whether a variable describes the one Slurm task in which `mpiexec` runs. Inherited, it would
/// tell every rank that it is task 0 on the first node.
pub(crate) fn describes_one_task(name: &[u8]) -> bool {
    const NAMES: &[&str] = &[
        "SLURMD_NODENAME",
        "SLURM_GTIDS",
        "SLURM_LOCALID",
        "SLURM_NODEID",
        "SLURM_PROCID",
        "SLURM_STEP_NUM_TASKS",
        "SLURM_TASK_PID",
    ];
    NAMES.iter().any(|known| known.as_bytes() == name)
}
