//! One rank's data for a case, and what it should receive, which is computed without MPI.

use muster_bench_kit::mpi::Element;
use muster_bench_kit::{Error, Result};

use crate::case::Case;

/// They are integers, so sums are exact and no lossy codec applies.
pub(crate) trait Value: Element + Eq {
    /// It is never 0, which marks what has not arrived.
    fn of(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
}

macro_rules! values {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn of(bits: u64) -> Self {
                ((bits >> 32) as Self).max(1)
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

values!(u8, u32);

fn scrambled(bits: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let bits = bits.wrapping_add(1).wrapping_mul(GOLDEN_RATIO);
    (bits ^ (bits >> 32)).wrapping_mul(GOLDEN_RATIO)
}

/// Its values depend on the sender, the place and the length, so no other block passes for it.
fn block<T: Value>(sender: usize, place: usize, count: usize) -> impl Iterator<Item = T> {
    let add = |seed: u64, part: usize| scrambled(seed.wrapping_add(part as u64));
    let seed = [sender, place, count].into_iter().fold(0, add);
    (0..count).map(move |index| T::of(add(seed, index)))
}

pub(crate) struct Buffers<T> {
    /// The values in a block.
    pub(crate) count: usize,
    pub(crate) data: Vec<T>,
    pub(crate) room: Vec<T>,
    expected: Vec<T>,
}

/// What [`Buffers::new`] takes.
pub(crate) fn bytes_needed(case: &Case, rank: usize, ranks: usize) -> u64 {
    let (sent, received) = case.blocks(rank, ranks);
    (sent + 2 * received) as u64 * case.size
}

impl<T: Value> Buffers<T> {
    pub(crate) fn new(case: &Case, rank: usize, ranks: usize) -> Self {
        let count = case.size as usize / size_of::<T>();
        let (sent, received) = case.blocks(rank, ranks);
        let mut data = Vec::with_capacity(sent * count);
        (0..sent).for_each(|place| data.extend(block::<T>(rank, place, count)));
        let mut expected = vec![T::default(); received * count];
        for index in 0..received {
            let (senders, place) = match case.origin(rank, index) {
                Some((sender, place)) => (sender..sender + 1, place),
                None => (0..ranks, 0),
            };
            for sender in senders {
                let sums = expected[index * count..].iter_mut();
                for (sum, term) in sums.zip(block::<T>(sender, place, count)) {
                    *sum = sum.plus(term);
                }
            }
        }
        Self {
            count,
            data,
            room: vec![T::default(); expected.len()],
            expected,
        }
    }

    pub(crate) fn clear(&mut self) {
        self.room.fill(T::default());
    }

    pub(crate) fn check(&self, case: &Case, rank: usize) -> Result<()> {
        if self.room == self.expected {
            return Ok(());
        }
        let pairs = self.room.iter().zip(&self.expected);
        let offset = pairs.take_while(|(got, due)| got == due).count() * size_of::<T>();
        Err(Error::Failure(format!(
            "wrong data in {case}: what rank {rank} has received differs at offset {offset}"
        )))
    }
}
