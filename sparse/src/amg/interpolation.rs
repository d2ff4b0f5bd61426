//! Extended+e interpolation, which reaches the coarse points within two strong connections.
//!
//! It is a product of two matrices. `shares` spreads each point over its strong coarse neighbours, and
//! `weights` solves each fine row for its point, in terms of its strong neighbours. A fine point also
//! keeps a share for the fine point that asks, as large as its mean strong connection to such points.

use crate::csr::Entry;
use crate::halo::Halo;
use crate::partition::Partition;
use crate::{Csr, Matrix, Team, TooDense};

/// A row keeps its largest entries, or the coarse matrices would fill in quickly.
const MAX_ROW_ENTRIES: usize = 4;

/// In place of the coarse number of a fine point.
const NONE: u64 = u64::MAX;

/// Collective.
pub(super) fn extended(
    team: &impl Team,
    matrix: &Matrix,
    strong: &Matrix,
    is_coarse: &[bool],
) -> Result<Matrix, TooDense> {
    let halo = Halo::of(team, strong);
    let shares = shares(team, strong, &halo, is_coarse);
    let given: Vec<u64> = shares.local.rows().map(|row| sum(row).to_bits()).collect();
    let given = halo.spread(team, &given);
    let given = |column| f64::from_bits(given[halo.slot(column)]);

    let mut weights = Csr::new(matrix.width());
    for (row, point) in matrix.rows.range(team.rank()).enumerate() {
        if is_coarse[row] {
            weights.push_row([(point as u32, 1.0)]);
            continue;
        }
        // Whatever does not come from coarse points is taken to be the point's own value.
        let mut strong_row = strong.local.row(row).peekable();
        let rest = matrix.local.row(row).map(|(column, value)| {
            let is_strong = strong_row.next_if(|it| it.0 == column).is_some();
            value * if is_strong { 1.0 - given(column) } else { 1.0 }
        });
        let diagonal: f64 = rest.sum();
        let solved = (strong.local.row(row)).map(|(column, value)| (column, -value / diagonal));
        weights.push_row(solved.filter(|_| diagonal != 0.0));
    }

    let full = matrix.with_local(weights).times(team, &shares)?;
    let rows = full.local.rows().map(|row| truncate(row.collect()));
    Ok(full.with_local(Csr::from_rows(full.width(), rows)))
}

fn shares(team: &impl Team, strong: &Matrix, halo: &Halo, is_coarse: &[bool]) -> Matrix {
    let coarse = Partition::of_counts(team, is_coarse.iter().filter(|&&it| it).count());
    let mut next = coarse.range(team.rank());
    let numbers = is_coarse.iter().map(|it| it.then(|| next.next()).flatten());
    let numbers: Vec<u64> = numbers.map(|it| it.map_or(NONE, |it| it as u64)).collect();
    let numbers = halo.spread(team, &numbers);
    let mut local = Csr::new(coarse.total());
    for (row, entries) in strong.local.rows().enumerate() {
        if is_coarse[row] {
            local.push_row([(numbers[row] as u32, 1.0)]);
            continue;
        }
        let entries = entries.map(|(column, value)| (numbers[halo.slot(column)], value));
        let fine = entries.clone().filter(|it| it.0 == NONE).map(|it| it.1);
        let kept = fine.clone().sum::<f64>() / fine.count().max(1) as f64;
        let entries = entries
            .filter(|it| it.0 != NONE)
            .map(|(number, value)| (number as u32, value));
        let total = sum(entries.clone()) + kept;
        local.push_row(entries.map(|(number, value)| (number, value / total)));
    }
    Matrix {
        rows: strong.rows.clone(),
        columns: coarse,
        local,
    }
}

/// Drops the smallest entries, and scales the rest to the same sum. They all have one sign.
fn truncate(mut row: Vec<Entry>) -> Vec<Entry> {
    if row.len() > MAX_ROW_ENTRIES {
        let before = sum(row.iter().copied());
        row.sort_by(|left, right| right.1.abs().total_cmp(&left.1.abs()));
        row.truncate(MAX_ROW_ENTRIES);
        row.sort_by_key(|&(column, _)| column);
        let scale = before / sum(row.iter().copied());
        row.iter_mut().for_each(|entry| entry.1 *= scale);
    }
    row
}

fn sum(entries: impl Iterator<Item = Entry>) -> f64 {
    entries.map(|(_, value)| value).sum()
}
