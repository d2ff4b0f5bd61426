//! The ranks of an MPI job, as the sparse matrices see them.

use muster_bench_kit::mpi::{Comm, Op};
use muster_sparse::{Channel, Edge, Team};

use crate::exchange::Exchange;

pub(crate) struct World<'a>(pub(crate) &'a Comm);

impl Team for World<'_> {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn all_gather(&self, word: u64) -> Vec<u64> {
        let mut words = vec![0; self.size()];
        self.0.allgather(&[word], &mut words);
        words
    }

    fn all_to_all(&self, words: &[u64]) -> Vec<u64> {
        let mut received = vec![0; self.size()];
        self.0.alltoall(words, &mut received);
        received
    }

    fn exchange(&self, targets: &[Edge], outgoing: &[u64], sources: &[Edge]) -> Vec<u64> {
        let mut exchange = Exchange::point_to_point(self.0, targets, sources);
        exchange.outgoing().copy_from_slice(outgoing);
        exchange.start();
        exchange.wait().into()
    }

    fn sum(&self, count: usize) -> usize {
        self.0.combine(count as u64, Op::Sum) as usize
    }
}
