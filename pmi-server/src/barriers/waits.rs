//! Who waits for whom, put together from what each node knows.

use std::collections::BTreeMap;

use muster_pmi_wire::{RankSet, limits};

use crate::GarbledMessage;
use crate::message::{Key, Reader};

/// The barriers that are open in a job.
#[derive(Debug, Default)]
pub struct Waits {
    /// For each, the members that have arrived and those that have not.
    barriers: Vec<(RankSet, RankSet)>,
}

impl Waits {
    /// Reads the [`Server::waits`](crate::Server::waits) of every node, joined in any order.
    pub fn parse(bytes: &[u8]) -> Result<Self, GarbledMessage> {
        let mut reader = Reader {
            rest: bytes,
            size: limits::RANKS,
        };
        let mut arrivals = BTreeMap::<Key, Vec<_>>::new();
        while !reader.rest.is_empty() {
            let (key, arrived) = reader.key().zip(reader.ranks()).ok_or(GarbledMessage)?;
            let runs = arrivals.entry(key).or_default();
            runs.extend(arrived.unpack().ranges());
        }
        let barriers = arrivals.into_iter().map(|(key, runs)| {
            let arrived = RankSet::from_iter(runs);
            let missing = key.members.unpack().without(&arrived);
            (arrived, missing)
        });
        Ok(Self {
            barriers: barriers.collect(),
        })
    }

    /// If `rank` is in a barrier, the members that have not arrived.
    pub fn waiting_for(&self, rank: u32) -> Option<RankSet> {
        let entered = (self.barriers.iter()).filter(|(arrived, _)| arrived.contains(rank));
        let missing: RankSet = entered.flat_map(|(_, missing)| missing.ranges()).collect();
        Some(missing).filter(|missing| !missing.is_empty())
    }
}
