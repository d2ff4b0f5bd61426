//! Maintenance commands, run as `cargo xtask COMMAND`.

mod binaries;
mod cluster;
mod coverage;
mod descriptions;
mod endurance;
mod faults;
mod mpi4py;
mod mpich_suite;
mod nodes;
mod recipe;
mod rsmpi;
mod subject;
mod suites;
mod tally;

use std::env;
use std::process::{self, ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

type Task = fn(&ArgMatches) -> Result<ExitCode>;

fn main() -> ExitCode {
    let tasks: [(Command, Task); _] = [
        (cluster::command(), cluster::run),
        (coverage::command(), coverage::run),
        (descriptions::command(), descriptions::run),
        (suites::command(), suites::run),
        (mpich_suite::command(), mpich_suite::run),
        (mpi4py::command(), mpi4py::run),
        (rsmpi::command(), rsmpi::run),
        (binaries::command(), binaries::run),
        (faults::command(), faults::run),
        (endurance::soak_command(), endurance::soak),
        (endurance::cycles_command(), endurance::cycles),
    ];
    let matches = Command::new("xtask")
        .bin_name("cargo xtask")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(tasks.iter().map(|(command, _)| command.clone()))
        .get_matches();
    let (name, options) = matches.subcommand().expect("clap requires one");
    let task = tasks.iter().find(|(command, _)| command.get_name() == name);
    let (_, run) = task.expect("clap knows no other");
    run(options).unwrap_or_else(|error| {
        eprintln!("xtask: {error}");
        ExitCode::from(2)
    })
}

/// Cargo, at work on this repository.
fn cargo<const N: usize>(arguments: [&str; N]) -> process::Command {
    let mut cargo = process::Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(arguments).current_dir(support::repository(""));
    cargo
}

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

fn flag(name: &'static str, help: &'static str) -> Arg {
    let flag = Arg::new(name).long(name).help(help);
    flag.action(ArgAction::SetTrue)
}
