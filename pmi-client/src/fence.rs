//! A fence in the manner of `PMIx_Fence`, built on the group barrier.
//!
//! The set of processes is the fence's whole identity, so the barrier's tag is derived from it.
//! Muster's server keeps the time and reports exits. With another server the client keeps the time,
//! but cannot take its arrival back: the next fence over the same set resumes it instead.

use std::time::{Duration, Instant};

use muster_pmi_wire::{Group, RankSet, Tag};

use crate::barrier::Terms;
use crate::handshake::Dialect;
use crate::link::lock;
use crate::socket::Patience;
use crate::{Client, Error, Result};

/// One process, or all processes of a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process<'a> {
    /// The [`Client::kvs_name`] of its job.
    pub world: &'a str,
    /// Its rank there; `None` is the wildcard.
    pub rank: Option<u32>,
}

/// How to fence. Members need not agree on these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FenceOptions {
    /// Asks that the members' puts be on this node when the fence ends, not fetched on demand.
    /// It is a hint: they can be read after it either way, and each server does as it always does.
    pub collect_data: bool,
    /// How long to wait for the other members before giving [`Error::TimedOut`].
    pub timeout: Option<Duration>,
}

impl Client {
    /// Waits until all `processes` have called this with the same set, in any order. An empty list
    /// is the whole job. Their earlier puts are then visible to each other.
    ///
    /// With Muster's server, a member that has exited gives [`Error::MemberLost`], and a fence that
    /// timed out leaves no trace. With another, an exit shows only as a timeout, and a rank that timed
    /// out still counts as arrived: its next fence over that set waits for the same round.
    pub fn fence(&self, processes: &[Process<'_>], options: FenceOptions) -> Result<()> {
        let members = self.members_of(processes)?;
        let tag = Tag::of(format!("fence {members}").as_bytes());
        let group = Group {
            scope: self.scope_of(members.clone())?,
            tag,
        };
        if self.job.dialect == Dialect::Muster {
            let milliseconds = options
                .timeout
                .map(|timeout| timeout.as_nanos().div_ceil(1_000_000));
            let timeout_ms = milliseconds.and_then(|count| count.try_into().ok());
            return self.wait_barrier(&self.enter(
                group,
                Terms {
                    timeout_ms,
                    fallible: true,
                    numbered: false,
                },
            )?);
        }
        let deadline = options
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let resumed = lock(&self.unfinished.0).remove(&members);
        let ticket = resumed.map_or_else(|| self.enter(group, Terms::default()), Ok)?;
        if self.is_over(
            &ticket,
            deadline.map_or(Patience::Unlimited, Patience::Until),
        )? {
            return Ok(());
        }
        lock(&self.unfinished.0).insert(members, ticket);
        Err(Error::TimedOut)
    }

    fn members_of(&self, processes: &[Process<'_>]) -> Result<RankSet> {
        if let Some(stranger) = processes
            .iter()
            .find(|process| process.world != self.kvs_name())
        {
            return Err(Error::Unsupported(format!(
                "a fence cannot reach the world {:?}: its members must be in this job, {:?}",
                stranger.world,
                self.kvs_name()
            )));
        }
        let listed = processes.iter().filter_map(|process| process.rank);
        let is_whole_job =
            processes.is_empty() || processes.iter().any(|process| process.rank.is_none());
        // Listed ranks stay in the set beside a wildcard, so that a wrong one is still refused.
        Ok(listed
            .chain(0..if is_whole_job { self.size() } else { 0 })
            .collect())
    }
}
