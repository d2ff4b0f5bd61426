//! A matrix whose rows are dealt over the ranks.

use std::ops::Range;

use crate::partition::Partition;
use crate::team::deliver;
use crate::{Csr, Stencil, Team};

/// One rank's part. Every method that takes a [`Team`] is collective.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(crate) rows: Partition,
    /// Who owns the elements of a vector that it is multiplied by.
    pub(crate) columns: Partition,
    /// This rank's rows, with the columns of the whole.
    pub(crate) local: Csr,
}

impl Matrix {
    /// Each rank makes its own rows.
    pub fn generate(team: &impl Team, stencil: &Stencil) -> Self {
        let rows = Partition::even(stencil.points(), team.size());
        Self {
            local: stencil.rows(rows.range(team.rank())),
            columns: rows.clone(),
            rows,
        }
    }

    /// Deals out the matrix that rank 0 has.
    pub fn scatter(team: &impl Team, whole: Option<&Csr>) -> Self {
        let [rows, columns] = [Csr::height, Csr::width]
            .map(|size| Partition::even(team.sum(whole.map_or(0, size)), team.size()));
        let parcel = |rank| whole.map_or(Vec::new(), |it| it.to_words(rows.range(rank)));
        let parcels: Vec<_> = (0..team.size()).map(parcel).collect();
        Self {
            local: Csr::from_words(columns.total(), &deliver(team, &parcels).1),
            rows,
            columns,
        }
    }

    /// Gives rank 0 the whole matrix.
    pub fn gather(&self, team: &impl Team) -> Option<Csr> {
        let words = gather(team, self.local.to_words(0..self.local.height()))?;
        Some(Csr::from_words(self.width(), &words))
    }

    pub fn height(&self) -> usize {
        self.rows.total()
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.total()
    }

    pub fn entries(&self, team: &impl Team) -> usize {
        team.sum(self.local.entries())
    }

    pub fn local(&self) -> &Csr {
        &self.local
    }

    /// The elements that a rank holds of a vector that it is multiplied by.
    pub fn columns_of(&self, rank: usize) -> Range<usize> {
        self.columns.range(rank)
    }

    /// A matrix that is dealt as this one is, with other rows on this rank.
    pub fn with_local(&self, local: Csr) -> Self {
        Self {
            rows: self.rows.clone(),
            columns: self.columns.clone(),
            local,
        }
    }

    pub fn transpose(&self, team: &impl Team) -> Self {
        let mut parcels = vec![Vec::new(); team.size()];
        for (row, entries) in self.rows.range(team.rank()).zip(self.local.rows()) {
            for (column, value) in entries {
                let place = u64::from(column) << 32 | row as u64;
                parcels[self.columns.owner(column as usize)].extend([place, value.to_bits()]);
            }
        }
        let owned = self.columns.range(team.rank());
        let (_, words) = deliver(team, &parcels);
        let triplets = words.as_chunks().0.iter().map(|&[place, value]| {
            let row = (place >> 32) as usize - owned.start;
            (row as u32, place as u32, f64::from_bits(value))
        });
        Self {
            rows: self.columns.clone(),
            columns: self.rows.clone(),
            local: Csr::from_triplets(owned.len(), self.height(), triplets.collect()),
        }
    }
}

/// Collective: gives rank 0 the words of all ranks, in order.
pub(crate) fn gather(team: &impl Team, words: Vec<u64>) -> Option<Vec<u64>> {
    let mut parcels = vec![Vec::new(); team.size()];
    parcels[0] = words;
    let (_, all) = deliver(team, &parcels);
    (team.rank() == 0).then_some(all)
}
