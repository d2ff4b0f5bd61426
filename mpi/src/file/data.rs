//! The program's side of a read or a write.

use crate::{RecvBuffer, SendBuffer};

/// The memory of an access, which tells its direction.
pub enum Data<'a> {
    /// To write from.
    Write(SendBuffer<'a>),
    /// To read into.
    Read(RecvBuffer<'a>),
}

impl Data<'_> {
    pub(super) fn empty(is_write: bool) -> Self {
        match is_write {
            true => Self::Write(SendBuffer::from_bytes(&[])),
            false => Self::Read(RecvBuffer::from_bytes(&mut [])),
        }
    }

    pub(super) fn is_write(&self) -> bool {
        matches!(self, Self::Write(_))
    }

    pub(super) fn as_send(&self) -> SendBuffer<'_> {
        match self {
            Self::Write(data) => data.clone(),
            Self::Read(data) => data.as_send(),
        }
    }
}
