//! The commands `muster`, `beomap`, `mpicc`, `mpicxx` and `mpifort`.
//!
//! They carry Muster's C libraries and headers inside themselves (`payload`), because
//! `cargo install` installs nothing but executables. `mpicc` finds those files in the tree that
//! it was installed in, or unpacks them (`tree`), and then runs the compiler (`wrapper`).
//! `mpiexec` and `mpirun` use none of this crate, so that they stay small and start quickly.

mod abi;
mod batch;
mod bench;
mod beomap;
mod bproc;
mod cli;
mod error;
mod examples;
mod files;
mod grammar;
mod info;
mod install;
mod manual;
mod payload;
mod processes;
mod supply;
mod sweeper;
mod tree;
mod wrapper;

#[doc(hidden)]
pub use {
    beomap::beomap,
    cli::muster,
    wrapper::{Language, wrap_compiler},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
