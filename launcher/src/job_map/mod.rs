//! Beowulf job maps, on real nodes.
//!
//! `variables` reads what the environment asks for where the flags are silent, and `survey` measures
//! the nodes and claims their CPUs. `plan` uses both for `mpiexec`. So do `beomap`, and `wish` for
//! a command that is to run later.

mod beomap;
mod survey;
mod variables;
mod wish;

pub use beomap::{Beomap, beomap};
pub(crate) use survey::{Claims, Site};
pub(crate) use variables::{Inheritance, choices, flags_place, tenant};
pub use wish::{Need, Reservation, Unmet, Wish};

/// Why a map is being made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Start,
    /// For the following, `NO_OVER` goes without saying.
    Reserve,
    /// Whether it could be reserved if every node were up and idle.
    Imagine,
}
