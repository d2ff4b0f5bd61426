//! Noticing that a connected job has died, which no launcher will say.
//!
//! In a communicator of several worlds each process has a few *partners* in every other world, and
//! is theirs. While the communicator is open it checks on them at each roll call. A partner that
//! ends its last session says farewell first; one that is gone without a word ends this job too.
//! A job dies as a whole, so nobody needs to watch all of it.

use std::time::{Duration, Instant};

use muster_net::Closure;
use rustc_hash::{FxHashMap, FxHashSet};

use super::control::Control;
use super::operations::ReceivePhase;
use super::{Drain, Engine, PeerId};
use crate::{ErrorClass, ProcessId, WorldId, acquaintances, job};

/// How long a partner may be missing while this process disconnects. It may have finished first.
const PATIENCE_WHILE_LEAVING: Duration = Duration::from_secs(5);

/// Otherwise it must be missing twice, which lets a common launcher report the first cause.
const PATIENCE: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Tie {
    /// How many communicators with it are open, and how many of those are being disconnected.
    open: u32,
    leaving: u32,
    /// One was freed, so it may still have that open.
    is_owed_farewell: bool,
    /// The count in its latest farewell.
    farewells: u32,
    missing_since: Option<Instant>,
    /// A process of its world whose link has broken.
    lost: Option<ProcessId>,
}

impl Tie {
    fn has_left(&self, partner: ProcessId) -> bool {
        acquaintances::with_card(partner, |card| card.farewells < self.farewells).unwrap_or(true)
    }

    fn binds(&self, partner: ProcessId) -> bool {
        (self.open > 0 || self.is_owed_farewell) && !self.has_left(partner)
    }
}

#[derive(Default)]
pub(super) struct Ties {
    partners: FxHashMap<ProcessId, Tie>,
    farewells: u32,
}

impl Ties {
    #[cold]
    pub fn note_farewell(&mut self, sender: ProcessId, count: u32) {
        self.partners.entry(sender).or_default().farewells = count;
    }

    #[cold]
    pub fn note_loss(&mut self, process: ProcessId) {
        for (partner, tie) in &mut self.partners {
            if partner.world == process.world && tie.open > 0 {
                tie.lost = Some(process);
            }
        }
    }
}

impl Engine {
    /// How often this process has said farewell.
    pub fn farewells(&self) -> u32 {
        self.ties.farewells
    }

    /// Begins to watch the partners of a new communicator.
    pub fn tie(&mut self, partners: &[ProcessId]) {
        for &partner in partners {
            let tie = self.ties.partners.entry(partner).or_default();
            tie.open += 1;
            if !tie.has_left(partner) {
                let peer = self.peers.find_or_connect(self.job, partner);
                self.peers[peer].dial(self.job, &mut self.remote);
            }
        }
        self.count_guests();
    }

    /// Whether a farewell to these partners would not have to wait for them to call MPI.
    pub fn has_reached(&mut self, partners: &[ProcessId]) -> bool {
        partners.iter().all(|&partner| {
            let peer = self.peers.find_or_connect(self.job, partner);
            self.peers[peer].link.is_flushed(&self.remote) || self.remote.closure(partner).is_some()
        })
    }

    /// Notes that a communicator is being disconnected. Says whether other ties remain after that.
    pub fn begin_to_untie(&mut self, partners: &[ProcessId]) -> bool {
        for partner in partners {
            if let Some(tie) = self.ties.partners.get_mut(partner) {
                tie.leaving += 1;
            }
        }
        let mut ties = self.ties.partners.iter();
        ties.any(|(&partner, tie)| {
            (tie.open > tie.leaving || tie.is_owed_farewell) && !tie.has_left(partner)
        })
    }

    pub fn has_ties(&self) -> bool {
        (self.ties.partners.iter()).any(|(&partner, tie)| tie.binds(partner))
    }

    pub(super) fn is_tied_to(&self, world: WorldId) -> bool {
        (self.ties.partners.iter())
            .any(|(&partner, tie)| partner.world == world && tie.binds(partner))
    }

