//! The results, as Markdown (`Display`) and as JSON (`Serialize`).

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::contender::CPUS;
use crate::measure::{Measured, Series};
use crate::settings::{BARE, MUSTER};
use crate::targets::target;
use crate::{Options, distance};

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    cpus: usize,
    repeat: u16,
    rows: Vec<Compared>,
    /// Of the ratios of the communication rows that have a target.
    geometric_mean: Option<f64>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Compared {
    #[serde(flatten)]
    measured: Measured,
    /// `None` if any of Muster's jobs failed. A peer keeps the samples that it got before a failure.
    muster: Option<Summary>,
    best_peer: Option<Summary>,
    /// How many times better Muster is.
    ratio: Option<f64>,
    target: Option<f64>,
    bare: Option<Summary>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Summary {
    name: &'static str,
    median: f64,
    least: f64,
    greatest: f64,
}

impl Summary {
    fn of(series: &Series) -> Option<Self> {
        let mut sorted = series.samples.clone();
        sorted.sort_by(f64::total_cmp);
        let (&least, &greatest) = sorted.first().zip(sorted.last())?;
        let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
        Some(Self {
            name: series.name,
            median,
            least,
            greatest,
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&rounded(self.median))?;
        if self.least < self.greatest {
            write!(f, " ({}–{})", rounded(self.least), rounded(self.greatest))?;
        }
        Ok(())
    }
}

/// At least three significant digits, of a positive number.
pub(crate) fn rounded(figure: f64) -> String {
    format!(
        "{figure:.*}",
        (2.0 - figure.log10().floor()).clamp(0.0, 6.0) as usize
    )
}

impl Compared {
    fn new(measured: Measured) -> Self {
        let is_more_better = measured.row.unit.is_more_better();
        let cost = |summary: &Summary| {
            if is_more_better {
                summary.median.recip()
            } else {
                summary.median
            }
        };
        let (muster, peers) = measured
            .series
            .split_first()
            .expect("Muster always takes part");
        let muster = Summary::of(muster).filter(|_| muster.failure.is_none());
        let best_peer = peers
            .iter()
            .filter_map(Summary::of)
            .min_by(|a, b| cost(a).total_cmp(&cost(b)));
        let ratio = muster
            .zip(best_peer)
            .map(|(muster, peer)| cost(&peer) / cost(&muster));
        Self {
            target: target(&measured.row),
            bare: measured.floor.as_ref().and_then(Summary::of),
            measured,
            muster,
            best_peer,
            ratio,
        }
    }
}

impl fmt::Display for Compared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = &self.measured.row;
        let muster = self
            .muster
            .map_or("**failed**".into(), |summary| summary.to_string());
        let peer = self
            .best_peer
            .map_or("– | –".into(), |peer| format!("{peer} | {}", peer.name));
        let ratio = self.ratio.map_or("–".into(), rounded);
        let line = self.measured.line_nanoseconds;
        let line = line.map_or(String::new(), |time| format!(", line {time:.0} ns"));
        let target = self.target.map_or("–".into(), |it| it.to_string());
        let bare = self.bare.map_or("–".into(), |it| rounded(it.median));
        write!(
            f,
            "| {}{line} | {} | {muster} | {peer} | {ratio} | {target} | {bare} |",
            row.name,
            <&str>::from(row.unit)
        )
    }
}

fn geometric_mean(rows: &[Compared]) -> Option<f64> {
    let counted = rows
        .iter()
        .filter(|it| it.target.is_some() && it.measured.row.unit.is_traffic());
    let logarithms = Vec::from_iter(counted.filter_map(|it| Some(it.ratio?.ln())));
    (!logarithms.is_empty())
        .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

impl Report {
    pub(crate) fn new(results: Vec<Measured>, mut notes: Vec<String>, options: &Options) -> Self {
        let mut excuses = BTreeSet::new();
        for Measured {
            row, series, floor, ..
        } in &results
        {
            for Series {
                name,
                failure,
                excuse,
                has_torn_lines,
                ..
            } in series.iter().chain(floor)
            {
                notes.extend(
                    failure
                        .iter()
                        .map(|why| format!("**{name} failed** on {}: {why}", row.name)),
                );
                excuses.extend(excuse.clone());
                excuses.extend(has_torn_lines.then(|| format!("{name} tears lines of output.")));
            }
        }
        notes.extend(excuses);
        let rows = Vec::from_iter(distance::separate(results).into_iter().map(Compared::new));
        Self {
            cpus: *CPUS,
            repeat: options.repeat,
            geometric_mean: geometric_mean(&rows),
            rows,
            notes,
        }
    }

    pub(crate) fn has_muster_failed(&self) -> bool {
        self.rows.iter().any(|row| row.muster.is_none())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Row | Unit | {MUSTER} | Best peer | Which | Times better | Target | {BARE} |"
        )?;
        writeln!(f, "|---|---|--:|--:|---|--:|--:|--:|")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        let Self { repeat, cpus, .. } = self;
        writeln!(
            f,
            "\n- Cells are median (least–greatest). Jobs per cell: {repeat}, but 1 for memory, idle and instructions. CPUs: {cpus}."
        )?;
        if let Some(mean) = self.geometric_mean.map(rounded) {
            writeln!(
                f,
                "- Geometric mean over the communication rows that have a target: {mean}."
            )?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "- {note}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(row_name: &str, muster_failure: Option<&str>) -> String {
        let row = crate::rows()
            .into_iter()
            .find(|row| row.name == row_name)
            .unwrap();
        let series = |name, samples: &[f64]| Series {
            name,
            samples: samples.into(),
            ..Series::default()
        };
        let muster = Series {
            failure: muster_failure.map(Into::into),
            ..series(MUSTER, &[9.0, 0.5, 2.0])
        };
        let series = vec![
            muster,
            series("low", &[3.0, 5.0]),
            series("absent", &[]),
            series("high", &[1000.0]),
        ];
        Compared::new(Measured {
            row,
            series,
            line_nanoseconds: None,
            floor: None,
        })
        .to_string()
    }

    #[test]
    fn the_best_peer_and_the_ratio_follow_the_unit() {
        assert_eq!(
            line("latency 8 B, 2 ranks", None),
            "| latency 8 B, 2 ranks | µs | 2.00 (0.500–9.00) | 4.00 (3.00–5.00) | low | 2.00 | 1.2 | – |"
        );
        assert_eq!(
            line("bandwidth 1 MiB, 2 ranks", None),
            "| bandwidth 1 MiB, 2 ranks | GB/s | 2.00 (0.500–9.00) | 1000 | high | 0.00200 | 1.3 | – |"
        );
    }

    #[test]
    fn one_failed_job_costs_muster_the_row() {
        assert_eq!(
            line("rate 8 B, 2 ranks", Some("wrong data")),
            "| rate 8 B, 2 ranks | M/s | **failed** | 1000 | high | – | 2 | – |"
        );
    }
}
