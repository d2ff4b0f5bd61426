//! The results, as Markdown (`Display`) and as JSON (`Serialize`).

use std::fmt;

use anyhow::{Error, Result};
use serde::Serialize;

use super::rows::Row;
use super::trial::Pair;
use crate::contender::CPUS;

#[derive(Default, Serialize)]
pub(super) struct Table {
    /// Without an adapter, and with one.
    adapters: Vec<Line>,
    /// On their own MPI, and on Muster.
    packages: Vec<Line>,
    failures: Vec<String>,
    absences: Vec<String>,
}

#[derive(Serialize)]
struct Line {
    name: String,
    unit: &'static str,
    pairs: Vec<[f64; 2]>,
}

impl Table {
    pub(super) fn add(&mut self, row: Row, figures: Result<Vec<Vec<Pair>>>) {
        let name = row.name();
        let figures = match figures {
            Ok(figures) => figures,
            Err(error) => return self.failures.push(format!("**{name} failed:** {error:#}")),
        };
        let lines = figures.into_iter().map(|pairs| Line {
            name: match row {
                Row::Call(..) => name.clone(),
                _ => format!("{name}: {}", pairs[0][0].name),
            },
            unit: pairs[0][0].unit,
            pairs: pairs.iter().map(|[a, b]| [a.value, b.value]).collect(),
        });
        match row {
            Row::Moved(..) => self.packages.extend(lines),
            _ => self.adapters.extend(lines),
        }
    }

    pub(super) fn add_absence(&mut self, row: Row, why: &Error) {
        let note = format!("**{} was not run:** {why:#}.", row.name());
        self.absences.push(note);
    }

    pub(super) fn has_failure(&self) -> bool {
        !self.failures.is_empty()
    }
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| {
        let place = (sorted.len() - 1) * quarter;
        sorted[place / 4].midpoint(sorted[place.div_ceil(4)])
    })
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, unit, pairs } = self;
        let median = |side: usize| {
            muster_bench_kit::figure(quartiles(pairs.iter().map(|pair| pair[side]))[1])
        };
        write!(f, "| {name} | {unit} | {} | {} | ", median(0), median(1))?;
        if *unit == "ns" {
            let [low, middle, high] = quartiles(pairs.iter().map(|[a, b]| b - a));
            write!(f, "{middle:+.2} ns ({low:+.2} to {high:+.2}) |")
        } else {
            let [low, middle, high] = quartiles(pairs.iter().map(|[a, b]| (b / a - 1.0) * 100.0));
            write!(f, "{middle:+.1}% ({low:+.1} to {high:+.1}) |")
        }?;
        write!(f, " {} |", pairs.len())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (sides, lines) in [
            ("Without an adapter | With one", &self.adapters),
            ("On its own MPI | On Muster", &self.packages),
        ] {
            if !lines.is_empty() {
                writeln!(f, "| Row | Unit | {sides} | Change | Pairs |")?;
                writeln!(f, "|---|---|--:|--:|--:|--:|")?;
                lines.iter().try_for_each(|line| writeln!(f, "{line}"))?;
                writeln!(f)?;
            }
        }
        writeln!(
            f,
            "- Cells are medians, and less is better. A change is the median within pairs, with its quartiles. CPUs: {}.",
            *CPUS
        )?;
        let mut notes = self.failures.iter().chain(&self.absences);
        notes.try_for_each(|note| writeln!(f, "- {note}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_taken_within_pairs_so_that_drift_cancels() {
        let line = |unit| {
            let pairs = vec![[10.0, 11.0], [40.0, 42.0], [20.0, 24.0]];
            let name = "row".into();
            Line { name, unit, pairs }.to_string()
        };
        assert_eq!(
            line("ns"),
            "| row | ns | 20.0 | 24.0 | +2.00 ns (+1.50 to +3.00) | 3 |"
        );
        assert_eq!(
            line("s"),
            "| row | s | 20.0 | 24.0 | +10.0% (+7.5 to +15.0) | 3 |"
        );
    }
}
