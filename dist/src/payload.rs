//! The libraries and headers that the build script made.

use crate::files::Entry;

#[cfg(not(clippy))]
macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name)).as_slice()
    };
}

/// A lint run does not wait for the libraries to be built.
#[cfg(clippy)]
macro_rules! built {
    ($name:literal) => {
        $name.as_bytes()
    };
}

/// Where a tree records which build's libraries it holds.
pub(crate) const BUILD_ID_PATH: &str = "lib/muster/build-id";

/// The version, and a hash of the libraries and headers.
pub(crate) fn build_id() -> &'static str {
    str::from_utf8(built!("build-id")).expect("the build script writes ASCII")
}

/// What a program needs to compile and run. The record of the build comes last.
pub(crate) fn entries() -> [Entry; 7] {
    [
        Entry::executable("lib/libmpi_abi.so.1", built!("libmpi_abi.so.1")),
        Entry::link("lib/libmpi_abi.so", "libmpi_abi.so.1"),
        Entry::executable("lib/libpmi.so.0", built!("libpmi.so.0")),
        Entry::link("lib/libpmi.so", "libpmi.so.0"),
        Entry::data("include/mpi.h", built!("mpi.h")),
        Entry::data("include/pmi.h", built!("pmi.h")),
        Entry::data(BUILD_ID_PATH, build_id().as_bytes()),
    ]
}
