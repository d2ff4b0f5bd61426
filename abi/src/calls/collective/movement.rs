//! The collectives that move data without changing it, MPI-5.0 sections 6.3 to 6.8.

use std::ffi::c_void;

use muster::collective::{Buffer as Part, Collective, Parts, RecvParts, SendParts};
use muster::{Communicator, RecvBuffer, Result, SendBuffer, Team};

use super::parts::Layout::{self, Even, Typed, Varied};
use super::{Role, aliased, launch};
use crate::args::{Array, Buffer, Integers};
use crate::c::MPI_Datatype;
use crate::request::Form;

pub(crate) fn barrier(comm: &Communicator, form: Form) -> Result<()> {
    launch(comm, "MPI_Barrier", Collective::Barrier, form)
}

pub(crate) fn bcast(buffer: Buffer, root: i32, comm: &Communicator, form: Form) -> Result<()> {
    let team = comm.team();
    match Role::new(team, root)? {
        Role::Root => launch(
            comm,
            "MPI_Bcast",
            Collective::BcastRoot(buffer.send()?),
            form,
        ),
        Role::Member(root) => {
            let recv = buffer.recv()?;
            launch(comm, "MPI_Bcast", Collective::Bcast { recv, root }, form)
        }
        Role::Bystander => launch(comm, "MPI_Bcast", Collective::Idle, form),
    }
}

pub(crate) fn gather(
    sendbuf: Buffer,
    recvbuf: Buffer,
    root: i32,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_gather(comm, "MPI_Gather", sendbuf, Even(recvbuf), root, form)
}

pub(crate) fn gatherv(
    sendbuf: Buffer,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    displs: Integers,
    recvtype: MPI_Datatype,
    root: i32,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let recv = Varied(recvbuf, recvcounts, displs, recvtype);
    any_gather(comm, "MPI_Gatherv", sendbuf, recv, root, form)
}

fn any_gather(
    comm: &Communicator,
    name: &str,
    send: Buffer,
    recv: Layout,
    root: i32,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    let call = match Role::new(team, root)? {
        Role::Root => {
            let is_absent = team.is_inter() || send.is_in_place();
            let send = (!is_absent).then(|| send.send()).transpose()?;
            let recv = recv.parts(team.peers())?;
            check_own_part(team, send.as_ref(), &recv)?;
            Collective::GatherRoot { send, recv }
        }
        Role::Member(root) => {
            let (send, even) = (send.send()?, recv.is_even());
            Collective::Gather { send, root, even }
        }
        Role::Bystander => Collective::Idle,
    };
    launch(comm, name, call, form)
}

pub(crate) fn scatter(
    sendbuf: Buffer,
    recvbuf: Buffer,
    root: i32,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_scatter(comm, "MPI_Scatter", Even(sendbuf), recvbuf, root, form)
}

pub(crate) fn scatterv(
    sendbuf: *const c_void,
    sendcounts: Integers,
    displs: Integers,
    sendtype: MPI_Datatype,
    recvbuf: Buffer,
    root: i32,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let send = Varied(sendbuf, sendcounts, displs, sendtype);
    any_scatter(comm, "MPI_Scatterv", send, recvbuf, root, form)
}

fn any_scatter(
    comm: &Communicator,
    name: &str,
    send: Layout,
    recv: Buffer,
    root: i32,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    let call = match Role::new(team, root)? {
        Role::Root => {
            let is_absent = team.is_inter() || recv.is_in_place();
            let recv = (!is_absent).then(|| recv.recv()).transpose()?;
            let send: SendParts = send.parts(team.peers())?;
            check_own_part(team, recv.as_ref().map(RecvBuffer::as_send).as_ref(), &send)?;
            Collective::ScatterRoot { send, recv }
        }
        Role::Member(root) => {
            let (recv, even) = (recv.recv()?, send.is_even());
            Collective::Scatter { recv, root, even }
        }
        Role::Bystander => Collective::Idle,
    };
    launch(comm, name, call, form)
}

pub(crate) fn allgather(
    sendbuf: Buffer,
    recvbuf: Buffer,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_allgather(comm, "MPI_Allgather", sendbuf, Even(recvbuf), form)
}

pub(crate) fn allgatherv(
    sendbuf: Buffer,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    displs: Integers,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let recv = Varied(recvbuf, recvcounts, displs, recvtype);
    any_allgather(comm, "MPI_Allgatherv", sendbuf, recv, form)
}

fn any_allgather(
    comm: &Communicator,
    name: &str,
    send: Buffer,
    recv: Layout,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    let is_in_place = send.is_in_place() && !team.is_inter();
    let send = (!is_in_place).then(|| send.send()).transpose()?;
    let recv = recv.parts(team.peers())?;
    check_own_part(team, send.as_ref(), &recv)?;
    launch(comm, name, Collective::Allgather { send, recv }, form)
}

pub(crate) fn alltoall(
    sendbuf: Buffer,
    recvbuf: Buffer,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_alltoall(comm, "MPI_Alltoall", Even(sendbuf), Even(recvbuf), form)
}

pub(crate) fn alltoallv(
    sendbuf: *const c_void,
    sendcounts: Integers,
    sdispls: Integers,
    sendtype: MPI_Datatype,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    rdispls: Integers,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let send = Varied(sendbuf, sendcounts, sdispls, sendtype);
    let recv = Varied(recvbuf, recvcounts, rdispls, recvtype);
    any_alltoall(comm, "MPI_Alltoallv", send, recv, form)
}

pub(crate) fn alltoallw(
    sendbuf: *const c_void,
    sendcounts: Integers,
    sdispls: Integers,
    sendtypes: Array<MPI_Datatype>,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    rdispls: Integers,
    recvtypes: Array<MPI_Datatype>,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let send = Typed(sendbuf, sendcounts, sdispls, sendtypes);
    let recv = Typed(recvbuf, recvcounts, rdispls, recvtypes);
    any_alltoall(comm, "MPI_Alltoallw", send, recv, form)
}

fn any_alltoall(
    comm: &Communicator,
    name: &str,
    send: Layout,
    recv: Layout,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    let is_in_place = send.is_in_place() && !team.is_inter();
    let send: Option<SendParts> = (!is_in_place)
        .then(|| send.parts(team.peers()))
        .transpose()?;
    let recv: RecvParts = recv.parts(team.peers())?;
    if let Some(send) = send.as_ref().filter(|_| !team.is_inter()) {
        check_own_part(team, Some(&send.view(team.rank())), &recv)?;
    }
    launch(comm, name, Collective::Alltoall { send, recv }, form)
}

/// Refuses what should have been `MPI_IN_PLACE`: a buffer that is this rank's part of the other.
#[inline]
fn check_own_part<B: Part>(
    team: &Team,
    own: Option<&SendBuffer<'_>>,
    parts: &Parts<B>,
) -> Result<()> {
    if let Some(own) = own.filter(|own| !own.is_empty() && !team.is_inter()) {
        let part = parts.view(team.rank());
        if part.origin() == own.origin() && part.datatype() == own.datatype() {
            return Err(aliased());
        }
    }
    Ok(())
}
