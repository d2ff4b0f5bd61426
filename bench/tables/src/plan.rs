//! The command line, and what the ranks are told of it.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use muster_bench_kit::{Error, Result, sizes};
use serde::{Deserialize, Serialize};

use crate::case::{Case, Operation};
use crate::pair::Pair;

const USUAL_WINDOW: u64 = 64;
/// Each message has buffers of its own, so a default window of long ones is cut to these bytes.
const WINDOW_BYTES: u64 = 16 << 20;

/// Pairs send bytes, and collectives these.
pub(crate) type Word = u32;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Subject {
    Latency,
    Bandwidth,
    Collectives,
}

fn count(name: &'static str, most: i64, help: &'static str) -> Arg {
    let arg = Arg::new(name).long(name).value_name("N").help(help);
    arg.value_parser(value_parser!(u16).range(1..=most))
}

impl Subject {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Latency => "latency",
            Self::Bandwidth => "bandwidth",
            Self::Collectives => "collectives",
        }
    }

    pub(crate) fn command(self) -> Command {
        let command = Command::new(self.name());
        let command = match self {
            Self::Latency => command
                .about("The time of a message between two ranks, at each size")
                .arg(sizes::option("1:4M")),
            Self::Bandwidth => command
                .about("Bandwidth and message rate between two ranks, at each size")
                .arg(sizes::option("1:4M"))
                .arg(count(
                    "window",
                    4096,
                    "Messages under way at once [default: 64, or as many as fill 16 MiB]",
                ))
                .arg(
                    (Arg::new("both-ways").long("both-ways"))
                        .action(ArgAction::SetTrue)
                        .help("Both ranks send at once, and both directions count"),
                ),
            Self::Collectives => {
                let names = Operation::COLLECTIVES.map(Operation::name);
                let operations = (Arg::new("operations").long("operations").value_name("LIST"))
                    .action(ArgAction::Append)
                    .value_delimiter(',')
                    .value_parser(PossibleValuesParser::new(names))
                    .help("The collectives, with commas between them [default: all]");
                command
                    .about("The time of each collective on all ranks, at each size")
                    .args([operations, sizes::option("4:1M")])
            }
        };
        command.args([
            count("repeat", 1000, "Samples of each row").default_value("7"),
            count("milliseconds", 10_000, "How long a sample takes").default_value("5"),
        ])
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) subject: Subject,
    operations: Vec<Operation>,
    sizes: Vec<u64>,
    /// `None` if it follows from the size.
    window: Option<u16>,
    pub(crate) repeat: u16,
    pub(crate) milliseconds: u16,
}

pub(crate) fn check_ranks(ranks: usize) -> Result<()> {
    if ranks < 2 {
        let problem = "messages need at least 2 ranks\nhelp: raise --nodes, --ppn or --ranks";
        return Err(Error::Input(problem.into()));
    }
    Ok(())
}

impl Plan {
    pub(crate) fn of(subject: Subject, options: &ArgMatches) -> Result<Self> {
        let count = |name: &str| options.get_one::<u16>(name).copied();
        let sizes = sizes::chosen(options);
        let (operations, window) = match subject {
            Subject::Latency => (vec![Operation::PingPong], Some(1)),
            Subject::Bandwidth => match options.get_flag("both-ways") {
                true => (vec![Operation::BothWays], count("window")),
                false => (vec![Operation::OneWay], count("window")),
            },
            Subject::Collectives => (collectives(options, &sizes)?, Some(1)),
        };
        Ok(Self {
            subject,
            operations,
            sizes,
            window,
            repeat: count("repeat").expect("it has a default"),
            milliseconds: count("milliseconds").expect("it has a default"),
        })
    }

    /// Table by table. `nodes` has the node of each rank.
    pub(crate) fn cases(&self, nodes: &[usize]) -> Vec<Case> {
        let pairs = match self.subject {
            Subject::Collectives => vec![None],
            _ => Pair::choose(nodes).into_iter().map(Some).collect(),
        };
        let mut cases = Vec::new();
        for &operation in &self.operations {
            let sizes: &[u64] = match operation {
                Operation::Barrier => &[0],
                _ => &self.sizes,
            };
            for &pair in &pairs {
                cases.extend(sizes.iter().map(|&size| Case {
                    operation,
                    pair,
                    size,
                    window: self.window_at(size),
                }));
            }
        }
        cases
    }

    fn window_at(&self, size: u64) -> usize {
        match self.window {
            Some(window) => window.into(),
            None => (WINDOW_BYTES / size).clamp(1, USUAL_WINDOW) as usize,
        }
    }
}

/// Those that the user has chosen, unless a size does not suit them.
fn collectives(options: &ArgMatches, sizes: &[u64]) -> Result<Vec<Operation>> {
    let width = size_of::<Word>() as u64;
    if let Some(size) = sizes.iter().find(|size| !size.is_multiple_of(width)) {
        return Err(Error::Input(format!(
            "collectives move integers of {width} bytes, so {size} cannot be a size\n\
             help: give --sizes that are multiples of {width}, such as {width}:1M"
        )));
    }
    let mut operations = Vec::from(Operation::COLLECTIVES);
    if let Some(names) = options.get_many::<String>("operations") {
        operations.retain(|it| names.clone().any(|name| name == it.name()));
    }
    Ok(operations)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows(line: &str) -> Vec<usize> {
        let command = Subject::Bandwidth.command().no_binary_name(true);
        let options = command.get_matches_from(line.split(' '));
        let plan = Plan::of(Subject::Bandwidth, &options).unwrap();
        plan.cases(&[0, 0]).iter().map(|it| it.window).collect()
    }

    #[test]
    fn only_the_default_window_shrinks_for_long_messages() {
        assert_eq!(windows("--sizes 1,256K,4M,1G"), [64, 64, 4, 1]);
        assert_eq!(windows("--sizes 1,4M --window 100"), [100, 100]);
    }
}
