//! Envelopes' special values, and what a finished operation reports (MPI-5.0 section 3.2).

use crate::{Error, Result};

/// A receive from any rank.
pub const ANY_SOURCE: i32 = -1;
/// A receive with any tag.
pub const ANY_TAG: i32 = -2;
/// A rank with which communication succeeds at once and moves nothing.
pub const PROC_NULL: i32 = -3;
/// The largest tag.
pub const TAG_UB: i32 = i32::MAX;

/// The outcome of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender's rank.
    pub source: i32,
    /// The message's tag.
    pub tag: i32,
    /// How many bytes arrived in the buffer, or for a probe, the length of the message.
    pub bytes: usize,
    /// Whether the operation was cancelled instead of carried out.
    pub cancelled: bool,
    /// Why the operation failed, if it did.
    pub error: Option<Error>,
}

impl Status {
    /// The status of an operation that receives nothing.
    #[inline]
    pub const fn empty() -> Self {
        Self::of_message(ANY_SOURCE, ANY_TAG, 0)
    }

    /// The status of a receive from [`PROC_NULL`].
    #[inline]
    pub(crate) const fn of_nobody() -> Self {
        Self::of_message(PROC_NULL, ANY_TAG, 0)
    }

    #[inline]
    pub(crate) const fn of_message(source: i32, tag: i32, bytes: usize) -> Self {
        Self {
            source,
            tag,
            bytes,
            cancelled: false,
            error: None,
        }
    }

    pub(crate) fn of_cancellation() -> Self {
        Self {
            cancelled: true,
            ..Self::empty()
        }
    }

    /// The status of an operation that failed.
    pub(crate) fn of_failure(error: Error) -> Self {
        Self {
            error: Some(error),
            ..Self::empty()
        }
    }

    /// The error if there is one, else the status.
    #[inline]
    pub fn into_result(mut self) -> Result<Self> {
        self.error.take().map_or(Ok(self), Err)
    }
}

impl Default for Status {
    fn default() -> Self {
        Self::empty()
    }
}
