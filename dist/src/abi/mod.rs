//! `muster abi`: descriptions of MPIs' binary interfaces, and adapters between them.

mod adapt;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};
use muster_abi_description::{Description, READY_MADE, resolve};
use tempfile::TempDir;

use crate::error::{Result, print, unwritable};
use crate::sweeper::Sweeper;

pub(crate) fn command() -> Command {
    let output = Arg::new("output")
        .short('o')
        .long("output")
        .value_name("FILE")
        .help("Write the description to this file, and not to standard output")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::FilePath);
    let inspect = Command::new("inspect")
        .about("Describe an MPI's binary interface, as TOML")
        .args([mpi_argument("MPICC", "The MPI to describe"), output]);
    Command::new("abi")
        .about("Describe and adapt the binary interfaces of MPIs")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([inspect, adapt::command()])
}

pub(crate) fn run(matches: &ArgMatches) -> Result<()> {
    match matches.subcommand() {
        Some(("inspect", matches)) => inspect(matches),
        Some(("adapt", matches)) => adapt::run(matches),
        _ => unreachable!("clap knows no others"),
    }
}

fn inspect(matches: &ArgMatches) -> Result<()> {
    let text = described(matches, "MPICC")?.to_toml();
    match matches.get_one::<PathBuf>("output") {
        None => print(text),
        Some(path) => fs::write(path, text).map_err(unwritable(path)),
    }
}

/// An argument that names an MPI, for [`described`].
fn mpi_argument(name: &'static str, role: &str) -> Arg {
    let names = READY_MADE.join(", ");
    Arg::new(name)
        .help(format!(
            "{role}: its mpicc, a description's file, or one of {names}"
        ))
        .required(true)
        .value_parser(value_parser!(OsString))
        .value_hint(ValueHint::FilePath)
}

fn described(matches: &ArgMatches, name: &str) -> Result<Description> {
    let given = matches.get_one::<OsString>(name);
    // If there is no room, an inspection says so, and nothing else needs any.
    let directory = TempDir::with_prefix("muster-").ok();
    let _sweeper = directory.as_ref().and_then(|it| Sweeper::of(it.path()));
    let place = directory
        .as_ref()
        .map_or_else(env::temp_dir, |it| it.path().into());
    Ok(resolve(given.expect("clap requires it"), &place)?)
}
