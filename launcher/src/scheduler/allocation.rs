//! The hosts and slots of the batch job in which `mpiexec` runs, read from its variables.

use std::env;
use std::iter::repeat_n;

use muster_mapping::{Host, Hosts, parse_count};
use muster_settings::text;

use super::Scheduler;

#[derive(Debug)]
pub(crate) struct Allocation {
    pub scheduler: Scheduler,
    pub hosts: Hosts,
}

/// A variable's name and value.
type Found = (&'static str, String);
/// Gives a variable's value.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;
type Reader = fn(&Found, Variables<'_>) -> Result<Hosts, String>;

/// The variables that list a job's hosts. The first that is set counts.
const SOURCES: &[(&str, Scheduler, Reader)] = &[
    ("SLURM_JOB_NODELIST", Scheduler::Slurm, slurm),
    ("SLURM_NODELIST", Scheduler::Slurm, slurm),
    ("PBS_NODEFILE", Scheduler::Pbs, a_line_for_each_slot),
    ("LSB_MCPU_HOSTS", Scheduler::Lsf, names_and_slots),
    ("LSB_DJOB_HOSTFILE", Scheduler::Lsf, a_line_for_each_slot),
    ("LSB_HOSTS", Scheduler::Lsf, a_word_for_each_slot),
    ("PE_HOSTFILE", Scheduler::GridEngine, grid_engine),
];

impl Allocation {
    /// Slurm's name for this machine, which need not be its host name.
    pub fn own_alias() -> Option<String> {
        env::var("SLURMD_NODENAME").ok()
    }

    pub fn of_this_job() -> Result<Option<Self>, String> {
        Self::described_by(&|name| env::var(name).ok())
    }

    fn described_by(variables: Variables<'_>) -> Result<Option<Self>, String> {
        for &(name, scheduler, reader) in SOURCES {
            if let Some(found) = first(variables, &[name]) {
                let hosts = reader(&found, variables).map_err(|problem| {
                    format!(
                        "{problem}; to ignore the allocation, give -host localhost, or unset {name}"
                    )
                })?;
                return Ok(Some(Self { scheduler, hosts }));
            }
        }
        Ok(None)
    }
}

/// The first of these variables that is set and not empty.
fn first(variables: Variables<'_>, names: &[&'static str]) -> Option<Found> {
    let mut found = (names.iter()).filter_map(|&name| Some((name, variables(name)?)));
    found.find(|(_, value)| !value.trim().is_empty())
}

fn about(source: &str) -> impl Fn(String) -> String {
    move |problem| format!("{source}: {problem}")
}

fn slurm((source, list): &Found, variables: Variables<'_>) -> Result<Hosts, String> {
    let of_job: Hosts = list.parse().map_err(about(source))?;
    let tasks = first(
        variables,
        &["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"],
    );
    let (name, tasks) = tasks.ok_or("SLURM_TASKS_PER_NODE is not set")?;
    let runs = tasks.split(',').map(|run| {
        let repeated = run.strip_suffix(')').and_then(|run| run.split_once("(x"));
        let (slots, nodes) = repeated.unwrap_or((run, "1"));
        Ok((parse_count(slots)?, parse_count(nodes)? as usize))
    });
    let runs: Vec<_> = runs.collect::<Result<_, _>>().map_err(about(name))?;
    let counted: usize = runs.iter().map(|(_, nodes)| nodes).sum();

    // Inside a step on only some of the job's nodes, the counts are the step's.
    let listed = of_job.iter().count();
    let of_step = first(variables, &["SLURM_STEP_NODELIST"]);
    let of_step = of_step.and_then(|(_, list)| list.parse::<Hosts>().ok());
    let nodes = match of_step {
        Some(step) if counted < listed && step.iter().count() == counted => step,
        _ if counted == listed => {
            match first(variables, &["SLURM_JOB_NUM_NODES", "SLURM_NNODES"]) {
                Some((name, count)) if count.trim().parse() != Ok(listed) => {
                    return Err(format!(
                        "{source} lists {listed} nodes, but {name} is {count}"
                    ));
                }
                _ => of_job,
            }
        }
        _ => {
            return Err(format!(
                "{source} lists {listed} nodes, but {name} ({tasks}) counts {counted}"
            ));
        }
    };
    let slots = runs
        .into_iter()
        .flat_map(|(slots, nodes)| repeat_n(slots, nodes));
    let mut hosts = Hosts::default();
    for (node, slots) in nodes.iter().zip(slots) {
        hosts.push(Host::new(&node.name, slots))?;
    }
    Ok(hosts)
}

fn read_file((source, path): &Found) -> Result<String, String> {
    let bytes = text::read(path.as_ref()).map_err(|error| format!("{source}: {error}"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn as_hostfile(text: &str, (source, path): &Found) -> Result<Hosts, String> {
    let hosts = Hosts::from_hostfile(text);
    hosts.map_err(|error| format!("{source}: {path}:{}: {}", error.line, error.problem))
}

fn a_line_for_each_slot(found: &Found, _: Variables<'_>) -> Result<Hosts, String> {
    as_hostfile(&read_file(found)?, found)
}

fn a_word_for_each_slot((source, words): &Found, _: Variables<'_>) -> Result<Hosts, String> {
    let list = words.replace(char::is_whitespace, ",");
    list.parse().map_err(about(source))
}

fn names_and_slots((source, words): &Found, _: Variables<'_>) -> Result<Hosts, String> {
    let words: Vec<_> = words.split_whitespace().collect();
    let (pairs, []) = words.as_chunks() else {
        return Err(format!("{source} is not pairs of a host and its slots"));
    };
    let items = pairs.iter().map(|[name, slots]| format!("{name}:{slots},"));
    items.collect::<String>().parse().map_err(about(source))
}

/// Each line is `HOST SLOTS QUEUE BINDING`.
fn grid_engine(found: &Found, _: Variables<'_>) -> Result<Hosts, String> {
    let line = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] => "\n".into(),
        [name] => format!("{name}:\n"),
        [name, slots, ..] => format!("{name}:{slots}\n"),
    };
    let text: String = read_file(found)?.lines().map(line).collect();
    as_hostfile(&text, found)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the longest list of the longest names takes, with its copies.
    const HOSTS_MIB: usize = 512;

    fn read(variables: Variables<'_>) -> Option<()> {
        let allocation = Allocation::described_by(variables).ok()??;
        assert!(!allocation.hosts.is_empty());
        Some(())
    }

    #[test]
    fn fuzz_variables() {
        let samples = [
            "SLURM_JOB_NODELIST=n[08-10],gpu|SLURM_TASKS_PER_NODE=4(x3),2|SLURM_NNODES=4",
            "SLURM_NODELIST=n[1-9]|SLURM_JOB_CPUS_PER_NODE=2(x2)|SLURM_STEP_NODELIST=n[1,5]",
            "LSB_MCPU_HOSTS=a 2 b 4 ",
            "LSB_HOSTS=a a b",
        ];
        fuzz::Fuzzer::new(samples)
            .allow_mib(HOSTS_MIB)
            .text(|text| {
                let pairs = || text.split('|').filter_map(|pair| pair.split_once('='));
                read(&|wanted| Some(pairs().find(|(name, _)| *name == wanted)?.1.into()))
            });
    }

    #[test]
    fn fuzz_files() {
        for (variable, sample) in [
            ("PBS_NODEFILE", "a.lab\na.lab\nb\n"),
            (
                "PE_HOSTFILE",
                "a 2 all.q@a UNDEFINED\n\nb 4 all.q@b 0,0:0,1\n",
            ),
        ] {
            let fuzzer = fuzz::Fuzzer::new([sample]).allow_mib(HOSTS_MIB);
            fuzzer
                .file(|path| read(&|name| (name == variable).then(|| path.display().to_string())));
        }
    }
}
