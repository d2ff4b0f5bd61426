//! The part of a window that acting for other origins needs.

use std::ops::Range;

use muster_shm::window::{LockKind, Seat, Seats};

use crate::engine::Subject;
use crate::{job, progress};

/// It holds nothing of the program's.
pub(super) struct Site {
    pub seats: Seats,
    /// This rank's memory, unless the window is dynamic.
    pub memory: Option<Range<usize>>,
}

impl Site {
    pub fn exposes(&self, bytes: &Range<usize>) -> bool {
        match &self.memory {
            Some(memory) => memory.start <= bytes.start && bytes.end <= memory.end,
            None => self.seats.regions(self.seats.own_index()).covers(bytes),
        }
    }

    /// Gives up the lock at a seat.
    #[inline]
    pub fn unlock(&self, seat: usize, kind: LockKind) {
        self.seats.get(seat).lock().release(kind);
        self.wake_waiters(seat);
    }

    #[inline]
    pub fn wake_waiters(&self, seat: usize) {
        if self.seats.get(seat).lock().waiters() > 0 {
            self.seats.iter().for_each(wake);
        }
    }

    /// Waits for something that is followed by a [`wake`] of this rank's seat.
    pub fn wait_until(&self, attempt: impl FnMut() -> bool) {
        self.wait_about(|| Subject::Unknown, attempt);
    }

    pub fn wait_about(&self, subject: impl Fn() -> Subject, mut attempt: impl FnMut() -> bool) {
        // An attempt takes what it finds, so it must not be repeated after a success.
        let mut is_done = false;
        let latched = || {
            is_done = is_done || attempt();
            is_done
        };
        progress::wait_for_flag(subject, latched, |bell| self.seats.own().publish(bell));
    }
}

pub(super) fn wake(seat: &Seat) {
    if let Some(bell) = seat.take_bell() {
        job::ring(bell);
    }
}
