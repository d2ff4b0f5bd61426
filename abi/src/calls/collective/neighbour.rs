//! Collectives among the neighbours in a topology, MPI-5.0 section 8.6.

use std::ffi::c_void;

use muster::collective::{Collective, Neighbours, SendParts};
use muster::topology::Topology;
use muster::{Communicator, Result, SendBuffer};

use super::launch;
use super::parts::Layout::{self, Even, Typed, Varied};
use crate::args::{Array, Buffer, Integers};
use crate::c::MPI_Datatype;
use crate::request::Form;

/// `send` makes the parts for so many destinations.
fn exchange(
    comm: &Communicator,
    name: &str,
    send: impl FnOnce(usize) -> Result<SendParts<'static>>,
    recv: Layout,
    form: Form,
) -> Result<()> {
    let topology = comm.neighbourhood()?;
    let call = Collective::Neighbour {
        send: send(topology.destinations().len())?,
        recv: recv.parts(topology.sources().len())?,
        neighbours: Neighbours {
            sources: topology.sources().to_vec(),
            destinations: topology.destinations().to_vec(),
            is_cartesian: matches!(topology, Topology::Cartesian(_)),
        },
    };
    launch(comm, name, call, form)
}

fn any_allgather(
    comm: &Communicator,
    name: &str,
    send: Buffer,
    recv: Layout,
    form: Form,
) -> Result<()> {
    // A rank with no destinations needs no send buffer.
    let part = |destinations| match destinations {
        0 => Ok(SendBuffer::from_bytes(&[])),
        _ => send.send(),
    };
    exchange(
        comm,
        name,
        |count| part(count).map(SendParts::repeated),
        recv,
        form,
    )
}

fn any_alltoall(
    comm: &Communicator,
    name: &str,
    send: Layout,
    recv: Layout,
    form: Form,
) -> Result<()> {
    exchange(comm, name, |count| send.parts(count), recv, form)
}

pub(crate) fn neighbor_allgather(
    sendbuf: Buffer,
    recvbuf: Buffer,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_allgather(comm, "MPI_Neighbor_allgather", sendbuf, Even(recvbuf), form)
}

pub(crate) fn neighbor_allgatherv(
    sendbuf: Buffer,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    displs: Integers,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let recv = Varied(recvbuf, recvcounts, displs, recvtype);
    any_allgather(comm, "MPI_Neighbor_allgatherv", sendbuf, recv, form)
}

pub(crate) fn neighbor_alltoall(
    sendbuf: Buffer,
    recvbuf: Buffer,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    any_alltoall(
        comm,
        "MPI_Neighbor_alltoall",
        Even(sendbuf),
        Even(recvbuf),
        form,
    )
}

pub(crate) fn neighbor_alltoallv(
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
    any_alltoall(comm, "MPI_Neighbor_alltoallv", send, recv, form)
}

pub(crate) fn neighbor_alltoallw(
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
    any_alltoall(comm, "MPI_Neighbor_alltoallw", send, recv, form)
}
