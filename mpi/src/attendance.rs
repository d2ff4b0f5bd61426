//! Who attends to the engine: the program's threads, or the `helper` that stands in for them.
//!
//! The free functions are the program's side, and [`Post`] is the helper's.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use crate::{lock, readable};

/// A program that makes no progress for this long is taken to be away.
const PATIENCE: Duration = Duration::from_millis(1);

/// The program has made progress since the helper last looked.
const ATTENDED: u8 = 0;
const QUIET: u8 = 1;
/// The helper will not look again unless it is alerted.
const WATCHING: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(ATTENDED);
static IS_HIRED: AtomicBool = AtomicBool::new(false);

/// The two ends of the socket that alerts the helper.
static ALARM: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();

/// Held by the helper while it uses the engine.
static GATE: Mutex<Gate> = Mutex::new(Gate {
    sleepers: 0,
    has_news: false,
});

struct Gate {
    /// The program's threads that sleep in MPI.
    sleepers: usize,
    /// Whether the helper has done something that the next sleeper may be waiting for.
    has_news: bool,
}

#[inline]
pub(crate) fn is_hired() -> bool {
    IS_HIRED.load(Relaxed)
}

/// Tells the helper to end.
pub(crate) fn close_post() {
    IS_HIRED.store(false, SeqCst);
    STATE.store(ATTENDED, SeqCst);
    alert();
}

fn alert() {
    if let Some((near, _)) = ALARM.get() {
        // A socket that is full has alerted the helper already.
        let _ = (&*near).write(&[0]);
    }
}

/// Tells the helper that the program is making progress itself.
#[inline]
pub(crate) fn note_attendance() {
    if STATE.load(Relaxed) != ATTENDED && STATE.swap(ATTENDED, SeqCst) == WATCHING {
        alert();
    }
}

/// For a thread that has taken what should have woken the helper, and may run no task.
pub(crate) fn nudge_helper() {
    if STATE.load(SeqCst) == WATCHING {
        alert();
    }
}

/// Keeps the helper from the engine, so that it takes nothing that should end a sleep.
pub(crate) struct Relief {
    is_counted: bool,
}

/// For a thread that is about to sleep in MPI. `None` if it must first see what the helper has done.
#[inline]
pub(crate) fn relieve_helper() -> Option<Relief> {
    if !is_hired() {
        return Some(Relief { is_counted: false });
    }
    note_attendance();
    let mut gate = lock(&GATE);
    if std::mem::take(&mut gate.has_news) {
        return None;
    }
    gate.sleepers += 1;
    Some(Relief { is_counted: true })
}

impl Drop for Relief {
    fn drop(&mut self) {
        if self.is_counted {
            lock(&GATE).sleepers -= 1;
            note_attendance();
        }
    }
}

/// The helper's place, with its end of the alarm.
pub(crate) struct Post(&'static UnixStream);

/// While this lasts, no thread of the program goes to sleep in MPI.
pub(crate) struct Turn(MutexGuard<'static, Gate>);

impl Turn {
    pub fn end(mut self, has_advanced: bool) {
        self.0.has_news |= has_advanced;
    }
}

impl Post {
    /// From now until [`close_post`], the program's threads reckon with a helper.
    pub fn open() -> io::Result<Self> {
        if ALARM.get().is_none() {
            let (near, far) = muster_shm::with_descriptor(UnixStream::pair)?;
            near.set_nonblocking(true)?;
            far.set_nonblocking(true)?;
            ALARM.get_or_init(|| (near, far));
        }
        IS_HIRED.store(true, SeqCst);
        Ok(Self(&ALARM.get().expect("it has just been set").1))
    }

    /// Gives the program a moment to make progress. If it makes none, the watch begins.
    pub fn finds_program_away(&self) -> bool {
        STATE.store(QUIET, SeqCst);
        self.wait_for_alert(PATIENCE);
        self.is_open() && (STATE.compare_exchange(QUIET, WATCHING, SeqCst, SeqCst)).is_ok()
    }

    pub fn is_open(&self) -> bool {
        IS_HIRED.load(SeqCst)
    }

    /// False once the program is back.
    pub fn is_watching(&self) -> bool {
        STATE.load(SeqCst) == WATCHING
    }

    /// `None` while a thread of the program sleeps in MPI.
    pub fn take_turn(&self) -> Option<Turn> {
        let gate = lock(&GATE);
        (gate.sleepers == 0).then_some(Turn(gate))
    }

    /// Readable from an alert until [`Post::silence`].
    pub fn alarm(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    /// Sleeps until the helper is alerted, or the time is up.
    pub fn wait_for_alert(&self, limit: Duration) {
        if readable::wait([Some(self.alarm())], limit) {
            self.silence();
        }
    }

    pub fn silence(&self) {
        // There may be nothing to read.
        let _ = (&*self.0).read(&mut [0; 64]);
    }
}
