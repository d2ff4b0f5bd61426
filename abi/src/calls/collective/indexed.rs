//! `MPIX_Neighbor_alltoallv_indexed_init`, which docs/extensions.md describes.

use std::ffi::c_void;

use muster::collective::{Buffer, IndexedEdge, IndexedPattern, IndexedSide, Parts};
use muster::topology::Topology;
use muster::{Communicator, Result, error};

use super::parts::Layout::Varied;
use crate::args::{Array, Integers};
use crate::c::MPI_Datatype;
use crate::kinds::SharedInfo;
use crate::request::NewRequest;

/// The arguments that describe one buffer: its address, counts, displacements, indices and type.
struct Side(*const c_void, Integers, Integers, Array<i64>, MPI_Datatype);

impl Side {
    fn read<B: Buffer>(self, neighbours: &[i32]) -> Result<(Parts<B>, IndexedSide)> {
        let Self(address, counts, displacements, indices, datatype) = self;
        let parts = Varied(address, counts, displacements, datatype).parts(neighbours.len())?;
        let counts = counts.counts(neighbours.len())?;
        let total = (counts.iter().copied()).fold(0, usize::saturating_add);
        if total > isize::MAX as usize / size_of::<i64>() {
            return Err(error!(Count, "the counts add up to more than memory holds"));
        }
        let mut indices = indices.read(total)?;
        let edge = |(&rank, count): (&i32, usize)| IndexedEdge {
            rank: rank.try_into().ok(),
            indices: indices.split_off(..count).unwrap_or_default().to_vec(),
        };
        let side = IndexedSide {
            edges: neighbours.iter().zip(counts).map(edge).collect(),
            element_size: datatype.object()?.size(),
        };
        Ok((parts, side))
    }
}

pub(crate) fn neighbor_alltoallv_indexed_init(
    sendbuf: *const c_void,
    sendcounts: Integers,
    sdispls: Integers,
    sendindices: Array<i64>,
    sendtype: MPI_Datatype,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    rdispls: Integers,
    recvindices: Array<i64>,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    info: Option<&SharedInfo>,
    request: NewRequest,
) -> Result<()> {
    comm.checked("MPIX_Neighbor_alltoallv_indexed_init")?;
    let topology = comm.neighbourhood()?;
    let send = Side(sendbuf, sendcounts, sdispls, sendindices, sendtype);
    let recv = Side(recvbuf, recvcounts, rdispls, recvindices, recvtype);
    let mut buffers = None;
    let pattern = send.read(topology.destinations()).and_then(|send| {
        let recv = recv.read(topology.sources())?;
        buffers = Some((send.0, recv.0));
        Ok(IndexedPattern {
            send: send.1,
            recv: recv.1,
            is_cartesian: matches!(topology, Topology::Cartesian(_)),
        })
    });
    let exchange = (comm.team()).plan_indexed(pattern, &SharedInfo::hints(info))?;
    let (send, recv) = buffers.expect("bad arguments make planning fail");
    request.set(exchange.bind(send, recv))
}
