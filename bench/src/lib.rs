//! Compares Muster with other MPIs on this machine.
//!
//! The C programs in `programs/` are built for each `contender`. Each of the `rows` is then run as a
//! `job` by every contender in turn, several times over (`measure`), so that all meet the same
//! noise. The `report` sets Muster's median against the best peer's. `adapters`, `compression` and
//! `sparse` have rows of other kinds, and tables of their own.

mod adapters;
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
mod settings;
mod sparse;
mod targets;

use std::io::Write;

use anyhow::{Context, Result, ensure};

pub use options::Options;
pub use rows::{Row, rows};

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
    let mut rows = options.choose(rows(), |row| row.name.clone(), |row| row.is_headline)?;
    if options.list {
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(out, "{}", row.name))?);
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let (contenders, mut absences) = contender::prepare(options, &rows, scratch.path())?;
    let cluster = network::cluster_for(&mut rows, &mut absences);
    let results = measure::all(rows, &contenders, cluster.as_ref(), options);
    let report = report::Report::new(results, absences, options);
    write!(out, "{report}")?;
    options.write_json(&report)?;
    ensure!(
        !report.has_muster_failed(),
        "a job failed with Muster; see the notes under the table"
    );
    Ok(())
}
