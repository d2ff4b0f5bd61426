//! The columns that a rank's rows use and other ranks own: its ghosts.

use std::ops::Range;

use crate::team::{deliver, edges};
use crate::{Matrix, Pattern, Side, Team};

pub(crate) struct Halo {
    owned: Range<usize>,
    /// A word for each ghost, known by its column. The received ones ascend.
    pub(crate) pattern: Pattern,
}

impl Halo {
    /// Collective.
    pub(crate) fn of(team: &impl Team, matrix: &Matrix) -> Self {
        let owned = matrix.columns.range(team.rank());
        let columns = matrix.local.columns().iter();
        let foreign = columns.filter(|&&column| !owned.contains(&(column as usize)));
        let mut ghosts: Vec<u64> = foreign.map(|&column| column.into()).collect();
        ghosts.sort_unstable();
        ghosts.dedup();
        let mut requests = vec![Vec::new(); team.size()];
        for &ghost in &ghosts {
            requests[matrix.columns.owner(ghost as usize)].push(ghost);
        }
        let (targets, wanted) = deliver(team, &requests);
        let pattern = Pattern {
            sent: Side {
                edges: targets,
                indices: wanted,
            },
            received: Side {
                edges: edges(requests.iter().map(Vec::len)),
                indices: ghosts,
            },
        };
        Self { owned, pattern }
    }

    pub(crate) fn owned(&self) -> usize {
        self.owned.len()
    }

    /// The place of a column in a list of the owned ones, followed by the ghosts.
    pub(crate) fn slot(&self, column: u32) -> usize {
        if self.owned.contains(&(column as usize)) {
            return column as usize - self.owned.start;
        }
        let ghost = self.pattern.received.indices.binary_search(&column.into());
        self.owned() + ghost.expect("the column is in the halo's matrix")
    }

    /// The slots of the owned columns that are sent, in the order of the pattern.
    pub(crate) fn sent_slots(&self) -> impl Iterator<Item = usize> {
        let columns = self.pattern.sent.indices.iter();
        columns.map(|&column| column as usize - self.owned.start)
    }

    /// Collective: from a word for each owned column, gives one for each slot.
    pub(crate) fn spread(&self, team: &impl Team, owned: &[u64]) -> Vec<u64> {
        let outgoing: Vec<u64> = self.sent_slots().map(|slot| owned[slot]).collect();
        let Pattern { sent, received } = &self.pattern;
        [
            owned,
            &team.exchange(&sent.edges, &outgoing, &received.edges),
        ]
        .concat()
    }
}
