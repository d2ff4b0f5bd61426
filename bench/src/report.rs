//! The results, as Markdown (`Display`), as JSON (`Serialize`) and as a plot.

use std::collections::BTreeSet;
use std::fmt;

use muster_bench_kit::{Ratio, Ratios, extremes, figure, median};
use serde::Serialize;

use crate::distance;
use crate::series::{Measured, Series};
use crate::settings::{BARE, MUSTER};
use crate::targets::target;

/// The version of the JSON.
pub(crate) const VERSION: u32 = 1;

/// What a report is made of.
pub(crate) struct Results {
    pub(crate) cpus: usize,
    pub(crate) repeat: u16,
    /// A row's lines, one for each cache distance, are next to each other.
    pub(crate) lines: Vec<Measured>,
    /// Notes on what was not compared.
    pub(crate) absences: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    version: u32,
    cpus: usize,
    repeat: u16,
    rows: Vec<Compared>,
    /// Of the ratios of the communication rows that have a target.
    geometric_mean: Option<f64>,
    absences: Vec<String>,
    notes: BTreeSet<String>,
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

#[derive(Debug, Serialize)]
struct Summary {
    name: String,
    median: f64,
    least: f64,
    greatest: f64,
    quartiles: [f64; 2],
}

impl Summary {
    fn of(series: &Series) -> Option<Self> {
        let last = series.samples.len().checked_sub(1)?;
        let mut sorted = series.samples.clone();
        sorted.sort_by(f64::total_cmp);
        Some(Self {
            name: series.name.clone(),
            least: sorted[0],
            greatest: sorted[last],
            quartiles: [sorted[last / 4], sorted[last - last / 4]],
            median: median(&mut sorted),
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&figure(self.median))?;
        if self.least < self.greatest {
            write!(f, " ({}–{})", figure(self.least), figure(self.greatest))?;
        }
        Ok(())
    }
}

impl Compared {
    fn new(measured: Measured) -> Self {
        let cost = |summary: &Summary| measured.row.unit.cost(summary.median);
        let (muster, peers) = measured
            .series
            .split_first()
            .expect("Muster always takes part");
        let muster = Summary::of(muster).filter(|_| muster.failure.is_none());
        let best_peer = peers
            .iter()
            .filter_map(Summary::of)
            .min_by(|a, b| cost(a).total_cmp(&cost(b)));
        let ratio = (muster.as_ref().zip(best_peer.as_ref()))
            .map(|(muster, peer)| cost(peer) / cost(muster));
        Self {
            target: target(&measured.row),
            bare: measured.floor.as_ref().and_then(Summary::of),
            measured,
            muster,
            best_peer,
            ratio,
        }
    }

    fn label(&self) -> String {
        let name = &self.measured.row.name;
        match self.measured.line_nanoseconds {
            Some(time) => format!("{name}, line {time:.0} ns"),
            None => name.clone(),
        }
    }

    /// A failure of Muster's is below anything.
    fn is_below(&self, ratio: f64) -> bool {
        self.muster.is_none() || self.ratio.is_some_and(|own| own < ratio)
    }

    fn plotted(&self) -> Option<Ratio> {
        let costs =
            |it: &Summary| extremes(&it.quartiles.map(|it| self.measured.row.unit.cost(it)));
        let (muster, peer) = (
            costs(self.muster.as_ref()?),
            costs(self.best_peer.as_ref()?),
        );
        Some(Ratio {
            label: self.label(),
            value: self.ratio?,
            spread: [peer[0] / muster[1], peer[1] / muster[0]],
            target: self.target,
        })
    }
}

impl fmt::Display for Compared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = &self.measured.row;
        let muster = self
            .muster
            .as_ref()
            .map_or("**failed**".into(), |summary| summary.to_string());
        let peer = self
            .best_peer
            .as_ref()
            .map_or("– | –".into(), |peer| format!("{peer} | {}", peer.name));
        let ratio = self.ratio.map_or("–".into(), figure);
        let target = self.target.map_or("–".into(), |it| it.to_string());
        let bare = self
            .bare
            .as_ref()
            .map_or("–".into(), |it| figure(it.median));
        write!(
            f,
            "| {} | {} | {muster} | {peer} | {ratio} | {target} | {bare} |",
            self.label(),
            <&str>::from(row.unit)
        )
    }
}

