//! `muster bench spmv` and `muster bench spgemm`: sparse products on each level of a multigrid hierarchy.
//!
//! The front turns the command line into a `plan`. The ranks build the hierarchy as a `team`, and
//! `measure` each level's `workload` over an `exchange` of each `mode`. The front makes the `report`.

mod exchange;
mod measure;
mod mode;
mod plan;
mod problem;
mod report;
mod team;
mod traffic;
mod workload;

use clap::ArgMatches;
use muster_bench_kit::{Benchmark, Job, Report, Result};

use plan::{Plan, Product};

pub const SPMV: Benchmark = Benchmark {
    command: || plan::command(Product::Spmv),
    nodes: 4,
    ranks_per_node: 4,
    run: |options, job| run(Product::Spmv, options, job),
    rank: measure::all_levels,
};

pub const SPGEMM: Benchmark = Benchmark {
    command: || plan::command(Product::Spgemm),
    run: |options, job| run(Product::Spgemm, options, job),
    ..SPMV
};

fn run(product: Product, options: &ArgMatches, job: &Job) -> Result<Report> {
    let plan = Plan::of(product, options)?;
    let (measured, setup) = job.run(&plan)?;
    Ok(report::of(&plan, &measured, &setup))
}
