//! The clock of heartbeats.
//!
//! Silence is counted in beats and not in seconds, so a process that was itself stopped for a while
//! does not blame its neighbours for that time.

use std::time::{Duration, Instant};

/// A link is given up after more silent beats than this.
pub(super) const BEATS_PER_TIMEOUT: u32 = 10;
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
/// The timeout of a job that is being killed, or is over.
const HURRIED_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Pulse {
    timeout: Option<Duration>,
    last_beat: Instant,
}

impl Pulse {
    pub fn new(timeout: Option<Duration>) -> Self {
        let last_beat = Instant::now();
        Self { timeout, last_beat }
    }

    pub fn hurry(&mut self) {
        self.timeout = self.timeout.into_iter().chain([HURRIED_TIMEOUT]).min();
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or_default()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        Some(self.last_beat + (self.timeout? / BEATS_PER_TIMEOUT).max(SHORTEST_PERIOD))
    }

    pub fn take_beat(&mut self, now: Instant) -> bool {
        let is_due = self.next_deadline().is_some_and(|due| due <= now);
        if is_due {
            self.last_beat = now;
        }
        is_due
    }
}
