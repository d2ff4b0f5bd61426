//! The thread that serves windows while the program is outside MPI.
//!
//! It only stands in. While the program's threads make progress themselves, it looks once a
//! millisecond whether they still do; while one sleeps in MPI, it sleeps too. Otherwise it borrows the
//! engine and *watches*: it sleeps on what the program would, and serves what comes. So it never
//! competes for messages with a waiting program, and never runs a task or a callback.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::{SERVICE, Service};
use crate::engine::{self, Drain};
use crate::exclusive::Loan;
use crate::job::Job;
use crate::signals::without_signals;
use crate::{Result, error, lock};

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

/// The thread, and the windows that need it.
static HELPER: Mutex<Option<(JoinHandle<()>, FxHashSet<u64>)>> = Mutex::new(None);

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
pub(super) fn is_hired() -> bool {
    IS_HIRED.load(Relaxed)
}

/// Starts the thread for window `id`, unless it runs.
pub(super) fn hire(id: u64) -> Result<()> {
    let mut helper = lock(&HELPER);
    let (_, windows) = match &mut *helper {
        Some(running) => running,
        none => {
            let thread = start().map_err(|cause| {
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
pub(super) fn dismiss(id: Option<u64>) {
    let mut helper = lock(&HELPER);
    let unneeded = helper
        .take_if(|(_, windows)| id.is_none_or(|id| windows.remove(&id) && windows.is_empty()));
    if let Some((thread, _)) = unneeded {
        IS_HIRED.store(false, SeqCst);
        STATE.store(ATTENDED, SeqCst);
        alert();
        // A panic has ended the process.
        let _ = thread.join();
    }
}

fn start() -> io::Result<JoinHandle<()>> {
    let job = Job::current().expect("a window has a session");
    if ALARM.get().is_none() {
        let (near, far) = muster_shm::with_descriptor(UnixStream::pair)?;
        near.set_nonblocking(true)?;
        far.set_nonblocking(true)?;
        ALARM.get_or_init(|| (near, far));
    }
    let alarm = &ALARM.get().expect("it has just been set").1;
    IS_HIRED.store(true, SeqCst);
    let builder = std::thread::Builder::new().name("muster-window".into());
    let thread = without_signals(|| builder.spawn(move || run(job, alarm)));
    thread.inspect_err(|_| IS_HIRED.store(false, SeqCst))
}

fn alert() {
    if let Some((near, _)) = ALARM.get() {
        // A socket that is full has alerted the helper already.
        let _ = (&*near).write(&[0]);
    }
}

/// Tells the helper that the program is making progress itself.
#[inline]
pub(super) fn note_attendance() {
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

fn run(job: &Job, alarm: &UnixStream) {
    while IS_HIRED.load(SeqCst) {
        STATE.store(QUIET, SeqCst);
        wait_for(alarm, Some(PATIENCE));
        if IS_HIRED.load(SeqCst)
            && (STATE.compare_exchange(QUIET, WATCHING, SeqCst, SeqCst)).is_ok()
        {
            watch(job, alarm);
        }
    }
}

/// Stands in for the program until that is back.
fn watch(job: &Job, alarm: &UnixStream) {
    let (mut loan, mut was_rung) = (None, false);
    while STATE.load(SeqCst) == WATCHING {
        let mut gate = lock(&GATE);
        if gate.sleepers > 0 {
            drop((gate, loan));
            return wait_for(alarm, None);
        }
        loan.get_or_insert_with(Loan::take);
        let mut advanced = engine::with(|engine| engine.wake_up(was_rung));
        let limit = loop {
            let moved = engine::with(|engine| engine.poll(Drain::Fully, false) | engine.tend(1));
            if lock(&SERVICE).as_mut().is_some_and(Service::serve) | moved {
                advanced = true;
            } else if let Some(limit) = engine::with(|engine| engine.prepare_to_sleep()) {
                break Some(limit);
            } else {
                advanced = true;
            }
            if STATE.load(SeqCst) != WATCHING {
                break None;
            }
        };
        gate.has_news |= advanced;
        drop(gate);
        let Some(limit) = limit else { return };
        let others = [Some(alarm.as_fd()), job.network_descriptor()];
        was_rung = job.doorbell().sleep(others, limit);
        silence(alarm);
    }
}

/// Sleeps until the helper is alerted, or the time is up.
fn wait_for(alarm: &UnixStream, limit: Option<Duration>) {
    let mut watched = libc::pollfd {
        fd: alarm.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    let milliseconds = limit.map_or(-1, |limit| limit.as_millis() as i32);
    // SAFETY: the kernel accesses the one entry.
    if unsafe { libc::poll(&mut watched, 1, milliseconds) } > 0 {
        silence(alarm);
    }
}

fn silence(mut alarm: &UnixStream) {
    // There may be nothing to read.
    let _ = alarm.read(&mut [0; 64]);
}
