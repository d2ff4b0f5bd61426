//! Why there is no description.

use std::io;
use std::path::PathBuf;

/// Its text is the whole message for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A description is malformed or contradicts itself.
    #[error("{origin}: {problem}\nhelp: `muster abi inspect MPICC` writes a valid description")]
    Invalid {
        /// The file and, where one is at fault, the line.
        origin: String,
        /// What is wrong.
        problem: String,
    },
    /// There is no such compiler wrapper.
    #[error("cannot find {0:?}\nhelp: give the path of an MPI's mpicc")]
    NoWrapper(PathBuf),
    /// A word names no description, file or command.
    #[error(
        "cannot find {given:?}\nhelp: give the path of an MPI's mpicc, a description's file, or one of {}",
        ready_made.join(", ")
    )]
    Unknown {
        /// The word.
        given: PathBuf,
        /// The names that would have done.
        ready_made: &'static [&'static str],
    },
    /// An installed MPI cannot be described.
    #[error("{0}")]
    Inspection(String),
}
