//! The ranks' processes. Each leads a group, which holds whatever it starts.

use std::collections::BTreeMap;
use std::io;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::sys::Lifeline;

/// Dropping it kills them all.
pub(super) struct Processes {
    /// Those not yet reaped, whose numbers therefore cannot have passed to another process.
    alive: BTreeMap<Pid, u32>,
    /// They outlast the ranks, and so also catch what a rank leaves behind. `None` if there are
    /// too few descriptors for them.
    lifelines: Option<Vec<Lifeline>>,
}

impl Processes {
    pub fn new(has_lifelines: bool) -> Self {
        Self {
            alive: BTreeMap::new(),
            lifelines: has_lifelines.then(Vec::new),
        }
    }

    pub fn add(&mut self, rank: u32, pid: Pid) -> io::Result<()> {
        self.alive.insert(pid, rank);
        if let Some(lifelines) = &mut self.lifelines {
            lifelines.push(Lifeline::to_group(pid)?);
        }
        Ok(())
    }

    /// Returns the rank that the process was.
    pub fn remove(&mut self, pid: Pid) -> Option<u32> {
        self.alive.remove(&pid)
    }

    pub fn is_empty(&self) -> bool {
        self.alive.is_empty()
    }

    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<u32> = self.alive.values().copied().collect();
        ranks.sort_unstable();
        ranks
    }

    /// Signals every rank that is alive, with its group.
    pub fn signal(&self, signal: Signal) {
        for &pid in self.alive.keys() {
            // The group is empty if the rank has moved to another.
            let _ = killpg(pid, signal).or_else(|_| kill(pid, signal));
        }
    }

    pub fn kill_rank(&self, rank: u32) {
        if let Some((&pid, _)) = self.alive.iter().find(|&(_, &alive)| alive == rank) {
            let _ = killpg(pid, Signal::SIGKILL);
        }
    }

    /// Kills every rank, and all that is left in the groups of those that have ended.
    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        for &pid in self.alive.keys() {
            // It may have moved to another group and left children in its own.
            let _ = kill(pid, Signal::SIGKILL);
        }
        self.lifelines = None;
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.kill();
    }
}
