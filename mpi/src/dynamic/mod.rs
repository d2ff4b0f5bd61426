//! Process creation and management (MPI-5.0 sections 11.8 to 11.10).
//!
//! Two jobs first meet on a port, where only their leaders talk, to introduce their groups
//! (`connect`). After that they use shared memory and the network as ranks of one job do. `spawn` has
//! the launcher start a job that then connects to a port.

mod connect;
mod spawn;

pub(crate) use spawn::connect_to_parent;
pub use spawn::{Command, Spawned};
