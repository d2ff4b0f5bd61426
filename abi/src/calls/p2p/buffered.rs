//! Buffered sends, and the buffers of the process, a session or a communicator (MPI-5.0 section 3.6).

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use muster::{
    Communicator, PersistentRequest, Request, Result, SendBuffer, SendPool, Session, error,
};

use crate::args::{Out, OutCount};
use crate::c::MPI_BUFFER_AUTOMATIC;
use crate::request::NewRequest;

/// Never dropped, so its copies last until the end of a session has sent them.
static PROCESS_POOL: LazyLock<SendPool> = LazyLock::new(SendPool::default);

fn begin(comm: &Communicator, buf: &SendBuffer, dest: i32, tag: i32) -> Result<Request> {
    let own_pools = [comm.send_pool(), comm.session().send_pool()];
    let pool = own_pools.into_iter().find(|pool| pool.is_attached());
    pool.unwrap_or(&PROCESS_POOL)
        .bsend(comm.channel(), buf, dest, tag)
}

pub(crate) fn bsend(comm: &Communicator, buf: SendBuffer, dest: i32, tag: i32) -> Result<()> {
    begin(comm, &buf, dest, tag).map(drop)
}

pub(crate) fn ibsend(
    comm: &Communicator,
    buf: SendBuffer,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    request.set(begin(comm, &buf, dest, tag)?)
}

pub(crate) fn bsend_init(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    comm.channel().check_send(dest, tag)?;
    let comm = comm.clone();
    request.set(PersistentRequest::new(move || {
        begin(&comm, &buf, dest, tag)
    }))
}

fn attach(pool: &SendPool, buffer: *mut c_void, size: i64) -> Result<()> {
    let bytes = match (buffer.addr(), usize::try_from(size)) {
        (MPI_BUFFER_AUTOMATIC, _) => SendPool::UNLIMITED,
        (_, Err(_)) => return Err(error!(Arg, "a buffer cannot have {size} bytes")),
        (0, Ok(1..)) => return Err(error!(Buffer, "`buffer` is a null pointer")),
        (_, Ok(bytes)) => bytes,
    };
    pool.attach(buffer.expose_provenance(), bytes)
}

/// With nothing attached this gives a null buffer, since libraries detach whatever may be there.
fn detach(pool: &SendPool, buffer_addr: Out<*mut c_void>, size: OutCount) -> Result<()> {
    let (address, bytes) = pool.detach().unwrap_or_default();
    buffer_addr.set(ptr::with_exposed_provenance_mut(address));
    size.set_or_undefined(if bytes == SendPool::UNLIMITED {
        0
    } else {
        bytes
    });
    Ok(())
}

pub(crate) fn buffer_attach(buffer: *mut c_void, size: i64) -> Result<()> {
    attach(&PROCESS_POOL, buffer, size)
}

pub(crate) fn buffer_detach(buffer_addr: Out<*mut c_void>, size: OutCount) -> Result<()> {
    detach(&PROCESS_POOL, buffer_addr, size)
}

pub(crate) fn buffer_flush() -> Result<()> {
    PROCESS_POOL.flush();
    Ok(())
}

pub(crate) fn buffer_iflush(request: NewRequest) -> Result<()> {
    request.set(PROCESS_POOL.iflush())
}

pub(crate) fn comm_attach_buffer(
    comm: &Communicator,
    buffer: *mut c_void,
    size: i64,
) -> Result<()> {
    attach(comm.send_pool(), buffer, size)
}

pub(crate) fn comm_detach_buffer(
    comm: &Communicator,
    buffer_addr: Out<*mut c_void>,
    size: OutCount,
) -> Result<()> {
    detach(comm.send_pool(), buffer_addr, size)
}

pub(crate) fn comm_flush_buffer(comm: &Communicator) -> Result<()> {
    comm.send_pool().flush();
    Ok(())
}

pub(crate) fn comm_iflush_buffer(comm: &Communicator, request: NewRequest) -> Result<()> {
    request.set(comm.send_pool().iflush())
}

pub(crate) fn session_attach_buffer(
    session: &Session,
    buffer: *mut c_void,
    size: i64,
) -> Result<()> {
    attach(session.send_pool(), buffer, size)
}

pub(crate) fn session_detach_buffer(
    session: &Session,
    buffer_addr: Out<*mut c_void>,
    size: OutCount,
) -> Result<()> {
    detach(session.send_pool(), buffer_addr, size)
}

pub(crate) fn session_flush_buffer(session: &Session) -> Result<()> {
    session.send_pool().flush();
    Ok(())
}

pub(crate) fn session_iflush_buffer(session: &Session, request: NewRequest) -> Result<()> {
    request.set(session.send_pool().iflush())
}
