//! Maintenance commands, run as `cargo xtask COMMAND`.

mod cluster;
mod mpich_suite;

use std::process::ExitCode;

use clap::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let matches = Command::new("xtask")
        .bin_name("cargo xtask")
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(cluster::command())
        .subcommand(mpich_suite::command())
        .get_matches();
    let outcome = match matches.subcommand().expect("clap requires one") {
        ("cluster", matches) => cluster::run(matches),
        (_, matches) => mpich_suite::run(matches),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("xtask: {error}");
        ExitCode::from(2)
    })
}
