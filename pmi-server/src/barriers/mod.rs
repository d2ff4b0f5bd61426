//! Gathers the members of barriers, on this node and across the tree.
//!
//! Each member's arrivals queue up, so one that runs ahead joins later rounds. An agent is *full* when
//! no local member's queue is empty and each child with members has said `Arrived`. It then says so
//! itself, or, if all members are in its subtree, ends the round and sends `Released` down. So a round
//! costs two messages on each link between its members, and none if they share a node.
//!
//! A member that exits may be on a node that knows nothing of the barrier. So a round that is slow has
//! all its nodes `Watch` it, and the one that finds a loss tells the others.

mod open;
mod waits;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use muster_pmi_wire::{RankSet, Tag};

use crate::message::{Key, Loss, PackedRanks, Signal, Writer};
use crate::{ConnectionId, Layout, Stage};
use open::{Climb, Open};
pub use waits::Waits;

/// How many barriers one rank may be in at once. It takes a thread to wait in each.
pub(crate) const MAX_OUTSTANDING: usize = 4096;

/// How long a round across nodes lasts before they look for members that have exited.
const PATIENCE: Duration = Duration::from_millis(200);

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
    /// Whether it asks for the number of the round.
    pub(crate) numbered: bool,
}

/// How an arrival has left its barrier.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Departure {
    /// With the number of the round, unless other nodes would give it another.
    Passed(Option<u64>),
    TimedOut,
    Lost(Loss),
}

#[derive(Debug)]
pub(crate) struct Barriers {
    layout: Arc<Layout>,
    agent: u32,
    local_ranks: RankSet,
    open: BTreeMap<Key, Open>,
    /// By time and the arrival's number: its barrier and rank.
    deadlines: BTreeMap<(Instant, u64), (Key, u32)>,
    /// When rounds become slow.
    reminders: BTreeSet<(Instant, Key)>,
    exited: BTreeMap<u32, Stage>,
    /// Per rank, how many arrivals are queued.
    outstanding: BTreeMap<u32, usize>,
    arrivals_so_far: u64,
    departures: VecDeque<(Arrival, Departure)>,
    signals: VecDeque<(u32, Signal, Key)>,
}

impl Barriers {
    pub(crate) fn new(layout: Arc<Layout>, agent: u32) -> Self {
        Self {
            local_ranks: layout.ranks_of(agent),
            layout,
            agent,
            open: BTreeMap::new(),
            deadlines: BTreeMap::new(),
            reminders: BTreeSet::new(),
            exited: BTreeMap::new(),
            outstanding: BTreeMap::new(),
            arrivals_so_far: 0,
            departures: VecDeque::new(),
            signals: VecDeque::new(),
        }
    }

    pub(crate) fn local_ranks(&self) -> &RankSet {
        &self.local_ranks
    }

    pub(crate) fn has_room_for(&self, rank: u32) -> bool {
        let count = self.outstanding.get(&rank);
        count.is_none_or(|&count| count < MAX_OUTSTANDING)
    }

    pub(crate) fn has_exited(&self, rank: u32) -> bool {
        self.exited.contains_key(&rank)
    }

    /// Queues an arrival, whose rank is a member.
    pub(crate) fn handle_arrival(&mut self, now: Instant, key: Key, arrival: Arrival) {
        self.arrivals_so_far += 1;
        let serial = self.arrivals_so_far;
        *self.outstanding.entry(arrival.rank).or_default() += 1;
        if let Some(deadline) = arrival.deadline {
            self.deadlines
                .insert((deadline, serial), (key.clone(), arrival.rank));
        }
        let mut open = self.take(&key);
        let queue = open.queues.entry(arrival.rank).or_default();
        queue.push_back((serial, arrival));
        self.settle(now, key, open);
    }

