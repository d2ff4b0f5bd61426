//! MPI in Rust, a module per chapter of the standard.

mod attribute;
mod error;
mod group;
mod info;
mod lock;
mod process;

pub use attribute::{AttributeKey, Attributes};
pub use error::{Error, ErrorClass, Result};
pub use group::{Group, RankRange, Similarity};
pub use info::Info;
#[doc(hidden)]
pub use lock::lock;
pub use process::{ProcessId, WorldId};
