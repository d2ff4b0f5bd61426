//! Which ranks of a group share a node.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

/// A group's ranks, lined up node by node. A rank's position in that line is its *place*.
///
/// Nodes are numbered in the order of their lowest ranks, which are their *roots*.
pub(super) struct Nodes {
    /// The first place of each node, and then the number of ranks.
    starts: Vec<usize>,
    /// Absent if every rank is its own place, which keeps the usual case small.
    shuffle: Option<Shuffle>,
    are_even: bool,
}

struct Shuffle {
    rank_at: Vec<u32>,
    place_of: Vec<u32>,
}

impl Nodes {
    /// Takes a label for the node of each rank.
    pub(super) fn new(labels: impl Iterator<Item = impl Hash + Eq>) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |label| {
            let next = numbers.len();
            *numbers.entry(label).or_insert(next)
        };
        let node_of: Vec<usize> = labels.map(number).collect();
        let mut sizes = vec![0; numbers.len()];
        node_of.iter().for_each(|&node| sizes[node] += 1);
        let starts = running_totals(sizes.iter().copied());
        let shuffle = (!node_of.is_sorted()).then(|| {
            let mut next = starts.clone();
            let (mut rank_at, mut place_of) = (vec![0; node_of.len()], Vec::new());
            for (rank, &node) in node_of.iter().enumerate() {
                rank_at[next[node]] = rank as u32;
                place_of.push(next[node] as u32);
                next[node] += 1;
            }
            Shuffle { rank_at, place_of }
        });
        Self {
            starts,
            shuffle,
            are_even: sizes.iter().all(|&size| size == sizes[0]),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether each node's ranks follow each other.
    pub(super) fn are_consecutive(&self) -> bool {
        self.shuffle.is_none()
    }

    /// Whether all nodes have as many ranks.
    pub(super) fn are_even(&self) -> bool {
        self.are_even
    }

    pub(super) fn places(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    /// The node of `rank`, and its position among that node's ranks.
    pub(super) fn locate(&self, rank: usize) -> (usize, usize) {
        let place = (self.shuffle.as_ref()).map_or(rank, |it| it.place_of[rank] as usize);
        let node = self.starts.partition_point(|&start| start <= place) - 1;
        (node, place - self.starts[node])
    }

    pub(super) fn rank_at(&self, place: usize) -> usize {
        (self.shuffle.as_ref()).map_or(place, |it| it.rank_at[place] as usize)
    }

    /// All ranks, in the order of their places.
    pub(super) fn ranks(&self) -> impl Iterator<Item = usize> {
        (0..self.starts[self.count()]).map(|place| self.rank_at(place))
    }

    pub(super) fn members(&self, node: usize) -> impl Iterator<Item = usize> {
        self.places(node).map(|place| self.rank_at(place))
    }

    pub(super) fn root(&self, node: usize) -> usize {
        self.rank_at(self.starts[node])
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(|node| self.root(node))
    }
}

/// Where each of these lengths starts when they follow each other, and where the last one ends.
pub(super) fn running_totals(lens: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut total = 0;
    let ends = lens.map(|len| {
        total += len;
        total
    });
    std::iter::once(0).chain(ends).collect()
}
