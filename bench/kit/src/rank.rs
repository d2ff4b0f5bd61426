//! The `muster` executable as a rank of a benchmark.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::message::{self, Message, fail};
use crate::mpi::{self, Comm};
use crate::{Benchmark, Result};

/// The first argument of a rank. The benchmark's name and its plan follow.
pub const RANK_FLAG: &str = "--bench-rank";

/// What a benchmark ran on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The first line of the library's version string.
    pub library: String,
    pub ranks: usize,
    pub nodes: usize,
    #[serde(rename = "simulated")]
    pub is_simulated: bool,
}

impl Setup {
    pub fn is_muster(&self) -> bool {
        self.library.starts_with("Muster ")
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            library,
            ranks,
            nodes,
            ..
        } = self;
        let kind = if self.is_simulated { "simulated " } else { "" };
        let [rank_end, node_end] = [ranks, nodes].map(|&count| if count == 1 { "" } else { "s" });
        write!(
            f,
            "{library}, {ranks} rank{rank_end} on {nodes} {kind}node{node_end}"
        )
    }
}

pub struct Rank {
    world: Comm,
    plan: Vec<u8>,
    setup: Setup,
}

impl Rank {
    pub fn world(&self) -> &Comm {
        &self.world
    }

    /// Only the front knows whether the nodes are simulated.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// What the front gave to [`Job::run`](crate::Job::run).
    pub fn plan<Plan: DeserializeOwned>(&self) -> Result<Plan> {
        message::decode(&self.plan)
    }

    /// `step` names what comes next. Only rank 0 is heard.
    pub fn progress(&self, done: usize, total: usize, step: &str) {
        if self.world.rank() == 0 {
            let step = step.into();
            Message::Progress { done, total, step }.send();
        }
    }

    /// Call it once. Only rank 0 is heard.
    pub fn answer(&self, answer: &impl Serialize) {
        if self.world.rank() == 0 {
            let bytes = message::encode(&(answer, &self.setup)).unwrap_or_else(|it| fail(it));
            Message::pieces(&bytes).for_each(|piece| piece.send());
        }
    }
}

/// Is a rank of one of the `benchmarks`, on the library at this path. `arguments` are those after
/// [`RANK_FLAG`].
pub fn serve(benchmarks: &[Benchmark], library: &Path, arguments: &[OsString]) -> ExitCode {
    let order = match arguments {
        [name, plan] => (benchmarks.iter().find(|it| *name == *it.name()))
            .zip(plan.to_str().and_then(message::from_hex)),
        _ => None,
    };
    let Some((benchmark, plan)) = order else {
        eprintln!("muster: {RANK_FLAG} is for the ranks that `muster bench` starts");
        return 2.into();
    };
    let world = mpi::start(library).unwrap_or_else(|it| fail(it));
    let setup = Setup {
        library: library_name(&mpi::library_version()),
        ranks: world.size(),
        nodes: world.nodes().into_iter().max().map_or(0, |last| last + 1),
        is_simulated: false,
    };
    let rank = Rank { world, plan, setup };
    (benchmark.rank)(&rank).unwrap_or_else(|it| fail(it));
    mpi::finish(rank.world);
    ExitCode::SUCCESS
}

/// Other MPIs go on with their build's date and options.
fn library_name(version: &str) -> String {
    let start = version.split(['\n', ',']).next().unwrap_or_default();
    let words = start.split_whitespace().filter(|&word| word != "Version:");
    Vec::from_iter(words).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_named_in_a_few_words() {
        for (version, name) in [
            (
                "MPICH Version:   \t5.0.2\nMPICH Release date: x",
                "MPICH 5.0.2",
            ),
            ("Open MPI v5.0.8, package: Open MPI", "Open MPI v5.0.8"),
        ] {
            assert_eq!(library_name(version), name);
        }
    }
}
