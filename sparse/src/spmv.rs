//! The product of a distributed matrix and a vector.

use crate::halo::Halo;
use crate::{Channel, Csr, Matrix, Pattern, Team};

/// A rank's rows, split so that the owned columns are multiplied while the ghosts travel.
pub struct Spmv {
    pattern: Pattern,
    sent_slots: Vec<usize>,
    inner: Csr,
    /// The rows that have ghosts, and their entries there.
    border_rows: Vec<usize>,
    border: Csr,
}

impl Spmv {
    /// Collective.
    pub fn plan(team: &impl Team, matrix: &Matrix) -> Self {
        let halo = Halo::of(team, matrix);
        let owned = halo.owned() as u32;
        let mut inner = Csr::new(halo.owned());
        let mut border = Csr::new(halo.pattern.received.indices.len());
        let mut border_rows = Vec::new();
        for (row, entries) in matrix.local.rows().enumerate() {
            let entries = entries.map(|(column, value)| (halo.slot(column) as u32, value));
            let (near, far): (Vec<_>, Vec<_>) = entries.partition(|&(slot, _)| slot < owned);
            inner.push_row(near);
            if !far.is_empty() {
                border_rows.push(row);
                border.push_row(far.into_iter().map(|(slot, value)| (slot - owned, value)));
            }
        }
        Self {
            sent_slots: halo.sent_slots().collect(),
            pattern: halo.pattern,
            inner,
            border_rows,
            border,
        }
    }

    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Collective: sets this rank's part of y = A x.
    pub fn multiply(&self, x: &[f64], y: &mut [f64], channel: &mut dyn Channel) {
        for (word, &slot) in channel.outgoing().iter_mut().zip(&self.sent_slots) {
            *word = x[slot].to_bits();
        }
        channel.start();
        for (y, row) in y.iter_mut().zip(self.inner.rows()) {
            *y = row.map(|(slot, value)| value * x[slot as usize]).sum();
        }
        let ghosts = channel.wait();
        for (&row, entries) in self.border_rows.iter().zip(self.border.rows()) {
            let terms =
                entries.map(|(ghost, value)| value * f64::from_bits(ghosts[ghost as usize]));
            y[row] += terms.sum::<f64>();
        }
    }
}
