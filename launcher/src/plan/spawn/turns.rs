//! Deals ranks to hosts, each to the one that has been filled the fewest times.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use muster_mapping::Host;

/// It lasts from one program of a spawn to the next, so that each costs only its own ranks.
pub(super) struct Turns<'a> {
    hosts: &'a [Host],
    /// How often a host was full when it was put here, and its index.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
    taken: Vec<u32>,
    free_slots: u64,
}

impl<'a> Turns<'a> {
    /// `taken` tells how many of a host's slots count as taken already.
    pub fn new(hosts: &'a [Host], taken: impl Fn(&Host) -> u32) -> Self {
        let mut turns = Self {
            hosts,
            queue: BinaryHeap::new(),
            taken: hosts.iter().map(taken).collect(),
            free_slots: 0,
        };
        turns.queue = (0..hosts.len()).map(|it| turns.turn_of(it)).collect();
        turns.free_slots = (0..hosts.len()).map(|it| turns.free_on(it)).sum();
        turns
    }

    fn turn_of(&self, index: usize) -> Reverse<(u32, usize)> {
        Reverse((self.taken[index] / self.hosts[index].slots.max(1), index))
    }

    fn free_on(&self, index: usize) -> u64 {
        (self.hosts[index].slots.saturating_sub(self.taken[index])).into()
    }

    pub fn free_slots(&self) -> u64 {
        self.free_slots
    }

    /// Counts ranks on a host, also those that did not wait for its turn.
    pub fn take(&mut self, index: usize, ranks: u32) {
        self.free_slots -= self.free_on(index).min(ranks.into());
        self.taken[index] += ranks;
    }

    /// Takes a slot of the host whose turn it is. One that has no room is never asked about again.
    pub fn deal(&mut self, has_room: impl Fn(&Host, u32) -> bool) -> Option<usize> {
        loop {
            let turn @ Reverse((_, index)) = *self.queue.peek()?;
            let is_usable = has_room(&self.hosts[index], self.taken[index]);
            if is_usable && turn == self.turn_of(index) {
                self.take(index, 1);
                return Some(index);
            }
            self.queue.pop();
            if is_usable {
                self.queue.push(self.turn_of(index));
            }
        }
    }
}
