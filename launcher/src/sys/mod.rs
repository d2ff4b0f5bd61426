//! Linux, behind safe types. All of the launcher's `unsafe` is here.

mod c_string;
pub(crate) mod children;
pub(crate) mod clock;
pub mod cpus;
pub(crate) mod descriptors;
mod lifeline;
pub(crate) mod mpir;
mod outlet;
mod own_path;
mod poller;
pub(crate) mod process;
mod shared_stream;
pub(crate) mod signals;
mod spawn;
pub(crate) mod stand_in;

pub(crate) use c_string::c_string;
pub use lifeline::Lifeline;
pub(crate) use lifeline::continue_on_hangup;
pub(crate) use outlet::Outlet;
pub(crate) use own_path::own_path;
pub(crate) use poller::{Interest, Poller, Token};
pub(crate) use shared_stream::SharedStream;
pub(crate) use spawn::{Command, SpawnError, Spawner, reap};
