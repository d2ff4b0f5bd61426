//! The table that a campaign ends with.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;

use super::checks::Check;
use super::plan::{Harm, Layout, Plan, Victim, Workload};
use super::trial::Trial;

/// A campaign whose faults keep missing gives up after this many jobs for each that it wanted.
const MOST_JOBS_PER_HIT: u64 = 10;

#[derive(Default)]
struct Row {
    by_phase: [u64; 3],
    /// As a shell would show them.
    by_status: BTreeMap<i32, u64>,
}

#[derive(Default)]
pub struct Counts {
    begun: u64,
    /// The jobs whose victim had ended before its fault came.
    missed: u64,
    has_given_up: bool,
    rows: BTreeMap<(Victim, Harm), Row>,
    by_layout: BTreeMap<Layout, u64>,
    by_workload: BTreeMap<Workload, u64>,
    failures: BTreeMap<Check, u64>,
}

impl Counts {
    /// The number of the next job, unless `wanted` have been hit or still may be.
    pub fn begin_job(&mut self, wanted: u64) -> Option<u64> {
        let is_short = self.begun - self.missed < wanted;
        self.has_given_up |= is_short && self.begun >= wanted.saturating_mul(MOST_JOBS_PER_HIT);
        (is_short && !self.has_given_up).then(|| {
            self.begun += 1;
            self.begun
        })
    }

    pub fn add(&mut self, plan: &Plan, trial: &Trial, failed: &[Check]) {
        for &check in failed {
            *self.failures.entry(check).or_default() += 1;
        }
        let Some((fault, phase)) = plan.fault.zip(trial.hit) else {
            self.missed += 1;
            return;
        };
        let status = trial.outcome.status;
        let status = status.code().or(status.signal().map(|signal| 128 + signal));
        let row = self.rows.entry((fault.victim, fault.harm)).or_default();
        row.by_phase[phase as usize] += 1;
        *row.by_status.entry(status.unwrap_or(-1)).or_default() += 1;
        *self.by_layout.entry(plan.layout).or_default() += 1;
        *self.by_workload.entry(plan.workload).or_default() += 1;
    }

    pub fn has_failures(&self) -> bool {
        self.has_given_up || !self.failures.is_empty()
    }
}

fn names(victim: Victim, harm: Harm) -> (&'static str, &'static str) {
    let fault = match (harm, victim.is_link()) {
        (Harm::Kill, _) => "Killed",
        (Harm::Interrupt, false) => "Stopped, continued",
        (Harm::Silence, false) => "Left stopped",
        (Harm::Interrupt, true) => "Cut, mended",
        (Harm::Silence, true) => "Left cut",
    };
    let victim = match victim {
        Victim::Rank => "Rank",
        Victim::Agent => "Agent",
        Victim::Launcher => "Launcher",
        Victim::Link => "Link",
        Victim::RanksLink => "Ranks' link",
    };
    (victim, fault)
}

/// In Markdown, for `docs/faults.md`.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heads = "| Victim      | Fault              | Start-up | Traffic | Shutdown |";
        let rules = "|-------------|--------------------|---------:|--------:|---------:|";
        writeln!(f, "\n{heads} Exit status (jobs) |\n{rules}---|")?;
        let mut write = |(victim, fault), [start, traffic, end]: [u64; 3], statuses: &str| {
            let phases = format!("{start:>8} | {traffic:>7} | {end:>8}");
            writeln!(f, "| {victim:<11} | {fault:<18} | {phases} | {statuses} |")
        };
        for (&(victim, harm), row) in &self.rows {
            let statuses = row.by_status.iter();
            let statuses: Vec<_> = statuses
                .map(|(it, jobs)| format!("{it} ({jobs})"))
                .collect();
            write(names(victim, harm), row.by_phase, &statuses.join(", "))?;
        }
        let sum = |phase| self.rows.values().map(|row| row.by_phase[phase]).sum();
        write(("All", ""), [0_usize, 1, 2].map(sum), "")?;

        let layouts = [Layout::OneNode, Layout::Simulated, Layout::Ssh];
        let [one, simulated, ssh] = layouts.map(|it| self.by_layout.get(&it).unwrap_or(&0));
        let (hit, missed) = (self.begun - self.missed, self.missed);
        writeln!(
            f,
            "\n{hit} jobs were hit: {one} on one node, {simulated} on simulated nodes and {ssh} \
             through SSH. In {missed} more, the fault came too late."
        )?;
        let workloads = self.by_workload.iter();
        let workloads = Vec::from_iter(workloads.map(|(it, jobs)| format!("{jobs} {}", it.name())));
        writeln!(f, "Their workloads: {}.", workloads.join(", "))?;
        if self.has_given_up {
            writeln!(f, "FAILED: too few faults hit their jobs")?;
        }
        for check in Check::ALL {
            writeln!(f, "{:>6} {check}", self.failures.get(&check).unwrap_or(&0))?;
        }
        Ok(())
    }
}
