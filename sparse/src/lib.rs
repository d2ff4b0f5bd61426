//! Distributed sparse matrices, their products, and the algebraic multigrid that is built with them.
//!
//! This crate calls no MPI. Ranks meet through a [`Team`], and a product that is repeated sends its
//! [`Pattern`] over a [`Channel`], so a benchmark can time it on any kind of exchange.
//!
//! A [`Csr`] is a matrix of one process: it comes from a [`Stencil`] or a [`market`] file. A [`Matrix`]
//! is dealt over the ranks by rows. [`Spmv`] and [`Spgemm`] are its products, and [`amg`] coarsens it.

pub mod amg;
pub mod check;
mod csr;
mod halo;
pub mod market;
mod matrix;
mod partition;
mod spgemm;
mod spmv;
mod stencil;
mod team;

pub use csr::Csr;
pub use matrix::Matrix;
pub use spgemm::{Spgemm, TooDense};
pub use spmv::Spmv;
pub use stencil::Stencil;
pub use team::{Channel, Edge, Pattern, Side, Team, Unplanned};

/// Of rows, and of columns. One rank holds a whole matrix while it checks a product.
pub const MAX_ROWS: usize = 20_000_000;

/// An entry travels as two words, and MPI counts them in an `int`.
pub const MAX_ENTRIES: usize = 200_000_000;
