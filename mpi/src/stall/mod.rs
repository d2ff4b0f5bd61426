//! Tells Muster's launcher of long waits, so that it can say why a job is stuck.
//!
//! Nothing is recorded until a thread has slept for [`PATIENCE`]. The process then sends a *note*:
//! the call, found on the `stack`, whom it needs, and a digest of all that it has sent and taken.
//! It repeats the note, ever more rarely, and sends another when the wait ends.
//!
//! The launcher's proof of a deadlock rests on one promise: between two equal notes nothing has
//! happened here, though every waiting thread has looked again at what it waits for.

mod note;
pub(crate) mod stack;
mod threads;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use muster_pmi_client::Client;

use crate::engine::{self, Interest, Subject};
use crate::exclusive::current_thread;
use crate::job::Job;
use crate::{ContextId, lock, task};
use note::Note;
pub(crate) use threads::Errand;
pub use threads::expect_other_threads;

/// A little less than a sleep, so that the first one that ends by itself is followed by a note.
const PATIENCE: Duration = Duration::from_millis(200);
/// The start of a large job takes long, and the launcher knows who is in its barriers anyway.
const PATIENCE_FOR_INPUT: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(2);

/// Parts of the names of the calls that programs spin on.
const POLLING_CALLS: [&str; 6] = [
    "_Test",
    "_test",
    "_Iprobe",
    "_Improbe",
    "_Parrived",
    "_Request_get_status",
];

static HAS_STRANGERS: AtomicBool = AtomicBool::new(false);

static WATCH: Mutex<Watch> = Mutex::new(Watch {
    waiters: Vec::new(),
    serials: 0,
    notes: 0,
    latest: None,
    silences: 0,
});

struct Watch {
    waiters: Vec<Waiter>,
    serials: u64,
    notes: u64,
    latest: Option<Sent>,
    /// How many threads are in [`in_silence`].
    silences: usize,
}

/// A thread's innermost long wait.
struct Waiter {
    thread: usize,
    serial: u64,
    call: Option<String>,
    interest: Interest,
    subject: Subject,
    /// How many notes had been sent when it last went to sleep.
    notes_seen: u64,
    /// Whether it has begun and ended a look since the latest note.
    has_looked: bool,
}

struct Sent {
    digest: u64,
    text: String,
    first: Instant,
    last: Instant,
}

/// One wait's part in the notes.
#[derive(Default)]
pub(crate) struct Vigil {
    due: Option<Instant>,
    serial: Option<u64>,
}

impl Vigil {
    /// Call it on the way to each sleep, and look at all that could end the wait in between.
    pub fn keep(&mut self, interest: Interest, subject: Subject) {
        let patience = match subject {
            Subject::Input => PATIENCE_FOR_INPUT,
            _ => PATIENCE,
        };
        let now = Instant::now();
        if *self.due.get_or_insert(now + patience) <= now {
            self.due = Some(now + PATIENCE);
            self.look_in(now, interest, subject);
        }
    }

    #[cold]
    fn look_in(&mut self, now: Instant, interest: Interest, subject: Subject) {
        let Some((job, client)) = listener() else {
            return;
        };
        let watch = &mut *lock(&WATCH);
        let is_mine = |waiter: &&mut Waiter| Some(waiter.serial) == self.serial;
        if let Some(waiter) = watch.waiters.iter_mut().find(is_mine) {
            waiter.has_looked = waiter.notes_seen == watch.notes;
            waiter.notes_seen = watch.notes;
            if !watch.is_time_to_repeat(now) {
                return;
            }
        } else {
            watch.serials += 1;
            self.serial = Some(watch.serials);
            let waiter = Waiter::new(watch.serials, interest, subject);
            watch.waiters.retain(|outer| outer.thread != waiter.thread);
            watch.waiters.push(waiter);
        }
        // A launcher that is stopped must not stop its ranks.
        if client.has_room_for_note() {
            watch.send(job, client);
        }
    }
}

impl Drop for Vigil {
    fn drop(&mut self) {
        if let Some(serial) = self.serial
            && let Some((job, client)) = listener()
        {
            let watch = &mut *lock(&WATCH);
            watch.waiters.retain(|waiter| waiter.serial != serial);
            let must_retract = watch.latest.is_some();
            if must_retract && (watch.waiters.is_empty() || client.has_room_for_note()) {
                watch.send(job, client);
            }
        }
    }
}

impl Waiter {
    fn new(serial: u64, interest: Interest, subject: Subject) -> Self {
        let call = stack::current_call();
        Self {
            thread: current_thread(),
            serial,
            call: call.map(|call| call.strip_suffix("_c").unwrap_or(&call).into()),
            interest,
            subject,
            notes_seen: 0,
            has_looked: false,
        }
    }
}

