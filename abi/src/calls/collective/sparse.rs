//! `MPIX_Sparse_alltoall` and `MPIX_Sparse_alltoallv`, which docs/extensions.md describes.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use muster::collective::{Letter, SendParts};
use muster::{Communicator, Datatype, RecvBuffer, Result, error, memory};

use super::parts::Layout::{Even, Varied};
use crate::args::{Array, Buffer, Integers, Out, OutCount};
use crate::c::MPI_Datatype;
use crate::kinds::SharedInfo;

pub(crate) fn sparse_alltoall(
    outdegree: i32,
    destinations: Array<i32>,
    sendbuf: Buffer,
    indegree: OutCount,
    sources: Out<*mut i32>,
    recvbuf: Out<*mut c_void>,
    recvcount: i64,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    info: Option<&SharedInfo>,
) -> Result<()> {
    let parts = |degree| {
        not_negative("recvcount", recvcount)?;
        Even(sendbuf).parts(degree)
    };
    let outputs = Outputs {
        indegree,
        sources,
        recvcounts: None,
        recvbuf,
    };
    let sending = (outdegree, destinations, parts);
    discover(comm, info, sending, recvtype, |letters, datatype| {
        let counts = counts_of(letters, datatype, Some(recvcount as usize))?;
        outputs.set(letters, &counts, datatype)
    })
}

pub(crate) fn sparse_alltoallv(
    outdegree: i32,
    destinations: Array<i32>,
    sendbuf: *const c_void,
    sendcounts: Integers,
    sdispls: Integers,
    sendtype: MPI_Datatype,
    indegree: OutCount,
    sources: Out<*mut i32>,
    recvcounts: Out<*mut i64>,
    recvbuf: Out<*mut c_void>,
    recvtype: MPI_Datatype,
    comm: &Communicator,
    info: Option<&SharedInfo>,
) -> Result<()> {
    let parts = |degree| Varied(sendbuf, sendcounts, sdispls, sendtype).parts(degree);
    let outputs = Outputs {
        indegree,
        sources,
        recvcounts: Some(recvcounts),
        recvbuf,
    };
    let sending = (outdegree, destinations, parts);
    discover(comm, info, sending, recvtype, |letters, datatype| {
        outputs.set(letters, &counts_of(letters, datatype, None)?, datatype)
    })
}

fn not_negative(name: &str, count: i64) -> Result<usize> {
    usize::try_from(count)
        .map_err(|_| error!(Count, "`{name}` must not be negative, but is {count}"))
}

