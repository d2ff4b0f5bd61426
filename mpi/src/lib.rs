//! MPI in Rust, a module per chapter of the standard.

mod error;
mod process;

pub use error::{Error, ErrorClass, Result};
pub use process::{ProcessId, WorldId};
