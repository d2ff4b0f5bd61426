//! Error handlers and error codes (MPI-5.0 sections 9.3 to 9.5).

use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;

use muster::{
    Blamable, Communicator, Error, ErrorHandler, HasErrorHandler, Result, Session, error_codes,
};

use crate::args::{Out, OutString};
use crate::c::{
    self, MPI_Comm, MPI_Comm_errhandler_function, MPI_Errhandler, MPI_Session_errhandler_function,
};
use crate::failure;
use crate::handle::{Handle, Objects};

/// Makes a handler of the program's C function.
pub(super) fn custom<K: Objects<Object: Blamable> + 'static>(
    function: unsafe extern "C" fn(*mut Handle<K>, *mut c_int, ...),
) -> ErrorHandler {
    ErrorHandler::custom(move |object: Option<&K::Object>, error| {
        let mut handle = object.and_then(Handle::of).unwrap_or(Handle::NULL);
        let mut code = error.code();
        // SAFETY: the program gave this function as a handler, and both pointers are valid.
        unsafe { function(&raw mut handle, &raw mut code) };
        code
    })
}

pub(super) fn raised_by_program(code: i32) -> Error {
    Error::with_code(code, format!("the program raised error code {code}"))
}

pub(crate) fn comm_create_errhandler(
    comm_errhandler_fn: MPI_Comm_errhandler_function,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(custom(comm_errhandler_fn))
}

pub(crate) fn comm_set_errhandler(comm: MPI_Comm, errhandler: &ErrorHandler) -> Result<()> {
    comm.get()?.set_error_handler(errhandler.clone())?;
    failure::note_handler_set(comm);
    Ok(())
}

pub(crate) fn comm_get_errhandler(
    comm: &Communicator,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(comm.error_handler())
}

pub(crate) fn comm_call_errhandler(comm: &Communicator, errorcode: i32) -> Result<()> {
    comm.raise("MPI_Comm_call_errhandler", &raised_by_program(errorcode));
    Ok(())
}

pub(crate) use comm_create_errhandler as errhandler_create;
pub(crate) use comm_get_errhandler as errhandler_get;
pub(crate) use comm_set_errhandler as errhandler_set;

pub(crate) fn session_create_errhandler(
    session_errhandler_fn: MPI_Session_errhandler_function,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(custom(session_errhandler_fn))
}

pub(crate) fn session_set_errhandler(session: &Session, errhandler: &ErrorHandler) -> Result<()> {
    session.set_error_handler(errhandler.clone())
}

pub(crate) fn session_get_errhandler(
    session: &Session,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(session.error_handler())
}

pub(crate) fn session_call_errhandler(session: &Session, errorcode: i32) -> Result<()> {
    session.raise("MPI_Session_call_errhandler", &raised_by_program(errorcode));
    Ok(())
}

pub(crate) fn errhandler_free(errhandler: Out<MPI_Errhandler>) -> Result<()> {
    errhandler.free()
}

pub(crate) fn error_class(errorcode: i32, errorclass: Out<i32>) -> Result<()> {
    errorclass.set(error_codes::class_of(errorcode)?);
    Ok(())
}

pub(crate) fn error_string(errorcode: i32, string: OutString, resultlen: Out<i32>) -> Result<()> {
    let mut text = error_codes::text_of(errorcode)?;
    if let Some(cause) = failure::latest_cause(errorcode) {
        text.push(format!(" (most recently in {cause})"));
    }
    resultlen.set(string.set(text.as_bytes(), c::MPI_MAX_ERROR_STRING)?);
    Ok(())
}

pub(crate) fn add_error_class(errorclass: Out<i32>) -> Result<()> {
    errorclass.set(error_codes::add_class()?);
    Ok(())
}

pub(crate) fn add_error_code(errorclass: i32, errorcode: Out<i32>) -> Result<()> {
    errorcode.set(error_codes::add_code(errorclass)?);
    Ok(())
}

pub(crate) fn add_error_string(errorcode: i32, string: &OsStr) -> Result<()> {
    error_codes::set_text(errorcode, string)
}

pub(crate) fn remove_error_class(errorclass: i32) -> Result<()> {
    error_codes::remove_class(errorclass)
}

pub(crate) fn remove_error_code(errorcode: i32) -> Result<()> {
    error_codes::remove_code(errorcode)
}

pub(crate) fn remove_error_string(errorcode: i32) -> Result<()> {
    error_codes::remove_text(errorcode)
}
