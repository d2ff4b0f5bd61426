//! Drives the tasks, and has the threads that sleep in MPI hear of what they do.

use crate::engine::{self, Tidings};
use crate::is_multithreaded;
use crate::task::{self, Outcome, Steps};

/// Takes the first steps at once, and leaves the rest to progress.
pub(crate) fn spawn(mut steps: Steps) -> Outcome {
    let outcome = Outcome::default();
    if !task::advance(&mut steps, &outcome) {
        task::add(steps, outcome.clone());
        stir();
    }
    outcome
}

/// Has the threads that sleep in MPI look at the tasks again.
pub(crate) fn stir() {
    if is_multithreaded() {
        engine::if_started(|engine| engine.stir());
    }
}

/// Advances every task, and says whether one has finished.
#[inline]
pub(super) fn run() -> bool {
    task::any() && run_all()
}

#[inline(never)]
fn run_all() -> bool {
    let tidings = Tidings::now();
    let Some(some_finished) = task::advance_all() else {
        return false;
    };
    // A thread that brought news meanwhile found no task to tell.
    if some_finished || tidings != Tidings::now() {
        stir();
    }
    some_finished
}
