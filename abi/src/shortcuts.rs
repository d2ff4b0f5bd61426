//! What some entry points try first: their commonest case, in code that calls nothing.
//!
//! Each does the whole call, or changes nothing and gives `None`, as it does for any bad argument.
//! The safety condition is that of the entry point.

use std::ffi::c_void;
use std::ptr::NonNull;

use muster::{Channel, RecvBuffer, Request, SendBuffer};

use crate::c::{MPI_Comm, MPI_Datatype, MPI_Request};
use crate::request;

#[inline(always)]
pub unsafe fn send(
    buf: *const c_void,
    count: i64,
    datatype: MPI_Datatype,
    dest: i32,
    tag: i32,
    comm: MPI_Comm,
) -> Option<()> {
    // SAFETY: the caller lends the data, and nothing here can free the communicator.
    let (buffer, channel) = unsafe { (short(buf, count, datatype)?, comm.peek()?.channel()) };
    channel
        .isend_short(&buffer, dest, tag)
        .map(std::mem::forget)
}

#[inline(always)]
pub unsafe fn isend(
    buf: *const c_void,
    count: i64,
    datatype: MPI_Datatype,
    dest: i32,
    tag: i32,
    comm: MPI_Comm,
    request: *mut MPI_Request,
) -> Option<()> {
    // SAFETY: as in `send`, and the request is null or writable.
    unsafe {
        let (buffer, channel) = (short(buf, count, datatype)?, comm.peek()?.channel());
        start(
            request,
            comm,
            #[inline(always)]
            || channel.isend_short(&buffer, dest, tag),
        )
    }
}

#[inline(always)]
pub unsafe fn irecv(
    buf: *mut c_void,
    count: i64,
    datatype: MPI_Datatype,
    source: i32,
    tag: i32,
    comm: MPI_Comm,
    request: *mut MPI_Request,
) -> Option<()> {
    // SAFETY: as in `isend`; the program leaves the buffer alone until the receive is over.
    unsafe {
        let buffer = RecvBuffer::plain(buf.cast(), count as usize, datatype.bits())?;
        let channel = comm.peek()?.channel();
        start(
            request,
            comm,
            #[inline(always)]
            || channel.irecv_at_once(buffer, source, tag),
        )
    }
}

#[inline(always)]
unsafe fn short<'a>(
    buf: *const c_void,
    count: i64,
    datatype: MPI_Datatype,
) -> Option<SendBuffer<'a>> {
    // SAFETY: the caller lends the data. A negative count becomes one that is refused.
    unsafe { SendBuffer::plain(buf.cast(), count as usize, datatype.bits()) }
        .filter(Channel::is_short)
}

#[inline(always)]
unsafe fn start(
    request: *mut MPI_Request,
    comm: MPI_Comm,
    begin: impl FnOnce() -> Option<Request>,
) -> Option<()> {
    let out = NonNull::new(request)?;
    let handle = request::create_at_once(comm, begin)?;
    // SAFETY: it is not null, so the caller has made it writable.
    unsafe { out.write(handle) };
    Some(())
}
