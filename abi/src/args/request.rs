//! The outputs of calls that start or end an operation.

use muster::file::File;
use muster::{Request, Result, Status};

use super::{FromC, Label, Out};
use crate::c::{MPI_Comm, MPI_File, MPI_Info, MPI_Request, MPI_Status};
use crate::handle::Origin;
use crate::request::{self, Operation};

/// Where to put the handle of a new request, which belongs to the call's communicator.
pub struct NewRequest {
    out: Out<MPI_Request>,
    comm: MPI_Comm,
}

impl FromC<(*mut MPI_Request, MPI_Comm)> for NewRequest {
    #[inline(always)]
    unsafe fn from_c((raw, comm): (*mut MPI_Request, MPI_Comm), label: Label) -> Result<Self> {
        // SAFETY: the contract is the same.
        let out = unsafe { Out::from_c(raw, label) }?;
        Ok(Self { out, comm })
    }
}

impl NewRequest {
    /// Takes a `Request`, a `PersistentRequest`, or the callbacks of a generalized request.
    #[inline(always)]
    pub fn set(self, operation: impl Into<Operation>) -> Result<()> {
        self.out.set(request::create(
            operation.into(),
            Origin::Handle(self.comm),
        )?);
        Ok(())
    }

    /// For a request whose errors go to a file.
    pub fn set_on(self, file: &File, request: Request) -> Result<()> {
        let origin = Origin::File(MPI_File::of(file).unwrap_or(MPI_File::NULL));
        self.out.set(request::create(request.into(), origin)?);
        Ok(())
    }
}

/// Which of an operation's three calls was made.
pub enum Form {
    Blocking,
    Nonblocking(NewRequest),
    /// With its hints.
    Persistent(NewRequest, MPI_Info),
}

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
