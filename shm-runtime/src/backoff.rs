//! How to wait: spin briefly, then yield, then sleep.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Looks before the first yield: some tens of microseconds.
const SPINS: u32 = 1000;

/// Waking costs tens of microseconds, which is little beside a wait this long.
const YIELD_TIME: Duration = Duration::from_millis(2);

/// On a crowded CPU one yield can outlast [`YIELD_TIME`], at almost no cost to the yielder.
const MIN_YIELDS: u32 = 16;

/// A yield that takes longer than this has run another process.
const LONE_YIELD: Duration = Duration::from_micros(3);

/// Whether the last yield found the CPU wanted by somebody else, such as another job.
static CPU_IS_WANTED: AtomicBool = AtomicBool::new(false);

/// How the ranks of this machine compare with the CPUs that they may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crowding {
    /// Every rank can have a CPU.
    Roomy,
    /// Ranks share CPUs, so spinning only delays the rank that is waited for.
    Shared,
    /// A quota grants less time than the ranks could use, so even yielding wastes it.
    Rationed,
}

impl Crowding {
    /// How many looks are worth making before the CPU is offered to others.
    #[inline]
    pub fn spins(self) -> u32 {
        if self == Self::Roomy && !CPU_IS_WANTED.load(Ordering::Relaxed) {
            SPINS
        } else {
            0
        }
    }
}

/// The state of one wait. Make a new one whenever something happens.
#[derive(Debug)]
pub struct Backoff {
    crowding: Crowding,
    spins_left: u32,
    yields: u32,
    first_yield: Option<Instant>,
}

impl Backoff {
    /// Starts a wait.
    #[inline]
    pub fn new(crowding: Crowding) -> Self {
        Self {
            crowding,
            spins_left: crowding.spins(),
            yields: 0,
            first_yield: None,
        }
    }

    /// Whether the wait is still in its first few microseconds.
    #[inline]
    pub fn is_spinning(&self) -> bool {
        self.spins_left > 0
    }

    /// Lets a moment pass. False once it is time to sleep instead.
    #[inline]
    pub fn pause(&mut self) -> bool {
        if self.spins_left == 0 {
            return self.give_way();
        }
        self.spins_left -= 1;
        std::hint::spin_loop();
        true
    }

    #[inline(never)]
    fn give_way(&mut self) -> bool {
        self.yields = self.yields.saturating_add(1);
        if self.crowding != Crowding::Roomy && self.yields <= MIN_YIELDS {
            std::thread::yield_now();
            return true;
        }
        let now = Instant::now();
        let waited = now - *self.first_yield.get_or_insert(now);
        if self.yields > MIN_YIELDS && (waited > YIELD_TIME || self.crowding == Crowding::Rationed)
        {
            return false;
        }
        std::thread::yield_now();
        CPU_IS_WANTED.store(now.elapsed() > LONE_YIELD, Ordering::Relaxed);
        true
    }
}
