//! A standard call as edges, each of which takes one part from a rank to another.

use super::{Load, Mode};
use crate::collective::exchange::{doublings, relays_parts};
use crate::collective::link::same_len;
use crate::collective::nodes::{Nodes, running_totals};
use crate::collective::{Collective, Neighbours, RecvParts, SendParts};
use crate::{PROC_NULL, Result, SendBuffer};

/// The calls of one pattern on one communicator all have the same edges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    Neighbours,
    /// All to all, with parts of one length.
    Even,
    Varied,
}

impl Pattern {
    pub const COUNT: usize = 3;

    pub fn of(call: &Collective<'_>) -> Option<Self> {
        Exchange::of(call).map(|exchange| exchange.pattern())
    }
}

/// One rank's arguments.
pub(super) struct Exchange<'c> {
    /// Absent for `MPI_IN_PLACE`.
    send: Option<&'c SendParts<'c>>,
    pub recv: &'c RecvParts<'c>,
    neighbours: Option<&'c Neighbours>,
}

impl<'c> Exchange<'c> {
    pub fn of(call: &'c Collective<'c>) -> Option<Self> {
        let (send, recv, neighbours) = match call {
            Collective::Alltoall { send, recv } => (send.as_ref(), recv, None),
            Collective::Neighbour {
                send,
                recv,
                neighbours,
            } => (Some(send), recv, Some(neighbours)),
            _ => return None,
        };
        Some(Self {
            send,
            recv,
            neighbours,
        })
    }

    pub fn pattern(&self) -> Pattern {
        match self.neighbours {
            Some(_) => Pattern::Neighbours,
            None if self.recv.is_even() => Pattern::Even,
            None => Pattern::Varied,
        }
    }

    /// The length of every part, if all ranks know it.
    pub fn even_len(&self) -> Option<usize> {
        (self.pattern() == Pattern::Even).then(|| self.recv.view(0).len())
    }

    pub fn is_in_place(&self) -> bool {
        self.send.is_none()
    }

    /// Whether it goes directly whatever the figures say. Relayed in place, it would copy all its
    /// long parts aside at once, and no rank knows whether another has any.
    pub fn stays_direct(&self, mode: Mode) -> bool {
        mode == Mode::Auto && self.is_in_place() && self.pattern() == Pattern::Varied
    }

    /// Whether a part of this length is mentioned at all. Repeated edges are told apart by their
    /// order, so neighbours need the empty ones too.
    pub fn counts(&self, len: usize) -> bool {
        len > 0 || self.neighbours.is_some()
    }

    pub fn outgoing(&self, edge: Edge) -> SendBuffer<'c> {
        match self.send {
            Some(send) => send.view(edge.part()),
            None => self.recv.view(edge.part()),
        }
    }

    /// Receives a part that has been staged.
    pub fn store(&self, edge: Edge, bytes: &[u8]) -> Result<()> {
        let mut room = self.recv.part(edge.part());
        room.copy_from(&SendBuffer::from_bytes(bytes))?;
        self.check_len(edge, bytes.len())
    }

    /// Refuses a part that is too short, where the direct exchange does.
    pub fn check_len(&self, edge: Edge, len: usize) -> Result<()> {
        match self.neighbours.is_none() && self.recv.is_exact() {
            true => same_len(len, self.recv.view(edge.part()).len()),
            false => Ok(()),
        }
    }

    /// The part that stays, which among all ranks is no edge.
    pub fn keep_own_part(&self, rank: usize) -> Result<()> {
        match self.send.filter(|_| self.neighbours.is_none()) {
            Some(send) => self.recv.part(rank).copy_from(&send.view(rank)),
            None => Ok(()),
        }
    }

    /// Adds the parts of up to `longest` bytes to `load`.
    pub fn weigh(&self, edges: &Edges, longest: usize, ranks: usize, load: &mut Load) {
        let before = load.messages;
        for &edge in &edges.outgoing.edges {
            let len = self.outgoing(edge).len();
            if self.counts(len) && len <= longest {
                load.add_message(edge.node());
                load.add_bytes(edge.node(), len);
            }
        }
        let most = before.saturating_add(self.most_messages(ranks));
        load.messages = load.messages.min(most);
    }

    /// A limit on the messages of one rank in the direct exchange, which may pass parts on.
    pub fn most_messages(&self, ranks: usize) -> u64 {
        match self.even_len() {
            Some(_) if relays_parts(self.recv, ranks) => doublings(ranks).count() as u64,
            Some(0) => 0,
            _ => u64::MAX,
        }
    }
}