    /// Applies a neighbour's news. Gives `None` if that neighbour cannot have sent it.
    pub(crate) fn handle_signal(
        &mut self,
        now: Instant,
        from: u32,
        signal: Signal,
        key: Key,
    ) -> Option<()> {
        let mut open = self.take(&key);
        let is_from_child = open.reach.children.binary_search(&from).is_ok();
        let is_from_parent = open.reach.parent == Some(from);
        let mut verdict = Some(());
        match signal {
            _ if open.loss.is_some() => {}
            Signal::Arrived if is_from_child => drop(open.arrived.insert(from)),
            Signal::Recall if is_from_child => {
                // If it does not count as arrived, `Released` has crossed its message.
                if open.arrived.contains(&from) {
                    open.recalling.push(from);
                }
            }
            Signal::Slow if is_from_child => self.report_slow(&key, &mut open),
            Signal::Released if is_from_parent && open.climb != Climb::Gathering => {
                self.release(&key, &mut open);
            }
            Signal::Recalled if is_from_parent => open.climb = Climb::Gathering,
            Signal::Watch if is_from_parent => self.watch(&key, &mut open),
            Signal::Lost(loss) if is_from_child || is_from_parent => {
                self.spread_loss(&key, &mut open, loss, Some(from));
            }
            _ => verdict = None,
        }
        self.settle(now, key, open);
        verdict
    }

    /// Notes that `rank` will arrive nowhere else. Where it has arrived already, that still counts.
    pub(crate) fn handle_exit(&mut self, rank: u32, stage: Stage) {
        self.exited.insert(rank, stage);
        let affected = (self.open).extract_if(.., |_, open| open.local.contains(rank));
        for (key, mut open) in affected.collect::<Vec<_>>() {
            self.fail_if_lost(&key, &mut open);
            self.keep(key, open);
        }
    }

    /// Takes out each arrival whose time is over, as if it had never come.
    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        while let Some(entry) = (self.deadlines.first_entry()).filter(|entry| entry.key().0 <= now)
        {
            let ((_, serial), (key, rank)) = entry.remove_entry();
            let mut open = self.take(&key);
            open.overdue.push((rank, serial));
            self.settle(now, key, open);
        }
        while self.reminders.first().is_some_and(|(time, _)| *time <= now) {
            let (_, key) = self.reminders.pop_first().expect("it is there");
            let mut open = self.take(&key);
            open.reminder = None;
            self.report_slow(&key, &mut open);
            self.keep(key, open);
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let deadline = self.deadlines.keys().next().map(|&(time, _)| time);
        let reminder = self.reminders.first().map(|&(time, _)| time);
        deadline.into_iter().chain(reminder).min()
    }

    pub(crate) fn poll_departure(&mut self) -> Option<(Arrival, Departure)> {
        self.departures.pop_front()
    }

    /// The next news for a neighbour.
    pub(crate) fn poll_signal(&mut self) -> Option<(u32, Signal, Key)> {
        self.signals.pop_front()
    }

    /// Each barrier with the local ranks that are in it, for [`Waits::parse`].
    pub(crate) fn waits(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (key, open) in self.open.iter().filter(|(_, open)| !open.queues.is_empty()) {
            let arrived = PackedRanks::of(&open.queues.keys().copied().collect());
            Writer(&mut bytes).key(key).ranks(&arrived);
        }
        bytes
    }

    fn take(&mut self, key: &Key) -> Open {
        self.open.remove(key).unwrap_or_else(|| {
            let members = key.members.unpack();
            let local = (self.local_ranks.iter()).filter(|&rank| members.contains(rank));
            Open::new(local.collect(), self.layout.reach(self.agent, &members))
        })
    }

    fn keep(&mut self, key: Key, mut open: Open) {
        if open.queues.is_empty() {
            self.cancel_reminder(&key, &mut open);
        }
        if !open.is_idle() {
            self.open.insert(key, open);
        }
    }

