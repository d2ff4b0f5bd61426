//! `muster bench compression`: what compression gains, and what it loses.
//!
//! 1. The front turns the `options` into a `plan`.
//! 2. Rank 0 writes the `data` to a `shared_file`. Every rank reads from it what it sends and what
//!    it should receive, in the pattern of each `operation`. So no expected value has met a codec.
//! 3. The ranks make the `call`, and `measure` a `row` for each operation, size and setting.
//! 4. The front holds the rows against the `tolerance`, and writes the `output`.

mod call;
mod data;
mod measure;
mod operation;
mod options;
mod output;
mod plan;
mod row;
mod shared_file;
mod tolerance;

use clap::ArgMatches;
use muster_bench_kit::{Benchmark, Job, Report, Result};

use output::Results;

pub const COMPRESSION: Benchmark = Benchmark {
    command: options::command,
    nodes: 2,
    ranks_per_node: 1,
    run,
    rank: measure::everything,
};

fn run(matches: &ArgMatches, job: &Job) -> Result<Report> {
    let (plan, tolerance) = options::read(matches, job.is_simulated())?;
    if let Some(ranks) = job.ranks() {
        plan.fit(ranks)?;
    }
    let outcome = job.run(&plan);
    // It is there only if the job ended before all ranks had opened it.
    let _ = std::fs::remove_file(&plan.shared_file);
    let (answer, setup) = outcome?;
    Ok(Results {
        plan,
        answer,
        setup,
        tolerance,
    }
    .report())
}
