//! Which two ranks exchange messages.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pair {
    /// The first sends first, and holds the clock.
    pub(crate) ranks: [usize; 2],
    pub(crate) is_across_nodes: bool,
}

impl Pair {
    /// The first pair within a node and the first across nodes, where there is one. `nodes` has the
    /// node of each rank.
    pub(crate) fn choose(nodes: &[usize]) -> Vec<Self> {
        let find = |is_across_nodes: bool| {
            (0..nodes.len()).find_map(|first| {
                let fits = |&other: &usize| (nodes[other] != nodes[first]) == is_across_nodes;
                let second = (first + 1..nodes.len()).find(fits)?;
                Some(Self {
                    ranks: [first, second],
                    is_across_nodes,
                })
            })
        };
        [false, true].into_iter().filter_map(find).collect()
    }

    /// `None` if the rank is not of this pair.
    pub(crate) fn peer_of(self, rank: usize) -> Option<usize> {
        let place = self.ranks.iter().position(|&it| it == rank)?;
        Some(self.ranks[1 - place])
    }

    pub(crate) fn name(self) -> &'static str {
        match self.is_across_nodes {
            true => "across nodes",
            false => "within a node",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_found_however_the_ranks_are_dealt() {
        let pairs = |nodes: &[usize]| {
            let pairs = Pair::choose(nodes).into_iter();
            Vec::from_iter(pairs.map(|it| (it.ranks, it.is_across_nodes)))
        };
        assert_eq!(pairs(&[0, 0, 0]), [([0, 1], false)]);
        assert_eq!(pairs(&[0, 1, 2]), [([0, 1], true)]);
        assert_eq!(pairs(&[0, 0, 1, 1]), [([0, 1], false), ([0, 2], true)]);
        assert_eq!(pairs(&[0, 1, 2, 1]), [([1, 3], false), ([0, 1], true)]);
    }
}
