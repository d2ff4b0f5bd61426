//! Runs one command on the head of a test cluster.

use std::ffi::OsString;
use std::process::{self, ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use support::cluster::{Cluster, MAX_NODES, Options};

use crate::Result;

pub fn command() -> Command {
    let count = |name: &'static str, most: usize, default: &'static str, help: &'static str| {
        let parser = value_parser!(u8).range(1..=most as i64);
        let count = Arg::new(name).long(name).value_name("N").help(help);
        count.value_parser(parser).default_value(default)
    };
    let switch = |name: &'static str, help: &'static str| {
        let switch = Arg::new(name).long(name).help(help);
        switch.action(ArgAction::SetTrue)
    };
    let words = Arg::new("COMMAND").num_args(1..).required(true);
    let words = words.trailing_var_arg(true);
    Command::new("cluster")
        .about("Runs a command on the head of a cluster of network namespaces; needs root")
        .arg(count("nodes", MAX_NODES, "2", "Make node1 to nodeN"))
        .arg(count("networks", 8, "1", "Give each machine N interfaces"))
        .arg(switch("ipv6-only", "Give them no IPv4 addresses"))
        .arg(switch(
            "container-bridge",
            "Give all a docker0 with one address",
        ))
        .arg(switch("slurm", "Run Slurm on the nodes"))
        .arg(words.value_parser(value_parser!(OsString)))
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let count = |name| usize::from(*matches.get_one::<u8>(name).expect("it has a default"));
    let options = Options {
        nodes: count("nodes"),
        networks: count("networks"),
        ipv6_only: matches.get_flag("ipv6-only"),
        container_bridge: matches.get_flag("container-bridge"),
        slurm: matches.get_flag("slurm"),
    };
    if let Some(obstacle) = options.obstacle() {
        return Err(obstacle.into());
    }
    let mut words = matches
        .get_many::<OsString>("COMMAND")
        .into_iter()
        .flatten();
    let program = words.next().expect("clap requires one");
    let mut command = process::Command::new(program);
    // The cluster has a home of its own.
    command.env("PEERS_DIR", support::peers_directory());
    let cluster = Cluster::start(options);
    let status = cluster.head().enter(command.args(words)).status();
    let status = status.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    Ok(ExitCode::from(status.code().map_or(1, |code| code as u8)))
}
