//! `muster bench`: benchmarks that users run on their own machines.
//!
//! Most are a row of [`JOBS`], whose ranks are this very executable. `sessions` measures how a C
//! program starts, so it has a [`Workshop`] compile one.

mod sessions;
mod workshop;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};
use muster_bench_kit::Benchmark;

use crate::error::{Result, print, unwritable};
use crate::{payload, tree};
use workshop::Workshop;

const JOBS: &[Benchmark] = &[
    muster_bench_tables::LATENCY,
    muster_bench_tables::BANDWIDTH,
    muster_bench_tables::COLLECTIVES,
    muster_bench_sparse::SPMV,
    muster_bench_sparse::SPGEMM,
    muster_bench_compression::COMPRESSION,
];

struct Results {
    text: String,
    json: serde_json::Value,
}

pub(crate) fn command() -> Command {
    let json = Arg::new("json")
        .long("json")
        .value_name("FILE")
        .help("Also write the results to this file, as JSON")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath);
    Command::new("bench")
        .about("Measure Muster, or another MPI")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(JOBS.iter().map(Benchmark::grammar))
        .subcommand(sessions::command().arg(json))
}

pub(crate) fn run(matches: &ArgMatches) -> Result<()> {
    let (name, matches) = matches.subcommand().expect("clap requires one");
    let Some(benchmark) = JOBS.iter().find(|it| it.name() == name) else {
        return run_sessions(matches);
    };
    tree::command("mpiexec", "--version")?;
    // Otherwise every rank would unpack it.
    tree::root()?;
    Ok(benchmark.perform(matches, &tree::bin_directory()?, std::io::stdout())?)
}

/// With `--use-mpi`, the loader is led from this tree's library to an adapter.
pub(crate) fn be_rank(arguments: &[OsString]) -> Result<ExitCode> {
    let library = tree::root()?.join(payload::LIBRARY_PATH);
    Ok(muster_bench_kit::serve(JOBS, &library, arguments))
}

fn run_sessions(matches: &ArgMatches) -> Result<()> {
    let json_path = matches.get_one::<PathBuf>("json");
    // A bad path shows before the long wait, and a failed run leaves earlier results alone.
    if let Some(path) = json_path {
        let opened = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        opened.map_err(unwritable(path))?;
    }
    let Results { text, json } = sessions::run(matches, &Workshop::new()?)?;
    print(text)?;
    json_path.map_or(Ok(()), |path| {
        std::fs::write(path, format!("{json:#}\n")).map_err(unwritable(path))
    })
}
