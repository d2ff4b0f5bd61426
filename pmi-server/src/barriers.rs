//! Gathers the members of barriers.
//!
//! A barrier is its set of members and its tag, and nothing else: that [`Key`] means the same on
//! every node, and says which nodes are concerned. Each member's arrivals queue up, so one that
//! runs ahead joins later rounds. A round is over when no member's queue is empty.
//!
//! An arrival costs time in proportion to its line, and a round in proportion to its members.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use muster_pmi_wire::{BarrierFailure, RankSet, Tag};

use crate::ConnectionId;

/// How many barriers one rank may be in at once. It takes a thread to wait in each.
pub(crate) const MAX_OUTSTANDING: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) members: RankSet,
    pub(crate) tag: Tag,
}

/// One rank's entry into one round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) rank: u32,
    pub(crate) connection: ConnectionId,
    /// The tag for the reply; none for a barrier in the form of PMI 1.1.
    pub(crate) echo: Option<Tag>,
    pub(crate) deadline: Option<Instant>,
    /// Whether the client understands an error reply.
    pub(crate) fallible: bool,
}

/// An arrival that has left its barrier, and how.
pub(crate) type Departure = (Arrival, Result<(), BarrierFailure>);

/// The members that have arrived. No queue is empty. The number tells equal arrivals apart.
type Queues = BTreeMap<u32, VecDeque<(u64, Arrival)>>;

#[derive(Debug)]
pub(crate) struct Barriers {
    open: BTreeMap<Key, Queues>,
    deadlines: BTreeMap<(Instant, u64), (Key, u32)>,
    exited: BTreeSet<u32>,
    /// Per rank, how many arrivals are queued.
    outstanding: Vec<usize>,
    arrivals_so_far: u64,
    departures: VecDeque<Departure>,
}

impl Barriers {
    pub(crate) fn new(size: u32) -> Self {
        Self {
            open: BTreeMap::new(),
            deadlines: BTreeMap::new(),
            exited: BTreeSet::new(),
            outstanding: vec![0; size as usize],
            arrivals_so_far: 0,
            departures: VecDeque::new(),
        }
    }

    pub(crate) fn has_room_for(&self, rank: u32) -> bool {
        self.outstanding[rank as usize] < MAX_OUTSTANDING
    }

    pub(crate) fn has_exited(&self, rank: u32) -> bool {
        self.exited.contains(&rank)
    }

    /// Queues an arrival, whose rank is a member.
    pub(crate) fn handle_arrival(&mut self, key: Key, arrival: Arrival) {
        self.arrivals_so_far += 1;
        let serial = self.arrivals_so_far;
        self.outstanding[arrival.rank as usize] += 1;
        if let Some(deadline) = arrival.deadline {
            self.deadlines
                .insert((deadline, serial), (key.clone(), arrival.rank));
        }
        let mut queues = self.open.remove(&key).unwrap_or_default();
        queues
            .entry(arrival.rank)
            .or_default()
            .push_back((serial, arrival));
        self.settle(key, queues);
    }

    /// Notes that `rank` will arrive nowhere else. Where it has arrived already, that still counts.
    pub(crate) fn handle_exit(&mut self, rank: u32) {
        self.exited.insert(rank);
        let affected = self
            .open
            .extract_if(.., |key, _| key.members.contains(rank));
        for (key, queues) in affected.collect::<Vec<_>>() {
            self.settle(key, queues);
        }
    }

    /// Takes out each arrival whose time is over, as if it had never come.
    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        while let Some(entry) = self
            .deadlines
            .first_entry()
            .filter(|entry| entry.key().0 <= now)
        {
            let ((_, serial), (key, rank)) = entry.remove_entry();
            let mut queues = self
                .open
                .remove(&key)
                .expect("a deadline leaves with its arrival");
            let queue = queues.entry(rank).or_default();
            let index = queue.iter().position(|&(queued, _)| queued == serial);
            if let Some(expired) = index.and_then(|index| queue.remove(index)) {
                self.depart(expired, Err(BarrierFailure::TimedOut));
            }
            if queue.is_empty() {
                queues.remove(&rank);
            }
            self.settle(key, queues);
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines
            .first_key_value()
            .map(|(&(deadline, _), _)| deadline)
    }

    pub(crate) fn poll_departure(&mut self) -> Option<Departure> {
        self.departures.pop_front()
    }

    /// The members missing from the barriers that `rank` is in.
    pub(crate) fn missing_for(&self, rank: u32) -> RankSet {
        let entered = self
            .open
            .iter()
            .filter(|(_, queues)| queues.contains_key(&rank));
        entered
            .flat_map(|(key, queues)| {
                key.members
                    .iter()
                    .filter(|member| !queues.contains_key(member))
            })
            .collect()
    }

    /// Ends the round if it is full, fails what can never end, and keeps the rest open.
    fn settle(&mut self, key: Key, mut queues: Queues) {
        if queues.len() == key.members.len() {
            queues.retain(|_, queue| {
                if let Some(first) = queue.pop_front() {
                    self.depart(first, Ok(()));
                }
                !queue.is_empty()
            });
        }
        let mut exited = key
            .members
            .ranges()
            .flat_map(|range| self.exited.range(range));
        let lost = exited.find(|rank| !queues.contains_key(rank)).copied();
        drop(exited);
        if let Some(lost) = lost {
            for queued in queues.into_values().flatten() {
                self.depart(queued, Err(BarrierFailure::MemberLost(lost)));
            }
        } else if !queues.is_empty() {
            self.open.insert(key, queues);
        }
    }

    fn depart(&mut self, (serial, arrival): (u64, Arrival), outcome: Result<(), BarrierFailure>) {
        self.outstanding[arrival.rank as usize] -= 1;
        if let Some(deadline) = arrival.deadline {
            self.deadlines.remove(&(deadline, serial));
        }
        self.departures.push_back((arrival, outcome));
    }
}
