//! Waiting in a process whose threads share the engine.
//!
//! A spinning thread takes no lock until there is a packet to take, or news from another thread.
//! So it keeps no sender waiting, and any number can spin side by side.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use muster_shm::Crowding;

use super::sleep::Wait;
use super::{crowding, tasks};
use crate::engine::{self, Interest, Tidings};

/// Nothing tells how many threads want the CPUs, so a spin lasts only a few microseconds.
const SPINS: u32 = 128;

/// A thread does a whole step once in this many looks, whatever it sees.
const LOOKS_PER_STEP: u32 = 64;
const YIELDS_PER_STEP: u32 = 8;

const REFUSALS_PER_YIELD: u64 = 8;

/// How long a thread yields before it sleeps.
const YIELD_TIME: Duration = Duration::from_millis(2);

/// A yield that takes longer than this has run another thread, which a spin would keep waiting.
const LONE_YIELD: Duration = Duration::from_micros(2);

/// A yield that takes this long has handed a whole time slice to a thread that computes. A sleeper
/// gets its CPU back sooner, so the next waits do not yield.
const COSTLY_YIELD: Duration = Duration::from_millis(2);
const WAITS_WITHOUT_YIELDS: u32 = 32;

/// Threads can outnumber the CPUs where ranks do not, so one in this many idle polls yields.
const POLLS_PER_YIELD: u8 = 16;

pub(super) fn is_time_to_yield() -> bool {
    thread_local!(static IDLE_POLLS: Cell<u8> = const { Cell::new(0) });
    IDLE_POLLS.set(IDLE_POLLS.get().wrapping_add(1));
    IDLE_POLLS.get().is_multiple_of(POLLS_PER_YIELD)
}

/// What the latest yields have taught: 0 if the CPU is free, 1 if others wait on it too, and else
/// one more than the number of waits that are not to yield.
static RIVALRY: AtomicU32 = AtomicU32::new(0);

/// Spins, then yields, and then advises sleep.
struct Patience {
    spins_left: u32,
    first_yield: Option<Instant>,
    is_over: bool,
}

impl Patience {
    fn new() -> Self {
        let may_spin = crowding() == Crowding::Roomy && RIVALRY.load(Ordering::Relaxed) != 1;
        Self {
            spins_left: if may_spin { SPINS } else { 0 },
            first_yield: None,
            is_over: false,
        }
    }

    /// Lets a moment pass. False once it is time to sleep instead.
    fn pause(&mut self) -> bool {
        if self.spins_left > 0 {
            self.spins_left -= 1;
            std::hint::spin_loop();
            return true;
        }
        self.is_over = self.is_over || !self.give_way();
        !self.is_over
    }

    fn give_way(&mut self) -> bool {
        let rivalry = RIVALRY.load(Ordering::Relaxed);
        if rivalry > 1 {
            RIVALRY.store(rivalry - 1, Ordering::Relaxed);
            return false;
        }
        let now = Instant::now();
        let waited = now - *self.first_yield.get_or_insert(now);
        // Under a quota, even yielding uses up the job's time.
        let share = if crowding() == Crowding::Rationed {
            64
        } else {
            1
        };
        if waited * share > YIELD_TIME {
            return false;
        }
        std::thread::yield_now();
        let lesson = match now.elapsed() {
            taken if taken > COSTLY_YIELD => 1 + WAITS_WITHOUT_YIELDS,
            taken => (taken > LONE_YIELD).into(),
        };
        if lesson != rivalry {
            RIVALRY.store(lesson, Ordering::Relaxed);
        }
        true
    }
}

#[inline(never)]
pub(super) fn wait(mut wait: Wait<'_>) {
    let mut patience = Patience::new();
    let (mut seen, mut handovers, mut refusals) = (None, None, 0_u64);
    for look in (1..=LOOKS_PER_STEP).cycle() {
        let is_spinning = patience.spins_left > 0;
        let period = if is_spinning {
            LOOKS_PER_STEP
        } else {
            YIELDS_PER_STEP
        };
        let is_thorough = patience.is_over || look.is_multiple_of(period);
        let (mut advanced, mut is_needed) = (false, false);
        if is_thorough || engine::seems_worth_polling() {
            engine::if_started(|engine| {
                advanced = engine.step(is_spinning);
                // Other threads' traffic must not keep an idle thread awake.
                if advanced {
                    let earlier = handovers.replace(engine.handovers());
                    is_needed = earlier == handovers || engine.has_transfers();
                }
            });
        }
        let tidings = Some(Tidings::now());
        let has_news = std::mem::replace(&mut seen, tidings) != tidings || is_thorough;
        is_needed |= has_news && tasks::run();
        if (has_news || wait.interest == Interest::Flag) && (wait.is_done)() {
            break;
        }
        if is_needed {
            wait.stay_awake();
            patience = Patience::new();
        } else if !advanced && !patience.pause() && wait.sleep() {
            // News may keep it from sleeping again and again, while others are busy.
            refusals += 1;
            if refusals.is_multiple_of(REFUSALS_PER_YIELD) {
                std::thread::yield_now();
            }
        }
    }
    wait.stay_awake();
}
