//! Beowulf job maps, on real nodes.
//!
//! `variables` reads what the environment asks for where the flags are silent, and `survey` measures
//! the nodes and claims their CPUs. `plan` uses both for `mpiexec`. So do the crate's `beomap`, and its
//! `wish` for a command that is to run later.

mod survey;
mod variables;

pub use survey::Need;
pub(crate) use survey::{Claims, Site};
pub(crate) use variables::{Inheritance, choices, flags_place, tenant, variable};
