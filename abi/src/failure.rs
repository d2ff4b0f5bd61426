//! Takes the error of a call to the handler that the standard names for it (MPI-5.0 section 9.3).

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use muster::events;
use muster::file::File;
use muster::{Error, ErrorHandler, HasErrorHandler, lock};

use crate::c::{
    MPI_COMM_SELF, MPI_COMM_WORLD, MPI_Comm, MPI_Errhandler, MPI_File, MPI_SUCCESS, MPI_Session,
};
use crate::slab::Origin;

/// Whose error handler takes an error.
#[derive(Clone, Copy)]
pub enum Blame {
    /// The call involves no object that has a handler.
    Nobody,
    Comm(MPI_Comm),
    /// Any handle of no open file stands for `MPI_FILE_NULL`.
    File(MPI_File),
    Win(crate::c::MPI_Win),
    Session(MPI_Session),
    /// The call was to create an object with this handler.
    Errhandler(MPI_Errhandler),
}

/// An error on its way out of a call.
pub struct Failure(Box<(Error, Option<Origin>)>);

impl Failure {
    /// The error of a request or message, which belongs to a communicator that the call does not name.
    #[cold]
    pub fn on(origin: Origin, error: Error) -> Self {
        Self(Box::new((error, Some(origin))))
    }

    pub fn code(&self) -> c_int {
        self.0.0.code()
    }

    /// Another error, for the same handler.
    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        let (error, origin) = *self.0;
        Self(Box::new((change(error), origin)))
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

#[cold]
#[inline(never)]
fn raise(call: &str, blame: Blame, failure: Failure) -> c_int {
    let (error, origin) = *failure.0;
    if error.class().is_some() && !matches!(origin, Some(Origin::Raised)) {
        *lock(&LATEST) = Some((error.code(), format!("{call}: {error}")));
    }
    if !matches!(origin, Some(Origin::Raised)) {
        events::raise(events::Kind::ErrorRaised, || [error.code().into()]);
    }
    match origin {
        Some(Origin::Raised) => {}
        Some(Origin::File(file)) => return raise_on_file(call, file, &error),
        None if let Blame::File(file) = blame => return raise_on_file(call, file, &error),
        Some(Origin::Freed(comm)) => comm.raise(call, &error),
        Some(Origin::Handle(comm)) => handle(call, Blame::Comm(comm), &error),
        None => handle(call, blame, &error),
    }
    error.code()
}

fn raise_on_file(call: &str, file: MPI_File, error: &Error) -> c_int {
    File::raise(file.object().ok().as_ref(), call, error)
}

/// Raises an error before its call ends. What is left of it only sets the return code.
pub fn raise_early(call: &str, file: MPI_File, error: Error) -> Failure {
    let code = raise(call, Blame::File(file), error.into());
    Failure::on(Origin::Raised, Error::with_code(code, ""))
}

/// A code is only a class, so the cause of the latest error is kept for `MPI_Error_string`.
static LATEST: Mutex<Option<(i32, String)>> = Mutex::new(None);

/// The call and the cause of the latest error, if it had this code.
pub fn latest_cause(code: i32) -> Option<String> {
    let latest = lock(&LATEST).clone();
    latest
        .filter(|latest| latest.0 == code)
        .map(|(_, cause)| cause)
}

fn handle(call: &str, blame: Blame, error: &Error) {
    match blame {
        Blame::Comm(comm) if let Ok(comm) = comm.object() => comm.raise(call, error),
        Blame::Win(window) if let Ok(window) = window.object() => window.raise(call, error),
        Blame::Session(session) if let Ok(session) = session.object() => session.raise(call, error),
        Blame::Errhandler(handler) if let Ok(handler) = handler.object() => {
            handler.invoke(None, call, error);
        }
        _ => match stand_in().object() {
            Ok(comm) => comm.raise(call, error),
            Err(_) => _ = ErrorHandler::initial().invoke(None, call, error),
        },
    }
}

static SELF_HAS_OWN_HANDLER: AtomicBool = AtomicBool::new(false);

/// Records that the program has chosen a handler for `comm`.
pub fn note_handler_set(comm: MPI_Comm) {
    SELF_HAS_OWN_HANDLER.fetch_or(comm == MPI_COMM_SELF, Ordering::Relaxed);
}

/// The communicator that takes the errors of no object. MPI-4 moved them from the world to
/// `MPI_COMM_SELF`; a program that sets no handler there may well have been written before that.
fn stand_in() -> MPI_Comm {
    if SELF_HAS_OWN_HANDLER.load(Ordering::Relaxed) {
        MPI_COMM_SELF
    } else {
        MPI_COMM_WORLD
    }
}
