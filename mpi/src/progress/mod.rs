//! Waiting. Whatever a rank waits for, it keeps its messages and nonblocking operations moving.
//!
//! The loop here serves a process in which one thread calls MPI, and `threads` the others.

mod sleep;
pub(crate) mod tasks;
mod threads;

use std::os::fd::BorrowedFd;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use muster_shm::{Backoff, Bell, Crowding};

use crate::engine::{self, Drain, Interest, OperationId, Subject};
use crate::job::Job;
use crate::{is_multithreaded, task};
use sleep::Wait;

/// A yield takes about as long as this many polls.
const EFFORT_OF_A_YIELD: u32 = 64;

/// What a wait depends on, so that other threads' messages need not wake it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Awaited(Interest);

impl Awaited {
    /// Any progress may end the wait.
    pub const ANYTHING: Self = Self(Interest::Anything);

    pub(crate) fn operation(id: OperationId) -> Self {
        Self(Interest::Operation(id))
    }
}

/// Does what can be done without waiting. For calls such as `MPI_Test`, which programs spin on.
pub fn poll() {
    let received = engine::if_started(|engine| engine.poll(Drain::Fully, false) | engine.tend(4));
    if !(tasks::run() | received.unwrap_or(false))
        && (crowding() != Crowding::Roomy || is_multithreaded() && threads::is_time_to_yield())
    {
        std::thread::yield_now();
    }
}

/// Moves messages on, for a call that expects nothing and so has no reason to yield.
pub(crate) fn advance() {
    step(false);
}

/// Waits until `is_done`, which only progress can make true, or a thread that then calls
/// [`wake_all`].
#[inline]
pub fn wait_until(is_done: impl FnMut() -> bool) {
    wait_for(|| Awaited::ANYTHING, is_done);
}

/// Like [`wait_until`], where only what `awaited` gives can make `is_done` true.
#[doc(hidden)]
#[inline]
pub fn wait_for(awaited: impl Fn() -> Awaited, is_done: impl FnMut() -> bool) {
    wait(|| (awaited().0, Subject::Operations), is_done, |_| {});
}

/// Waits until `is_done`, which another process makes true in shared memory. Before every sleep,
/// `publish` must leave the given bell where that process will find and ring it.
#[inline]
pub(crate) fn wait_for_flag(
    subject: impl Fn() -> Subject,
    is_done: impl FnMut() -> bool,
    publish: impl FnMut(Bell),
) {
    wait(|| (Interest::Flag, subject()), is_done, publish);
}

/// Has every thread that waits in MPI look again at what it waits for.
#[doc(hidden)]
pub fn wake_all() {
    engine::if_started(|engine| engine.raise_alarm());
}

#[inline]
fn wait(
    purpose: impl Fn() -> (Interest, Subject),
    mut is_done: impl FnMut() -> bool,
    mut publish: impl FnMut(Bell),
) {
    if is_done() {
        return;
    }
    let crowding = crowding();
    let mut backoff = Backoff::new(crowding);
    while !is_multithreaded() {
        if step(backoff.is_spinning()) {
            backoff = Backoff::new(crowding);
        } else if !backoff.pause() {
            return wait_long(Wait::new(purpose(), &mut is_done, &mut publish));
        }
        if is_done() {
            return;
        }
    }
    threads::wait(Wait::new(purpose(), &mut is_done, &mut publish));
}

/// The rest of a wait that has come to its first sleep.
#[inline(never)]
fn wait_long(mut wait: Wait<'_>) {
    let mut backoff = wait.sleep_once().then(|| Backoff::new(crowding()));
    while !(wait.is_done)() {
        if is_multithreaded() {
            return threads::wait(wait);
        }
        if step(backoff.as_ref().is_some_and(Backoff::is_spinning))
            || !backoff.as_mut().is_some_and(Backoff::pause) && wait.sleep_once()
        {
            backoff = Some(Backoff::new(crowding()));
        }
    }
}

/// Waits until `is_done`, which data on `descriptor` makes true. That is never quick, so this
/// sleeps at once.
pub(crate) fn wait_for_input(descriptor: BorrowedFd<'_>, mut is_done: impl FnMut() -> bool) {
    sleep::wait_for_input(descriptor, &mut is_done);
}

/// Runs `future` to its end.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    block_on_about(|| Subject::Operations, future)
}

#[inline(always)]
pub(crate) fn block_on_about<F: Future>(subject: impl Fn() -> Subject, future: F) -> F::Output {
    let mut future = pin!(future);
    let mut output = None;
    let is_done = || {
        if output.is_none()
            && let Poll::Ready(value) = future
                .as_mut()
                .poll(&mut Context::from_waker(Waker::noop()))
        {
            output = Some(value);
        }
        output.is_some()
    };
    wait(|| (Interest::Anything, subject()), is_done, |_| {});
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
    let advanced = engine::if_started(|engine| engine.step(is_spinning));
    tasks::run() | advanced.unwrap_or(false)
}

impl engine::Engine {
    #[inline(always)]
    fn step(&mut self, is_spinning: bool) -> bool {
        self.poll(Drain::Lazily, is_spinning) || !is_spinning && self.tend(EFFORT_OF_A_YIELD)
    }
}
