//! The one description of MPI's C interface, and what is generated from it.
//!
//! The files in `data/` list the meanings that a value can have, the functions, the extensions, the
//! callback types and the constants. [`Table::load`] parses them. From the result come `mpi.h`
//! ([`header`]), the library's exports ([`version_script`]) and the Rust side of the C interface
//! ([`rust_declarations`], [`entry_points`]).
//!
//! The data is compiled in, so a mistake in it is a panic that quotes the line.

mod entry_points;
mod exports;
mod header;
mod implementations;
mod model;
mod parse;
mod rust;

pub use entry_points::entry_points;
pub use exports::version_script;
pub use header::{c_signature, header};
pub use implementations::Implementations;
pub use model::{Constant, Direction, Extent, Family, Function, Meaning, Parameter, Table};
pub use rust::rust_declarations;
