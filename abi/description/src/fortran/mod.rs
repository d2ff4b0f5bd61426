//! The Fortran part of a description.

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use modules::{F08Names, ModuleSentinel, Modules, Role, TypeTable};

/// What a program that was compiled with `mpif.h` or a module expects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fortran {
    /// What to write for `.TRUE.`. Inspection gives 1, which GNU's, Intel's and LLVM's compilers
    /// all take for true.
    pub logical_true: i32,
    /// The value of `.FALSE.`.
    pub logical_false: i32,
    /// The status of `mpif.h`.
    pub status: FortranStatus,
    /// The parameters of `mpif.h` whose value is not that of C, such as `MPI_MAX_INFO_KEY`.
    /// Handles are not here: see `Description::fortran_handle`.
    pub parameters: BTreeMap<String, i64>,
    /// The common blocks of `mpif.h`, by link name, with their sizes in bytes.
    pub common_blocks: BTreeMap<String, u64>,
    /// Where `MPI_BOTTOM`, `MPI_STATUS_IGNORE` and the other special arguments of `mpif.h` are.
    pub sentinels: BTreeMap<String, Sentinel>,
    /// The libraries that a Fortran program is linked to besides the C library.
    pub libraries: Vec<FortranLibrary>,
    /// What the modules add.
    #[serde(default)]
    pub modules: Modules,
}

/// A status as an array of integers. Positions count from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FortranStatus {
    /// `MPI_STATUS_SIZE`.
    pub length: usize,
    /// `MPI_SOURCE - 1`.
    pub(crate) source: usize,
    /// `MPI_TAG - 1`.
    pub(crate) tag: usize,
    /// `MPI_ERROR - 1`.
    pub(crate) error: usize,
}

/// A variable that is recognized by its address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentinel {
    /// The link name of the common block or object that holds it.
    pub symbol: String,
    /// Its offset in there, in bytes.
    pub offset: u64,
}

/// One library of the Fortran bindings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FortranLibrary {
    /// The names by which programs ask for it. Only a family has more than one.
    pub sonames: Vec<String>,
    /// Where it is on the machine that was inspected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<PathBuf>,
    /// The link names under which it exports the procedures of `mpif.h`. Empty if it has none.
    pub manglings: BTreeSet<Mangling>,
}

/// How a compiler turns `MPI_Send` into a link name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mangling {
    /// `mpi_send_`, as gfortran, ifx and flang do.
    #[serde(rename = "mpi_send_")]
    Underscore,
    /// `mpi_send__`.
    #[serde(rename = "mpi_send__")]
    TwoUnderscores,
    /// `mpi_send`.
    #[serde(rename = "mpi_send")]
    Lower,
    /// `MPI_SEND`.
    #[serde(rename = "MPI_SEND")]
    Upper,
}

impl Mangling {
    /// Every style.
    pub(crate) const ALL: [Self; 4] = [
        Self::Underscore,
        Self::TwoUnderscores,
        Self::Lower,
        Self::Upper,
    ];

    /// The link name of the procedure `name`, such as `MPI_Send`.
    pub fn apply(self, name: &str) -> String {
        match self {
            Self::Underscore => name.to_lowercase() + "_",
            Self::TwoUnderscores => name.to_lowercase() + "__",
            Self::Lower => name.to_lowercase(),
            Self::Upper => name.to_uppercase(),
        }
    }
}
