//! Waiting. Whatever a rank waits for, it keeps its messages and nonblocking operations moving.

use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::sync::atomic::{Ordering, fence};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use muster_shm::{Backoff, Bell, Crowding};

use crate::engine::{self, Drain};
use crate::job::{self, Job};
use crate::{is_multithreaded, task};

/// A yield takes about as long as this many polls.
const EFFORT_OF_A_YIELD: u32 = 64;

/// One thread can finish what another sleeps on, and rings no bell for that.
const THREADED_SLEEP: Duration = Duration::from_millis(4);

/// Does what can be done without waiting. For calls such as `MPI_Test`, which programs spin on.
pub fn poll() {
    let received = engine::if_started(|engine| engine.poll(Drain::Fully, false) | engine.tend(4));
    if !(task::run() | received.unwrap_or(false)) && crowding() != Crowding::Roomy {
        std::thread::yield_now();
    }
}

/// Waits until `is_done`, which only progress can make true.
#[inline]
pub fn wait_until(is_done: impl FnMut() -> bool) {
    wait_for_flag(is_done, |_| {});
}

/// Waits until `is_done`, which another process makes true in shared memory. Before every sleep,
/// `publish` must leave the given bell where that process will find and ring it.
#[inline]
pub fn wait_for_flag(mut is_done: impl FnMut() -> bool, mut publish: impl FnMut(Bell)) {
    if is_done() {
        return;
    }
    let crowding = crowding();
    let mut backoff = Backoff::new(crowding);
    loop {
        if step(backoff.is_spinning())
            || !backoff.pause() && sleep(None, &mut is_done, &mut publish)
        {
            backoff = Backoff::new(crowding);
        }
        if is_done() {
            return;
        }
    }
}

/// Waits until `is_done`, which data on `descriptor` makes true. That is never quick, so this
/// sleeps at once.
pub(crate) fn wait_for_input(descriptor: BorrowedFd<'_>, mut is_done: impl FnMut() -> bool) {
    while !is_done() {
        if !step(false) {
            sleep(Some(descriptor), &mut || false, &mut |_| {});
        }
    }
}

/// Runs `future` to its end.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let mut output = None;
    wait_until(|| {
        if output.is_none()
            && let Poll::Ready(value) = future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        {
            output = Some(value);
        }
        output.is_some()
    });
    output.expect("the wait ends only with an output")
}

/// How many looks a blocking receive may spend watching the inbox alone.
#[inline]
pub(crate) fn undivided_spins() -> u32 {
    if is_multithreaded() || task::any() {
        0
    } else {
        crowding().spins()
    }
}

#[inline]
fn crowding() -> Crowding {
    Job::current().map_or(Crowding::Shared, Job::crowding)
}

#[inline]
fn step(is_spinning: bool) -> bool {
    let advanced = engine::if_started(|engine| {
        engine.poll(Drain::Lazily, is_spinning) || !is_spinning && engine.tend(EFFORT_OF_A_YIELD)
    });
    task::run() | advanced.unwrap_or(false)
}

/// Says whether anything advanced.
#[inline(never)]
fn sleep(
    descriptor: Option<BorrowedFd<'_>>,
    is_done: &mut dyn FnMut() -> bool,
    publish: &mut dyn FnMut(Bell),
) -> bool {
    let Some(job) = Job::current() else {
        std::thread::sleep(THREADED_SLEEP);
        return false;
    };
    job::flush_output();
    publish(job.doorbell().bell());
    // Pairs with the fence of whoever sets the flag: it sees the bell, or we see the flag.
    fence(Ordering::SeqCst);
    if is_done() {
        return true;
    }
    let Some(mut limit) = engine::with(|engine| engine.prepare_to_sleep()) else {
        return true;
    };
    if is_multithreaded() {
        limit = limit.min(THREADED_SLEEP);
    }
    let was_rung = job
        .doorbell()
        .sleep([descriptor, job.network_descriptor()], limit);
    engine::with(|engine| engine.wake_up(was_rung))
}
