//! The harness of the end-to-end tests.
//!
//! A [`Job`] is a command with a time limit and a clean environment. Running it gives an
//! [`Outcome`], whose assertions show the command and all that it printed when they fail.
//! [`program`] compiles a C file with the `mpicc` under test, and [`passes!`] turns such a
//! program into one test per line. [`cluster`] makes machines for jobs that span several.
//! Nothing is written outside Cargo's target directory and
//! the temporary directory.

mod build;
pub mod cluster;
pub mod help;
mod job;
pub mod listing;
mod outcome;
mod peer;
pub mod process;
mod program;
pub mod promises;
mod scratch;

pub use build::{
    beomap, binary, build_directory, direct, library_directory, mpicc, mpicxx, mpiexec, mpifort,
    mpirun, muster, repository,
};
pub use job::{Job, Running};
pub use outcome::Outcome;
pub use peer::{has_command, has_gfortran, is_ci, peer, peer_variables, peers_directory};
pub use program::{assert_passes, program, program_with};
pub use scratch::Scratch;
