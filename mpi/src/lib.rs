//! MPI in Rust, a module per chapter of the standard.
//!
//! This crate is internal: it serves the C interface and the crate `muster`, and any version may
//! change any of its items. Programs use `muster`.

mod acquaintances;
mod attendance;
mod attribute;
mod bootstrap;
mod buffer;
#[doc(hidden)]
pub mod collective;
mod comm;
mod compression;
mod context_id;
pub mod datatype;
pub mod dynamic;
mod engine;
mod errhandler;
mod error;
#[doc(hidden)]
pub mod events;
mod exclusive;
#[doc(hidden)]
pub mod file;
mod group;
mod hardware;
mod helper;
mod info;
mod job;
mod lock;
#[doc(hidden)]
pub mod memory;
mod memory_kinds;
mod name;
mod op;
mod p2p;
mod partitioned;
mod persistent;
#[doc(hidden)]
pub mod port;
mod process;
pub mod progress;
#[cfg(test)]
mod property_tests;
mod readable;
mod report;
mod request;
#[doc(hidden)]
pub mod runtime;
#[doc(hidden)]
pub mod service_names;
mod session;
mod settings;
mod signals;
mod stall;
mod status;
mod task;
#[doc(hidden)]
pub mod tool;
pub mod topology;
#[doc(hidden)]
pub mod window;
mod world;

pub use attribute::{AttributeKey, Attributes};
pub use buffer::{RecvBuffer, Scratch, SendBuffer};
#[doc(hidden)]
pub use collective::Team;
pub use comm::{Communicator, SplitType};
pub(crate) use context_id::ContextId;
pub use datatype::Datatype;
pub use engine::SendMode;
pub use errhandler::{
    Blamable, CustomHandler, ErrorHandler, HasErrorHandler, codes as error_codes,
};
pub use error::{Error, ErrorClass, Result};
#[doc(hidden)]
pub use exclusive::{Exclusive, is_multithreaded};
pub use group::{Group, RankRange, Similarity};
pub use hardware::{Resource, hardware_info};
pub use info::Info;
#[doc(hidden)]
pub use lock::lock;
pub(crate) use op::Kernel;
pub use op::Op;
pub use p2p::{Channel, Message, SendPool};
#[doc(hidden)]
pub use partitioned::Partitions;
pub use persistent::PersistentRequest;
pub use process::ProcessId;
pub(crate) use process::WorldId;
#[doc(hidden)]
pub use request::Harvest;
pub use request::Request;
pub(crate) use runtime::Runtime;
pub use runtime::ThreadLevel;
pub use session::{Session, launch_info};
pub use status::{ANY_SOURCE, ANY_TAG, PROC_NULL, Status, TAG_UB};
pub use world::World;
