//! What the engine does besides moving packets: slow chores, and getting ready to sleep.

use std::time::{Duration, Instant};

use muster_shm::Caller;
use rustc_hash::FxHashSet;

use super::operations::SendPhase;
use super::peers::Link;
use super::{Drain, Engine, PeerId};
use crate::{Status, error};

/// The chores are done after this much effort, in units of about one poll.
const EFFORT_BETWEEN_CHORES: u32 = 4096;

/// How often peers that a send waits for are checked. A peer must be missing twice, which leaves
/// the launcher time to report a crash as the first cause.
const ROLL_CALL_INTERVAL: Duration = Duration::from_millis(250);

/// The limit of a sleep from which no ring is promised.
const NAP: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Chores {
    effort: u32,
    last_roll_call: Option<Instant>,
}

impl Engine {
    /// Does the work that needs a clock or a system call. Says whether anything advanced.
    #[inline]
    pub fn tend(&mut self, effort: u32) -> bool {
        self.chores.effort += effort;
        if self.chores.effort >= EFFORT_BETWEEN_CHORES {
            self.do_chores(true);
        }
        !self.fetchable.is_empty() && self.fetch()
    }

    #[inline(never)]
    fn do_chores(&mut self, answer_doorbell: bool) {
        self.chores.effort = 0;
        while answer_doorbell && let Some(caller) = self.doorbell.answer() {
            match caller {
                // An offer that fails is asked for again.
                Caller::Asks(bell) => drop(self.inbox.offer(self.doorbell, bell)),
                Caller::Offers(bell, descriptor) => self.peers.take_offer(bell, descriptor),
            }
        }
        let now = Instant::now();
        if now - *self.chores.last_roll_call.get_or_insert(now) >= ROLL_CALL_INTERVAL {
            self.chores.last_roll_call = Some(now);
            self.call_the_roll();
        }
    }

    /// Makes sure that nothing waits for ever for a process that has ended.
    fn call_the_roll(&mut self) {
        let sending = self.operations.sends().map(|(_, send)| send.peer);
        let awaited: FxHashSet<PeerId> = sending.chain(self.congested.iter().copied()).collect();
        for id in awaited {
            let peer = &mut self.peers[id];
            peer.ask(self.doorbell);
            let is_gone = !peer.bell().is_some_and(|bell| self.doorbell.ring(bell));
            if std::mem::replace(&mut peer.seems_gone, is_gone) && is_gone {
                self.give_up_on(id);
            }
        }
    }

    fn give_up_on(&mut self, peer: PeerId) {
        // Its last words may be what the sends wait for.
        self.drain_inbox(Drain::Fully);
        let rank = self.peers[peer].process.rank;
        let error = error!(
            ProcAborted,
            "rank {rank} of the job has ended without receiving the message"
        );
        let sends = self
            .operations
            .sends()
            .filter(|(_, send)| send.peer == peer);
        let phases: Vec<_> = sends.map(|(id, send)| (id, send.phase)).collect();
        for (id, phase) in phases {
            let status = match phase {
                SendPhase::Recalled { was_eager: true } => Status::empty(),
                SendPhase::Recalled { was_eager: false } => Status::of_cancellation(),
                _ => Status::of_failure(error.clone()),
            };
            self.operations.complete(id, status);
        }
        self.peers[peer].link = Link::Broken(error);
    }

    /// Arranges to be rung, and says how long the caller may sleep. `None` if there is work.
    pub fn prepare_to_sleep(&mut self) -> Option<Duration> {
        let mut will_be_rung = self.fetchable.is_empty();
        for &id in &self.congested {
            if let Link::Open(outlet) = &self.peers[id].link {
                will_be_rung &= outlet.request_ring(self.doorbell);
            }
        }
        if self.poll(Drain::Lazily) {
            return None;
        }
        // This fails while a sender is in the middle of a packet.
        will_be_rung &= self.inbox.announce_sleep();
        if self.inbox.has_packet() {
            return None;
        }
        Some(if will_be_rung {
            ROLL_CALL_INTERVAL
        } else {
            NAP
        })
    }

    /// Follows every sleep. `was_rung` says whether the doorbell has something to read.
    pub fn wake_up(&mut self, was_rung: bool) {
        self.inbox.announce_waking();
        self.do_chores(was_rung);
    }
}
