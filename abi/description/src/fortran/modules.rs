//! What the modules `mpi` and `mpi_f08` add to the ABI of `mpif.h`.
//!
//! A description gives each symbol's role, and can be corrected where a name misled the inspection.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The symbols that a program may use because it uses a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Modules {
    /// The link names of the procedures of `mpi_f08`.
    pub f08: F08Names,
    /// The operators, predefined callbacks and status conversions.
    pub procedures: BTreeMap<Role, BTreeSet<String>>,
    /// The specific procedures of `MPI_Sizeof`, and the size that each gives.
    pub sizes: BTreeMap<String, u32>,
    /// The variables that hold a predefined handle, and their values.
    pub handles: BTreeMap<String, i32>,
    /// The variables that are recognized by their address.
    pub sentinels: BTreeMap<String, ModuleSentinel>,
    /// gfortran's tables of the derived types, which polymorphic variables point to.
    pub types: BTreeMap<String, TypeTable>,
}

/// A link name is a prefix, a lower-case name such as `send`, and a suffix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct F08Names {
    /// What the `PMPI_` procedures have in place of `mpi_`.
    pub profiling_prefixes: BTreeSet<String>,
    /// The suffixes of a procedure that takes its buffers, if any, by address.
    pub by_address: BTreeSet<String>,
    /// The same for large counts.
    pub large_by_address: BTreeSet<String>,
    /// The suffixes of a procedure that takes its buffers as array descriptors.
    pub by_descriptor: BTreeSet<String>,
    /// The same for large counts.
    pub large_by_descriptor: BTreeSet<String>,
    /// Whether a descriptor may be that of Intel's compilers. It may always be gfortran's.
    pub intel_descriptors: bool,
}

/// What a procedure of a module does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// `==` on handles.
    Equal,
    /// `/=` on handles.
    Unequal,
    /// `MPI_COMM_NULL_COPY_FN` and its like.
    NullCopy,
    /// `MPI_COMM_NULL_DELETE_FN` and its like.
    NullDelete,
    /// `MPI_COMM_DUP_FN` and its like.
    Duplicate,
    /// `MPI_CONVERSION_FN_NULL`.
    NullConversion,
    /// `MPI_Status_f2f08` and `MPI_Status_f082f`.
    CopyStatus,
}

/// A special argument that is not in a common block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleSentinel {
    /// Its name in the standard, such as `MPI_IN_PLACE`.
    pub stands_for: String,
    /// Its size in bytes.
    pub size: u64,
}

/// What gfortran records of a derived type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypeTable {
    /// The hash of the type's name.
    pub hash: i32,
    /// The size of a value in bytes.
    pub size: u64,
}

impl Modules {
    /// Every text in it. Each must be a C identifier.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = &str> {
        let f08 = &self.f08;
        let parts = [
            &f08.profiling_prefixes,
            &f08.by_address,
            &f08.large_by_address,
            &f08.by_descriptor,
            &f08.large_by_descriptor,
        ];
        (parts.into_iter().chain(self.procedures.values()).flatten())
            .chain(self.sizes.keys())
            .chain(self.handles.keys())
            .chain(self.types.keys())
            .chain(self.sentinels.keys())
            .chain(self.sentinels.values().map(|sentinel| &sentinel.stands_for))
            .map(String::as_str)
    }
}
