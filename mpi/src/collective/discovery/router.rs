//! Which way a letter goes. A rank decides alone, from the letter and the map of nodes.

use super::super::node_aware::{Mode, Steps};
use super::super::nodes::Nodes;
use super::Letter;

/// Under `auto` a longer letter goes directly, for relaying it would cost more than its message.
pub(super) const LONGEST_RELAYED_LETTER: usize = 8 << 10;

#[derive(Clone, Copy)]
pub(super) enum Leg {
    /// Within the sender's node.
    Gather,
    /// Between nodes.
    Cross,
    /// Within the receiver's node.
    Scatter,
}

pub(super) struct Router<'a> {
    nodes: &'a Nodes,
    rank: usize,
    home: usize,
    /// Of this rank among those of its node.
    position: usize,
    mode: Mode,
}

impl<'a> Router<'a> {
    pub(super) fn new(nodes: &'a Nodes, rank: usize, mode: Mode) -> Self {
        let (home, position) = nodes.locate(rank);
        Self {
            nodes,
            rank,
            home,
            position,
            mode,
        }
    }

    /// The rank that has `letter` after `leg`, if this one has it before.
    pub(super) fn hop(&self, leg: Leg, letter: &Letter<'_>) -> usize {
        let target = self.nodes.locate(letter.destination).0;
        if target == self.home {
            return letter.destination;
        }
        let mode = match self.mode {
            _ if letter.source() != self.rank => Mode::Forced(Steps::Three),
            Mode::Auto if letter.data().len() > LONGEST_RELAYED_LETTER => Mode::Off,
            Mode::Auto => Mode::Forced(Steps::Three),
            chosen => chosen,
        };
        match (leg, mode) {
            // The sum spreads a node's partners over its ranks, and gives both directions of a pair
            // of like nodes one connection.
            (Leg::Gather, Mode::Forced(Steps::Three)) => self.member(self.home, self.home + target),
            (Leg::Gather, _) => self.rank,
            (_, Mode::Off) => letter.destination,
            _ => self.member(target, self.position),
        }
    }

    /// Positions past a node's last rank wrap around.
    fn member(&self, node: usize, position: usize) -> usize {
        let places = self.nodes.places(node);
        self.nodes.rank_at(places.start + position % places.len())
    }
}
