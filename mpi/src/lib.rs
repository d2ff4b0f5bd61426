//! MPI in Rust, a module per chapter of the standard.

mod attribute;
mod buffer;
pub mod datatype;
mod error;
mod group;
mod info;
mod lock;
mod op;
mod process;

pub use attribute::{AttributeKey, Attributes};
pub use buffer::{RecvBuffer, Scratch, SendBuffer};
pub use datatype::Datatype;
pub use error::{Error, ErrorClass, Result};
pub use group::{Group, RankRange, Similarity};
pub use info::Info;
#[doc(hidden)]
pub use lock::lock;
pub use op::{Kernel, Op};
pub use process::{ProcessId, WorldId};
