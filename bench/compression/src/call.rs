//! One rank's buffers for an operation, the MPI call on them, and the errors in what has arrived.

use std::ops::Range;

use muster_bench_kit::Result;
use muster_bench_kit::mpi::{Comm, Element, Op, Parts};
use muster_compress::Errors;

use crate::data::Precision;
use crate::operation::{Operation, Pattern, ROOT};
use crate::shared_file::{SharedFile, chunks};

pub(crate) trait Value: Element + Into<f64> {
    const PRECISION: Precision;
    fn narrowed(value: f64) -> Self;
}

impl Value for f32 {
    const PRECISION: Precision = Precision::Float;
    fn narrowed(value: f64) -> Self {
        value as f32
    }
}

impl Value for f64 {
    const PRECISION: Precision = Precision::Double;
    fn narrowed(value: f64) -> Self {
        value
    }
}

pub(crate) struct Call<T> {
    operation: Operation,
    data: Vec<T>,
    data_parts: Parts,
    room: Vec<T>,
    room_parts: Parts,
    /// Where the data set has what should arrive.
    expected: Vec<Range<u64>>,
}

impl<T: Value> Call<T> {
    pub(crate) fn prepare(pattern: &Pattern, rank: usize, file: &SharedFile) -> Result<Self> {
        let (sent, expected) = (pattern.sent(rank), pattern.received(rank));
        let [data_length, room_length] = pattern.buffer_lengths(rank);
        let mut data = Vec::with_capacity(data_length as usize);
        for chunk in sent.iter().flat_map(chunks) {
            data.extend(file.read(chunk)?.into_iter().map(T::narrowed));
        }
        // A sum has one part, however many terms.
        let parts = |of: &[Range<u64>]| match pattern.operation.is_sum() {
            true => Parts::default(),
            false => Parts::new(of.iter().map(|it| (it.end - it.start) as usize)),
        };
        Ok(Self {
            operation: pattern.operation,
            data,
            data_parts: parts(&sent),
            room: vec![T::default(); room_length as usize],
            room_parts: parts(&expected),
            expected,
        })
    }

    /// A value that does not arrive will count as wrong.
    pub(crate) fn clear(&mut self) {
        self.room.fill(T::narrowed(f64::NAN));
    }

    pub(crate) fn make(&mut self, comm: &Comm) {
        let Self {
            data,
            data_parts,
            room,
            room_parts,
            ..
        } = self;
        let (rank, last) = (comm.rank(), comm.size() - 1);
        match self.operation {
            Operation::P2p if rank == ROOT => {
                comm.send(data, last);
                comm.receive(room, last);
            }
            Operation::P2p if rank == last => {
                comm.receive(room, ROOT);
                comm.send(data, ROOT);
            }
            Operation::P2p => {}
            Operation::Alltoall => comm.alltoall(data, room),
            Operation::Alltoallv => comm.alltoallv(data, data_parts, room, room_parts),
            Operation::Allgather => comm.allgather(data, room),
            Operation::Allgatherv => comm.allgatherv(data, room, room_parts),
            Operation::Bcast => comm.broadcast(if rank == ROOT { data } else { room }, ROOT),
            Operation::Gather => comm.gather(data, room, ROOT),
            Operation::Scatter => comm.scatter(data, room, ROOT),
            Operation::Reduce => comm.reduce(data, room, Op::Sum, ROOT),
            Operation::Allreduce => comm.allreduce(data, room, Op::Sum),
        }
    }

    pub(crate) fn errors(&self, file: &SharedFile) -> Result<Errors> {
        let (mut errors, mut actual) = (Errors::default(), self.room.iter().map(|&it| it.into()));
        if self.operation.is_sum() {
            for chunk in chunks(&(0..self.room.len() as u64)) {
                errors.extend(self.sums(chunk, file)?.zip(&mut actual));
            }
        } else {
            for chunk in self.expected.iter().flat_map(chunks) {
                errors.extend(file.read(chunk)?.into_iter().zip(&mut actual));
            }
        }
        Ok(errors)
    }

    fn sums(&self, part: Range<u64>, file: &SharedFile) -> Result<impl Iterator<Item = f64>> {
        let mut sums = vec![Sum::default(); (part.end - part.start) as usize];
        for term in &self.expected {
            let values = file.read(term.start + part.start..term.start + part.end)?;
            sums.iter_mut()
                .zip(values)
                .for_each(|(sum, value)| sum.add(value));
        }
        Ok(sums.into_iter().map(|sum| T::PRECISION.round(sum.total())))
    }
}

/// A compensated sum, so that the expected value has far less rounding in it than the library's.
#[derive(Clone, Copy, Default)]
struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        let next = self.rounded + term;
        let taken = next - self.rounded;
        self.lost += (self.rounded - (next - taken)) + (term - taken);
        self.rounded = next;
    }

    fn total(self) -> f64 {
        if self.lost.is_finite() {
            self.rounded + self.lost
        } else {
            self.rounded
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(terms: &[f64]) -> f64 {
        let mut sum = Sum::default();
        terms.iter().for_each(|&term| sum.add(term));
        sum.total()
    }

    #[test]
    fn an_expected_sum_keeps_small_terms_and_infinities() {
        assert_eq!(total(&[1.0, 1e100, 1.0, -1e100]), 2.0);
        assert_eq!(total(&[1.0, f64::INFINITY]), f64::INFINITY);
    }
}
