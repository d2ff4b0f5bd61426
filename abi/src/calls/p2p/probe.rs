//! Probes, and the receives of what they matched (MPI-5.0 section 3.8).

use muster::{Communicator, Exclusive, Message, RecvBuffer, Result};

use crate::args::{Buffer, Out, OutStatus};
use crate::c::{MPI_Comm, MPI_MESSAGE_NO_PROC, MPI_MESSAGE_NULL, MPI_Message, MPI_Request, kind};
use crate::failure::Failure;
use crate::request;
use crate::slab::{Origin, Slab};

static MESSAGES: Exclusive<Slab<kind::Message, Message>> = Exclusive::new(Slab::new());

pub(crate) fn probe(comm: &Communicator, source: i32, tag: i32, status: OutStatus) -> Result<()> {
    status.set(comm.channel().probe(source, tag)?)
}

pub(crate) fn iprobe(
    comm: &Communicator,
    source: i32,
    tag: i32,
    flag: Out<i32>,
    status: OutStatus,
) -> Result<()> {
    let found = comm.channel().iprobe(source, tag)?;
    flag.set(found.is_some());
    found.map_or(Ok(()), |found| status.set(found))
}

pub(crate) fn mprobe(
    comm: MPI_Comm,
    source: i32,
    tag: i32,
    message: Out<MPI_Message>,
    status: OutStatus,
) -> Result<()> {
    let found = comm.get()?.channel().mprobe(source, tag)?;
    hand_out(found, comm, message, status)
}

pub(crate) fn improbe(
    comm: MPI_Comm,
    source: i32,
    tag: i32,
    flag: Out<i32>,
    message: Out<MPI_Message>,
    status: OutStatus,
) -> Result<()> {
    let found = comm.get()?.channel().improbe(source, tag)?;
    flag.set(found.is_some());
    message.set(MPI_MESSAGE_NULL);
    found.map_or(Ok(()), |found| hand_out(found, comm, message, status))
}

fn hand_out(
    found: Message,
    comm: MPI_Comm,
    message: Out<MPI_Message>,
    status: OutStatus,
) -> Result<()> {
    status.set(found.status())?;
    message.set(if found.is_of_nobody() {
        MPI_MESSAGE_NO_PROC
    } else {
        MESSAGES.with(|messages| messages.insert(found, Origin::Handle(comm)))?
    });
    Ok(())
}

/// Takes the message, unless the buffer is bad: the program can then try again.
fn claim(
    message: Out<MPI_Message>,
    buf: Buffer,
) -> Result<(Message, RecvBuffer<'static>, Origin), Failure> {
    let (handle, buffer) = (message.get(), buf.recv());
    let claimed = if handle == MPI_MESSAGE_NO_PROC {
        (Message::of_nobody(), buffer?, Origin::NONE)
    } else {
        MESSAGES.with(|messages| {
            let (_, origin) = messages.get(handle)?;
            let buffer = buffer.map_err(|error| Failure::on(origin.clone(), error))?;
            let (matched, origin) = messages.remove(handle)?;
            Ok::<_, Failure>((matched, buffer, origin))
        })?
    };
    message.set(MPI_MESSAGE_NULL);
    Ok(claimed)
}

pub(crate) fn mrecv(
    buf: Buffer,
    message: Out<MPI_Message>,
    status: OutStatus,
) -> Result<(), Failure> {
    let (matched, mut buffer, origin) = claim(message, buf)?;
    (status.set(matched.recv(&mut buffer))).map_err(|error| Failure::on(origin, error))
}

pub(crate) fn imrecv(
    buf: Buffer,
    message: Out<MPI_Message>,
    request: Out<MPI_Request>,
) -> Result<(), Failure> {
    let (matched, buffer, origin) = claim(message, buf)?;
    request.set(request::create(matched.irecv(buffer).into(), origin)?);
    Ok(())
}

/// Keeps a communicator whose handle is about to end, for the errors of its messages.
pub(in crate::calls) fn keep_origin(handle: MPI_Comm, comm: &Communicator) {
    MESSAGES.with(|messages| messages.keep_origin(handle, comm));
}
