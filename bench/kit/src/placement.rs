//! Where a benchmark's ranks run, and on which MPI.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, ValueHint, value_parser};

use crate::{Benchmark, Error, Result};

/// Each is a process on this machine.
const MAX_SIMULATED_RANKS: u64 = 4096;

/// The options that leave the placement to `mpiexec`.
const REAL: [&str; 3] = ["ranks", "hosts", "hostfile"];

pub(crate) fn options(benchmark: &Benchmark) -> [Arg; 7] {
    let count = |name: &'static str| {
        let parser = value_parser!(u32).range(1..=i64::from(i32::MAX));
        (Arg::new(name).long(name).value_name("N")).value_parser(parser)
    };
    let word = |name: &'static str, value: &'static str| {
        (Arg::new(name).value_name(value)).value_parser(value_parser!(OsString))
    };
    let (nodes, per_node) = (benchmark.nodes, benchmark.ranks_per_node);
    [
        count("nodes").conflicts_with_all(REAL).help(format!(
            "Simulate this many nodes on this machine [default: {nodes}]"
        )),
        count("ppn").help(format!(
            "Ranks per node [default on simulated nodes: {per_node}]"
        )),
        count("ranks")
            .short('n')
            .help("Simulate nothing: start N ranks where mpiexec would, as in a batch job"),
        word("hosts", "LIST")
            .long("hosts")
            .help("Run on these hosts, such as a:4,b:4"),
        word("hostfile", "FILE")
            .long("hostfile")
            .value_hint(ValueHint::FilePath)
            .help("Run on the hosts of this file"),
        word("use-mpi", "MPICC")
            .long("use-mpi")
            .value_hint(ValueHint::FilePath)
            .help("Run on the MPI that has the mpicc at this path"),
        word("mpiexec", "MPIEXEC_FLAG")
            .num_args(1..)
            .last(true)
            .help("More flags for mpiexec"),
    ]
}

pub(crate) struct Placement {
    /// For `mpiexec`.
    pub(crate) flags: Vec<OsString>,
    pub(crate) ranks: Option<usize>,
    pub(crate) is_simulated: bool,
}

impl Placement {
    pub(crate) fn of(benchmark: &Benchmark, options: &ArgMatches) -> Result<Self> {
        let count = |name| options.get_one::<u32>(name).copied();
        let is_simulated = !REAL.iter().any(|name| options.contains_id(name));
        let mut flags = Vec::new();
        let mut add = |flag: &str, value: OsString| flags.extend([flag.into(), value]);
        let mut ranks = count("ranks").map(u64::from);
        if is_simulated {
            let nodes = count("nodes").unwrap_or(benchmark.nodes);
            let per_node = count("ppn").unwrap_or(benchmark.ranks_per_node);
            ranks = Some(u64::from(nodes) * u64::from(per_node));
            if ranks > Some(MAX_SIMULATED_RANKS) {
                return Err(Error::Input(format!(
                    "{nodes} simulated nodes of {per_node} ranks are more than \
                     {MAX_SIMULATED_RANKS} ranks\nhelp: lower --nodes or --ppn"
                )));
            }
            let hosts = Vec::from_iter((0..nodes).map(|node| format!("node{node}:{per_node}")));
            add("--launcher", "fork".into());
            add("--hosts", hosts.join(",").into());
        } else if let Some(per_node) = count("ppn") {
            add("-ppn", per_node.to_string().into());
        }
        if let Some(ranks) = ranks {
            add("-n", ranks.to_string().into());
        }
        for name in ["hosts", "hostfile", "use-mpi"] {
            if let Some(value) = options.get_one::<OsString>(name) {
                add(&format!("--{name}"), value.clone());
            }
        }
        flags.extend(options.get_many("mpiexec").into_iter().flatten().cloned());
        Ok(Self {
            flags,
            ranks: ranks.map(|ranks| ranks as usize),
            is_simulated,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BENCHMARK: Benchmark = Benchmark {
        command: || clap::Command::new("any").no_binary_name(true),
        nodes: 2,
        ranks_per_node: 3,
        run: |_, _| unreachable!(),
        rank: |_| unreachable!(),
    };

    fn flags(line: &str) -> Result<String> {
        let options = (BENCHMARK.grammar()).get_matches_from(line.split_whitespace());
        let flags = Placement::of(&BENCHMARK, &options)?.flags;
        Ok(flags.join(" ".as_ref()).display().to_string())
    }

    #[test]
    fn nodes_are_simulated_unless_the_user_places_the_ranks() {
        for (line, expected) in [
            ("", "--launcher fork --hosts node0:3,node1:3 -n 6"),
            ("--nodes 1 --ppn 2", "--launcher fork --hosts node0:2 -n 2"),
            ("-n 8 --use-mpi /m/mpicc", "-n 8 --use-mpi /m/mpicc"),
            ("--hostfile h --ppn 2", "-ppn 2 --hostfile h"),
            (
                "--hosts a,b -- -l --timeout 5",
                "--hosts a,b -l --timeout 5",
            ),
        ] {
            assert_eq!(flags(line).unwrap(), expected);
        }
    }

    #[test]
    fn too_many_simulated_ranks_are_refused() {
        let refusal = flags("--nodes 2000000000 --ppn 2000000000");
        assert!(matches!(refusal, Err(Error::Input(text)) if text.contains("more than 4096")));
    }
}
