//! The threads that could still end a wait, or send a message, while others sleep in MPI.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::is_multithreaded;

/// These act only on what comes from outside, or else hold an [`Errand`].
const LIBRARY_THREADS: [&str; 4] = [
    "muster-ending",
    "muster-io",
    "muster-pointers",
    "muster-window",
];

static OTHERS_MATTER: AtomicBool = AtomicBool::new(false);
static ERRANDS: AtomicUsize = AtomicUsize::new(0);

/// Says that any of the program's threads may call MPI.
pub fn expect_other_threads() {
    OTHERS_MATTER.store(true, Ordering::Relaxed);
}

/// How many threads matter besides those that wait. `None` if `/proc` does not tell.
pub(super) fn others(waiting: usize) -> Option<usize> {
    if waiting == 0 || !(OTHERS_MATTER.load(Ordering::Relaxed) || is_multithreaded()) {
        return Some(0);
    }
    let threads = fs::read_dir("/proc/self/task").ok()?;
    let threads = threads.collect::<Result<Vec<_>, _>>().ok()?;
    let is_the_programs = |thread: &&fs::DirEntry| {
        let name = fs::read_to_string(thread.path().join("comm")).unwrap_or_default();
        !LIBRARY_THREADS.contains(&name.trim_end())
    };
    if threads.len() == waiting {
        return Some(0);
    }
    (threads.iter().filter(is_the_programs).count()).checked_sub(waiting)
}

/// Work of a library thread that ends by itself.
pub(crate) struct Errand(());

impl Errand {
    pub fn begin() -> Self {
        ERRANDS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    pub(super) fn any() -> bool {
        ERRANDS.load(Ordering::Relaxed) > 0
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        ERRANDS.fetch_sub(1, Ordering::Relaxed);
    }
}
