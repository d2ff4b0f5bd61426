//! The thread that serves windows while the program is outside MPI.
//!
//! It only stands in. While the program's threads make progress themselves, it looks once a
//! millisecond whether they still do; while one sleeps in MPI, it sleeps too. Otherwise it borrows the
//! engine and *watches*: it sleeps on what the program would, and serves what comes. So it never
//! competes for messages with a waiting program, and never runs a task or a callback.
//! The two take turns through `attendance`.

use std::io;
use std::sync::Mutex;
use std::thread::JoinHandle;
use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::attendance::{self, Post};
use crate::engine::{self, Drain};
use crate::exclusive::Loan;
use crate::job::Job;
use crate::signals::without_signals;
use crate::{Result, error, lock};

/// The thread, and the windows that need it.
static HELPER: Mutex<Option<(JoinHandle<()>, FxHashSet<u64>)>> = Mutex::new(None);

/// Starts the thread for window `id`, unless it runs. `serve` does what windows have been asked,
/// and says whether there was anything.
pub(crate) fn hire(id: u64, serve: fn() -> bool) -> Result<()> {
    let mut helper = lock(&HELPER);
    let (_, windows) = match &mut *helper {
        Some(running) => running,
        none => {
            let thread = start(serve).map_err(|cause| {
                error!(
                    Other,
                    "cannot start the thread that serves the window: {cause}; \
                     if the window needs no locks, set its info key no_locks"
                )
            })?;
            none.insert((thread, FxHashSet::default()))
        }
    };
    windows.insert(id);
    Ok(())
}

/// Says that a window, or every one, needs the thread no more. It ends after the last.
pub(crate) fn dismiss(id: Option<u64>) {
    let mut helper = lock(&HELPER);
    let unneeded = helper
        .take_if(|(_, windows)| id.is_none_or(|id| windows.remove(&id) && windows.is_empty()));
    if let Some((thread, _)) = unneeded {
        attendance::close_post();
        // A panic has ended the process.
        let _ = thread.join();
    }
}

/// Ends the thread, though the program has not freed all windows.
pub(crate) fn shut_down() {
    if attendance::is_hired() {
        dismiss(None);
    }
}

fn start(serve: fn() -> bool) -> io::Result<JoinHandle<()>> {
    let job = Job::current().expect("a window has a session");
    let post = Post::open()?;
    let builder = std::thread::Builder::new().name("muster-window".into());
    let thread = without_signals(|| builder.spawn(move || run(job, post, serve)));
    thread.inspect_err(|_| attendance::close_post())
}

fn run(job: &Job, post: Post, serve: fn() -> bool) {
    while post.is_open() {
        if post.finds_program_away() {
            watch(job, &post, serve);
        }
    }
}

/// Stands in for the program until that is back.
fn watch(job: &Job, post: &Post, serve: fn() -> bool) {
    let (mut loan, mut was_rung) = (None, false);
    while post.is_watching() {
        let Some(turn) = post.take_turn() else {
            drop(loan);
            return post.wait_for_alert(Duration::MAX);
        };
        loan.get_or_insert_with(Loan::take);
        let mut advanced = engine::with(|engine| engine.wake_up(was_rung));
        let limit = loop {
            let moved = engine::with(|engine| engine.poll(Drain::Fully, false) | engine.tend(1));
            if serve() | moved {
                advanced = true;
            } else if let Some(limit) = engine::with(|engine| engine.prepare_to_sleep()) {
                break Some(limit);
            } else {
                advanced = true;
            }
            if !post.is_watching() {
                break None;
            }
        };
        turn.end(advanced);
        let Some(limit) = limit else { return };
        let others = [Some(post.alarm()), job.network_descriptor()];
        was_rung = job.doorbell().sleep(others, limit);
        post.silence();
    }
}
