//! The hierarchy of classical algebraic multigrid.
//!
//! Each step finds the strong connections, picks coarse points among them (`coarsening`), builds the
//! `interpolation` P from those, and takes Pᵀ A P as the next matrix. A coarse point stays on its rank,
//! so coarse levels have few rows on each rank, and many neighbours.
//!
//! Nothing depends on how the rows are dealt: any number of ranks gives the same bits.

mod coarsening;
mod interpolation;

use crate::csr::Entry;
use crate::{Csr, Matrix, Team};

/// A connection is strong if it is at least this share of its row's strongest.
const STRENGTH: f64 = 0.25;

/// A matrix of so many rows is not coarsened.
const COARSEST_ROWS: usize = 16;

const MAX_LEVELS: usize = 25;

pub struct Level {
    pub matrix: Matrix,
    /// From the next level to this one. The coarsest has none.
    pub interpolation: Option<Matrix>,
}

/// Why the last level is the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum End {
    #[error("it is small enough to solve")]
    Small,
    #[error("it is not square")]
    NotSquare,
    #[error("no entry has the opposite sign of its row's diagonal")]
    NoStrongConnection,
    #[error("the next would be too dense")]
    TooDense,
    #[error("the next would overflow")]
    Overflow,
    #[error("the limit is {MAX_LEVELS} levels")]
    Deep,
}

/// Collective: gives the levels, the finest first.
pub fn hierarchy(team: &impl Team, mut matrix: Matrix) -> (Vec<Level>, End) {
    let mut levels = Vec::new();
    loop {
        let next = match levels.len() + 1 {
            MAX_LEVELS => Err(End::Deep),
            _ => coarsen(team, &matrix),
        };
        match next {
            Ok((interpolation, coarse)) => levels.push(Level {
                matrix: std::mem::replace(&mut matrix, coarse),
                interpolation: Some(interpolation),
            }),
            Err(end) => {
                levels.push(Level {
                    matrix,
                    interpolation: None,
                });
                return (levels, end);
            }
        }
    }
}

/// Gives the interpolation and the coarse matrix.
fn coarsen(team: &impl Team, matrix: &Matrix) -> Result<(Matrix, Matrix), End> {
    if matrix.height() != matrix.width() {
        return Err(End::NotSquare);
    }
    if matrix.height() <= COARSEST_ROWS {
        return Err(End::Small);
    }
    let rows = matrix.rows.range(team.rank()).zip(matrix.local.rows());
    let rows = rows.map(|(row, entries)| strong_entries(row as u32, entries));
    let strong = matrix.with_local(Csr::from_rows(matrix.width(), rows));
    if strong.entries(team) == 0 {
        return Err(End::NoStrongConnection);
    }
    let is_coarse = coarsening::pmis(team, &strong);
    let galerkin = interpolation::extended(team, matrix, &strong, &is_coarse).and_then(|p| {
        let coarse = p.transpose(team).times(team, &matrix.times(team, &p)?)?;
        Ok((p, coarse))
    });
    let (interpolation, coarse) = galerkin.map_err(|_| End::TooDense)?;
    let overflows = coarse.local.values().iter().filter(|it| !it.is_finite());
    if team.sum(overflows.count()) > 0 {
        return Err(End::Overflow);
    }
    Ok((interpolation, coarse))
}

/// The entries that a row depends on strongly. They have the opposite sign of its diagonal.
fn strong_entries(
    row: u32,
    entries: impl Iterator<Item = Entry> + Clone,
) -> impl Iterator<Item = Entry> {
    let diagonal = entries.clone().find(|&(column, _)| column == row);
    let sign = diagonal
        .filter(|it| it.1 != 0.0)
        .map_or(0.0, |it| -it.1.signum());
    let opposite = entries.filter(move |&(_, value)| sign * value > 0.0);
    let strongest = opposite.clone().fold(0.0, |most, it| it.1.abs().max(most));
    opposite.filter(move |&(_, value)| value.abs() >= STRENGTH * strongest)
}
