//! `muster bench latency`, `bandwidth` and `collectives`: the usual tables over message sizes.
//!
//! The front turns the command line into a `plan`. The ranks choose each `pair`, and `measure` each
//! `case` on `buffers` that know what should arrive. The front makes the `report`.

mod buffers;
mod case;
mod measure;
mod pair;
mod plan;
mod report;

use clap::ArgMatches;
use muster_bench_kit::{Benchmark, Job, Report, Result};

use plan::{Plan, Subject};

pub const LATENCY: Benchmark = Benchmark {
    command: || Subject::Latency.command(),
    nodes: 1,
    ranks_per_node: 2,
    run: |options, job| run(Subject::Latency, options, job),
    rank: measure::all_cases,
};

pub const BANDWIDTH: Benchmark = Benchmark {
    command: || Subject::Bandwidth.command(),
    run: |options, job| run(Subject::Bandwidth, options, job),
    ..LATENCY
};

pub const COLLECTIVES: Benchmark = Benchmark {
    command: || Subject::Collectives.command(),
    ranks_per_node: 4,
    run: |options, job| run(Subject::Collectives, options, job),
    ..LATENCY
};

fn run(subject: Subject, options: &ArgMatches, job: &Job) -> Result<Report> {
    let plan = Plan::of(subject, options)?;
    if let Some(ranks) = job.ranks() {
        plan::check_ranks(ranks)?;
    }
    let (measured, setup) = job.run(&plan)?;
    Ok(report::of(&plan, &measured, &setup))
}
