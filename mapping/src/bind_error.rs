//! Why ranks cannot have the CPUs that were asked for.

use crate::CpuSet;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BindError {
    #[error("cannot bind to CPUs {wanted}: this job may use only {allowed}")]
    NotAllowed { wanted: CpuSet, allowed: CpuSet },
    #[error("cannot bind by {0}: this machine reports none; choose another level")]
    UnknownLevel(&'static str),
    #[error("cannot give each rank {wanted} of {unit}: the {domain} has {present} for this job")]
    TooFew {
        wanted: usize,
        unit: &'static str,
        present: usize,
        domain: &'static str,
    },
}
