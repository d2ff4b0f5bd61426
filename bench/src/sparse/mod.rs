//! The rows of `--sparse`: `muster bench spmv` and `spgemm` on Muster and on its peers.
//!
//! It is one binary everywhere, which the peers run through `--use-mpi`. Each job times every mode that
//! its MPI has on every level, and the `table` pools the samples of all jobs.

mod mpis;
mod table;

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::settings::MUSTER;
use crate::{Options, contender, job, network};
use mpis::Mpi;
use table::Table;

const NODES: usize = 4;
const RANKS_PER_NODE: usize = 8;

/// Of each mode on each level, in one job. They share `--milliseconds`.
const SAMPLES: u16 = 8;

/// Long enough for a first job to compile its adapter.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The benchmark and its problem. The first is the headline.
const ROWS: [[&str; 2]; 4] = [
    ["spmv", "27-point"],
    ["spmv", "anisotropic"],
    ["spgemm", "27-point"],
    ["spgemm", "anisotropic"],
];

/// What is read of a job's JSON.
#[derive(Deserialize)]
struct Results {
    setup: Setup,
    levels: Vec<Level>,
}

#[derive(Deserialize)]
struct Setup {
    library: String,
    nodes: usize,
}

#[derive(Deserialize, Serialize)]
struct Level {
    rows: usize,
    modes: Vec<Timing>,
}

#[derive(Deserialize, Serialize)]
struct Timing {
    mode: String,
    steps: u8,
    messages: u64,
    bytes: u64,
    samples: Vec<f64>,
    #[serde(skip_serializing)]
    products_per_sample: u64,
}

/// One MPI's jobs on one row.
#[derive(Serialize)]
struct Pool {
    name: &'static str,
    #[serde(skip)]
    family: &'static str,
    levels: Vec<Level>,
    /// Why a job failed. No more are tried after that.
    failure: Option<String>,
}

impl Pool {
    fn add(&mut self, levels: Vec<Level>) {
        if self.levels.is_empty() {
            self.levels = levels;
            return;
        }
        let pooled = self.levels.iter_mut().flat_map(|level| &mut level.modes);
        for (pooled, new) in pooled.zip(levels.into_iter().flat_map(|level| level.modes)) {
            pooled.samples.extend(new.samples);
        }
    }
}

fn name(row: &[&str; 2]) -> String {
    format!("{}, {NODES} nodes of {RANKS_PER_NODE} ranks", row.join(" "))
}

pub(crate) fn compare(options: &Options, out: &mut impl Write) -> Result<()> {
    let rows = options.choose(ROWS.into(), name, |row| *row == ROWS[0])?;
    if options.list {
        return Ok(rows
            .iter()
            .try_for_each(|row| writeln!(out, "{}", name(row)))?);
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let muster = contender::muster(options, scratch.path())?;
    let (mpis, absences) = mpis::at_hand(options);
    let mut tables = Vec::new();
    for row in rows {
        let blank = |mpi: &Mpi| Pool {
            name: mpi.name,
            family: mpi.family,
            levels: Vec::new(),
            failure: None,
        };
        let mut pools: Vec<_> = mpis.iter().map(blank).collect();
        for pass in 0..usize::from(options.repeat) {
            for index in (0..mpis.len()).map(|turn| (pass + turn) % mpis.len()) {
                let (mpi, pool) = (&mpis[index], &mut pools[index]);
                if pool.failure.is_none() {
                    eprintln!(
                        "{}: pass {} of {}, {}",
                        name(&row),
                        pass + 1,
                        options.repeat,
                        mpi.name
                    );
                    match run(mpi, row, &muster, scratch.path(), options.milliseconds) {
                        Ok(levels) => pool.add(levels),
                        Err(error) => pool.failure = Some(format!("{error:#}")),
                    }
                }
            }
        }
        let table = Table {
            name: name(&row),
            mpis: pools,
        };
        writeln!(out, "{table}")?;
        tables.push(table);
    }
    absences
        .iter()
        .try_for_each(|note| writeln!(out, "- {note}"))?;
    options.write_json(&tables)?;
    ensure!(
        tables.iter().all(|table| table.mpis[0].failure.is_none()),
        "a job failed with {MUSTER}; see the notes under the table"
    );
    Ok(())
}

/// One job. It counts only if it ran on the intended library and nodes, with TCP between them.
fn run(
    mpi: &Mpi,
    [benchmark, problem]: [&str; 2],
    muster: &Path,
    scratch: &Path,
    milliseconds: u16,
) -> Result<Vec<Level>> {
    let json = scratch.join("sparse.json");
    let mut command = contender::untuned(muster.join("bin/muster"));
    command
        .env("XDG_CONFIG_HOME", scratch)
        .env("XDG_CACHE_HOME", scratch.join("cache"));
    command
        .args(["bench", benchmark, "--problem", problem, "--json"])
        .arg(&json);
    command.args([
        format!("--nodes={NODES}"),
        format!("--ppn={RANKS_PER_NODE}"),
        format!("--repeat={SAMPLES}"),
        format!("--milliseconds={}", milliseconds.div_ceil(SAMPLES)),
    ]);
    mpi.choose(&mut command);
    let before = network::loopback_bytes()?;
    job::run(
        &mut command,
        TIME_LIMIT + 100 * Duration::from_millis(milliseconds.into()),
    )?;
    let carried = network::loopback_bytes()?.wrapping_sub(before);
    let Results { setup, levels } = serde_json::from_slice(&std::fs::read(&json)?)?;
    ensure!(
        setup.library.starts_with(mpi.family),
        "it ran on {}",
        setup.library
    );
    ensure!(setup.nodes == NODES, "it saw {} nodes", setup.nodes);
    let timings = levels.iter().flat_map(|level| &level.modes);
    let moved: u64 = timings
        .map(|it| it.bytes * it.products_per_sample * u64::from(SAMPLES))
        .sum();
    network::check_carried(carried, moved as f64)?;
    Ok(levels)
}
