//! The collectives that move data (MPI-5.0 sections 6.3 to 6.8).

use muster_core::RecvBuffer;
use muster_core::collective::Collective;

use crate::element::{Cut, incoming, outgoing};
use crate::error::{Error, error};
use crate::request::Loan;
use crate::{Communicator, Element, Request, Result, Scope};

/// Collectives, MPI-5.0 chapter 6. Every member calls them, in the same order.
///
/// A buffer with a part for each rank holds the parts in the order of the ranks, with no gaps, and
/// must have exactly their length. In the `v` forms, `counts` has the length of each part. What
/// only the root uses is ignored on the other ranks, and may be empty there.
impl Communicator<'_> {
    #[inline(always)]
    pub(crate) fn run(&self, name: &str, call: Collective<'_>) -> Result<()> {
        self.inner.run(name, call).map_err(Error)
    }

    /// Goes before the collective calls that `run` does not carry out.
    pub(crate) fn checked(&self, name: &str) -> Result<&muster_core::Communicator> {
        self.inner.checked(name).map_err(Error)
    }

    pub(crate) fn is_root(&self, root: usize) -> Result<bool> {
        let size = self.size();
        match root < size {
            true => Ok(root == self.rank()),
            false => Err(error!(
                Root,
                "there is no rank {root} among {size} to be the root"
            )),
        }
    }

    /// `MPI_Barrier`.
    pub fn barrier(&self) -> Result<()> {
        self.run("MPI_Barrier", Collective::Barrier)
    }

    /// `MPI_Ibarrier`.
    pub fn ibarrier<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<Request<'scope, ()>> {
        Ok(scope.adopt(self.inner.start("MPI_Barrier", Collective::Barrier)))
    }

    fn bcast_call<'a>(&self, recv: RecvBuffer<'a>, root: usize) -> Result<Collective<'a>> {
        Ok(match self.is_root(root)? {
            true => Collective::BcastRoot(recv.into_send()),
            false => Collective::Bcast { recv, root },
        })
    }

    /// `MPI_Bcast`: copies the root's `data` to every rank's.
    pub fn bcast<T: Element>(&self, data: &mut [T], root: usize) -> Result<()> {
        self.run("MPI_Bcast", self.bcast_call(incoming(data), root)?)
    }

    /// `MPI_Ibcast`. Waiting for the request gives `data` back.
    pub fn ibcast<'scope, T: Element>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        data: &'scope mut [T],
        root: usize,
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        // SAFETY: `data` goes to this broadcast alone, and the scope gets both.
        let (loan, data) = unsafe { Loan::new(data) };
        let operation = self.inner.start("MPI_Bcast", self.bcast_call(data, root)?);
        // SAFETY: the loan is of a `&'scope mut [T]`, and its operation is over.
        Ok(scope.adopt_with(operation, loan, |loan, _| Ok(unsafe { loan.redeem() })))
    }

    /// `MPI_Gather`: fills the root's `room` with every rank's `data`.
    pub fn gather<T: Element>(&self, data: &[T], room: &mut [T], root: usize) -> Result<()> {
        self.any_gather(data, room, Cut::Even(data.len()), root)
    }

    /// `MPI_Gatherv`.
    pub fn gatherv<T: Element>(
        &self,
        data: &[T],
        room: &mut [T],
        counts: &[usize],
        root: usize,
    ) -> Result<()> {
        self.any_gather(data, room, Cut::Counts(counts), root)
    }

    fn any_gather<T: Element>(
        &self,
        data: &[T],
        room: &mut [T],
        cut: Cut<'_>,
        root: usize,
    ) -> Result<()> {
        let (send, even) = (outgoing(data), matches!(cut, Cut::Even(_)));
        let name = if even { "MPI_Gather" } else { "MPI_Gatherv" };
        self.run(
            name,
            match self.is_root(root)? {
                true => Collective::GatherRoot {
                    send: Some(send),
                    recv: cut.incoming(room, self.size())?,
                },
                false => Collective::Gather { send, root, even },
            },
        )
    }

    /// `MPI_Scatter`: fills every rank's `room` with its part of the root's `data`.
    pub fn scatter<T: Element>(&self, data: &[T], room: &mut [T], root: usize) -> Result<()> {
        self.any_scatter(data, Cut::Even(room.len()), room, root)
    }

    /// `MPI_Scatterv`.
    pub fn scatterv<T: Element>(
        &self,
        data: &[T],
        counts: &[usize],
        room: &mut [T],
        root: usize,
    ) -> Result<()> {
        self.any_scatter(data, Cut::Counts(counts), room, root)
    }

    fn any_scatter<T: Element>(
        &self,
        data: &[T],
        cut: Cut<'_>,
        room: &mut [T],
        root: usize,
    ) -> Result<()> {
        let (recv, even) = (incoming(room), matches!(cut, Cut::Even(_)));
        let name = if even { "MPI_Scatter" } else { "MPI_Scatterv" };
        self.run(
            name,
            match self.is_root(root)? {
                true => Collective::ScatterRoot {
                    send: cut.outgoing(data, self.size())?,
                    recv: Some(recv),
                },
                false => Collective::Scatter { recv, root, even },
            },
        )
    }

    /// `MPI_Allgather`: fills every rank's `room` with every rank's `data`.
    pub fn allgather<T: Element>(&self, data: &[T], room: &mut [T]) -> Result<()> {
        self.run(
            "MPI_Allgather",
            Collective::Allgather {
                send: Some(outgoing(data)),
                recv: Cut::Even(data.len()).incoming(room, self.size())?,
            },
        )
    }

    /// `MPI_Allgatherv`.
    pub fn allgatherv<T: Element>(
        &self,
        data: &[T],
        room: &mut [T],
        counts: &[usize],
    ) -> Result<()> {
        self.run(
            "MPI_Allgatherv",
            Collective::Allgather {
                send: Some(outgoing(data)),
                recv: Cut::Counts(counts).incoming(room, self.size())?,
            },
        )
    }

    /// `MPI_Alltoall`: part `j` of rank `i`'s `data` becomes part `i` of rank `j`'s `room`.
    pub fn alltoall<T: Element>(&self, data: &[T], room: &mut [T]) -> Result<()> {
        let cut = Cut::Even(data.len() / self.size());
        self.run(
            "MPI_Alltoall",
            Collective::Alltoall {
                send: Some(cut.outgoing(data, self.size())?),
                recv: cut.incoming(room, self.size())?,
            },
        )
    }

    /// `MPI_Alltoallv`.
    pub fn alltoallv<T: Element>(
        &self,
        data: &[T],
        data_counts: &[usize],
        room: &mut [T],
        room_counts: &[usize],
    ) -> Result<()> {
        self.run(
            "MPI_Alltoallv",
            Collective::Alltoall {
                send: Some(Cut::Counts(data_counts).outgoing(data, self.size())?),
                recv: Cut::Counts(room_counts).incoming(room, self.size())?,
            },
        )
    }
}
