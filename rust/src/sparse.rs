//! Muster's extensions for sparse patterns, which docs/extensions.md describes.

use std::fmt;
use std::marker::PhantomData;
use std::slice;

use muster_core::Info;
use muster_core::collective::{self, IndexedEdge, IndexedPattern, IndexedSide, Letter};

use crate::element::{Cut, incoming, outgoing};
use crate::error::{Error, error};
use crate::request::Loan;
use crate::{Communicator, Element, Request, Result, Scope};

/// Collectives for patterns in which a rank talks to few others. They are not in the standard.
///
/// Each takes lists of pairs: a rank, and what concerns it. A rank may be listed more than once.
/// A bad list on one rank makes the call fail on all.
impl Communicator<'_> {
    /// `MPIX_Sparse_alltoall`: sends each value to its rank, which need not expect it. It gives
    /// the values that were sent to this rank, with their sources in ascending order.
    pub fn sparse_alltoall<T: Element>(&self, values: &[(usize, T)]) -> Result<Vec<(usize, T)>> {
        let parts = values.iter().map(|(to, it)| (*to, slice::from_ref(it)));
        let value = |letter: &Letter<'_>| match elements_of(letter)? {
            (source, values) if values.len() == 1 => Ok((source, values[0])),
            (source, values) => Err(error!(
                Truncate,
                "rank {source} sent {} values in place of one",
                values.len()
            )),
        };
        self.discover(parts)?.iter().map(value).collect()
    }

    /// `MPIX_Sparse_alltoallv`: like [`sparse_alltoall`](Self::sparse_alltoall), for parts of any
    /// length.
    pub fn sparse_alltoallv<T: Element>(
        &self,
        parts: &[(usize, impl AsRef<[T]>)],
    ) -> Result<Vec<(usize, Vec<T>)>> {
        let parts = parts.iter().map(|(to, part)| (*to, part.as_ref()));
        self.discover(parts)?.iter().map(elements_of).collect()
    }

    fn discover<'a, T: Element>(
        &self,
        parts: impl Iterator<Item = (usize, &'a [T])>,
    ) -> Result<Vec<Letter<'a>>> {
        let parts = parts.map(|(to, part)| (to, outgoing(part))).collect();
        let team = self.checked("MPIX_Sparse_alltoall(v)")?.team();
        team.discover(Ok(parts), &Info::new()).map_err(Error)
    }

    /// `MPIX_Neighbor_alltoallv_indexed_init`: plans an exchange in which this rank `sends` each
    /// listed rank the values with these indices, and `receives` likewise.
    ///
    /// Both ends of an edge list the same indices in the same order. Equal indices of one sender
    /// promise equal values, and such a value crosses to another node only once.
    pub fn indexed_exchange<T: Element>(
        &self,
        sends: &[(usize, impl AsRef<[usize]>)],
        receives: &[(usize, impl AsRef<[usize]>)],
    ) -> Result<IndexedExchange<'_, T>> {
        let (send, recv) = (side::<T>(sends), side::<T>(receives));
        let counts = |it: &IndexedSide| it.edges.iter().map(|it| it.indices.len()).collect();
        let (data_counts, room_counts) = (counts(&send), counts(&recv));
        let pattern = IndexedPattern {
            send,
            recv,
            is_cartesian: false,
        };
        let team = self.checked("MPIX_Neighbor_alltoallv_indexed_init")?.team();
        let inner = team.plan_indexed(Ok(pattern), &Info::new());
        Ok(IndexedExchange {
            inner: inner.map_err(Error)?,
            data_counts,
            room_counts,
            borrow: PhantomData,
        })
    }
}

fn elements_of<T: Element>(letter: &Letter<'_>) -> Result<(usize, Vec<T>)> {
    let (source, data, size) = (letter.source(), letter.data(), size_of::<T>());
    if data.len() % size != 0 {
        return Err(error!(
            Truncate,
            "rank {source} sent {} bytes, which are no whole number of elements of {size}",
            data.len()
        ));
    }
    let mut elements = vec![T::default(); data.len() / size];
    incoming(&mut elements).copy_from(&data).map_err(Error)?;
    Ok((source, elements))
}

fn side<T>(edges: &[(usize, impl AsRef<[usize]>)]) -> IndexedSide {
    let edges = edges.iter().map(|(rank, indices)| IndexedEdge {
        rank: Some(*rank),
        indices: indices.as_ref().iter().map(|&it| it as i64).collect(),
    });
    IndexedSide {
        edges: edges.collect(),
        element_size: size_of::<T>(),
    }
}

/// An exchange that is planned once, by [`Communicator::indexed_exchange`], and run many times.
/// Every member of the communicator runs it equally often.
///
/// In each run, `data` has a value for every index of `sends`, in the order of that list, and
/// `room` gets one for every index of `receives`.
pub struct IndexedExchange<'comm, T> {
    inner: collective::IndexedExchange,
    data_counts: Vec<usize>,
    room_counts: Vec<usize>,
    borrow: PhantomData<(&'comm Communicator<'comm>, T)>,
}

impl<T: Element> IndexedExchange<'_, T> {
    /// Runs it once.
    pub fn run(&mut self, data: &[T], room: &mut [T]) -> Result<()> {
        let (data_counts, room_counts) = (&self.data_counts, &self.room_counts);
        let send = Cut::Counts(data_counts).outgoing(data, data_counts.len())?;
        let recv = Cut::Counts(room_counts).incoming(room, room_counts.len())?;
        self.inner.run(&send, &recv).map_err(Error)
    }

    /// `MPI_Start`. Waiting for the request gives `room` back.
    ///
    /// The scope borrows the exchange too, so two runs cannot overlap:
    ///
    /// ```compile_fail,E0499
    /// # let session = muster::Session::new()?;
    /// # let world = session.world("example")?;
    /// let mut exchange = world.indexed_exchange(&[(0, [7])], &[(0, [7])])?;
    /// let (mut first, mut second) = ([0.0], [0.0]);
    /// muster::scope(|scope| {
    ///     exchange.start(scope, &[1.0], &mut first)?;
    ///     exchange.start(scope, &[2.0], &mut second)?;
    ///     Ok(())
    /// })?;
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn start<'scope>(
        &'scope mut self,
        scope: &'scope Scope<'scope, '_>,
        data: &'scope [T],
        room: &'scope mut [T],
    ) -> Result<Request<'scope, &'scope mut [T]>> {
        let (data_counts, room_counts) = (&self.data_counts, &self.room_counts);
        // SAFETY: `room` goes to this run alone, and the scope gets both.
        let (loan, whole) = unsafe { Loan::new(room) };
        // SAFETY: the scope ends the run before the borrows of the two slices end.
        let (data, room) = unsafe {
            (
                slice::from_raw_parts(data.as_ptr(), data.len()),
                slice::from_raw_parts_mut(whole.origin().cast::<T>(), whole.count()),
            )
        };
        let send = Cut::Counts(data_counts).outgoing(data, data_counts.len())?;
        let recv = Cut::Counts(room_counts).incoming(room, room_counts.len())?;
        let operation = self.inner.start(send, recv).map_err(Error)?;
        // SAFETY: the loan is of a `&'scope mut [T]`, and its operation is over.
        Ok(scope.adopt_with(operation, loan, |loan, _| Ok(unsafe { loan.redeem() })))
    }
}

impl<T> fmt::Debug for IndexedExchange<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("IndexedExchange");
        fields.finish_non_exhaustive()
    }
}
