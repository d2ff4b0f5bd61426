//! Requests that the program completes (MPI-5.0 section 13.2).

use std::ffi::{c_int, c_void};

use muster::{Error, Result, Status, error};

use super::{Operation, Outcome, REQUESTS};
use crate::c::{
    MPI_Grequest_cancel_function, MPI_Grequest_free_function, MPI_Grequest_query_function,
    MPI_Request, MPI_SUCCESS, MPI_Status,
};
use crate::slab::Origin;

#[derive(Clone, Copy)]
pub struct Generalized {
    pub(super) callbacks: Callbacks,
    pub(super) is_complete: bool,
    pub(super) is_freed: bool,
}

/// The arguments of `MPI_Grequest_start`.
#[derive(Clone, Copy)]
pub struct Callbacks {
    pub query: MPI_Grequest_query_function,
    pub free: MPI_Grequest_free_function,
    pub cancel: MPI_Grequest_cancel_function,
    pub extra_state: *mut c_void,
}

// SAFETY: the state is only handed back to the program, in a thread that the program chose.
unsafe impl Send for Callbacks {}

impl From<Callbacks> for Operation {
    fn from(callbacks: Callbacks) -> Self {
        Self::Generalized(Box::new(Generalized {
            callbacks,
            is_complete: false,
            is_freed: false,
        }))
    }
}

fn check(callback: &str, code: c_int) -> Result<()> {
    if code == MPI_SUCCESS {
        return Ok(());
    }
    let message = format!("the {callback} function of a generalized request returned {code}");
    Err(Error::with_code(code, message))
}

impl Generalized {
    pub(super) fn peek(self) -> Outcome {
        Outcome {
            status: Some(self.callbacks.query()),
            origin: Origin::NONE,
        }
    }

    #[cold]
    pub(super) fn finish(self) -> Outcome {
        let mut status = self.callbacks.query();
        status.error = status.error.or(self.callbacks.free().err());
        Outcome {
            status: Some(status),
            origin: Origin::NONE,
        }
    }
}

impl Callbacks {
    fn query(self) -> Status {
        let mut status = MPI_Status::default();
        status.describe(&Status::empty());
        // SAFETY: the program gave this function and state for this call.
        let code = unsafe { (self.query)(self.extra_state, &mut status) };
        Status {
            source: status.MPI_SOURCE,
            tag: status.MPI_TAG,
            bytes: status.bytes(),
            cancelled: status.is_cancelled(),
            error: check("query", code).err(),
        }
    }

    pub(super) fn free(self) -> Result<()> {
        // SAFETY: the program gave this function and state for this call.
        check("free", unsafe { (self.free)(self.extra_state) })
    }

    pub(super) fn cancel(self, is_complete: bool) -> Result<()> {
        // SAFETY: the program gave this function and state for this call.
        check("cancel", unsafe {
            (self.cancel)(self.extra_state, is_complete.into())
        })
    }
}

/// `MPI_Grequest_complete`.
pub fn complete_generalized(handle: MPI_Request) -> Result<()> {
    let is_freed = REQUESTS.with(|requests| match &mut requests.get(handle)?.0 {
        Operation::Generalized(request) if !request.is_complete => {
            request.is_complete = true;
            Ok(request.is_freed)
        }
        Operation::Generalized(_) => Err(error!(Request, "the request is complete already")),
        _ => Err(error!(
            Request,
            "the request is not from MPI_Grequest_start"
        )),
    })?;
    muster::progress::wake_all();
    if is_freed {
        super::free(handle)
    } else {
        Ok(())
    }
}
