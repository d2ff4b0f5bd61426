//! The figures of one run, from the program's output and the launcher's report.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Each figure's key in JSON, and its heading.
pub(super) const FIGURES: [(&str, &str); 8] = [
    ("time_us", "time us"),
    ("cpu_us_per_rank", "CPU us/rank"),
    ("memory_kib_per_node", "KiB/node"),
    ("pmi_requests", "PMI requests"),
    ("agent_messages", "agent msgs"),
    ("agent_bytes", "agent bytes"),
    ("connections_within_nodes", "conn. within"),
    ("connections_between_nodes", "conn. between"),
];

pub(super) const TIME: usize = 0;
pub(super) const CPU: usize = 1;
pub(super) const MEMORY: usize = 2;
pub(super) const CONNECTIONS_BETWEEN: usize = 7;

/// In the order of [`FIGURES`].
#[derive(Clone, Copy)]
pub(super) struct Sample(pub(super) [u64; FIGURES.len()]);

#[derive(Deserialize)]
struct Report {
    ranks: Vec<Rank>,
    agents: Vec<Agent>,
}

#[derive(Deserialize)]
struct Rank {
    library: Library,
}

#[derive(Deserialize)]
struct Library {
    memory: Memory,
    transports: BTreeMap<String, Transport>,
}

#[derive(Deserialize)]
struct Memory {
    private_bytes: u64,
    shared_bytes: u64,
}

#[derive(Deserialize)]
struct Transport {
    connections: u64,
}

#[derive(Deserialize)]
struct Agent {
    pmi: Pmi,
}

#[derive(Deserialize)]
struct Pmi {
    requests: u64,
    messages_sent: u64,
    bytes_sent: u64,
}

impl Sample {
    /// The time of a start that `is_local` is a rank's own. That of another runs from when the last
    /// rank began until the last had ended.
    pub(super) fn read(
        output: &str,
        report: &[u8],
        nodes: u32,
        is_local: bool,
    ) -> Result<Self, String> {
        let Report { ranks, agents } = serde_json::from_slice(report)
            .map_err(|cause| format!("the job's report lacks a figure: {cause}"))?;
        let times = output.lines().map(|line| {
            let numbers: Option<Vec<u64>> = line.split(' ').map(|word| word.parse().ok()).collect();
            <[u64; 3]>::try_from(numbers?).ok()
        });
        let times = times.collect::<Option<Vec<_>>>();
        let times = times.filter(|times| !times.is_empty() && times.len() == ranks.len());
        let times =
            times.ok_or_else(|| format!("the ranks did not each print their times: {output:?}"))?;
        let latest = |column: usize| times.iter().map(|time| time[column]).max().unwrap_or(0);
        let time = match is_local {
            true => median(times.iter().map(|[began, ended, _]| ended - began)),
            false => latest(1) - latest(0),
        };
        let cpu = times.iter().map(|[.., cpu]| cpu).sum::<u64>() / times.len() as u64;
        let libraries = || ranks.iter().map(|rank| &rank.library);
        let memory = libraries().map(|it| it.memory.private_bytes + it.memory.shared_bytes);
        let connections = |is_within: bool| {
            let transports = libraries().flat_map(|library| &library.transports);
            let chosen = transports.filter(|(name, _)| (*name == "shared_memory") == is_within);
            chosen.map(|(_, transport)| transport.connections).sum()
        };
        let pmi = |figure: fn(&Pmi) -> u64| agents.iter().map(|agent| figure(&agent.pmi)).sum();
        Ok(Self([
            time / 1000,
            cpu / 1000,
            memory.sum::<u64>() / u64::from(nodes) / 1024,
            pmi(|it| it.requests),
            pmi(|it| it.messages_sent),
            pmi(|it| it.bytes_sent),
            connections(true),
            connections(false),
        ]))
    }

    pub(super) fn median(samples: &[Self]) -> Self {
        Self(std::array::from_fn(|figure| {
            median(samples.iter().map(|sample| sample.0[figure]))
        }))
    }
}

fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<u64> = values.collect();
    values.sort_unstable();
    values[values.len() / 2]
}
