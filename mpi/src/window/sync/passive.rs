//! Epochs in which the target takes no part: locks and flushes.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Arc, Weak};

use muster_shm::window::Lock;

use super::{Access, Assertions, not_open};
use crate::window::remote::{self, Signal};
use crate::window::{LockKind, State, Window};
use crate::{Result, error, progress};

/// A program may spin on calls that need no progress, while the rank that it waits for needs this
/// one's CPU or its messages. So there is a poll after this much effort.
const EFFORT_PER_POLL: u32 = 512;
/// The effort of a call on a window whose operations may take system calls.
pub(in crate::window) const SLOW_CALL: u32 = 16;

/// How often a newcomer gives way before it competes with those who wait for a lock.
const COURTESIES: u32 = 16;

thread_local! {
    /// The window and rank of this thread's latest lock, if that is on another node.
    static DEFERRED: Cell<Option<(Weak<State>, usize)>> = const { Cell::new(None) };
}

/// Spares a process that has deferred no lock the look at a thread-local.
static HAS_DEFERRED: AtomicBool = AtomicBool::new(false);

/// Programs avoid deadlock by the order of their locks, so none may overtake a deferred one.
#[inline]
fn confirm_deferred_lock() -> Result<()> {
    if HAS_DEFERRED.load(Relaxed)
        && let Ok(Some((state, rank))) = DEFERRED.try_with(Cell::take)
        && let Some(state) = state.upgrade()
        && state.peers[rank].access() != Access::None
    {
        return Window(state).complete_letters(Some(rank));
    }
    Ok(())
}

impl Window {
    /// `MPI_Win_lock`. On another node the lock is taken along with the first operations, or
    /// before this thread's next lock.
    pub fn lock(&self, kind: LockKind, rank: i32, assertions: Assertions) -> Result<()> {
        let Some(peer) = self.peer(rank)? else {
            return Ok(());
        };
        confirm_deferred_lock()?;
        let access = match kind {
            _ if assertions.has(Assertions::NO_CHECK) => Access::Unchecked,
            LockKind::Shared => Access::Shared,
            LockKind::Exclusive => Access::Exclusive,
        };
        self.0.epochs.with(|epochs| {
            epochs.check_no_access("lock", true)?;
            if peer.access() != Access::None {
                return Err(error!(
                    RmaSync,
                    "this process has locked rank {rank} already"
                ));
            }
            peer.set_access(access);
            epochs.locks += 1;
            Ok(())
        })?;
        self.0.is_open_to_all.store(false, Relaxed);
        match peer.seat {
            _ if access == Access::Unchecked => {}
            Some(seat) if self.try_lock(seat, kind) => {}
            Some(seat) => self.wait_for_lock(seat, kind),
            None => {
                remote::signal(self.id(), rank as usize, Signal::Lock(kind))?;
                HAS_DEFERRED.store(true, Relaxed);
                let deferred = Some((Arc::downgrade(&self.0), rank as usize));
                // This fails only in the exit handlers of a thread.
                DEFERRED.try_with(|latest| latest.set(deferred)).ok();
            }
        }
        Ok(())
    }

    /// `MPI_Win_unlock`.
    pub fn unlock(&self, rank: i32) -> Result<()> {
        let Some(peer) = self.peer(rank)? else {
            return Ok(());
        };
        let held = match peer.access() {
            Access::Shared => Some(LockKind::Shared),
            Access::Exclusive => Some(LockKind::Exclusive),
            Access::Unchecked => None,
            _ => return Err(error!(RmaSync, "this process has not locked rank {rank}")),
        };
        if let (Some(kind), None) = (held, peer.seat) {
            remote::signal(self.id(), rank as usize, Signal::Unlock(kind))?;
        }
        let completed = self.complete_letters(Some(rank as usize));
        match held.zip(peer.seat) {
            Some((kind, seat)) => self.0.site.unlock(seat, kind),
            None => fence(SeqCst),
        }
        self.0.epochs.with(|epochs| {
            peer.set_access(Access::None);
            epochs.locks -= 1;
        });
        self.give_way_now_and_then();
        completed
    }

    /// `MPI_Win_lock_all`. A rank on another node is locked only if an operation goes to it.
    pub fn lock_all(&self, assertions: Assertions) -> Result<()> {
        confirm_deferred_lock()?;
        self.0.epochs.with(|epochs| {
            epochs.check_no_access("lock all ranks", false)?;
            epochs.lock_all = Some(assertions);
            Result::<()>::Ok(())
        })?;
        if !assertions.has(Assertions::NO_CHECK) {
            self.lock_node();
            if self.0.depends_on_letters {
                remote::lock_on_demand(self.id())?;
            }
        }
        self.0.is_open_to_all.store(true, Relaxed);
        Ok(())
    }

