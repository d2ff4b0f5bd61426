//! The message algorithms against naive results, for every size up to 17, with no process.

mod across_nodes;
mod between_groups;
mod compressed;
mod graph;
mod movement;
mod node_aware;
mod protocol;
mod reductions;
mod world;

use super::schedule::Route;
use super::{Collective, Operands, Parts, RecvParts, Reducer, SendParts};
use crate::datatype::Constructor;
use crate::{Datatype, Op, RecvBuffer, SendBuffer};
use world::FakeWire;

const SIZES: std::ops::RangeInclusive<usize> = 1..=17;
/// What a buffer holds where nothing may be written.
const GAP: u64 = 0xdead;

/// What `from` has for `to`.
fn words(from: usize, to: usize, count: usize) -> Vec<u64> {
    let first = (from as u64) << 48 | (to as u64) << 32;
    (first..first + count as u64).collect()
}

/// Words in a buffer that is dense on some ranks and has gaps on others.
struct Data {
    memory: Vec<u64>,
    stride: usize,
}

impl Data {
    fn new(rank: usize, words: &[u64]) -> Self {
        let mut data = Self::blank(rank, words.len());
        data.memory
            .iter_mut()
            .step_by(data.stride)
            .zip(words)
            .for_each(|(to, from)| *to = *from);
        data
    }

    fn blank(rank: usize, count: usize) -> Self {
        let stride = if rank % 3 == 1 { 2 } else { 1 };
        let memory = vec![GAP; count * stride];
        Self { memory, stride }
    }

    fn words(&self) -> Vec<u64> {
        assert!(self.stride == 1 || self.memory.chunks(2).all(|pair| pair[1] == GAP));
        self.memory.iter().copied().step_by(self.stride).collect()
    }

    fn recv(&mut self) -> RecvBuffer<'_> {
        let datatype = Datatype::new(Constructor::Resized {
            old: Datatype::UINT64_T,
            lower_bound: 0,
            extent: 8 * self.stride as isize,
        });
        let datatype = datatype.unwrap();
        datatype.commit();
        let count = self.memory.len() / self.stride;
        // SAFETY: the memory holds the elements, and is borrowed.
        unsafe { RecvBuffer::from_raw(self.memory.as_mut_ptr().cast(), count, datatype) }.unwrap()
    }

    fn send(&mut self) -> SendBuffer<'_> {
        self.recv().into_send()
    }

    fn recv_parts(&mut self, counts: &Counts) -> RecvParts<'_> {
        counts.cut(self.recv())
    }

    fn send_parts(&mut self, counts: &Counts) -> SendParts<'_> {
        counts.cut(self.send())
    }
}

/// The number of words in each part.
struct Counts {
    each: Vec<usize>,
    even: bool,
}

impl Counts {
    /// Uneven counts include zeros. Those of two ranks for each other are equal.
    fn new(parts: usize, count: usize, even: bool, shift: usize) -> Self {
        let factor = |part| if even { 1 } else { (part + shift) % 3 };
        let each = (0..parts).map(|part| factor(part) * count).collect();
        Self { each, even }
    }

    fn total(&self) -> usize {
        self.each.iter().sum()
    }

    /// All the parts, given the sender and receiver of each.
    fn words(&self, ends: impl Fn(usize) -> (usize, usize)) -> Vec<u64> {
        let part = |(index, &count)| words(ends(index).0, ends(index).1, count);
        self.each.iter().enumerate().flat_map(part).collect()
    }

    fn cut<B: super::Buffer>(&self, whole: B) -> Parts<B> {
        if self.even {
            return Parts::split(whole, self.each.len());
        }
        Parts::ranges(&whole, super::reduce::slices_of(&self.each).into_iter())
    }
}

/// Neither commutative nor associative, so its result shows the order of a reduction.
fn mix(left: u64, right: u64) -> u64 {
    left.rotate_left(7)
        .wrapping_add(right.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn mixing(data: &SendBuffer<'_>) -> Reducer {
    mixing_as(false, data)
}

fn mixing_as(claims_to_commute: bool, data: &SendBuffer<'_>) -> Reducer {
    let op = Op::new(claims_to_commute, |input, inout| {
        let (left, mut right) = (input.to_vec().unwrap(), inout.as_send().to_vec().unwrap());
        for (left, right) in left.as_chunks().0.iter().zip(right.as_chunks_mut().0) {
            *right = mix(u64::from_ne_bytes(*left), u64::from_ne_bytes(*right)).to_ne_bytes();
        }
        inout.unpack(0, &right);
    });
    Reducer::new(&op, data).unwrap()
}

/// The definition of the order: the operands, split at a power of two.
fn binomial(operands: &[Vec<u64>]) -> Vec<u64> {
    if let [only] = operands {
        return only.clone();
    }
    let (left, right) = operands.split_at(operands.len().next_power_of_two() / 2);
    let pairs = binomial(left).into_iter().zip(binomial(right));
    pairs.map(|(left, right)| mix(left, right)).collect()
}

fn reduced(ranks: std::ops::Range<usize>, count: usize) -> Vec<u64> {
    binomial(&Vec::from_iter(ranks.map(|rank| words(rank, 0, count))))
}

/// Without `recv`, in place.
fn operands<'a>(send: &'a mut Data, recv: Option<&'a mut Data>) -> Operands<'a> {
    let own = send.recv();
    Operands {
        reducer: mixing(&own.as_send()),
        // SAFETY: the operands borrow the memory, and may be the same.
        send: unsafe { own.alias() }.into_send(),
        recv: recv.map_or(own, Data::recv),
    }
}

async fn run(route: &Route<FakeWire>, mut call: Collective<'_>) {
    route.run(&mut call).await.unwrap();
}

/// One rank's part in a gather and in the scatter that undoes it, with the checks of both.
async fn gather_and_scatter_back(
    route: &Route<FakeWire>,
    rank: usize,
    root: usize,
    counts: &Counts,
    even: bool,
) {
    let own = words(rank, 0, counts.each[rank]);
    let (mut mine, mut back) = (Data::new(rank, &own), Data::blank(rank, own.len()));
    let (send, recv) = (mine.send(), back.recv());
    if rank == root {
        let mut all = Data::blank(rank + 1, counts.total());
        let (send, parts) = (Some(send), all.recv_parts(counts));
        run(route, Collective::GatherRoot { send, recv: parts }).await;
        assert_eq!(all.words(), counts.words(|rank| (rank, 0)));
        let (send, recv) = (all.send_parts(counts), Some(recv));
        run(route, Collective::ScatterRoot { send, recv }).await;
    } else {
        run(route, Collective::Gather { send, root, even }).await;
        run(route, Collective::Scatter { recv, root, even }).await;
    }
    assert_eq!(back.words(), own);
}
