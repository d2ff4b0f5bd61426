//! The threads that sleep in MPI, and who wakes them.
//!
//! One of them, the *watcher*, sleeps on the doorbell and the network, and makes progress for all.
//! The others are parked. Once threads share the engine, each that leaves it looks whether
//! anything has changed, and wakes those whom that concerns.

use std::io::PipeWriter;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use muster_shm::{Doorbell, Lookout};

use super::idle::ROLL_CALL_INTERVAL;
use super::{ENGINE, Engine, OperationId};
use crate::exclusive::{Visit, current_thread};

/// While other threads take the packets, the watcher asks for no ring, and looks this often.
const DOZE: Duration = Duration::from_millis(1);

/// What waiting threads read without the lock. Only its holder writes here.
#[repr(align(128))]
struct Notices {
    news: AtomicU32,
    alarms: AtomicU32,
    /// Whether there can be work that the lookout does not see.
    needs_polling: AtomicBool,
    lookout: OnceLock<Lookout>,
}

static NOTICES: Notices = Notices {
    news: AtomicU32::new(0),
    alarms: AtomicU32::new(0),
    needs_polling: AtomicBool::new(false),
    lookout: OnceLock::new(),
};

pub(super) fn post(lookout: Lookout) {
    NOTICES.lookout.get_or_init(|| lookout);
}

/// Whether a poll could find work now, and would not keep another thread from the engine.
#[inline]
pub(crate) fn seems_worth_polling() -> bool {
    let has_work = NOTICES.needs_polling.load(Ordering::Relaxed)
        || NOTICES.lookout.get().is_some_and(Lookout::sees_packet);
    has_work && !ENGINE.seems_taken()
}

fn advance(count: &AtomicU32) {
    let next = count.load(Ordering::Relaxed).wrapping_add(1);
    count.store(next, Ordering::Release);
}

/// Differs from an earlier one if a thread has changed anything since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tidings {
    news: u32,
    alarms: u32,
}

impl Tidings {
    #[inline]
    pub fn now() -> Self {
        Self {
            news: NOTICES.news.load(Ordering::Acquire),
            alarms: NOTICES.alarms.load(Ordering::Acquire),
        }
    }
}

/// What a sleeper is woken for, besides an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interest {
    Anything,
    Operation(OperationId),
    /// Also a ring, by a process that has set a flag.
    Flag,
    Nothing,
}

/// How to wake a sleeper.
pub(crate) enum Bed {
    Doorbell,
    Parked(Thread),
    /// It polls the other end, so dropping this wakes it.
    Pipe(PipeWriter),
}

impl Bed {
    fn wake(self, doorbell: &Doorbell) {
        match self {
            Self::Doorbell => drop(doorbell.ring(doorbell.bell())),
            Self::Parked(thread) => thread.unpark(),
            Self::Pipe(end) => drop(end),
        }
    }
}

/// One sleep of one thread.
pub(crate) struct Rest {
    pub limit: Duration,
    pub is_watcher: bool,
    /// Whether it is rung for packets.
    pub is_armed: bool,
    pub since: Instant,
    intake: u32,
}

struct Sleeper {
    thread: usize,
    interest: Interest,
    is_armed: bool,
    bed: Bed,
}

#[derive(Default)]
pub(super) struct Sleepers {
    /// Those that have not been woken yet.
    list: Vec<Sleeper>,
    has_watcher: bool,
    /// How often the network has brought something.
    deliveries: u32,
    /// The intake when a thread last left.
    known_intake: u32,
    is_stirred: bool,
    was_rung: bool,
    is_alarmed: bool,
    /// Somebody must wake, to become the watcher or to watch more.
    needs_relief: bool,
    last_visitor: usize,
    /// How often the visitor was another thread than the last.
    pub handovers: u32,
    pub sleeps: u64,
    pub time_asleep: Duration,
    pub wakings: u64,
}

impl Sleepers {
    pub fn has_watcher(&self) -> bool {
        self.has_watcher
    }

    /// Notes a change that no packet has caused.
    #[inline]
    pub fn stir_if(&mut self, has_changed: bool) {
        self.is_stirred |= has_changed;
    }

    #[inline]
    pub fn count_delivery(&mut self, has_come: bool) {
        self.deliveries = self.deliveries.wrapping_add(has_come.into());
    }

    pub fn count_rings(&mut self, rings: u64) {
        self.was_rung |= rings > 0;
    }
}

