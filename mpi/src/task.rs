//! The list of nonblocking operations of several steps, such as collectives.
//!
//! It knows nothing of the engine, which may add to it. `progress::tasks` drives it.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use crate::{Exclusive, Result, Status};

/// Where a task leaves its status.
pub(crate) type Outcome = Arc<OnceLock<Status>>;

pub(crate) type Steps = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

static TASKS: Exclusive<Vec<(Steps, Outcome)>> = Exclusive::new(Vec::new());

/// Whether `TASKS` has any, readable without entering it.
static ANY: AtomicBool = AtomicBool::new(false);

/// Leaves all the steps to progress. This may be called from within the engine.
pub(crate) fn defer(steps: Steps) {
    add(steps, Outcome::default());
}

pub(crate) fn add(steps: Steps, outcome: Outcome) {
    TASKS.with(|tasks| {
        tasks.push((steps, outcome));
        ANY.store(true, Ordering::Relaxed);
    });
}

#[inline]
pub(crate) fn any() -> bool {
    ANY.load(Ordering::Relaxed)
}

/// Advances every task, and says whether one has finished. `None` if there was none to advance.
#[inline(always)]
pub(crate) fn advance_all() -> Option<bool> {
    // Tasks call users' reduction functions, so they run outside the lock.
    let mut running = TASKS.with(std::mem::take);
    if running.is_empty() {
        return None;
    }
    let before = running.len();
    running.retain_mut(|(steps, outcome)| !advance(steps, outcome));
    let some_finished = running.len() != before;
    TASKS.with(|tasks| {
        running.append(tasks);
        *tasks = running;
        ANY.store(!tasks.is_empty(), Ordering::Relaxed);
    });
    Some(some_finished)
}

/// Says whether the task has finished.
pub(crate) fn advance(steps: &mut Steps, outcome: &Outcome) -> bool {
    let Poll::Ready(result) = steps.as_mut().poll(&mut Context::from_waker(Waker::noop())) else {
        return false;
    };
    outcome.get_or_init(|| result.unwrap_or_else(Status::of_failure));
    true
}
