//! The output of a call that makes a request.

use muster::file::File;
use muster::{Request, Result};

use super::{Operation, create};
use crate::args::{FromC, Label, Out};
use crate::c::{MPI_Comm, MPI_File, MPI_Info, MPI_Request};
use crate::slab::Origin;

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
        self.out
            .set(create(operation.into(), Origin::Handle(self.comm))?);
        Ok(())
    }

    /// For a request whose errors go to a file.
    pub fn set_on(self, file: &File, request: Request) -> Result<()> {
        let origin = Origin::File(MPI_File::of(file).unwrap_or(MPI_File::NULL));
        self.out.set(create(request.into(), origin)?);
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
