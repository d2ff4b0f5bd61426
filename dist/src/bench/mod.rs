//! `muster bench`: benchmarks that users run on their own machines.
//!
//! Each is a row of [`BENCHMARKS`]. It carries its MPI program as C source, which a [`Workshop`]
//! compiles and starts with the commands beside this one, and gives its results as text and as JSON.

mod sessions;
mod workshop;

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};

use crate::error::{Error, Result, print};
use workshop::Workshop;

struct Benchmark {
    /// Its name and options.
    command: fn() -> Command,
    run: fn(&ArgMatches, &Workshop) -> Result<Results>,
}

struct Results {
    text: String,
    json: serde_json::Value,
}

const BENCHMARKS: [Benchmark; 1] = [Benchmark {
    command: sessions::command,
    run: sessions::run,
}];

pub(crate) fn command() -> Command {
    let json = Arg::new("json")
        .long("json")
        .value_name("FILE")
        .help("Also write the results to this file, as JSON")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath);
    let benchmarks = BENCHMARKS.iter().map(|it| (it.command)().arg(json.clone()));
    Command::new("bench")
        .about("Measure Muster on this machine")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(benchmarks)
}

pub(crate) fn run(matches: &ArgMatches) -> Result<()> {
    let (name, matches) = matches.subcommand().expect("clap requires one");
    let benchmark = BENCHMARKS
        .iter()
        .find(|it| (it.command)().get_name() == name);
    let benchmark = benchmark.expect("clap knows no others");
    let json_path = matches.get_one::<PathBuf>("json");
    let failure = |path: &PathBuf, cause| Error::Write {
        path: path.clone(),
        cause,
    };
    // A bad path shows before the long wait, and a failed run leaves earlier results alone.
    if let Some(path) = json_path {
        let opened = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        opened.map_err(|cause| failure(path, cause))?;
    }
    let Results { text, json } = (benchmark.run)(matches, &Workshop::new()?)?;
    print(text)?;
    json_path.map_or(Ok(()), |path| {
        std::fs::write(path, format!("{json:#}\n")).map_err(|cause| failure(path, cause))
    })
}