    /// `MPI_Win_unlock_all`.
    pub fn unlock_all(&self) -> Result<()> {
        let assertions = self.0.epochs.with(|epochs| epochs.lock_all.take());
        let assertions = assertions.ok_or_else(|| not_open("MPI_Win_lock_all"))?;
        self.0.is_open_to_all.store(false, Relaxed);
        if self.0.depends_on_letters {
            remote::unlock_demanded(self.id())?;
        }
        let completed = self.complete_letters(None);
        if assertions.has(Assertions::NO_CHECK) {
            fence(SeqCst);
        } else {
            let site = &self.0.site;
            (0..site.seats.iter().count()).for_each(|seat| site.unlock(seat, LockKind::Shared));
        }
        self.give_way_now_and_then();
        completed
    }

    /// Shares the lock of every seat. It holds none while it waits, as the rank that it waits for
    /// may want those too.
    fn lock_node(&self) {
        let (site, kind) = (&self.0.site, LockKind::Shared);
        let mut awaited = None;
        loop {
            let mut others = (0..site.seats.iter().count()).filter(|&seat| Some(seat) != awaited);
            let Some(refused) = others.find(|&seat| !self.try_lock(seat, kind)) else {
                return;
            };
            let held = (0..refused).chain(awaited.filter(|&seat| seat > refused));
            held.for_each(|seat| site.unlock(seat, kind));
            self.wait_for_lock(refused, kind);
            awaited = Some(refused);
        }
    }

    #[inline]
    fn try_lock(&self, seat: usize, kind: LockKind) -> bool {
        let lock = self.0.site.seats.get(seat).lock();
        if lock.waiters() > 0 {
            let_waiter_pass(lock);
        }
        lock.try_acquire(kind)
    }

    #[inline(never)]
    fn wait_for_lock(&self, seat: usize, kind: LockKind) {
        let site = &self.0.site;
        let lock = site.seats.get(seat).lock();
        lock.begin_waiting();
        site.wait_until(|| lock.try_acquire(kind));
        lock.end_waiting();
        // A target holds other nodes' requests back while a free lock has waiters on its own.
        if kind == LockKind::Shared {
            site.wake_waiters(seat);
        }
    }

    /// `MPI_Win_flush`, or `MPI_Win_flush_all` for no rank.
    #[inline(always)]
    pub fn flush(&self, rank: Option<i32>) -> Result<()> {
        if self.check_flush(rank)? && self.0.depends_on_letters {
            self.complete_letters(rank.map(|rank| rank as usize))?;
        }
        self.sync();
        Ok(())
    }

    /// `MPI_Win_flush_local`, or `MPI_Win_flush_local_all` for no rank.
    #[inline(always)]
    pub fn flush_local(&self, rank: Option<i32>) -> Result<()> {
        if self.check_flush(rank)? && self.0.depends_on_letters {
            let rank = rank.map(|rank| rank as usize);
            remote::complete_locally(self.id(), &self.0.site, rank)?;
        }
        self.give_way_now_and_then();
        Ok(())
    }

    /// `MPI_Win_sync`.
    #[inline(always)]
    pub fn sync(&self) {
        self.give_way_now_and_then();
        self.0.long_put_bytes.store(0, Relaxed);
        fence(SeqCst);
    }

    /// Says whether there is anything to flush.
    #[inline(always)]
    fn check_flush(&self, rank: Option<i32>) -> Result<bool> {
        if let Some(rank) = rank {
            match self.peer(rank)? {
                None => return Ok(false),
                Some(peer) if peer.access.load(Relaxed) > Access::Started as u8 => return Ok(true),
                Some(_) => {}
            }
        }
        if !self.is_passive() {
            return Err(not_open("MPI_Win_lock or MPI_Win_lock_all"));
        }
        Ok(true)
    }

    #[inline(always)]
    fn give_way_now_and_then(&self) {
        // Threads may lose counts, which does no harm.
        let effort = self.0.effort.load(Relaxed) + self.0.effort_per_call;
        self.0.effort.store(effort % EFFORT_PER_POLL, Relaxed);
        if effort >= EFFORT_PER_POLL {
            self.give_way();
        }
    }

    /// The program may be waiting for the answer to an operation that it has not flushed.
    #[cold]
    fn give_way(&self) {
        if self.0.depends_on_letters {
            remote::send_open_batches(self.id());
        }
        progress::poll();
    }
}

/// Keeps a rank that locks in a loop from starving the others.
#[cold]
fn let_waiter_pass(lock: &Lock) {
    let handovers = lock.handovers();
    for _ in 0..COURTESIES {
        progress::poll();
        if lock.waiters() == 0 || lock.handovers() != handovers {
            return;
        }
        std::thread::yield_now();
    }
}
