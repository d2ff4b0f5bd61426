//! What each way of starting MPI costs, on more and more simulated nodes.
//!
//! `program.c` times the start, and `mpiexec --report` counts the rest; `sample` reads both. Runs of
//! the different ways alternate, so that a change in the machine's load hits all alike.

mod sample;
mod summary;

use std::path::Path;

use clap::{Arg, ArgMatches, Command, value_parser};

use super::{Results, Workshop};
use crate::error::{Error, Result, unreadable};
use sample::Sample;

/// Each rank is a process on this machine.
const MAX_RANKS: u32 = 4096;

/// Above this, the sockets of all pairs take longer than all other rows together.
const MAX_ALL_PAIRS_RANKS: u32 = 64;

const TIME_LIMIT_SECONDS: &str = "300";

#[derive(Clone, Copy, PartialEq, Eq)]
struct Way {
    name: &'static str,
    /// The argument of the program.
    start: &'static str,
    /// Whether each member of each communicator then sends to every other.
    is_all_pairs: bool,
}

impl Way {
    const INIT: Self = Self::new("MPI_Init", "init", false);
    const SESSION: Self = Self::new("session init", "session", false);
    const SELF: Self = Self::new("self communicator", "self", false);
    const WORLD: Self = Self::new("world communicator", "world", false);
    const SPARSE: Self = Self::new("sparse world", "sparse", false);
    const WORLD_PAIRS: Self = Self::new("world, all pairs", "world", true);
    const SPARSE_PAIRS: Self = Self::new("sparse world, all pairs", "sparse", true);
    const ALL: [Self; 7] = [
        Self::INIT,
        Self::SESSION,
        Self::SELF,
        Self::WORLD,
        Self::SPARSE,
        Self::WORLD_PAIRS,
        Self::SPARSE_PAIRS,
    ];

    const fn new(name: &'static str, start: &'static str, is_all_pairs: bool) -> Self {
        Self {
            name,
            start,
            is_all_pairs,
        }
    }

    fn is_local(self) -> bool {
        self == Self::SESSION || self == Self::SELF
    }
}

struct Row {
    way: Way,
    nodes: u32,
    /// The medians of its runs.
    figures: Sample,
}

pub(super) fn command() -> Command {
    let option = |name: &'static str, default: &'static str, help: &'static str| {
        let count = value_parser!(u32).range(1..=i64::from(MAX_RANKS));
        Arg::new(name)
            .long(name)
            .value_name("N")
            .default_value(default)
            .value_parser(count)
            .help(help)
    };
    Command::new("sessions")
        .about("What MPI_Init, a session and its communicators cost on simulated nodes")
        .arg(
            option(
                "nodes",
                "1,4,16,64",
                "The numbers of nodes, with commas between them",
            )
            .value_delimiter(','),
        )
        .arg(option("ppn", "4", "Ranks per node"))
        .arg(option(
            "repeat",
            "9",
            "Runs of each row, of which the medians are shown",
        ))
}

pub(super) fn run(options: &ArgMatches, workshop: &Workshop) -> Result<Results> {
    let number = |name| *options.get_one::<u32>(name).expect("it has a default");
    let (per_node, repeat) = (number("ppn"), number("repeat"));
    let mut node_counts: Vec<u32> = options
        .get_many("nodes")
        .into_iter()
        .flatten()
        .copied()
        .collect();
    node_counts.sort_unstable();
    node_counts.dedup();
    if let Some(nodes) = node_counts
        .iter()
        .find(|&nodes| nodes * per_node > MAX_RANKS)
    {
        return Err(Error::Benchmark(format!(
            "{nodes} nodes of {per_node} ranks are more than {MAX_RANKS} ranks\nhelp: lower --nodes or --ppn"
        )));
    }
    let program = workshop.compile("sessions", include_str!("program.c"))?;
    let cases = (node_counts.iter()).flat_map(|&nodes| Way::ALL.map(|way| (way, nodes)));
    let cases =
        cases.filter(|(way, nodes)| !way.is_all_pairs || nodes * per_node <= MAX_ALL_PAIRS_RANKS);
    let mut cases: Vec<_> = cases.map(|(way, nodes)| (way, nodes, Vec::new())).collect();
    for _ in 0..repeat {
        for (way, nodes, samples) in &mut cases {
            samples.push(measure(workshop, &program, *way, *nodes, per_node)?);
        }
    }
    let rows = cases.into_iter().map(|(way, nodes, samples)| Row {
        way,
        nodes,
        figures: Sample::median(&samples),
    });
    Ok(summary::of(&rows.collect::<Vec<_>>(), per_node, repeat))
}

fn measure(
    workshop: &Workshop,
    program: &Path,
    way: Way,
    nodes: u32,
    per_node: u32,
) -> Result<Sample> {
    let (gate, report) = (
        workshop.write("gate", &[0; 64])?,
        workshop.path("report.json"),
    );
    let hosts: Vec<String> = (0..nodes)
        .map(|node| format!("node{node}:{per_node}"))
        .collect();
    let times = workshop.run("mpiexec", |mpiexec| {
        mpiexec.args(["--launcher", "fork", "--timeout", TIME_LIMIT_SECONDS]);
        mpiexec.args([
            "--hosts",
            &hosts.join(","),
            "-n",
            &(nodes * per_node).to_string(),
        ]);
        mpiexec
            .arg("--report")
            .arg(&report)
            .arg(program)
            .arg(gate)
            .arg(way.start);
        mpiexec.args(way.is_all_pairs.then_some("all-pairs"))
    })?;
    let report = std::fs::read(&report).map_err(unreadable(report))?;
    Sample::read(&times, &report, nodes, way.is_local()).map_err(Error::Benchmark)
}
