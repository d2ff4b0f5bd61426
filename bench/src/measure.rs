//! Runs the jobs, interleaved.
//!
//! A machine's speed can change from one second to the next. So one pass runs every row once on
//! every contender, back to back, and each pass starts with a different contender.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use support::cluster::Cluster;

use crate::contender::{Contender, untuned};
use crate::rows::{Place, Unit};
use crate::{Options, Row, job, network};

/// What a job may take beyond its measuring time.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// One contender's jobs on one row.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Series {
    pub(crate) name: &'static str,
    pub(crate) samples: Vec<f64>,
    /// Why a job failed. No more are tried after that.
    pub(crate) failure: Option<String>,
    /// Why none was tried.
    pub(crate) excuse: Option<String>,
}

impl Series {
    fn add(&mut self, sample: impl FnOnce() -> Result<f64>) {
        if self.failure.is_none() && self.excuse.is_none() {
            match sample() {
                Ok(sample) => self.samples.push(sample),
                Err(error) => self.failure = Some(format!("{error:#}")),
            }
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Measured {
    #[serde(flatten)]
    pub(crate) row: Row,
    /// Muster's comes first.
    pub(crate) series: Vec<Series>,
    /// For a whole job, what merely starting its processes takes.
    pub(crate) floor: Option<Series>,
}

pub(crate) fn all(
    rows: Vec<Row>,
    contenders: &[Contender],
    cluster: Option<&Cluster>,
    options: &Options,
) -> Vec<Measured> {
    let entrants = |row: &Row| Vec::from_iter(contenders.iter().filter(|it| it.enters(row)));
    let blank = |row: Row| Measured {
        series: (entrants(&row).iter())
            .map(|contender| Series {
                name: contender.name(),
                excuse: contender.excuse(&row),
                ..Series::default()
            })
            .collect(),
        floor: (row.unit == Unit::JobMilliseconds && row.place == Place::OneNode).then(|| Series {
            name: "bare spawning",
            ..Series::default()
        }),
        row,
    };
    let mut results: Vec<_> = rows.into_iter().map(blank).collect();
    for pass in 0..usize::from(options.repeat) {
        eprintln!("pass {} of {}", pass + 1, options.repeat);
        for Measured { row, series, floor } in &mut results {
            if pass > 0 && row.unit.is_steady() {
                continue;
            }
            let contenders = entrants(row);
            for index in (0..contenders.len()).map(|index| (index + pass) % contenders.len()) {
                series[index].add(|| sample(contenders[index], row, cluster, options.milliseconds));
            }
            if let Some(floor) = floor {
                floor.add(|| spawn_bare(row.ranks));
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
) -> Result<f64> {
    let limit = TIME_LIMIT + 2 * Duration::from_millis(milliseconds.into());
    let mut command = contender.command(row);
    if let Some(cluster) = cluster.filter(|_| row.place == Place::Ssh) {
        cluster.head().enter(&mut command);
    }
    let must_use_tcp = row.place != Place::OneNode && row.unit.is_traffic();
    let before = must_use_tcp.then(network::loopback_bytes).transpose()?;
    let job = job::run(command.args(row.arguments(milliseconds)), limit)?;
    if row.unit == Unit::JobMilliseconds {
        check_greetings(&job.stdout, row.ranks)?;
        return Ok(job.elapsed.as_secs_f64() * 1e3);
    }
    let figure = job
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("result ")?.parse().ok());
    let figure = figure
        .filter(|figure: &f64| figure.is_finite() && *figure > 0.0)
        .context("the job printed no result")?;
    if let Some(before) = before {
        let carried = network::loopback_bytes()?.wrapping_sub(before);
        network::check_carried(carried, row.bytes_moved(figure, milliseconds))?;
    }
    Ok(figure)
}

fn check_greetings(stdout: &str, ranks: usize) -> Result<()> {
    let lines: BTreeSet<&str> = stdout.lines().collect();
    for rank in 0..ranks {
        ensure!(
            lines.contains(&*format!("hello from {rank} of {ranks}")),
            "rank {rank} did not say hello"
        );
    }
    Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hello_job_counts_only_if_every_rank_spoke() {
        assert!(check_greetings("hello from 1 of 2\nhello from 0 of 2\n", 2).is_ok());
        assert!(check_greetings("hello from 0 of 2\nhello from 0 of 2\n", 2).is_err());
        assert!(check_greetings("hello from 0 of 1\nhello from 0 of 1\n", 2).is_err());
    }
}
