//! The ranks' processes. Each leads a group, which holds whatever it starts.

use std::collections::BTreeMap;
use std::io;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::sys::{Lifeline, process};

/// Dropping it kills them all.
pub(super) struct Processes {
    /// Those not yet reaped, whose numbers therefore cannot have passed to another process.
    alive: BTreeMap<Pid, u32>,
    /// They outlast the ranks, and so also catch what a rank leaves behind. `None` if there are
    /// too few descriptors for them.
    lifelines: Option<Vec<Lifeline>>,
    /// A rank 0 that is no child. It is never killed: it ends itself when it hears that the job has.
    pub adopted: Option<Pid>,
}

impl Processes {
    pub fn new(has_lifelines: bool) -> Self {
        Self {
            alive: BTreeMap::new(),
            lifelines: has_lifelines.then(Vec::new),
            adopted: None,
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
        self.alive.is_empty() && self.adopted.is_none()
    }

    pub fn by_rank(&self) -> BTreeMap<u32, Pid> {
        let started = self.alive.iter().map(|(&pid, &rank)| (rank, pid));
        started.chain(self.adopted.map(|pid| (0, pid))).collect()
    }

    /// Signals every rank that was started here and is alive, with its group.
    pub fn signal(&self, signal: i32) {
        for &pid in self.alive.keys() {
            // The group is empty if the rank has moved to another.
            if !process::signal(Pid::from_raw(-pid.as_raw()), signal) {
                process::signal(pid, signal);
            }
        }
    }

    pub fn signal_rank(&self, rank: u32, signal: i32) {
        if let Some(&pid) = self.by_rank().get(&rank) {
            process::signal(pid, signal);
        }
    }

    pub fn kill_rank(&self, rank: u32) {
        if let Some((&pid, _)) = self.alive.iter().find(|&(_, &alive)| alive == rank) {
            let _ = killpg(pid, Signal::SIGKILL);
        }
    }

    /// Kills every rank, and all that is left in the groups of those that have ended.
    pub fn kill(&mut self) {
        self.signal(libc::SIGKILL);
        self.adopted = None;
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
