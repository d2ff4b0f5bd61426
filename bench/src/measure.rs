//! Runs the jobs, interleaved.
//!
//! A machine's speed can change from one second to the next. So one pass runs every row once on
//! every contender, back to back, and each pass starts with a different contender. Rows that share
//! a job form a group; most groups are one row.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use support::cluster::Cluster;

use crate::contender::{CPUS, Contender, untuned};
use crate::rows::{Place, Unit};
use crate::series::{Measured, Series};
use crate::settings::{BARE, MUSTER};
use crate::{Options, Row, figure, job, network, report};

/// What a job may take beyond its measuring time.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// What it may take besides for each of its rows, whose single rounds can be long.
const TIME_PER_ROW: Duration = Duration::from_secs(3);

/// A peer's setting that is this many times behind the best peer is not run again.
const HOPELESS: f64 = 3.0;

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
                excuse: contender.excuse(&row),
                ..Series::named(contender.name())
            })
            .collect(),
        floor: (is_spawned(&row) || row.has_bare_twin()).then(|| Series::named(BARE)),
        line_nanoseconds: None,
        row,
    };
    let mut results: Vec<_> = rows.into_iter().map(blank).collect();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, Measured { row, .. }) in results.iter().enumerate() {
        match (groups.iter_mut()).find(|group| results[group[0]].row.shares_job_with(row)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    let runner = Runner {
        cluster,
        milliseconds: options.milliseconds,
    };
    for pass in 0..usize::from(options.repeat) {
        for group in &groups {
            let members = results
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| group.contains(index));
            let mut group = Vec::from_iter(members.map(|(_, measured)| measured));
            if pass > 0 && group[0].row.unit.is_steady() {
                continue;
            }
            if pass == 1 {
                drop_hopeless(&mut group);
            }
            let contenders = entrants(&group[0].row);
            for index in turns(contenders.len(), pass) {
                let entries = group.iter_mut().map(|it| (&it.row, &mut it.series[index]));
                runner.add(contenders[index], entries.collect());
            }
            for measured in group {
                let Measured { row, floor, .. } = &mut *measured;
                match floor {
                    Some(floor) if is_spawned(row) => floor.add(|_| spawn_bare(row.ranks)),
                    Some(floor) => runner.add(bare[0], vec![(row, floor)]),
                    None => {}
                }
                report::show_progress(measured, pass, options.repeat);
            }
        }
    }
    results
}

/// The order of `count` contenders in a pass.
pub(crate) fn turns(count: usize, pass: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| (index + pass) % count)
}

/// Excuses the peers' settings whose first job was far behind on every row of the group.
fn drop_hopeless(group: &mut [&mut Measured]) {
    // Between two ranks, the cache distance alone can make such a difference.
    if group[0].row.ranks == 2 {
        return;
    }
    for index in 1..group[0].series.len() {
        let is_far_behind = |measured: &&mut Measured| {
            let cost = |series: &Series| Some(measured.row.unit.cost(*series.samples.first()?));
            let best = measured.series[1..]
                .iter()
                .filter_map(cost)
                .reduce(f64::min);
            (cost(&measured.series[index]).zip(best))
                .is_some_and(|(own, best)| own > HOPELESS * best)
        };
        if group.iter().all(is_far_behind) {
            for measured in &mut *group {
                measured.series[index].excuse = Some(format!(
                    "A peer's setting ran only once where it was over {HOPELESS} times behind the best peer on every row of a job."
                ));
            }
        }
    }
}

/// A row, and where one contender's samples of it go.
type Entry<'a> = (&'a Row, &'a mut Series);

struct Runner<'a> {
    cluster: Option<&'a Cluster>,
    milliseconds: u16,
}

