//! The PMI 1.0, 1.1 and 1.2 server for one node of a job. It owns no socket and reads no clock.
//!
//! The launcher tells a [`Server`] what happened through its `handle_*` methods, and after each
//! does what [`Server::poll_action`] asks:
//!
//! ```
//! use muster_pmi_server::{Action, Config, Server};
//!
//! let mut server = Server::new(Config {
//!     kvs_name: "job".into(),
//!     app_nums: vec![0],
//!     universe_size: None,
//!     port_ids: Vec::new(),
//! });
//! let connection = server.connect(0);
//! server.handle_input(std::time::Instant::now(), connection, b"cmd=barrier_in\n");
//! let bytes = b"cmd=barrier_out\n".to_vec();
//! assert_eq!(server.poll_action(), Some(Action::Send { connection, bytes }));
//! ```
//!
//! `server` reads lines and dispatches them, `store` keeps values and service names, `barriers`
//! gathers arrivals, and `action` queues what the launcher must do.

mod action;
mod barriers;
mod server;
mod store;

pub use action::{Action, ConnectionId, Failure, Stage};
pub use muster_pmi_wire::{RankSet, WireError};
pub use server::{Config, Server};
