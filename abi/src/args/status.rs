//! The status that a call gives when an operation ends.

use muster::{Result, Status};

use super::{FromC, Label, Out};
use crate::c::MPI_Status;

/// A status that may be `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct OutStatus(pub Option<Out<MPI_Status>>);

impl FromC<*mut MPI_Status> for OutStatus {
    #[inline(always)]
    unsafe fn from_c(raw: *mut MPI_Status, label: Label) -> Result<Self> {
        // SAFETY: the contract is the same.
        unsafe { FromC::from_c(raw, label) }.map(Self)
    }
}

impl OutStatus {
    /// Writes all but the error field.
    #[inline(always)]
    pub fn describe(self, status: &Status) {
        if let Some(out) = self.0 {
            out.update(|out| out.describe(status));
        }
    }

    /// Writes all but the error field, and returns the status's error instead.
    #[inline(always)]
    pub fn set(self, status: Status) -> Result<()> {
        self.describe(&status);
        status.error.map_or(Ok(()), Err)
    }

    pub fn set_error_code(self, code: i32) {
        if let Some(out) = self.0 {
            out.update(|out| out.MPI_ERROR = code);
        }
    }
}