    /// Notes the end of a communicator. Only after a disconnect is it known to have ended for all.
    pub fn untie(&mut self, partners: &[ProcessId], has_disconnected: bool) {
        for partner in partners {
            if let Some(tie) = self
                .ties
                .partners
                .get_mut(partner)
                .filter(|tie| tie.open > 0)
            {
                tie.open -= 1;
                tie.leaving = tie.leaving.saturating_sub(has_disconnected.into());
                tie.is_owed_farewell |= !has_disconnected;
                tie.lost = tie.lost.filter(|_| tie.open > 0);
            }
        }
        self.count_guests();
    }

    /// Tells the partners that this process may now exit, and watches them no more.
    pub fn say_farewell(&mut self) {
        if self.ties.partners.is_empty() {
            return;
        }
        self.poll(Drain::Fully, false);
        self.ties.farewells += 1;
        let (sender, count) = (self.job.me(), self.ties.farewells);
        for (partner, tie) in std::mem::take(&mut self.ties.partners) {
            if tie.binds(partner) {
                let peer = self.peers.find_or_connect(self.job, partner);
                if !self.is_gone(peer) {
                    self.reply(peer, Control::Farewell { sender, count });
                }
            }
        }
        self.count_guests();
    }

    /// Ends the job if a partner has died, and lets go of the worlds that are done with.
    pub(super) fn look_after_ties(&mut self, now: Instant) {
        if !acquaintances::any() {
            return;
        }
        let ties = self.ties.partners.iter();
        let bound: Vec<_> = (ties.filter(|(partner, tie)| tie.binds(**partner)))
            .map(|(partner, _)| *partner)
            .collect();
        for partner in bound {
            self.check_on(partner, now);
        }
        self.count_guests();
        self.forget_worlds();
    }

    fn check_on(&mut self, partner: ProcessId, now: Instant) {
        let peer = self.peers.find_or_connect(self.job, partner);
        let is_gone = self.is_gone(peer);
        if is_gone {
            // Its farewell may be waiting.
            self.drain_inbox(Drain::Fully);
        }
        let tie = self.ties.partners.entry(partner).or_default();
        let missing = is_gone.then_some(partner).or(tie.lost);
        let Some(missing) = missing.filter(|_| !tie.has_left(partner)) else {
            tie.missing_since = None;
            return;
        };
        let patience = match tie.open {
            0 => return tie.is_owed_farewell = false,
            open if open > tie.leaving => PATIENCE,
            _ => PATIENCE_WHILE_LEAVING,
        };
        if now - *tie.missing_since.get_or_insert(now) < patience {
            return;
        }
        let who = self.job.describe(missing);
        let message = match self.remote.closure(missing) {
            Some(Closure::Lost(cause) | Closure::Unreachable(cause)) => {
                format!("lost contact with {who}: {cause}")
            }
            _ => format!("{who}, has ended without MPI_Comm_disconnect or MPI_Finalize"),
        };
        job::abort(ErrorClass::ProcAborted as i32, &message);
    }

    fn count_guests(&self) {
        let ties = self.ties.partners.iter();
        let bound = ties.filter(|(partner, tie)| tie.binds(**partner));
        let worlds: FxHashSet<WorldId> = bound.map(|(partner, _)| partner.world).collect();
        self.job.make_room_for(worlds);
    }

    /// Frees what this process keeps for the worlds that no group, tie or operation needs.
    pub fn forget_worlds(&mut self) {
        let mut busy: Vec<PeerId> = self.operations.sends().map(|(_, send)| send.peer).collect();
        busy.extend(self.congested.iter().chain(&self.dam.told));
        for (_, receive) in self.operations.receives() {
            match &receive.phase {
                ReceivePhase::Accepted(inflow) => busy.push(inflow.peer),
                // Its communicator has been freed, so nothing says who may yet send to it.
                &ReceivePhase::Posted { context, .. } if self.contexts.is_closed(context) => return,
                _ => {}
            }
        }
        let ties = self.ties.partners.iter();
        let bound = ties.filter(|(partner, tie)| tie.binds(**partner));
        let needed: FxHashSet<WorldId> = (busy.iter().map(|&peer| self.peers[peer].process))
            .chain(bound.map(|(partner, _)| *partner))
            .chain([self.job.me()])
            .map(|process| process.world)
            .collect();
        acquaintances::forget(|world| {
            if !needed.contains(&world) {
                self.peers.forget(world);
                self.ties
                    .partners
                    .retain(|partner, _| partner.world != world);
            }
            !needed.contains(&world)
        });
    }
}
