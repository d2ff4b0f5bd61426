//! The memory that an operation names at its target.

use std::ops::Range;

use crate::{Datatype, Error, error};

/// Where an operation goes.
#[derive(Clone, Debug)]
pub struct Target {
    /// The rank, or [`PROC_NULL`](crate::PROC_NULL).
    pub rank: i32,
    /// From the start of the rank's part, in its units. In a dynamic window, an address.
    pub displacement: isize,
    /// The number of elements.
    pub count: usize,
    /// Their type.
    pub datatype: Datatype,
}

#[cold]
pub(super) fn unattached(rank: usize, bytes: Option<Range<usize>>) -> Error {
    let place = bytes.map_or(String::new(), |bytes| format!(" in {bytes:#x?}"));
    error!(
        RmaRange,
        "rank {rank} has not attached all the memory{place} that an operation names"
    )
}
