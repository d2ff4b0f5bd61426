//! What one job is, and what is done to it when. It follows from the seed and the job's number.

use std::time::Duration;

use fastrand::Rng;

use super::checks::Check;

/// The rounds of traffic in a job.
pub const ROUNDS: u8 = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    OneNode,
    /// Three nodes of `--launcher fork`.
    Simulated,
    /// The head, and two nodes behind `sshd`.
    Ssh,
}

/// How a job differs from one of messages, collectives and windows over TCP.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workload {
    Plain,
    Files,
    Spawn,
    Libfabric,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Victim {
    Rank,
    Agent,
    Launcher,
    /// A node's link to the network that carries everything.
    Link,
    /// Its link to a second network, which only the ranks use.
    RanksLink,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Kill,
    /// Stopped or cut, and soon continued or mended.
    Interrupt,
    /// Stopped or cut, and left so.
    Silence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    StartUp,
    Traffic,
    Shutdown,
}

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    pub victim: Victim,
    /// Which rank, agent or node, counted from 0.
    pub index: usize,
    /// Whether a rank is one of those that the job spawns.
    pub is_spawned: bool,
    pub harm: Harm,
    /// The fault comes `delay` after this phase has begun, or after `round` has in traffic.
    pub aim: Phase,
    pub round: u8,
    pub delay: Duration,
    /// How long an interruption lasts.
    pub pause: Duration,
}

#[derive(Debug)]
pub struct Plan {
    pub layout: Layout,
    pub workload: Workload,
    /// Whether the agents start each other, and not `mpiexec` all of them.
    pub is_chain: bool,
    pub ranks: usize,
    pub traffic_seed: u64,
    /// The most that a rank waits between the stages of its life.
    pub dawdle: Duration,
    pub fault: Option<Fault>,
    /// For a control: the check that the program is to fail.
    pub defect: Option<Check>,
}

impl Plan {
    pub fn drawn(seed: u64, number: u64) -> Self {
        use {Harm::*, Layout::*, Victim::*, Workload::*};
        let rng =
            &mut Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(!number).u64(..));
        let victim = pick(
            rng,
            &[
                Rank, Rank, Agent, Agent, Launcher, Launcher, Link, RanksLink,
            ],
        );
        let (layout, harm) = match victim {
            Link | RanksLink => (Ssh, pick(rng, &[Interrupt, Silence])),
            Agent => (pick(rng, &[Simulated, Ssh]), pick(rng, &Harm::OF_PROCESSES)),
            Rank | Launcher => (
                pick(rng, &[OneNode, Simulated, Ssh]),
                pick(rng, &Harm::OF_PROCESSES),
            ),
        };
        let ranks = rng.usize(if layout == OneNode { 2 } else { 3 }..=5);
        let dawdle = Duration::from_millis(pick(rng, &[0, 5, 30]));
        let aim = pick(rng, &[Phase::StartUp, Phase::Traffic, Phase::Shutdown]);
        let moment = Duration::from_millis(1);
        let longest_delay = match (aim, layout, victim) {
            (Phase::StartUp, Ssh, Launcher | Link | RanksLink) => dawdle + 60 * moment,
            (Phase::StartUp, ..) => dawdle + 2 * moment,
            (Phase::Traffic, ..) => moment,
            (Phase::Shutdown, ..) => dawdle + moment,
        };
        let workload = match pick(rng, &[Plain, Plain, Files, Spawn, Libfabric]) {
            Libfabric if layout == OneNode => Plain,
            workload => workload,
        };
        let is_spawned = (victim, workload, aim) == (Rank, Spawn, Phase::Traffic) && rng.bool();
        let fault = Fault {
            victim,
            index: rng.usize(
                ..if victim == Rank && !is_spawned {
                    ranks
                } else {
                    2
                },
            ),
            is_spawned,
            harm,
            aim,
            round: rng.u8(1..ROUNDS),
            delay: longest_delay.mul_f64(rng.f64()),
            pause: Duration::from_micros(rng.u64(..100_000)),
        };
        Self {
            layout,
            workload,
            is_chain: rng.bool(),
            ranks,
            traffic_seed: rng.u64(..),
            dawdle,
            fault: Some(fault),
            defect: None,
        }
    }

    /// A job that suffers no fault, but whose program does what `check` looks for.
    pub fn control(check: Check) -> Self {
        Self {
            layout: Layout::OneNode,
            workload: Workload::Plain,
            is_chain: false,
            ranks: 3,
            traffic_seed: 1,
            dawdle: Duration::ZERO,
            fault: None,
            defect: Some(check),
        }
    }

    /// A stopped rank may be a debugger's, so only a time limit ends its job. For any other job, a
    /// limit would hide a hang.
    pub fn has_time_limit(&self) -> bool {
        (self.fault).is_some_and(|it| (it.victim, it.harm) == (Victim::Rank, Harm::Silence))
    }
}

impl Workload {
    /// As in `tests/faults/traffic.c`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Files => "files",
            Self::Spawn => "spawn",
            Self::Libfabric => "libfabric",
        }
    }
}

impl Harm {
    const OF_PROCESSES: [Self; 4] = [Self::Kill, Self::Kill, Self::Interrupt, Self::Silence];
}

impl Victim {
    pub fn is_link(self) -> bool {
        matches!(self, Self::Link | Self::RanksLink)
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_gives_the_same_jobs_again_and_aims_every_fault_at_every_phase() {
        let text = |seed, number| format!("{:?}", Plan::drawn(seed, number));
        assert_eq!(text(1, 7), text(1, 7));
        assert_ne!(text(1, 7), text(2, 7));
        let faults = (0..1000).filter_map(|number| Plan::drawn(1, number).fault);
        let kinds: BTreeSet<_> = faults.map(|it| (it.victim, it.harm, it.aim)).collect();
        assert_eq!(kinds.len(), (3 * 3 + 2 * 2) * 3);
    }
}
