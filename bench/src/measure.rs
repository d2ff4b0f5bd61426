//! Runs the jobs, interleaved.
//!
//! A machine's speed can change from one second to the next. So one pass runs every row once on
//! every contender, back to back, and each pass starts with a different contender.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;
use support::cluster::Cluster;

use crate::contender::{CPUS, Contender, untuned};
use crate::distance::Batch;
use crate::rows::{Place, Unit};
use crate::settings::{BARE, MUSTER};
use crate::{Options, Row, figure, job, network};

/// What a job may take beyond its measuring time.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// One contender's jobs on one row.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Series {
    pub(crate) name: &'static str,
    pub(crate) samples: Vec<f64>,
    pub(crate) batches: Vec<Batch>,
    /// Why a job failed. No more are tried after that.
    pub(crate) failure: Option<String>,
    /// Why none was tried.
    pub(crate) excuse: Option<String>,
    /// Whether a job has mixed up the ranks' lines. That fails only Muster.
    pub(crate) has_torn_lines: bool,
}

impl Series {
    fn add(&mut self, sample: impl FnOnce(&mut Self) -> Result<f64>) {
        if self.failure.is_none() && self.excuse.is_none() {
            match sample(self) {
                Ok(sample) => self.samples.push(sample),
                Err(error) => self.failure = Some(format!("{error:#}")),
            }
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Measured {
    #[serde(flatten)]
    pub(crate) row: Row,
    /// A cache line's trip, if the samples are the batches of one distance.
    pub(crate) line_nanoseconds: Option<f64>,
    /// Muster's comes first.
    pub(crate) series: Vec<Series>,
    /// The same work in plain C. For a hello job, merely starting its processes.
    pub(crate) floor: Option<Series>,
}

pub(crate) fn all(
    rows: Vec<Row>,
    contenders: &[Contender],
    cluster: Option<&Cluster>,
    options: &Options,
) -> Vec<Measured> {
    let (bare, contenders): (Vec<_>, Vec<_>) = contenders.iter().partition(|it| it.name() == BARE);
    let entrants = |row: &Row| Vec::from_iter(contenders.iter().filter(|it| it.enters(row)));
    let is_spawned = |row: &Row| row.mode == "hello" && row.place == Place::OneNode;
    let blank = |row: Row| Measured {
        series: (entrants(&row).iter())
            .map(|contender| Series {
                name: contender.name(),
                excuse: contender.excuse(&row),
                ..Series::default()
            })
            .collect(),
        floor: (is_spawned(&row) || row.has_bare_twin()).then(|| Series {
            name: BARE,
            ..Series::default()
        }),
        line_nanoseconds: None,
        row,
    };
    let mut results: Vec<_> = rows.into_iter().map(blank).collect();
    for pass in 0..usize::from(options.repeat) {
        eprintln!("pass {} of {}", pass + 1, options.repeat);
        for Measured {
            row, series, floor, ..
        } in &mut results
        {
            if pass > 0 && row.unit.is_steady() {
                continue;
            }
            let run = |contender, series: &mut Series| {
                sample(contender, row, cluster, options.milliseconds, series)
            };
            let contenders = entrants(row);
            for index in (0..contenders.len()).map(|index| (index + pass) % contenders.len()) {
                series[index].add(|series| run(contenders[index], series));
            }
            match floor {
                Some(floor) if is_spawned(row) => floor.add(|_| spawn_bare(row.ranks)),
                Some(floor) => floor.add(|series| run(bare[0], series)),
                None => {}
            }
        }
    }
    results
}

fn sample(
    contender: &Contender,
    row: &Row,
    cluster: Option<&Cluster>,
    milliseconds: u16,
    series: &mut Series,
) -> Result<f64> {
    let limit = TIME_LIMIT + 2 * Duration::from_millis(milliseconds.into());
    let counts = (row.unit == Unit::Instructions)
        .then(tempfile::tempdir)
        .transpose()?;
    let mut command = contender.command(row, counts.as_ref().map(|it| it.path()));
    if let Some(cluster) = cluster.filter(|_| row.place == Place::Ssh) {
        cluster.head().enter(&mut command);
    }
    let probe = tempfile::NamedTempFile::new()?;
    if row.ranks == 2 && row.program != "threads" && *CPUS > 1 {
        probe.as_file().set_len(4096)?;
        command.env("BENCH_PROBE", probe.path());
    }
    let must_use_tcp = row.place != Place::OneNode && row.unit.is_traffic();
    let before = must_use_tcp.then(network::loopback_bytes).transpose()?;
    let job = job::run(command.args(row.arguments(milliseconds)), limit)?;
    if row.unit == Unit::JobMilliseconds {
        if row.mode == "output" {
            series.has_torn_lines |= !figure::has_whole_lines(&job.stdout, row.ranks, row.bytes)?;
            ensure!(
                !series.has_torn_lines || contender.name() != MUSTER,
                "it tore lines"
            );
        } else {
            figure::check_greetings(&job.stdout, row.ranks)?;
        }
        return Ok(job.elapsed.as_secs_f64() * 1e3);
    }
    let figure = figure::printed(&job.stdout)?;
    if let Some(before) = before {
        let carried = network::loopback_bytes()?.wrapping_sub(before);
        network::check_carried(carried, row.bytes_moved(figure, milliseconds))?;
    }
    series
        .batches
        .extend(figure::batches(&job.stdout, figure, row.unit));
    match counts {
        Some(counts) => Ok(figure::instructions(counts.path())? / figure),
        None => Ok(figure),
    }
}

/// Milliseconds to start `count` processes that do nothing, and to see them exit.
fn spawn_bare(count: usize) -> Result<f64> {
    let mut command = untuned("/bin/true");
    let start = Instant::now();
    let children: Vec<_> = (0..count).map(|_| command.spawn()).collect();
    for child in children {
        child?.wait()?;
    }
    Ok(start.elapsed().as_secs_f64() * 1e3)
}
