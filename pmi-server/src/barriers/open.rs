//! What one agent knows of one barrier.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use muster_pmi_wire::RankSet;

use super::Arrival;
use crate::layout::Reach;
use crate::message::Loss;

/// What the parent has been told in this round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Climb {
    Gathering,
    Arrived,
    Recalling,
}

/// An arrival, and the number that tells it from equal ones.
type Queued = (u64, Arrival);

#[derive(Debug)]
pub(super) struct Open {
    /// The members on this node.
    pub(super) local: RankSet,
    local_count: usize,
    pub(super) reach: Reach,
    /// The local members that have arrived. No queue is empty.
    pub(super) queues: BTreeMap<u32, VecDeque<Queued>>,
    /// The children whose members all have.
    pub(super) arrived: BTreeSet<u32>,
    pub(super) climb: Climb,
    /// Arrivals whose time is over, by rank and number, and children that have such arrivals.
    pub(super) overdue: Vec<(u32, u64)>,
    pub(super) recalling: Vec<u32>,
    /// When this round becomes slow.
    pub(super) reminder: Option<Instant>,
    /// Whether all its nodes watch this round, or are about to.
    pub(super) is_slow: bool,
    pub(super) loss: Option<Loss>,
}

impl Open {
    pub(super) fn new(local: RankSet, reach: Reach) -> Self {
        Self {
            local_count: local.len(),
            local,
            reach,
            queues: BTreeMap::new(),
            arrived: BTreeSet::new(),
            climb: Climb::Gathering,
            overdue: Vec::new(),
            recalling: Vec::new(),
            reminder: None,
            is_slow: false,
            loss: None,
        }
    }

    pub(super) fn spans_nodes(&self) -> bool {
        self.reach.parent.is_some() || !self.reach.children.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.loss.is_none()
            && self.queues.len() == self.local_count
            && self.arrived.len() == self.reach.children.len()
    }

    /// Whether nothing is lost by forgetting it. A loss is told to the other nodes only once.
    pub(super) fn is_idle(&self) -> bool {
        let is_remembered = self.is_slow || (self.loss.is_some() && self.spans_nodes());
        self.queues.is_empty() && self.arrived.is_empty() && !is_remembered
    }

    pub(super) fn remove(&mut self, rank: u32, serial: u64) -> Option<Queued> {
        let queue = self.queues.get_mut(&rank)?;
        let removed = queue.remove(queue.iter().position(|&(queued, _)| queued == serial)?);
        if queue.is_empty() {
            self.queues.remove(&rank);
        }
        removed
    }

    /// Takes out each local member's first arrival.
    pub(super) fn end_round(&mut self) -> Vec<Queued> {
        self.arrived.clear();
        self.recalling.clear();
        self.climb = Climb::Gathering;
        self.is_slow = false;
        let mut firsts = Vec::with_capacity(self.local_count);
        self.queues.retain(|_, queue| {
            firsts.extend(queue.pop_front());
            !queue.is_empty()
        });
        firsts
    }
}
