//! Reads back what `--json` wrote, and merges several runs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::Row;
use crate::report::{Results, VERSION};
use crate::series::{Measured, Series};

#[derive(Deserialize)]
struct Run {
    version: u32,
    cpus: usize,
    repeat: u16,
    rows: Vec<Line>,
    absences: Vec<String>,
}

#[derive(Deserialize)]
struct Line {
    name: String,
    line_nanoseconds: Option<f64>,
    series: Vec<Series>,
    floor: Option<Series>,
}

/// The `chosen` rows, in their order, each from the last file that has it.
pub(crate) fn merge(paths: &[PathBuf], chosen: &[Row]) -> Result<Results> {
    let mut results = Results {
        cpus: 0,
        repeat: u16::MAX,
        lines: Vec::new(),
        absences: Vec::new(),
    };
    let mut latest = BTreeMap::new();
    for (index, path) in paths.iter().enumerate() {
        let run = read(path)
            .with_context(|| format!("cannot read {} as the output of --json", path.display()))?;
        ensure!(
            index == 0 || run.cpus == results.cpus,
            "{} was measured on {} CPUs, and the files before it on {}",
            path.display(),
            run.cpus,
            results.cpus
        );
        results.cpus = run.cpus;
        results.repeat = results.repeat.min(run.repeat);
        results.absences.extend(run.absences);
        let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for line in run.rows {
            rows.entry(line.name.clone()).or_default().push(line);
        }
        latest.extend(rows);
    }
    for row in chosen {
        let lines = latest.remove(&row.name).into_iter().flatten();
        results.lines.extend(lines.map(|line| Measured {
            row: row.clone(),
            line_nanoseconds: line.line_nanoseconds,
            series: line.series,
            floor: line.floor,
        }));
    }
    Ok(results)
}

fn read(path: &Path) -> Result<Run> {
    let run: Run = serde_json::from_slice(&fs::read(path)?)?;
    ensure!(
        run.version == VERSION,
        "its version is {}, not {VERSION}",
        run.version
    );
    let known = crate::all_rows();
    for Line { name, series, .. } in &run.rows {
        ensure!(
            known.iter().any(|row| row.name == *name),
            "there is no row {name:?}"
        );
        ensure!(!series.is_empty(), "{name:?} has no series");
        let mut samples = series.iter().flat_map(|it| &it.samples);
        ensure!(
            samples.all(|&it| it > 0.0),
            "{name:?} has a sample that is not above 0"
        );
    }
    Ok(run)
}
