//! Takes the error of a call to the handler that the standard names for it (MPI-5.0 section 9.3).

use std::ffi::c_int;

use muster::{Error, error};

use crate::c::{MPI_Comm, MPI_Errhandler, MPI_SUCCESS, MPI_Session};

/// Whose error handler takes an error.
#[derive(Clone, Copy)]
pub enum Blame {
    /// The call involves no object that has a handler.
    Nobody,
    Comm(MPI_Comm),
    Session(MPI_Session),
    /// The call was to create an object with this handler.
    Errhandler(MPI_Errhandler),
}

/// An error on its way out of a call.
pub struct Failure(Box<(Error, Option<MPI_Comm>)>);

impl Failure {
    /// The error of a request or message, which belongs to a communicator that the call does not name.
    #[cold]
    pub fn on(comm: MPI_Comm, error: Error) -> Self {
        Self(Box::new((error, Some(comm))))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new((error, None)))
    }
}

/// Runs the body of an entry point and gives its return code.
#[inline(always)]
pub fn enter(call: &str, blame: Blame, body: impl FnOnce() -> Result<(), Failure>) -> c_int {
    match body() {
        Ok(()) => MPI_SUCCESS,
        Err(failure) => raise(call, blame, failure),
    }
}

/// The body of an entry point that has no implementation.
#[cold]
#[inline(never)]
pub fn unsupported(call: &str, blame: Blame) -> c_int {
    let error = error!(UnsupportedOperation, "Muster does not implement {call}");
    raise(call, blame, error.into())
}

#[cold]
#[inline(never)]
fn raise(call: &str, blame: Blame, failure: Failure) -> c_int {
    let (error, comm) = *failure.0;
    handle(call, comm.map_or(blame, Blame::Comm), &error);
    error.code()
}

fn handle(call: &str, _blame: Blame, error: &Error) {
    eprintln!("{call}: {error}");
    std::process::exit(error.code());
}
