//! Sends and receives: blocking, nonblocking and persistent (MPI-5.0 chapter 3).
//!
//! A ready send is a standard one: knowing that the receive is posted would save nothing.

pub(crate) mod buffered;
pub(crate) mod probe;

use muster::SendMode::{self, Standard, Synchronous};
use muster::{Communicator, PersistentRequest, RecvBuffer, Result, SendBuffer};

use crate::args::OutStatus;
use crate::request::NewRequest;

pub(crate) use isend as irsend;
pub(crate) use send as rsend;
pub(crate) use send_init as rsend_init;

#[inline(always)]
pub(crate) fn send(comm: &Communicator, buf: SendBuffer, dest: i32, tag: i32) -> Result<()> {
    comm.channel().send(&buf, dest, tag, Standard)
}

pub(crate) fn ssend(comm: &Communicator, buf: SendBuffer, dest: i32, tag: i32) -> Result<()> {
    comm.channel().send(&buf, dest, tag, Synchronous)
}

#[inline(always)]
pub(crate) fn recv(
    comm: &Communicator,
    mut buf: RecvBuffer,
    source: i32,
    tag: i32,
    status: OutStatus,
) -> Result<()> {
    status.set(comm.channel().recv(&mut buf, source, tag)?)
}

#[inline(always)]
pub(crate) fn isend(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    comm.channel().isend_into(
        buf,
        dest,
        tag,
        Standard,
        #[inline(always)]
        |new| request.set(new),
    )
}

pub(crate) fn issend(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    request.set(comm.channel().isend(buf, dest, tag, Synchronous)?)
}

#[inline(always)]
pub(crate) fn irecv(
    comm: &Communicator,
    buf: RecvBuffer<'static>,
    source: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    comm.channel().irecv_into(
        buf,
        source,
        tag,
        #[inline(always)]
        |new| request.set(new),
    )
}

fn persistent_send(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    mode: SendMode,
) -> Result<PersistentRequest> {
    let channel = comm.channel().clone();
    channel.check_send(dest, tag)?;
    Ok(PersistentRequest::new(move || {
        channel.isend(buf.clone(), dest, tag, mode)
    }))
}

pub(crate) fn send_init(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    request.set(persistent_send(comm, buf, dest, tag, Standard)?)
}

pub(crate) fn ssend_init(
    comm: &Communicator,
    buf: SendBuffer<'static>,
    dest: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    request.set(persistent_send(comm, buf, dest, tag, Synchronous)?)
}

pub(crate) fn recv_init(
    comm: &Communicator,
    buf: RecvBuffer<'static>,
    source: i32,
    tag: i32,
    request: NewRequest,
) -> Result<()> {
    let channel = comm.channel().clone();
    channel.check_recv(source, tag)?;
    request.set(PersistentRequest::new(move || {
        // SAFETY: the request runs one receive at a time, during which the program keeps the memory.
        channel.irecv(unsafe { buf.alias() }, source, tag)
    }))
}

pub(crate) fn sendrecv(
    comm: &Communicator,
    sendbuf: SendBuffer,
    dest: i32,
    sendtag: i32,
    mut recvbuf: RecvBuffer,
    source: i32,
    recvtag: i32,
    status: OutStatus,
) -> Result<()> {
    let channel = comm.channel();
    status.set(channel.sendrecv(&sendbuf, dest, sendtag, &mut recvbuf, source, recvtag)?)
}

pub(crate) fn sendrecv_replace(
    comm: &Communicator,
    mut buf: RecvBuffer,
    dest: i32,
    sendtag: i32,
    source: i32,
    recvtag: i32,
    status: OutStatus,
) -> Result<()> {
    let channel = comm.channel();
    status.set(channel.sendrecv_replace(&mut buf, dest, sendtag, source, recvtag)?)
}

pub(crate) fn isendrecv(
    comm: &Communicator,
    sendbuf: SendBuffer<'static>,
    dest: i32,
    sendtag: i32,
    recvbuf: RecvBuffer<'static>,
    source: i32,
    recvtag: i32,
    request: NewRequest,
) -> Result<()> {
    let channel = comm.channel();
    request.set(channel.isendrecv(sendbuf, dest, sendtag, recvbuf, source, recvtag)?)
}

pub(crate) fn isendrecv_replace(
    comm: &Communicator,
    buf: RecvBuffer<'static>,
    dest: i32,
    sendtag: i32,
    source: i32,
    recvtag: i32,
    request: NewRequest,
) -> Result<()> {
    let channel = comm.channel();
    request.set(channel.isendrecv_replace(buf, dest, sendtag, source, recvtag)?)
}
