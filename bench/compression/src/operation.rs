//! The operations, and which values of the data set each rank sends and should receive.

use std::fmt;
use std::ops::Range;

use muster_settings::text::not_one_of;
use serde::{Deserialize, Serialize};

pub(crate) const ROOT: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Operation {
    /// A ping-pong between the root and the last rank.
    P2p,
    Alltoall,
    Alltoallv,
    Allgather,
    Allgatherv,
    Bcast,
    Gather,
    Scatter,
    Reduce,
    Allreduce,
}

use Operation::*;

impl Operation {
    pub(crate) const ALL: [Self; 10] = [
        P2p, Alltoall, Alltoallv, Allgather, Allgatherv, Bcast, Gather, Scatter, Reduce, Allreduce,
    ];

    pub(crate) fn parse(word: &str) -> Result<Self, String> {
        let (names, word) = (Self::ALL.map(|it| it.to_string()), word.trim());
        let index = names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(word));
        let names = names.each_ref().map(String::as_str);
        index
            .map(|index| Self::ALL[index])
            .ok_or_else(|| not_one_of(word, &names))
    }

    pub(crate) fn title(self) -> String {
        match self {
            P2p => "MPI_Send and MPI_Recv".into(),
            _ => format!("MPI_{self:?}"),
        }
    }

    pub(crate) fn is_sum(self) -> bool {
        matches!(self, Reduce | Allreduce)
    }

    /// How many different messages it takes from the data set.
    pub(crate) fn blocks(self, ranks: usize) -> u64 {
        match self {
            Bcast => 1,
            P2p => 2,
            Alltoall | Alltoallv => (ranks as u64).pow(2),
            _ => ranks as u64,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One operation at one size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub(crate) operation: Operation,
    pub(crate) ranks: usize,
    /// The values in a message.
    pub(crate) count: u64,
    /// The values in the data set, over which the blocks are spread evenly.
    pub(crate) values: u64,
}

impl Pattern {
    fn block(&self, index: u64) -> Range<u64> {
        let start = index * (self.values / self.operation.blocks(self.ranks));
        start..start + self.count
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<u64>> {
        (0..self.operation.blocks(self.ranks)).map(|index| self.block(index))
    }

    /// What `to` gets from `from`, or adds to its sum.
    fn part(&self, from: usize, to: usize) -> Option<Range<u64>> {
        let last = self.ranks - 1;
        let (index, missing_eighths) = match self.operation {
            P2p if (from, to) == (ROOT, last) => (0, 0),
            P2p if (from, to) == (last, ROOT) => (1, 0),
            Alltoall => (from * self.ranks + to, 0),
            Alltoallv => (from * self.ranks + to, (from + 2 * to) % 4),
            Allgather | Allreduce => (from, 0),
            Allgatherv => (from, from % 4),
            Bcast if from == ROOT && to != ROOT => (0, 0),
            Gather | Reduce if to == ROOT => (from, 0),
            Scatter if from == ROOT => (to, 0),
            _ => return None,
        };
        let block = self.block(index as u64);
        Some(block.start..block.end - self.count * missing_eighths as u64 / 8)
    }

    /// The parts of a rank's send buffer.
    pub(crate) fn sent(&self, rank: usize) -> Vec<Range<u64>> {
        let has_one_for_each = matches!(self.operation, Alltoall | Alltoallv | Scatter);
        let parts = (0..self.ranks).filter_map(|to| self.part(rank, to));
        parts
            .take(if has_one_for_each { self.ranks } else { 1 })
            .collect()
    }

    /// The parts of a rank's receive buffer, or the terms of its sum.
    pub(crate) fn received(&self, rank: usize) -> Vec<Range<u64>> {
        (0..self.ranks)
            .filter_map(|from| self.part(from, rank))
            .collect()
    }

    /// The values in a rank's send buffer and in its receive buffer.
    pub(crate) fn buffer_lengths(&self, rank: usize) -> [u64; 2] {
        let most_parts = if self.operation.is_sum() {
            1
        } else {
            self.ranks
        };
        [self.sent(rank), self.received(rank)].map(|parts| {
            parts
                .iter()
                .take(most_parts)
                .map(|it| it.end - it.start)
                .sum()
        })
    }

    /// The values that must pass from one rank to another, in the time that is reported.
    pub(crate) fn values_moved(&self) -> u64 {
        let pairs = (0..self.ranks).flat_map(|from| (0..self.ranks).map(move |to| (from, to)));
        let parts =
            (pairs.filter(|(from, to)| from != to)).filter_map(|(from, to)| self.part(from, to));
        match self.operation {
            P2p => self.count,
            Allreduce => 2 * (self.ranks as u64 - 1) * self.count,
            _ => parts.map(|part| part.end - part.start).sum(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the last of 3 ranks sends and receives, and what all move, with blocks of 8 out of 90.
    #[test]
    fn each_operation_has_its_pattern() {
        for (operation, expected) in [
            (P2p, "[45..53] [0..8] 8"),
            (
                Alltoall,
                "[60..68, 70..78, 80..88] [20..28, 50..58, 80..88] 48",
            ),
            (
                Alltoallv,
                "[60..66, 70..78, 80..86] [20..28, 50..57, 80..86] 42",
            ),
            (Allgather, "[60..68] [0..8, 30..38, 60..68] 48"),
            (Allgatherv, "[60..66] [0..8, 30..37, 60..66] 42"),
            (Bcast, "[] [0..8] 16"),
            (Gather, "[60..68] [] 16"),
            (Scatter, "[] [60..68] 16"),
            (Reduce, "[60..68] [] 16"),
            (Allreduce, "[60..68] [0..8, 30..38, 60..68] 32"),
        ] {
            let it = Pattern {
                operation,
                ranks: 3,
                count: 8,
                values: 90,
            };
            let found = format!(
                "{:?} {:?} {}",
                it.sent(2),
                it.received(2),
                it.values_moved()
            );
            assert_eq!(found, expected, "{operation}");
            assert_eq!(Operation::parse(&operation.to_string()), Ok(operation));
        }
    }
}
