//! A PMI-1 client for Muster's server, Hydra and any other that speaks PMI 1.1 or 1.2.
//!
//! ```no_run
//! use muster_pmi_client::{Client, Members};
//!
//! # fn main() -> muster_pmi_client::Result<()> {
//! let Some(pmi) = Client::from_env()? else { return Ok(()) };
//! pmi.put(&format!("address-{}", pmi.rank()), "127.0.0.1:4000")?;
//! pmi.barrier(Members::World, None)?;
//! let first = pmi.get("address-0")?;
//! pmi.finalize()
//! # }
//! ```
//!
//! `environment` finds the server, `handshake` learns the job, and `link` shares the one `socket`
//! among threads. `client` holds them; `store`, `barrier`, `fence`, `dynamic` and `notes` are its calls.
//! The crate starts no thread.

mod barrier;
mod client;
mod dynamic;
mod environment;
mod error;
mod fence;
mod handshake;
mod link;
mod notes;
mod socket;
mod store;
mod ticket;

#[doc(hidden)]
pub use muster_pmi_wire::adoption;

pub use barrier::Members;
pub use client::Client;
#[doc(hidden)]
pub use environment::has_only_pmix;
pub use error::{Error, Result, TextKind};
pub use fence::{FenceOptions, Process};
pub use handshake::Limits;
#[doc(hidden)]
pub use muster_pmi_wire::{ESCAPED_INFO_KEY, PARENT_PORT_KEY, escape, unescape};
pub use muster_pmi_wire::{NodeMap, RankSet, Spawn, SpawnCommand};
pub use ticket::Ticket;
