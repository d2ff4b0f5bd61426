//! Gets a row's figure from a finished job, and checks that the job did its work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_bench_kit::median;

use crate::rows::Unit;
use crate::series::Batch;

/// A line of `programs/output.c` is five of these fields, the last with a newline for its space.
const FIELD: usize = 20;
const LINE: usize = 5 * FIELD;

/// The figures of a job that ran `count` rows.
pub(crate) fn printed(stdout: &str, count: usize) -> Result<Vec<f64>> {
    let figures: Vec<_> = stdout
        .lines()
        .filter_map(|line| line.strip_prefix("result ")?.parse().ok())
        .filter(|figure: &f64| figure.is_finite() && *figure > 0.0)
        .collect();
    let got = figures.len();
    ensure!(got == count, "the job printed {got} of {count} results");
    Ok(figures)
}

/// The batches of a job whose mean is `figure`.
pub(crate) fn batches(stdout: &str, figure: f64, unit: Unit) -> impl Iterator<Item = Batch> {
    stdout.lines().filter_map(move |line| {
        let (time, trip) = line.strip_prefix("batch ")?.split_once(' ')?;
        let time: f64 = time.parse().ok()?;
        Some(Batch {
            figure: if unit.is_more_better() {
                figure / time
            } else {
                figure * time
            },
            line_nanoseconds: trip.parse().ok()?,
        })
    })
}

pub(crate) fn check_greetings(stdout: &str, ranks: usize) -> Result<()> {
    let lines: BTreeSet<&str> = stdout.lines().collect();
    for rank in 0..ranks {
        ensure!(
            lines.contains(&*format!("hello from {rank} of {ranks}")),
            "rank {rank} did not say hello"
        );
    }
    Ok(())
}

/// Fails if output is lost. Says whether every line is whole and in its rank's order.
pub(crate) fn has_whole_lines(stdout: &str, ranks: usize, bytes_each: usize) -> Result<bool> {
    let (got, expected) = (stdout.len(), ranks * bytes_each);
    ensure!(got == expected, "it forwarded {got} of {expected} bytes");
    let mut next_numbers = BTreeMap::new();
    Ok(stdout.as_bytes().chunks(LINE).all(|line| {
        let (process, number) = line[..FIELD - 1].split_at(FIELD / 2);
        let next = next_numbers.entry(process).or_insert(0_u32);
        let is_next = str::from_utf8(number).is_ok_and(|it| it.parse() == Ok(*next));
        *next += 1;
        is_next && line[..LINE - FIELD - 1] == line[FIELD..LINE - 1] && line[LINE - 1] == b'\n'
    }))
}

/// The median of Callgrind's counts in `directory`, which has a file for each of the `calls`.
/// A call that had to wait after all, because its peer lost the CPU, would spoil a mean.
pub(crate) fn instructions(directory: &Path, calls: f64) -> Result<f64> {
    let mut counts = Vec::new();
    for entry in fs::read_dir(directory)? {
        let text = String::from_utf8_lossy(&fs::read(entry?.path())?).into_owned();
        let totals = text
            .lines()
            .filter_map(|it| it.strip_prefix("totals: ")?.parse::<f64>().ok());
        counts.extend(totals.filter(|&total| total > 0.0));
    }
    let got = counts.len();
    ensure!(
        got as f64 == calls,
        "Callgrind counted {got} of {calls} calls"
    );
    Ok(median(&mut counts))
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

    #[test]
    fn torn_swapped_and_lost_lines_are_found() {
        let line = |process: u32, number: u32| {
            let fields = format!("{process:09}:{number:09} ").repeat(5);
            format!("{}\n", fields.trim_end())
        };
        let [a0, a1, b0, b1] = [line(7, 0), line(7, 1), line(8, 0), line(8, 1)];
        let verdict = |parts: &[&str]| has_whole_lines(&parts.concat(), 2, 2 * LINE).ok();
        assert_eq!(verdict(&[&a0, &b0, &b1, &a1]), Some(true));
        assert_eq!(verdict(&[&a1, &b0, &b1, &a0]), Some(false));
        assert_eq!(verdict(&[&a0[..40], &b0, &a0[40..], &b1, &a1]), Some(false));
        assert_eq!(verdict(&[&a0, &b0, &b1]), None);
    }
}
