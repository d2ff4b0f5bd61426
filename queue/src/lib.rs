//! `muster at` and `muster queue`: holds a user's jobs until CPUs are idle.
//!
//! The files of the `store` are the whole state. Three kinds of process work on them, and tell
//! each other only to look again:
//!
//! - A command (`cli`) adds a job, or marks it cancelled, and starts the server if there is none.
//! - The `server` asks the `policy` whose turn it is, and starts a keeper for that job. It records
//!   nothing, so it may be killed at any moment.
//! - A `keeper` locks its job, claims CPUs, records the start, runs the command and records the
//!   end. It does not need the server. Only a job with no recorded start is ever started.
//!
//! Each has one thread. Nothing here is a stable Rust interface.

mod cli;
mod error;
mod keeper;
mod own_program;
mod policy;
mod server;
mod state;
mod store;
mod summons;
mod sys;
mod time;

pub use cli::{at, at_command, queue, queue_command};
pub use keeper::{FLAG as KEEPER_FLAG, keep};

/// In milliseconds since 1970.
fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

type JobId = u32;
