//! Long jobs without faults, each on one node and then across simulated ones: the soak of random
//! traffic, and the cycles of sessions, communicators and windows.

use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use support::Scratch;

use crate::nodes::Nodes;
use crate::subject::{self, Subject};
use crate::{Result, option};

/// The sources of the program that makes random traffic and checks it.
pub const TRAFFIC: [&str; 5] = [
    "tests/faults/traffic.c",
    "tests/faults/messages.c",
    "tests/faults/collectives.c",
    "tests/faults/one_sided.c",
    "tests/faults/files.c",
];
const CYCLES: &str = "tests/mpi/programs/session/cycles.c";

/// What a job may take beyond the time that its work should.
const SPARE_SECONDS: u64 = 120;
const SLOWEST_CYCLES_PER_SECOND: u64 = 20;

pub fn seed_option() -> Arg {
    let seed = option("seed", "N", "What the random choices follow from");
    seed.value_parser(value_parser!(u64)).default_value("1")
}

fn number(name: &'static str, least: u64, most: u64, help: &'static str) -> Arg {
    option(name, "N", help).value_parser(value_parser!(u64).range(least..=most))
}

fn value(options: &ArgMatches, name: &str) -> u64 {
    *options.get_one(name).expect("it has a default")
}

pub fn soak_command() -> Command {
    Command::new("soak")
        .about("Run random, checked traffic on one node and across three")
        .args(subject::tree_options())
        .arg(seed_option())
        .arg(number("seconds", 0, 10_000_000, "How long each job lasts").default_value("30"))
        .arg(number("ranks", 1, 64, "How many ranks each job has").default_value("5"))
}

pub fn soak(options: &ArgMatches) -> Result<ExitCode> {
    let (seed, seconds) = (value(options, "seed"), value(options, "seconds"));
    let arguments = [seed, 1, seconds];
    run_twice(options, &TRAFFIC, &arguments, 3, seconds)
}

pub fn cycles_command() -> Command {
    Command::new("cycles")
        .about("Check that sessions, communicators and windows leave nothing, on one node and two")
        .args(subject::tree_options())
        .arg(number("count", 1, 100_000_000, "How many cycles").default_value("10000"))
        .arg(number("ranks", 2, 8, "How many ranks each job has").default_value("3"))
}

pub fn cycles(options: &ArgMatches) -> Result<ExitCode> {
    let count = value(options, "count");
    let seconds = count / SLOWEST_CYCLES_PER_SECOND;
    run_twice(options, &[CYCLES], &[count], 2, seconds)
}

fn run_twice(
    options: &ArgMatches,
    sources: &[&str],
    arguments: &[u64],
    node_count: usize,
    seconds: u64,
) -> Result<ExitCode> {
    let (mut subject, directory) = (Subject::on_one_node(options)?, Scratch::new());
    let program = subject.compile(sources, &directory)?;
    let several = Nodes {
        count: node_count,
        is_round_robin: false,
        network: None,
    };
    let mut has_failed = false;
    for (place, nodes) in [("one node", None), ("simulated nodes", Some(several))] {
        subject.nodes = nodes;
        let job = subject.mpiexec(value(options, "ranks") as usize, seconds + SPARE_SECONDS);
        // What the allocator caches for a thread would count as in use.
        let job = job.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let job = job.arg(&program).args(arguments.iter().map(u64::to_string));
        let outcome = job.spawn().wait_or_time_out();
        if outcome.status.success() {
            let seconds = outcome.elapsed.as_secs_f64();
            print!("Passed on {place} in {seconds:.1} s\n{}", outcome.stdout);
        } else {
            print!("FAILED on {place}: {outcome}");
            has_failed = true;
        }
    }
    Ok(u8::from(has_failed).into())
}
