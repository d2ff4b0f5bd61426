//! Compares Muster with other MPIs on this machine.
//!
//! The C programs in `programs/` are built for each `contender`. Each of the `rows` is then run as a
//! `job` by every contender in turn, several times over (`measure`), so that all meet the same
//! noise. The `report` sets Muster's median against the best peer's. `adapters`, `compression` and
//! `sparse` have rows of other kinds, and tables of their own.

mod adapters;
mod ceilings;
mod compression;
mod contender;
mod distance;
mod figure;
mod job;
mod measure;
mod network;
mod options;
mod report;
mod rows;
mod saved;
mod series;
mod settings;
mod signals;
mod sparse;
mod targets;

use std::io::Write;

use anyhow::{Context, Result, ensure};

use ceilings::Ceilings;
pub use options::Options;
use report::{Report, Results};
pub use rows::{Row, rows};
pub use signals::end_jobs_on_signals;

/// Runs the comparison and writes its table to `out`. A failed job of Muster's is then an error.
pub fn compare(options: &Options, out: &mut impl Write) -> Result<()> {
    if options.adapters {
        return adapters::compare(options, out);
    }
    if options.compression {
        return compression::compare(options, out);
    }
    if options.sparse {
        return sparse::compare(options, out);
    }
    let ceilings = options
        .ceilings
        .as_deref()
        .map(Ceilings::read)
        .transpose()?;
    let is_usual = |row: &Row| match &ceilings {
        Some(ceilings) => ceilings.covers(row),
        None => row.is_headline || !options.from.is_empty(),
    };
    let rows = options.choose(all_rows(), |row| row.name.clone(), is_usual)?;
    if options.list {
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(out, "{}", row.name))?);
    }
    let report = Report::new(match &options.from[..] {
        [] => run(rows, options)?,
        paths => saved::merge(paths, &rows)?,
    });
    write!(out, "{report}")?;
    options.write_json(&report)?;
    options.write_plot(&report.plot())?;
    ensure!(
        !report.has_muster_failed(),
        "a job failed with Muster; see the notes under the table"
    );
    ceilings.map_or(Ok(()), |ceilings| ceilings.check(&report))
}

fn all_rows() -> Vec<Row> {
    rows()
        .into_iter()
        .chain(adapters::whole_runs::rows())
        .collect()
}

fn run(rows: Vec<Row>, options: &Options) -> Result<Results> {
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let scratch = scratch.path();
    let (whole_runs, mut rows): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .partition(|row| row.mode == rows::WHOLE_RUN);
    let muster = contender::muster(options, scratch)?;
    let (contenders, mut absences) = contender::prepare(options, &muster, &rows, scratch)?;
    let cluster = network::cluster_for(&mut rows, &mut absences);
    let mut lines = distance::separate(measure::all(rows, &contenders, cluster.as_ref(), options));
    for row in whole_runs {
        let name = row.name.clone();
        match adapters::whole_runs::measure(row, &muster, scratch, options) {
            Ok(measured) => lines.push(measured),
            Err(error) => absences.push(format!("**Not compared:** {name}: {error:#}.")),
        }
    }
    Ok(Results {
        cpus: *contender::CPUS,
        repeat: options.repeat,
        lines,
        absences,
    })
}
