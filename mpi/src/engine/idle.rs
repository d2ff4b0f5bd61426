//! What the engine does besides moving packets: slow chores, and getting ready to sleep.

use std::time::{Duration, Instant};

use muster_net::Closure;
use muster_shm::Caller;
use rustc_hash::FxHashSet;

use super::operations::SendPhase;
use super::peers::Link;
use super::stranded::Stranding;
use super::{Drain, Engine, PeerId};
use crate::{ErrorClass, Status, attendance, error, job};

/// The chores are done after this much effort, in units of about one poll, or when the system's
/// clock has ticked, for a program that calls MPI only now and then.
const EFFORT_BETWEEN_CHORES: u32 = 4096;

/// A rank that always finds a message waiting looks elsewhere once in this many times.
const SUCCESSES_PER_LOOK: u32 = 16;

/// How often peers that a send waits for are checked. A peer must be missing twice, which leaves
/// the launcher time to report a crash as the first cause.
pub(super) const ROLL_CALL_INTERVAL: Duration = Duration::from_millis(250);

/// The limit of a sleep from which no ring is promised.
const NAP: Duration = Duration::from_millis(2);

pub(super) struct Chores {
    effort: u32,
    successes: u32,
    tick: (i64, i64),
    last_roll_call: Option<Instant>,
    /// The intake and the number of sleeps at that time.
    last_activity: (u32, u64),
    suspect_polling: fn(),
    pub stranding: Stranding,
}

impl Chores {
    pub fn new(suspect_polling: fn()) -> Self {
        Self {
            effort: 0,
            successes: 0,
            tick: (0, 0),
            last_roll_call: None,
            last_activity: (0, 0),
            suspect_polling,
            stranding: Stranding::default(),
        }
    }
}

/// A clock that is quick to read, and moves every few milliseconds.
fn tick() -> (i64, i64) {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes the one structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    (time.tv_sec, time.tv_nsec)
}

impl Engine {
    /// Keeps steady traffic in shared memory from starving the network and the chores.
    #[inline(always)]
    pub(super) fn stay_fair(&mut self) -> bool {
        self.chores.successes = self.chores.successes.wrapping_add(1);
        self.chores.successes.is_multiple_of(SUCCESSES_PER_LOOK) && self.look_elsewhere()
    }

    #[inline(never)]
    fn look_elsewhere(&mut self) -> bool {
        let rings = self.doorbell.answered();
        let advanced =
            (self.remote.is_started() && self.poll_network(true)) | self.do_chores_if_due();
        if advanced || rings != self.doorbell.answered() {
            attendance::nudge_helper();
        }
        advanced
    }

    fn do_chores_if_due(&mut self) -> bool {
        (self.chores.effort >= EFFORT_BETWEEN_CHORES || tick() != self.chores.tick)
            // A ring that another thread took would never wake the one that sleeps on it.
            && self.do_chores(!self.sleepers.has_watcher())
    }

    /// Does the work that needs a clock or a system call. Says whether anything advanced.
    #[inline]
    pub fn tend(&mut self, effort: u32) -> bool {
        self.chores.effort += effort;
        self.do_chores_if_due() || !self.fetchable.is_empty() && self.fetch()
    }

    #[inline(never)]
    fn do_chores(&mut self, answer_doorbell: bool) -> bool {
        (self.chores.effort, self.chores.tick) = (0, tick());
        let advanced = self.tend_network();
        let answered = self.doorbell.answered();
        while answer_doorbell && let Some(caller) = self.doorbell.answer() {
            match caller {
                // An offer that fails is asked for again.
                Caller::Asks(bell) => drop(self.inbox.offer(self.doorbell, bell)),
                Caller::Offers(bell, descriptor) => self.peers.take_offer(bell, descriptor),
            }
        }
        self.sleepers
            .count_rings(self.doorbell.answered() - answered);
        let now = Instant::now();
        if now - *self.chores.last_roll_call.get_or_insert(now) >= ROLL_CALL_INTERVAL {
            self.chores.last_roll_call = Some(now);
            self.call_the_roll();
            self.look_after_ties(now);
            self.end_job_if_stranded();
            let activity = (self.intake(), self.sleepers.sleeps);
            if std::mem::replace(&mut self.chores.last_activity, activity) == activity {
                (self.chores.suspect_polling)();
            }
        }
        if let Some(cause) = self.remote.doom(now) {
            job::abort(ErrorClass::ProcAborted as i32, cause);
        }
        advanced
    }

