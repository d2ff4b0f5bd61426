//! Decides which rank runs what, and where.
//!
//! [`Hosts`] come from a host list or a hostfile. [`JobMap::place`] deals the ranks of each
//! program over them, which gives a pure value that is the same on every node. On a node,
//! [`Binding::assign`] then picks each rank's CPUs from that node's [`Topology`].
//!
//! [`beowulf`] makes a map from the nodes' load instead.
//!
//! Only [`Topology`] reads anything, and nothing here looks up a name.

pub mod beowulf;
mod bind_error;
mod binding;
mod cpu_set;
#[cfg(test)]
mod fuzz_tests;
mod hostfile;
mod hosts;
mod namesakes;
mod placement;
mod policy;
mod ranges;
mod topology;

pub use bind_error::BindError;
pub use binding::Binding;
pub use cpu_set::CpuSet;
pub use hostfile::HostfileError;
pub use hosts::{Host, Hosts};
pub use namesakes::Namesakes;
pub use placement::{Demand, JobMap, MapError, Place, Placement, Spread};
pub use policy::{BindTo, MapBy};
pub use topology::{Level, Topology};

/// The most ranks in a job, and the most slots in a list of hosts.
pub const MAX_RANKS: u32 = 1 << 24;

/// Reads a number of ranks, slots or CPUs.
pub fn parse_count(text: &str) -> Result<u32, String> {
    let count = text.trim().parse().ok();
    count
        .filter(|count| (1..=MAX_RANKS).contains(count))
        .ok_or_else(|| format!("{text:?} is not a whole number from 1 to {MAX_RANKS}"))
}
