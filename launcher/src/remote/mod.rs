//! The other nodes of a job.
//!
//! Each has an *agent*: this same program, started through a `remote_shell`. Agents form a tree
//! under `mpiexec`, and speak the `protocol` over each shell's own standard input and output, so
//! nothing listens and nothing connects back. `mpiexec` and every agent are a [`Station`]: one
//! node's ranks, and a `branch` to each child. Orders go down the tree; events and output go up.
//!
//! A `link` is always read, so an order never waits for a slow reader. Output and input are held
//! back at their source instead, until the far end gives `credit`.
//!
//! A spawned job has agents of its own. On a node of the first job, they are reached by a `tunnel`.

pub(crate) mod agent;
mod branch;
mod canvass;
mod credit;
mod inheritance;
mod input;
#[cfg(feature = "libssh2")]
pub(crate) mod libssh2;
mod link;
mod probe;
mod protocol;
mod pulse;
mod station;
mod tunnel;

pub(crate) use canvass::{Canvass, Probes};
pub(crate) use credit::Creditor;
pub(crate) use input::Feeder;
pub(crate) use protocol::{Frame, Message, check_job_bytes, encode_job};
pub(crate) use station::Station;