    /// Does all that the barrier's new state calls for.
    fn settle(&mut self, now: Instant, key: Key, mut open: Open) {
        self.withdraw(&key, &mut open);
        if open.is_full() && open.climb == Climb::Gathering {
            if let Some(parent) = open.reach.parent {
                open.climb = Climb::Arrived;
                self.signal([parent], Signal::Arrived, &key);
            } else {
                self.release(&key, &mut open);
            }
        }
        self.fail_if_lost(&key, &mut open);
        if open.spans_nodes() && !open.queues.is_empty() && !open.is_slow && open.reminder.is_none()
        {
            open.reminder = Some(now + PATIENCE);
            self.reminders.insert((now + PATIENCE, key.clone()));
        }
        self.keep(key, open);
    }

    /// Lets overdue ranks and recalling children go, once the parent no longer counts on them. So
    /// nobody times out of a round that others pass.
    fn withdraw(&mut self, key: &Key, open: &mut Open) {
        if open.overdue.is_empty() && open.recalling.is_empty() {
            return;
        }
        match open.climb {
            Climb::Gathering => {
                for (rank, serial) in std::mem::take(&mut open.overdue) {
                    if let Some(expired) = open.remove(rank, serial) {
                        self.depart(expired, Departure::TimedOut);
                    }
                }
                for child in std::mem::take(&mut open.recalling) {
                    open.arrived.remove(&child);
                    self.signal([child], Signal::Recalled, key);
                }
            }
            Climb::Arrived => {
                open.climb = Climb::Recalling;
                self.signal(open.reach.parent, Signal::Recall, key);
            }
            Climb::Recalling => {}
        }
    }

    fn release(&mut self, key: &Key, open: &mut Open) {
        self.signal(open.reach.children.iter().copied(), Signal::Released, key);
        self.cancel_reminder(key, open);
        // On one node, each round is ended by an arrival of its own.
        let round = (!open.spans_nodes()).then_some(self.arrivals_so_far);
        for first in open.end_round() {
            self.depart(first, Departure::Passed(round));
        }
    }

    fn report_slow(&mut self, key: &Key, open: &mut Open) {
        match open.reach.parent {
            _ if open.is_slow => {}
            None => self.watch(key, open),
            parent => self.signal(parent, Signal::Slow, key),
        }
        open.is_slow = true;
    }

    fn watch(&mut self, key: &Key, open: &mut Open) {
        open.is_slow = true;
        self.signal(open.reach.children.iter().copied(), Signal::Watch, key);
    }

    fn fail_if_lost(&mut self, key: &Key, open: &mut Open) {
        if open.loss.is_none() && !open.is_idle() {
            let mut exited = (open.local.ranges()).flat_map(|range| self.exited.range(range));
            let lost = exited.find(|(rank, _)| !open.queues.contains_key(rank));
            let loss = lost.map(|(&rank, &stage)| Loss { rank, stage });
            drop(exited);
            if let Some(loss) = loss {
                self.spread_loss(key, open, loss, None);
            }
        }
        if let Some(loss) = open.loss {
            for queued in std::mem::take(&mut open.queues).into_values().flatten() {
                self.depart(queued, Departure::Lost(loss));
            }
        }
    }

    fn spread_loss(&mut self, key: &Key, open: &mut Open, loss: Loss, from: Option<u32>) {
        open.loss = Some(loss);
        let neighbours = open.reach.children.iter().copied().chain(open.reach.parent);
        let others = neighbours.filter(|&agent| Some(agent) != from);
        self.signal(others, Signal::Lost(loss), key);
    }

    fn cancel_reminder(&mut self, key: &Key, open: &mut Open) {
        if let Some(time) = open.reminder.take() {
            self.reminders.remove(&(time, key.clone()));
        }
    }

    fn signal(&mut self, agents: impl IntoIterator<Item = u32>, signal: Signal, key: &Key) {
        let signals = agents.into_iter().map(|agent| (agent, signal, key.clone()));
        self.signals.extend(signals);
    }

    fn depart(&mut self, (serial, arrival): (u64, Arrival), departure: Departure) {
        *self.outstanding.entry(arrival.rank).or_default() -= 1;
        if let Some(deadline) = arrival.deadline {
            self.deadlines.remove(&(deadline, serial));
        }
        self.departures.push_back((arrival, departure));
    }
}