impl Watch {
    fn is_time_to_repeat(&self, now: Instant) -> bool {
        let is_due = |sent: &Sent| now - sent.last >= LONGEST_SILENCE.min((now - sent.first) / 8);
        self.waiters.iter().all(|it| it.has_looked) && self.latest.as_ref().is_none_or(is_due)
    }

    fn send(&mut self, job: &Job, client: &Client) {
        if self.silences > 0 {
            return;
        }
        let standing = engine::with(|engine| engine.standing());
        let other_threads = threads::others(self.waiters.len());
        let is_settled = standing.is_settled
            && other_threads == Some(0)
            && !(self.waiters.is_empty() || Errand::any() || HAS_STRANGERS.load(Ordering::Relaxed));
        let serials = Vec::from_iter(self.waiters.iter().map(|waiter| waiter.serial));
        let state = (standing, is_settled, other_threads, serials);
        let (digest, now) = (
            ContextId::from_bits(0).derive(state).to_bits(),
            Instant::now(),
        );
        let unchanged = self.latest.take().filter(|sent| sent.digest == digest);
        let mut sent = unchanged.unwrap_or_else(|| {
            let note = Note {
                digest,
                is_settled,
                other_threads: other_threads.unwrap_or(0),
                balance: standing.balance,
                waiters: &self.waiters,
                ..Note::default()
            };
            Sent {
                digest,
                text: note.to_json(job, client.longest_note()),
                first: now,
                last: now,
            }
        });
        sent.last = now;
        // A launcher that has gone kills the job anyway.
        let _ = client.send_note(&sent.text);
        self.latest = (!self.waiters.is_empty()).then_some(sent);
        self.notes += 1;
        for waiter in &mut self.waiters {
            waiter.has_looked = false;
            if waiter.thread == current_thread() {
                waiter.notes_seen = self.notes;
            }
        }
    }
}

fn listener() -> Option<(&'static Job, &'static Client)> {
    let job = Job::current()?;
    Some((job, job.pmi().filter(|client| client.is_musters())?))
}

/// Has the next request tell the launcher that this is Muster's library, that it waits for nothing,
/// and how many of its packets the network has yet to account for.
pub(crate) fn tell_idle() {
    if let Some((job, client)) = listener() {
        let note = Note {
            balance: engine::with(|engine| engine.network_balance()),
            ..Note::default()
        };
        // The next request meets the same failure.
        let _ = client.queue_note(&note.to_json(job, client.longest_note()));
    }
}

/// For a process that may make no further request of the launcher for a long time.
pub(crate) fn introduce() {
    if let Some((_, client)) = listener() {
        // The next request meets the same failure.
        let _ = client.flush();
    }
}

/// Runs a request that keeps the launcher's connection for long, which no note must wait for.
pub(crate) fn in_silence<R>(request: impl FnOnce() -> R) -> R {
    lock(&WATCH).silences += 1;
    let outcome = request();
    let watch = &mut *lock(&WATCH);
    watch.silences -= 1;
    if let Some((job, client)) = listener().filter(|_| watch.latest.is_some()) {
        watch.send(job, client);
    }
    outcome
}

/// Says that the process deals with another job, which the launcher may know nothing of.
pub(crate) fn expect_strangers() {
    HAS_STRANGERS.store(true, Ordering::Relaxed);
}

/// For an engine that is entered, but has neither slept nor taken anything for a while.
pub(crate) fn suspect_polling() {
    static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
    if listener().is_some() && !IS_DEFERRED.swap(true, Ordering::Relaxed) {
        task::defer(Box::pin(async {
            IS_DEFERRED.store(false, Ordering::Relaxed);
            tell_of_polling();
            Ok(crate::Status::empty())
        }));
    }
}

fn tell_of_polling() {
    let mut waiter = Waiter::new(0, Interest::Anything, Subject::Operations);
    let call = waiter.call.as_deref().unwrap_or_default();
    if !POLLING_CALLS.iter().any(|part| call.contains(part)) {
        return;
    }
    if !call.starts_with("MPI_Test") && !call.starts_with("MPI_Request") {
        waiter.subject = Subject::Unknown;
    }
    let watch = lock(&WATCH);
    if let Some((job, client)) = listener()
        && watch.waiters.is_empty()
        && watch.silences == 0
        && client.has_room_for_note()
    {
        let note = Note {
            is_polling: true,
            waiters: &[waiter],
            ..Note::default()
        };
        // A launcher that has gone kills the job anyway.
        let _ = client.send_note(&note.to_json(job, client.longest_note()));
    }
}