/// Prints a row as it stands after a pass.
pub(crate) fn show_progress(measured: &Measured, pass: usize, repeat: u16) {
    for line in distance::separate(vec![measured.clone()]) {
        eprintln!("pass {} of {repeat} {}", pass + 1, Compared::new(line));
    }
    failures(measured).for_each(|note| eprintln!("{note}"));
}

fn failures(measured: &Measured) -> impl Iterator<Item = String> {
    measured
        .series
        .iter()
        .chain(&measured.floor)
        .filter_map(|series| {
            let (name, why) = (&series.name, series.failure.as_ref()?);
            Some(format!("**{name} failed** on {}: {why}", measured.row.name))
        })
}

/// A row counts once, however many lines it has.
fn geometric_mean(lines: &[Compared]) -> Option<f64> {
    let of = |ratios: Vec<f64>| {
        let sum: f64 = ratios.iter().map(|it| it.ln()).sum();
        (!ratios.is_empty()).then(|| (sum / ratios.len() as f64).exp())
    };
    let rows = lines
        .chunk_by(|one, other| one.measured.row.name == other.measured.row.name)
        .filter(|row| row[0].target.is_some() && row[0].measured.row.unit.is_traffic());
    of(rows
        .filter_map(|row| of(row.iter().filter_map(|it| it.ratio).collect()))
        .collect())
}

impl Report {
    pub(crate) fn new(results: Results) -> Self {
        let mut notes = BTreeSet::from_iter(results.absences.clone());
        for measured in &results.lines {
            notes.extend(failures(measured));
            for Series {
                name,
                excuse,
                has_torn_lines,
                ..
            } in &measured.series
            {
                notes.extend(excuse.clone());
                notes.extend(has_torn_lines.then(|| format!("{name} tears lines of output.")));
            }
        }
        let rows = Vec::from_iter(results.lines.into_iter().map(Compared::new));
        Self {
            version: VERSION,
            cpus: results.cpus,
            repeat: results.repeat,
            geometric_mean: geometric_mean(&rows),
            rows,
            absences: results.absences,
            notes,
        }
    }

    /// Muster's median on a row.
    pub(crate) fn figure_of(&self, name: &str) -> Option<f64> {
        let line = self.rows.iter().find(|it| it.measured.row.name == name)?;
        Some(line.muster.as_ref()?.median)
    }

    /// The sentences that sum it up.
    fn verdicts(&self) -> Vec<String> {
        let mut verdicts = Vec::from_iter(self.geometric_mean.map(|mean| {
            format!(
                "Geometric mean over the communication rows that have a target: {}.",
                figure(mean)
            )
        }));
        let compared = self.rows.iter().filter(|it| it.best_peer.is_some());
        let (aimed, others): (Vec<_>, Vec<_>) = compared.partition(|it| it.target.is_some());
        let behind = |lines: &[&Compared]| lines.iter().filter(|it| it.is_below(1.0)).count();
        if !aimed.is_empty() {
            let short = aimed
                .iter()
                .filter(|it| it.target.is_some_and(|target| it.is_below(target)));
            verdicts.push(format!(
                "Lines with a target: {}. Behind the best peer: {}. Short of the target: {}.",
                aimed.len(),
                behind(&aimed),
                short.count()
            ));
        }
        if !others.is_empty() {
            verdicts.push(format!(
                "Lines without a target: {}. Behind the best peer: {}.",
                others.len(),
                behind(&others)
            ));
        }
        verdicts
    }

    pub(crate) fn plot(&self) -> Ratios {
        let mut captions = self.verdicts();
        captions.push(format!(
            "A bar spans the ratios between both sides' quartiles. CPUs: {}.",
            self.cpus
        ));
        Ratios {
            title: format!("{MUSTER}: times better than the best peer"),
            captions,
            rows: self.rows.iter().filter_map(Compared::plotted).collect(),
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
            "\n- Cells are median (least–greatest). Jobs per cell: {repeat} or more, but 1 for memory, idle and instructions. CPUs: {cpus}."
        )?;
        self.verdicts()
            .iter()
            .chain(&self.notes)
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
            samples: samples.into(),
            ..Series::named(name)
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
            "| bandwidth 1 MiB, 2 ranks | GB/s | 2.00 (0.500–9.00) | 1000 | high | 2.00e-3 | 1.3 | – |"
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
