//! Partitioned communication (MPI-5.0 chapter 4).

use std::ffi::c_void;
use std::iter::once;

use muster::{Communicator, Datatype, Partitions, RecvBuffer, Result, SendBuffer, error};

use crate::args::Out;
use crate::c::MPI_Request;
use crate::failure::Failure;
use crate::request::{self, NewRequest};

fn total(partitions: usize, count: usize) -> Result<usize> {
    partitions.checked_mul(count).ok_or_else(|| {
        error!(
            Count,
            "{partitions} partitions of {count} elements do not fit in memory"
        )
    })
}

/// # Safety
/// `buf` has all the partitions, for as long as the request is used.
pub(crate) unsafe fn psend_init(
    buf: *const c_void,
    partitions: usize,
    count: usize,
    datatype: &Datatype,
    dest: i32,
    tag: i32,
    comm: &Communicator,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: by this function's contract.
    let buffer =
        unsafe { SendBuffer::from_raw(buf.cast(), total(partitions, count)?, datatype.clone()) };
    request.set(comm.partitioned_send(buffer?, partitions, dest, tag)?)
}

/// # Safety
/// `buf` has room for all the partitions, for as long as the request is used.
pub(crate) unsafe fn precv_init(
    buf: *mut c_void,
    partitions: usize,
    count: usize,
    datatype: &Datatype,
    source: i32,
    tag: i32,
    comm: &Communicator,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: by this function's contract.
    let buffer =
        unsafe { RecvBuffer::from_raw(buf.cast(), total(partitions, count)?, datatype.clone()) };
    request.set(comm.partitioned_recv(buffer?, partitions, source, tag)?)
}

fn with_partitions<T>(
    handle: MPI_Request,
    action: impl FnOnce(Partitions) -> Result<T>,
) -> Result<T, Failure> {
    let outcome = request::partitions(handle).and_then(action);
    outcome.map_err(|error| Failure::on(request::origin(handle), error))
}

pub(crate) fn pready(partition: i32, request: MPI_Request) -> Result<(), Failure> {
    with_partitions(request, |all| all.mark_ready(once(partition)))
}

pub(crate) fn pready_range(
    partition_low: i32,
    partition_high: i32,
    request: MPI_Request,
) -> Result<(), Failure> {
    with_partitions(request, |all| {
        all.mark_ready(partition_low..=partition_high)
    })
}

pub(crate) fn pready_list(
    array_of_partitions: &[i32],
    request: MPI_Request,
) -> Result<(), Failure> {
    with_partitions(request, |all| {
        all.mark_ready(array_of_partitions.iter().copied())
    })
}

pub(crate) fn parrived(
    request: MPI_Request,
    partition: i32,
    flag: Out<i32>,
) -> Result<(), Failure> {
    flag.set(request.is_null() || with_partitions(request, |all| all.has_arrived(partition))?);
    Ok(())
}
