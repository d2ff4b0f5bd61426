//! What one row of a table measures, and who sends what to whom in it.

use std::fmt;

use muster_bench_kit::bytes;
use serde::{Deserialize, Serialize};

use crate::pair::Pair;

pub(crate) const ROOT: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Operation {
    PingPong,
    OneWay,
    BothWays,
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
}

use Operation::*;

impl Operation {
    pub(crate) const COLLECTIVES: [Self; 8] = [
        Barrier, Bcast, Reduce, Allreduce, Gather, Scatter, Allgather, Alltoall,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            PingPong => "ping-pong",
            OneWay => "one-way",
            BothWays => "both-ways",
            Barrier => "barrier",
            Bcast => "bcast",
            Reduce => "reduce",
            Allreduce => "allreduce",
            Gather => "gather",
            Scatter => "scatter",
            Allgather => "allgather",
            Alltoall => "alltoall",
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Case {
    pub(crate) operation: Operation,
    /// `None` for a collective.
    pub(crate) pair: Option<Pair>,
    /// The bytes of a block: a message, or a rank's part of a collective.
    pub(crate) size: u64,
    /// The messages that one rank of a pair sends in a call.
    pub(crate) window: usize,
}

impl Case {
    /// How many blocks the rank sends in a call, and how many it receives.
    pub(crate) fn blocks(&self, rank: usize, ranks: usize) -> (usize, usize) {
        if self.pair.is_some_and(|it| it.peer_of(rank).is_none()) {
            return (0, 0);
        }
        let leads = rank == self.pair.map_or(ROOT, |it| it.ranks[0]);
        let at_leader = |blocks: usize| if leads { blocks } else { 0 };
        match self.operation {
            Barrier => (0, 0),
            PingPong | BothWays => (self.window, self.window),
            OneWay | Bcast if leads => (self.window, 0),
            OneWay | Bcast => (0, self.window),
            Reduce => (1, at_leader(1)),
            Allreduce => (1, 1),
            Gather => (1, at_leader(ranks)),
            Scatter => (at_leader(ranks), 1),
            Allgather => (1, ranks),
            Alltoall => (ranks, ranks),
        }
    }

    /// The sender of a block that the rank receives, and its place there. `None` for a sum of all.
    pub(crate) fn origin(&self, rank: usize, block: usize) -> Option<(usize, usize)> {
        match self.operation {
            PingPong | OneWay | BothWays => Some((self.pair?.peer_of(rank)?, block)),
            Barrier | Reduce | Allreduce => None,
            Bcast => Some((ROOT, 0)),
            Scatter => Some((ROOT, rank)),
            Gather | Allgather => Some((block, 0)),
            Alltoall => Some((block, rank)),
        }
    }

    /// What a call's time is divided by: a pair's messages in both directions, or 1.
    pub(crate) fn messages(&self) -> usize {
        match self.operation {
            PingPong | BothWays => 2 * self.window,
            _ => self.window,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.operation.name(), bytes(self.size))?;
        self.pair.map_or(Ok(()), |it| write!(f, " {}", it.name()))
    }
}
