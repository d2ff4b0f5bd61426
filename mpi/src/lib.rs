//! MPI in Rust, a module per chapter of the standard.

mod error;
mod group;
mod process;

pub use error::{Error, ErrorClass, Result};
pub use group::{Group, RankRange, Similarity};
pub use process::{ProcessId, WorldId};
