//! MPI for Rust programs, with no `unsafe`.
//!
//! A [`Session`] gives [`Group`]s of processes, and a group gives a [`Communicator`]. Buffers are
//! slices of numbers ([`Element`]). A nonblocking call borrows its buffers for a [`scope`].
//!
//! ```
//! use muster::{Op, Session};
//!
//! let session = Session::new()?;
//! let world = session.world("org.example.sum")?;
//! let sum = world.allreduce_one(world.rank() + 1, Op::Sum)?;
//! assert_eq!(sum, world.size() * (world.size() + 1) / 2);
//! # Ok::<(), muster::Error>(())
//! ```
//!
//! Start the program with `mpiexec -n 4 ./program`. Without a launcher it is a job of one rank.
//! The library is linked into it, so it needs no C library of MPI.
//!
//! Not here: derived datatypes, user-defined reductions, topologies, intercommunicators,
//! the standard's persistent requests, one-sided communication, I/O and dynamic processes.

#![deny(missing_docs)]

mod collective;
mod communicator;
mod element;
mod error;
mod group;
mod parting;
mod point_to_point;
mod reduction;
mod request;
mod session;
mod sparse;

pub use communicator::Communicator;
pub use element::Element;
pub use error::{Error, ErrorClass, Result};
pub use group::Group;
pub use point_to_point::{ANY_SOURCE, ANY_TAG, MAX_TAG, Status};
pub use reduction::Op;
pub use request::{Request, Scope, scope, wait_any};
pub use session::{Session, abort, processor_name};
pub use sparse::IndexedExchange;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/extensions.md")]
struct Extensions;
