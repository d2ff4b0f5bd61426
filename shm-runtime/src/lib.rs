//! Shared memory between the ranks of one machine. Nothing here knows MPI.
//!
//! Every rank owns one [`Inbox`], in a memfd [`Segment`], and one [`Doorbell`]. A sender maps
//! the inbox on first use and writes packets into it through an [`Outlet`]. A rank with nothing
//! to do follows a [`Backoff`] and at last sleeps on its doorbell, which senders then ring.
//! Neither has a name in any file system, so a killed job leaves nothing behind.

mod address;
mod arena;
mod backoff;
pub mod board;
mod bypass;
mod copier;
mod copy;
mod descriptors;
mod doorbell;
mod inbox;
#[cfg(all(test, not(loom)))]
mod protocol_tests;
pub mod remote_memory;
mod segment;
pub mod stage;
mod sync;
pub mod window;

pub use address::Address;
pub use arena::{Arena, Chunk};
pub use backoff::{Backoff, Crowding};
pub use bypass::copy_past_cache;
pub use copier::Copier;
pub use copy::{copy, copy_short};
pub use descriptors::with_descriptor;
pub use doorbell::{Bell, Caller, Doorbell};
pub use inbox::{Header, INLINE_BYTES, Inbox, Lookout, MAX_BURST_BYTES, Outlet, Packet, Ticket};
pub use segment::{Segment, page_size, random_word};

/// Names all that the processes of a job must read alike: these segments, the network's frames, and
/// what the MPI library puts in both. Raise the number with any change to them.
pub const PROTOCOL: &str = "protocol-3";
