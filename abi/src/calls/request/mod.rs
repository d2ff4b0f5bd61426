//! Calls on one request (MPI-5.0 sections 3.7 to 3.9, and 13.2).

pub(crate) mod several;
pub(crate) mod status;

use std::ffi::c_void;

use muster::{Result, Status, progress};

use crate::args::{Out, OutArray, OutStatus};
use crate::c::{self, MPI_REQUEST_NULL, MPI_Request, MPI_SUCCESS};
use crate::failure::Failure;
use crate::request::{self, Callbacks, NewRequest, Outcome, State};

/// Writes the status, and returns the operation's error.
#[inline(always)]
fn report(outcome: Outcome, status: OutStatus) -> Result<(), Failure> {
    let found = outcome.status.unwrap_or_else(|| {
        status.set_error_code(MPI_SUCCESS);
        Status::empty()
    });
    (status.set(found)).map_err(|error| Failure::on(outcome.origin, error))
}

/// Waits for a request and reports it. The outer error is that of a bad handle, the inner one the
/// operation's.
#[inline(always)]
fn wait_for<const IS_ONE_OF_MANY: bool>(
    request: Out<MPI_Request>,
    status: OutStatus,
) -> Result<Result<(), Failure>> {
    #[inline(never)]
    fn wait_longer<const IS_ONE_OF_MANY: bool>(
        request: Out<MPI_Request>,
        status: OutStatus,
    ) -> Result<Result<(), Failure>> {
        progress::wait_for(
            || request::awaited(request.get()),
            || !matches!(request::state(request.get()), Ok(State::Pending)),
        );
        if request::finish_ordinary(request, status) {
            return Ok(Ok(()));
        }
        // Programs written for MPICH read this field of a partitioned request even after success.
        if IS_ONE_OF_MANY && status.0.is_some() && request::is_partitioned(request.get()) {
            status.set_error_code(MPI_SUCCESS);
        }
        let outcome = request::finish(request)?;
        Ok(report(outcome.unwrap_or(Outcome::INACTIVE), status))
    }
    if request::finish_ordinary(request, status) {
        return Ok(Ok(()));
    }
    wait_longer::<IS_ONE_OF_MANY>(request, status)
}

/// Looks, and if that finds nothing, makes progress and looks again.
#[inline(always)]
fn look_twice<T>(mut look: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    if let Some(found) = look()? {
        return Ok(Some(found));
    }
    progress::poll();
    look()
}

#[inline(always)]
pub(crate) fn wait(request: Out<MPI_Request>, status: OutStatus) -> Result<(), Failure> {
    wait_for::<false>(request, status)?
}

pub(crate) fn test(
    request: Out<MPI_Request>,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    let is_over = || Ok((request::state(request.get())? != State::Pending).then_some(()));
    let is_over = look_twice(is_over)?.is_some();
    flag.set(is_over);
    if is_over {
        wait(request, status)
    } else {
        Ok(())
    }
}

pub(crate) fn request_get_status(
    request: MPI_Request,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<(), Failure> {
    let outcome = look_twice(|| request::peek(request))?;
    flag.set(outcome.is_some());
    outcome.map_or(Ok(()), |outcome| report(outcome, status))
}

pub(crate) fn request_free(request: Out<MPI_Request>) -> Result<()> {
    request::free(request.get())?;
    request.set(MPI_REQUEST_NULL);
    Ok(())
}

pub(crate) fn cancel(request: Out<MPI_Request>) -> Result<()> {
    request::cancel(request.get())
}

pub(crate) fn start(request: Out<MPI_Request>) -> Result<(), Failure> {
    let handle = request.get();
    request::start(handle).map_err(|error| Failure::on(request::origin(handle), error))
}

pub(crate) fn startall(array_of_requests: OutArray<MPI_Request>) -> Result<(), Failure> {
    (0..array_of_requests.len()).try_for_each(|index| start(array_of_requests.at(index)))
}

pub(crate) fn grequest_start(
    query_fn: c::MPI_Grequest_query_function,
    free_fn: c::MPI_Grequest_free_function,
    cancel_fn: c::MPI_Grequest_cancel_function,
    extra_state: *mut c_void,
    request: NewRequest,
) -> Result<()> {
    muster::runtime::expect_other_threads();
    request.set(Callbacks {
        query: query_fn,
        free: free_fn,
        cancel: cancel_fn,
        extra_state,
    })
}

pub(crate) fn grequest_complete(request: MPI_Request) -> Result<()> {
    request::complete_generalized(request)
}
