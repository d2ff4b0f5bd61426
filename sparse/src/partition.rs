//! Which rank owns which rows.

use std::ops::Range;

use crate::Team;

/// Each rank owns a run of indices, which may be empty, and the runs follow each other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Partition {
    starts: Vec<usize>,
}

impl Partition {
    pub(crate) fn even(total: usize, ranks: usize) -> Self {
        let starts = (0..=ranks).map(|rank| rank * total / ranks).collect();
        Self { starts }
    }

    /// Collective: this rank owns so many.
    pub(crate) fn of_counts(team: &impl Team, count: usize) -> Self {
        let mut starts = vec![0];
        for count in team.all_gather(count as u64) {
            starts.push(starts[starts.len() - 1] + count as usize);
        }
        Self { starts }
    }

    pub(crate) fn total(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub(crate) fn range(&self, rank: usize) -> Range<usize> {
        self.starts[rank]..self.starts[rank + 1]
    }

    pub(crate) fn owner(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }
}