/// This rank's part, and the rank at the other end.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    part: u32,
    rank: u32,
    node: u32,
    position: u32,
}

impl Edge {
    pub(crate) fn part(self) -> usize {
        self.part as usize
    }

    pub(crate) fn rank(self) -> usize {
        self.rank as usize
    }

    pub(crate) fn node(self) -> usize {
        self.node as usize
    }

    /// That of the rank on its node.
    pub(crate) fn position(self) -> usize {
        self.position as usize
    }
}

/// Edges in groups. Those of one rank follow each other, in the order of the call.
pub(super) struct Grouped {
    edges: Vec<Edge>,
    starts: Vec<usize>,
}

impl Grouped {
    fn by(key: fn(Edge) -> usize, mut edges: Vec<Edge>) -> Self {
        edges.sort_by_key(|&edge| (key(edge), edge.position));
        let groups = edges.chunk_by(|&a, &b| key(a) == key(b));
        let starts = running_totals(groups.map(<[_]>::len));
        Self { edges, starts }
    }

    pub fn group(&self, index: usize) -> &[Edge] {
        &self.edges[self.starts[index]..self.starts[index + 1]]
    }

    pub fn groups(&self) -> impl Iterator<Item = &[Edge]> {
        (0..self.starts.len() - 1).map(|index| self.group(index))
    }
}

pub(super) struct Edges {
    /// By target node: a parcel each.
    pub(crate) outgoing: Grouped,
    /// By source.
    pub(crate) incoming: Grouped,
    /// Those within the node, outgoing and incoming, unless they are staged too.
    pub(crate) near: [Vec<Edge>; 2],
    /// This rank's node, and its position there.
    pub(crate) home: usize,
    pub(crate) position: usize,
}

impl Edges {
    pub(crate) fn new(
        exchange: &Exchange<'_>,
        nodes: &Nodes,
        rank: usize,
        stages_near: bool,
    ) -> Self {
        let (home, position) = nodes.locate(rank);
        let edge = |part: usize, rank: usize| {
            let (node, position) = nodes.locate(rank);
            let [part, rank, node, position] = [part, rank, node, position].map(|it| it as u32);
            Edge {
                part,
                rank,
                node,
                position,
            }
        };
        let listed = |ranks: &[i32], flip: usize| {
            let parts = (0..ranks.len()).map(|part| part ^ flip);
            let real = parts.filter(|&part| ranks[part] != PROC_NULL);
            real.map(|part| edge(part, ranks[part] as usize)).collect()
        };
        let all = || {
            let others = nodes.ranks().filter(|&other| other != rank);
            others.map(|other| edge(other, other)).collect()
        };
        let mut sides: [Vec<Edge>; 2] = match exchange.neighbours {
            // As in the direct exchange, what a grid's rank sends first comes from above.
            Some(it) => [
                listed(&it.destinations, 0),
                listed(&it.sources, it.is_cartesian.into()),
            ],
            None => [all(), all()],
        };
        let is_apart = |edge: &mut Edge| !stages_near && edge.node() == home;
        let near = (sides.each_mut()).map(|edges| edges.extract_if(.., is_apart).collect());
        let [outgoing, incoming] = sides;
        Self {
            outgoing: Grouped::by(Edge::node, outgoing),
            incoming: Grouped::by(Edge::rank, incoming),
            near,
            home,
            position,
        }
    }

    pub(crate) fn weigh_one_byte_each(&self, load: &mut Load) {
        for edge in &self.outgoing.edges {
            load.add_message(edge.node());
            load.add_bytes(edge.node(), 1);
        }
    }

    pub(crate) fn sources(&self) -> Vec<usize> {
        self.incoming.groups().map(|it| it[0].rank()).collect()
    }
}