/// Ends a visit to an engine that threads share.
#[cold]
#[inline(never)]
pub(super) fn leave(mut visit: Visit<'_, Option<Engine>>) {
    let Some(engine) = visit.value() else { return };
    let (me, intake) = (current_thread(), engine.intake());
    let needs_polling = engine.remote.is_started() || engine.has_transfers();
    if NOTICES.needs_polling.load(Ordering::Relaxed) != needs_polling {
        (NOTICES.needs_polling).store(needs_polling, Ordering::Relaxed);
    }
    let all = &mut engine.sleepers;
    if std::mem::replace(&mut all.last_visitor, me) != me {
        all.handovers = all.handovers.wrapping_add(1);
    }
    all.is_stirred |= std::mem::replace(&mut all.known_intake, intake) != intake;
    if !(all.is_stirred | all.was_rung | all.is_alarmed | all.needs_relief) {
        return;
    }
    if all.is_stirred | all.was_rung {
        advance(&NOTICES.news);
    }
    if all.is_alarmed {
        advance(&NOTICES.alarms);
    }
    let (woken, doorbell) = (engine.take_concerned(me), engine.doorbell);
    // They would only find the lock taken.
    drop(visit);
    for sleeper in woken {
        sleeper.bed.wake(doorbell);
    }
}

impl Engine {
    /// Changes whenever packets are taken.
    pub(super) fn intake(&self) -> u32 {
        self.inbox.front().wrapping_add(self.sleepers.deliveries)
    }

    #[inline]
    fn take_concerned(&mut self, me: usize) -> Vec<Sleeper> {
        let all = &mut self.sleepers;
        let [is_stirred, was_rung, is_alarmed, mut needs_relief] = [
            &mut all.is_stirred,
            &mut all.was_rung,
            &mut all.is_alarmed,
            &mut all.needs_relief,
        ]
        .map(std::mem::take);
        if all.list.is_empty() {
            return Vec::new();
        }
        let is_concerned = |sleeper: &mut Sleeper| {
            let has_news = match sleeper.interest {
                _ if sleeper.is_armed && is_stirred => true,
                Interest::Anything => is_stirred,
                Interest::Operation(id) => !self.operations.is_under_way(id),
                Interest::Flag => was_rung || is_stirred,
                Interest::Nothing => false,
            };
            sleeper.thread != me && (std::mem::take(&mut needs_relief) || has_news || is_alarmed)
        };
        let woken: Vec<_> = all.list.extract_if(.., is_concerned).collect();
        all.wakings += woken.len() as u64;
        woken
    }

    /// Wakes the threads that wait for anything.
    pub fn stir(&mut self) {
        self.sleepers.is_stirred = true;
    }

    /// Wakes every thread.
    pub fn raise_alarm(&mut self) {
        self.sleepers.is_alarmed = true;
    }

    /// For a thread that has slept and will not at once again: another may have to watch now.
    pub fn hand_over(&mut self) {
        self.sleepers.needs_relief = !self.sleepers.has_watcher;
    }

    /// Changes when another thread has been in the engine. It lags by the present visit.
    pub fn handovers(&self) -> u32 {
        self.sleepers.handovers
    }

    /// Whether long messages are on their way, which a sleep would slow down.
    pub fn has_transfers(&self) -> bool {
        !self.congested.is_empty() || !self.fetchable.is_empty()
    }

    /// Lists the calling thread as asleep, unless there is work, or news since `seen`. `bed` is
    /// asked for unless it becomes the watcher. `may_doze` says that other threads take packets.
    pub fn lie_down(
        &mut self,
        interest: Interest,
        seen: Tidings,
        may_doze: bool,
        bed: impl FnOnce() -> Bed,
    ) -> Option<Rest> {
        let is_watcher = !self.sleepers.has_watcher;
        let (is_armed, now) = (is_watcher && !may_doze, Tidings::now());
        let is_stale = match interest {
            _ if now.alarms != seen.alarms => true,
            Interest::Operation(id) if !self.operations.is_under_way(id) => true,
            Interest::Operation(_) | Interest::Nothing => is_armed && now != seen,
            Interest::Anything | Interest::Flag => now != seen,
        };
        let limit = match (is_stale, is_watcher) {
            (true, _) => return None,
            _ if is_armed => self.prepare_to_sleep()?,
            (_, true) => DOZE,
            (_, false) => ROLL_CALL_INTERVAL,
        };
        self.sleepers.has_watcher = true;
        self.sleepers.list.push(Sleeper {
            thread: current_thread(),
            interest,
            is_armed,
            bed: if is_watcher { Bed::Doorbell } else { bed() },
        });
        Some(Rest {
            limit,
            is_watcher,
            is_armed,
            intake: self.intake(),
            since: Instant::now(),
        })
    }

    /// Follows every sleep. `was_rung` says whether the doorbell has something to read. Says
    /// whether anything advanced, and whether other threads took packets meanwhile.
    pub fn get_up(&mut self, rest: &Rest, was_rung: bool) -> (bool, bool) {
        let (me, had_company) = (current_thread(), self.intake() != rest.intake);
        self.sleepers.list.retain(|sleeper| sleeper.thread != me);
        self.sleepers.sleeps += 1;
        self.sleepers.time_asleep += rest.since.elapsed();
        if !rest.is_watcher {
            return (false, false);
        }
        self.sleepers.has_watcher = false;
        (self.wake_up(was_rung), had_company)
    }
}