    /// Makes sure that nothing waits for ever for a process that has ended.
    fn call_the_roll(&mut self) {
        let sending = self.operations.sends().map(|(_, send)| send.peer);
        let awaited: FxHashSet<PeerId> = sending.chain(self.congested.iter().copied()).collect();
        for id in awaited {
            let is_gone = self.is_gone(id);
            if std::mem::replace(&mut self.peers[id].seems_gone, is_gone) && is_gone {
                self.give_up_on(id);
            }
        }
    }

    /// Whether the process seems to have ended. A link learns of that some time after it is asked.
    pub(super) fn is_gone(&mut self, id: PeerId) -> bool {
        let peer = &mut self.peers[id];
        peer.ask(self.doorbell);
        if let Link::Remote(link) = peer.link {
            self.remote.probe(link);
        }
        match peer.bell() {
            Some(bell) => !self.doorbell.ring(bell),
            None => self.remote.closure(peer.process).is_some(),
        }
    }

    fn give_up_on(&mut self, peer: PeerId) {
        // Its last words may be what the sends wait for.
        self.drain_inbox(Drain::Fully);
        let process = self.peers[peer].process;
        let who = self.job.describe(process);
        let closure = self.remote.closure(process);
        self.peers[peer].has_ended = matches!(closure, Some(Closure::Ended) | None);
        let error = match closure {
            Some(Closure::Unreachable(cause)) => error!(
                ProcAborted,
                "cannot reach {who}: {cause}; check firewalls, or set MUSTER_INTERFACE"
            ),
            Some(Closure::Lost(cause)) => {
                error!(ProcAborted, "lost the connection to {who}: {cause}")
            }
            Some(Closure::Ended) | None if process.world != self.job.me().world => {
                error!(ProcAborted, "{who} has ended without receiving the message")
            }
            Some(Closure::Ended) | None => error!(
                ProcAborted,
                "{who} of the job has ended without receiving the message"
            ),
        };
        let sends = self
            .operations
            .sends()
            .filter(|(_, send)| send.peer == peer);
        let phases: Vec<_> = sends.map(|(id, send)| (id, send.phase)).collect();
        for (id, phase) in phases {
            let status = match phase {
                SendPhase::Recalled { was_eager: true } => Status::empty(),
                SendPhase::Recalled { was_eager: false } => Status::of_cancellation(),
                _ => {
                    self.peers[peer].has_missed_message = true;
                    Status::of_failure(error.clone())
                }
            };
            self.operations.complete(id, status);
        }
        self.peers[peer].link = Link::Broken(error);
        self.sleepers.stir_if(true);
    }

    /// Arranges to be rung, and says how long the caller may sleep. `None` if there is work.
    pub fn prepare_to_sleep(&mut self) -> Option<Duration> {
        let mut will_be_rung = self.fetchable.is_empty();
        for &id in &self.congested {
            if let Link::Open(outlet) = &self.peers[id].link {
                will_be_rung &= outlet.request_ring(self.doorbell);
            }
        }
        if self.poll(Drain::Lazily, false) {
            return None;
        }
        let limit = self.remote.prepare_to_sleep()?;
        // This fails while a sender is in the middle of a packet.
        will_be_rung &= self.inbox.announce_sleep();
        if self.inbox.has_packet() {
            return None;
        }
        Some(limit.min(if will_be_rung {
            ROLL_CALL_INTERVAL
        } else {
            NAP
        }))
    }

    /// Follows a sleep on the doorbell, which has something to read if it `was_rung`. Says whether
    /// anything advanced.
    pub fn wake_up(&mut self, was_rung: bool) -> bool {
        self.inbox.announce_waking();
        self.do_chores(was_rung)
    }
}