impl Runner<'_> {
    /// Adds a sample or a failure to each entry that is still running.
    fn add(&self, contender: &Contender, mut entries: Vec<Entry>) {
        entries.retain(|(_, series)| series.is_running());
        if entries.is_empty() {
            return;
        }
        match self.sample(contender, &mut entries) {
            Ok(samples) => {
                for ((_, series), sample) in entries.into_iter().zip(samples) {
                    series.samples.push(sample);
                }
            }
            // A peer loses only the rows on which it fails alone.
            Err(error) if entries.len() > 1 && contender.name() != MUSTER => {
                eprintln!(
                    "{} failed, so each row gets its own job: {error:#}",
                    contender.name()
                );
                for entry in entries {
                    self.add(contender, vec![entry]);
                }
            }
            Err(error) => {
                for (_, series) in entries {
                    series.failure = Some(format!("{error:#}"));
                }
            }
        }
    }

    /// Runs one job, and gives a figure for each entry.
    fn sample(&self, contender: &Contender, entries: &mut [Entry]) -> Result<Vec<f64>> {
        let (row, milliseconds) = (entries[0].0, self.milliseconds);
        let per_row = TIME_PER_ROW + 2 * Duration::from_millis(milliseconds.into());
        let limit = TIME_LIMIT + per_row * u32::try_from(entries.len())?;
        let counts = (row.unit == Unit::Instructions)
            .then(tempfile::tempdir)
            .transpose()?;
        let mut command = contender.command(row, counts.as_ref().map(|it| it.path()));
        command.args(
            entries
                .iter()
                .flat_map(|(row, _)| row.arguments(milliseconds)),
        );
        if let Some(cluster) = self.cluster.filter(|_| row.place == Place::Ssh) {
            cluster.head().enter(&mut command);
        }
        let is_probed =
            row.ranks == 2 && row.unit.is_traffic() && row.program != "threads" && *CPUS > 1;
        let probe = is_probed.then(tempfile::NamedTempFile::new).transpose()?;
        if let Some(probe) = &probe {
            probe.as_file().set_len(4096)?;
            command.env("BENCH_PROBE", probe.path());
        }
        let must_use_tcp = row.place != Place::OneNode && row.unit.is_traffic();
        let before = must_use_tcp.then(network::loopback_bytes).transpose()?;
        let job = job::run(&mut command, limit)?;
        if row.unit == Unit::JobMilliseconds {
            if row.mode == "output" {
                let is_torn = !figure::has_whole_lines(&job.stdout, row.ranks, row.bytes)?;
                entries[0].1.has_torn_lines |= is_torn;
                ensure!(!is_torn || contender.name() != MUSTER, "it tore lines");
            } else {
                figure::check_greetings(&job.stdout, row.ranks)?;
            }
            return Ok(vec![job.elapsed.as_secs_f64() * 1e3]);
        }
        let figures = figure::printed(&job.stdout, entries.len())?;
        if let Some(before) = before {
            let carried = network::loopback_bytes()?.wrapping_sub(before);
            let moved = (entries.iter().zip(&figures))
                .map(|((row, _), &figure)| row.bytes_moved(figure, milliseconds));
            network::check_carried(carried, moved.sum())?;
        }
        if is_probed {
            let batches = figure::batches(&job.stdout, figures[0], row.unit);
            entries[0].1.batches.extend(batches);
        }
        match counts {
            Some(counts) => Ok(vec![figure::instructions(counts.path(), figures[0])?]),
            None => Ok(figures),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Which contenders are dropped, given their first samples on each row of a job.
    fn dropped(name: &str, firsts: &[[f64; 4]]) -> Vec<bool> {
        let row = crate::rows().into_iter().find(|row| row.name == name);
        let series = |first| Series {
            samples: vec![first],
            ..Series::default()
        };
        let mut group = Vec::from_iter(firsts.iter().map(|firsts| Measured {
            row: row.clone().unwrap(),
            line_nanoseconds: None,
            series: firsts.map(series).into(),
            floor: None,
        }));
        drop_hopeless(&mut Vec::from_iter(&mut group));
        group[0].series.iter().map(|it| !it.is_running()).collect()
    }

    #[test]
    fn only_a_peer_far_behind_another_peer_on_every_row_is_dropped() {
        let firsts = [[0.1, 1.0, 4.0, 4.0], [9.0, 1.0, 2.0, 4.0]];
        assert_eq!(
            dropped("barrier, 8 ranks", &firsts),
            [false, false, false, true]
        );
        assert_eq!(dropped("barrier, 2 ranks", &firsts), [false; 4]);
        assert_eq!(
            dropped("write-contiguous 4 MiB, 8 ranks", &firsts[..1]),
            [false, true, false, false]
        );
    }
}