/// Takes part even if the arguments are bad, so that all ranks hear of that. `parts` makes the
/// parts for so many destinations.
fn discover(
    comm: &Communicator,
    info: Option<&SharedInfo>,
    (outdegree, destinations, parts): (
        i32,
        Array<i32>,
        impl FnOnce(usize) -> Result<SendParts<'static>>,
    ),
    recvtype: MPI_Datatype,
    deliver: impl FnOnce(&[Letter<'_>], &Datatype) -> Result<()>,
) -> Result<()> {
    comm.checked("MPIX_Sparse_alltoall(v)")?;
    let checked = not_negative("outdegree", outdegree.into()).and_then(|degree| {
        let destinations = destinations.read(degree)?;
        Ok((destinations, parts(degree)?, receivable(recvtype)?))
    });
    let addressed = checked.as_ref().map_err(Clone::clone);
    let addressed = addressed.and_then(|(destinations, parts, _)| {
        let mut addressed = Vec::new();
        for (index, &rank) in destinations.iter().enumerate() {
            if comm.channel().check_send(rank, 0)? {
                addressed.push((rank as usize, parts.view(index)));
            }
        }
        Ok(addressed)
    });
    let letters = (comm.team()).discover(addressed, &SharedInfo::hints(info))?;
    deliver(&letters, &checked.as_ref().map_err(Clone::clone)?.2)
}

/// The program gets one address for both the elements and `MPI_Free_mem`, so no data may lie
/// before it.
fn receivable(recvtype: MPI_Datatype) -> Result<Datatype> {
    let datatype = recvtype.object()?;
    if !datatype.is_committed() {
        return Err(error!(
            Type,
            "`recvtype` is not committed; call MPI_Type_commit first"
        ));
    }
    let (bound, extent) = (datatype.true_lower_bound(), datatype.extent());
    if bound < 0 || extent < 0 {
        return Err(error!(
            Type,
            "`recvtype` has the true lower bound {bound} and the extent {extent}; \
             neither may be negative, for the library allocates the buffer"
        ));
    }
    Ok(datatype)
}

/// How many elements each letter holds. They all must hold the `fixed` number, if there is one.
fn counts_of(
    letters: &[Letter<'_>],
    datatype: &Datatype,
    fixed: Option<usize>,
) -> Result<Vec<usize>> {
    let size = datatype.size();
    let count = |letter: &Letter<'_>| {
        let (source, len) = (letter.source(), letter.data().len());
        let count = fixed.or(len.checked_div(size)).unwrap_or(0);
        match fixed {
            _ if count.checked_mul(size) == Some(len) => Ok(count),
            Some(_) => Err(error!(
                Truncate,
                "rank {source} sent {len} bytes, but `recvcount` asks for {count} elements of {size}; \
                 use MPIX_Sparse_alltoallv for parts that differ in length"
            )),
            None => Err(error!(
                Truncate,
                "rank {source} sent {len} bytes, which are no whole number of `recvtype`, of {size} each"
            )),
        }
    };
    letters.iter().map(count).collect()
}

struct Outputs {
    indegree: OutCount,
    sources: Out<*mut i32>,
    recvcounts: Option<Out<*mut i64>>,
    recvbuf: Out<*mut c_void>,
}

impl Outputs {
    /// Writes all of them, or none.
    fn set(self, letters: &[Letter<'_>], counts: &[usize], datatype: &Datatype) -> Result<()> {
        let sources = Block::of(letters.iter().map(|letter| letter.source() as i32))?;
        let recvcounts = Block::of(counts.iter().map(|&count| count as i64))?;
        let extent = datatype.extent() as usize;
        let data_end = (datatype.true_lower_bound()).saturating_add(datatype.true_extent());
        let total = (counts.iter().copied()).fold(0, usize::saturating_add);
        let last = total.saturating_sub(1).saturating_mul(extent);
        let recvbuf = Block::new(last.saturating_add(extent.max(data_end as usize)))?;
        let mut next = recvbuf.0;
        for (letter, &count) in letters.iter().zip(counts) {
            // SAFETY: the block has room for the elements of all letters, and nobody else has it.
            let mut room = unsafe { RecvBuffer::from_raw(next, count, datatype.clone()) }?;
            room.copy_from(&letter.data())?;
            next = next.wrapping_add(count * extent);
        }
        self.indegree.set(letters.len())?;
        self.sources.set(sources.hand_over::<i32>());
        if let Some(out) = self.recvcounts {
            out.set(recvcounts.hand_over::<i64>());
        }
        self.recvbuf.set(recvbuf.hand_over::<c_void>());
        Ok(())
    }
}

/// Memory that `MPI_Free_mem` can free.
struct Block(*mut u8);

impl Block {
    fn new(bytes: usize) -> Result<Self> {
        memory::allocate_private(bytes).map(Self)
    }

    fn of<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Self> {
        let len = values.len();
        let block = Self::new(len * size_of::<T>())?;
        for (index, value) in values.take(len).enumerate() {
            // SAFETY: the block has room for `len` values, and is aligned for any number.
            unsafe { block.0.cast::<T>().add(index).write(value) };
        }
        Ok(block)
    }

    fn hand_over<T>(self) -> *mut T {
        ManuallyDrop::new(self).0.cast()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it came from `memory`, and was not handed over.
        drop(unsafe { memory::free(self.0) });
    }
}
