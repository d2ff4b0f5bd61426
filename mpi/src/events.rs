//! Events (MPI-5.0 section 15.3.8). With no subscriber, raising one costs a load and a branch.
//!
//! Many happen inside the engine, where no callback may run. So an event is only put in the queue
//! of each subscription, and is delivered at the next moment that the subscriber can bear.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use crate::{Status, is_multithreaded, lock, task};

/// A subscription's queue holds this many. Further events are only counted.
const QUEUE_LIMIT: usize = 4096;

/// The most fields of an event.
const FIELDS: usize = 4;

/// What tools are told of a kind of event.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names are the standard's")]
pub struct Description {
    pub kind: Kind,
    pub name: &'static str,
    pub fields: &'static [&'static str],
    pub text: &'static str,
}

macro_rules! kinds {
    ($($kind:ident, $name:literal, $fields:expr, $text:literal;)*) => {
        /// A kind of event.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = $text] $kind,)*
        }

        /// In the order of their indices.
        pub const KINDS: &[Description] = &[$(Description {
            kind: Kind::$kind,
            name: concat!("muster_", $name),
            fields: &$fields,
            text: $text,
        }),*];
    };
}

kinds! {
    CommCreated, "comm_created", ["context", "rank", "size"],
        "A communicator has been made.";
    CommFreed, "comm_freed", ["context"],
        "A communicator has been freed.";
    ErrorRaised, "error_raised", ["code"],
        "A call has failed, and its error handler is about to run.";
    PeerContacted, "peer_contacted", ["world_rank", "is_remote"],
        "This process writes to another for the first time.";
    UnexpectedMessage, "unexpected_message", ["context", "source", "tag", "bytes"],
        "A message has been set aside because no receive matched it.";
    RendezvousMatched, "rendezvous_matched", ["source", "tag", "bytes"],
        "A long or synchronous message has met its receive, and its data is asked for.";
    SleepEnded, "sleep_ended", ["nanoseconds"],
        "A thread has slept in MPI.";
}

/// One occurrence.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// On the clock of [`now`].
    pub time: i64,
    fields: [i64; FIELDS],
    len: usize,
}

impl Event {
    /// As its [`Description`] names them.
    pub fn fields(&self) -> &[i64] {
        &self.fields[..self.len]
    }
}

/// Nanoseconds on the clock of `MPI_Wtime`.
pub fn now() -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes the one structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// What a callback must be able to bear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    /// Nothing: it may do as it likes.
    None,
    /// It runs in the middle of an MPI call, and must make none but those of the tool interface.
    Restricted,
    /// Besides, the program's other threads go on meanwhile.
    ThreadSafe,
}

/// A tool's end of a subscription. It is called by one thread at a time.
pub trait Subscriber: Send + Sync {
    /// Whether it has a callback for such a moment. If it has none at all, events pass it by.
    fn can_bear(&self, demand: Demand) -> bool;
    /// Takes an event.
    fn hear(&self, event: &Event, demand: Demand);
    /// Learns how many found its queue full.
    fn miss(&self, count: i64, demand: Demand);
}

struct Subscription {
    kind: Kind,
    subscriber: Arc<dyn Subscriber>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// Each with the number that were dropped just before it.
    events: VecDeque<(i64, Event)>,
    dropped: i64,
    is_being_delivered: bool,
}

static SUBSCRIPTIONS: Mutex<Vec<Arc<Subscription>>> = Mutex::new(Vec::new());

/// A bit for each kind that has a subscription.
static WANTED: AtomicU32 = AtomicU32::new(0);

static DELIVERY_IS_DUE: AtomicBool = AtomicBool::new(false);

fn update_wanted(all: &[Arc<Subscription>]) {
    let wanted = all.iter().fold(0, |bits, it| bits | 1 << it.kind as u32);
    WANTED.store(wanted, Ordering::Relaxed);
}

/// Has `subscriber` hear of events of this kind from now on.
pub fn subscribe(kind: Kind, subscriber: Arc<dyn Subscriber>) {
    let mut all = lock(&SUBSCRIPTIONS);
    all.push(Arc::new(Subscription {
        kind,
        subscriber,
        queue: Mutex::default(),
    }));
    update_wanted(&all);
}

/// Delivers what is queued for `subscriber`, and drops it once no thread is calling it.
pub fn unsubscribe<S: Subscriber>(subscriber: Arc<S>) {
    let is_it = |it: &mut Arc<Subscription>| {
        std::ptr::addr_eq(Arc::as_ptr(&it.subscriber), Arc::as_ptr(&subscriber))
    };
    let mut all = lock(&SUBSCRIPTIONS);
    let ended = all.extract_if(.., is_it).next();
    update_wanted(&all);
    drop(all);
    ended.inspect(|ended| ended.deliver(Demand::None));
}

#[inline(always)]
fn is_wanted(kind: Kind) -> bool {
    WANTED.load(Ordering::Relaxed) & 1 << kind as u32 != 0
}

/// Raises an event where callbacks can run.
#[inline]
pub fn raise<const N: usize>(kind: Kind, fields: impl FnOnce() -> [i64; N]) {
    if is_wanted(kind) {
        enqueue(kind, &fields());
        deliver(Demand::None);
    }
}

/// Raises an event where only restricted callbacks can run.
pub(crate) fn raise_in_wait<const N: usize>(kind: Kind, fields: impl FnOnce() -> [i64; N]) {
    if is_wanted(kind) {
        enqueue(kind, &fields());
        deliver_in_wait();
    }
}

fn deliver_in_wait() {
    deliver(match is_multithreaded() {
        true => Demand::ThreadSafe,
        false => Demand::Restricted,
    });
}

/// Raises an event where none can, and leaves its delivery to progress.
#[inline(always)]
pub(crate) fn raise_later<const N: usize>(kind: Kind, fields: impl FnOnce() -> [i64; N]) {
    #[cold]
    fn enqueue_for_progress(kind: Kind, fields: &[i64]) {
        enqueue(kind, fields);
        if !DELIVERY_IS_DUE.swap(true, Ordering::SeqCst) {
            task::defer(Box::pin(async {
                DELIVERY_IS_DUE.store(false, Ordering::SeqCst);
                deliver_in_wait();
                Ok(Status::empty())
            }));
        }
    }
    if is_wanted(kind) {
        enqueue_for_progress(kind, &fields());
    }
}

#[cold]
fn enqueue(kind: Kind, given: &[i64]) {
    debug_assert_eq!(given.len(), KINDS[kind as usize].fields.len());
    let (mut fields, len) = ([0; FIELDS], given.len());
    fields[..len].copy_from_slice(given);
    let all = lock(&SUBSCRIPTIONS);
    let time = now();
    for subscription in all.iter() {
        if subscription.kind == kind && subscription.subscriber.can_bear(Demand::None) {
            let mut queue = lock(&subscription.queue);
            if queue.events.len() < QUEUE_LIMIT {
                let entry = (
                    std::mem::take(&mut queue.dropped),
                    Event { time, fields, len },
                );
                queue.events.push_back(entry);
            } else {
                queue.dropped += 1;
            }
        }
    }
}

/// Empties the queues of the subscribers that can bear `demand`.
#[inline]
pub fn deliver(demand: Demand) {
    if WANTED.load(Ordering::Relaxed) != 0 {
        let all = lock(&SUBSCRIPTIONS).clone();
        all.iter().for_each(|it| it.deliver(demand));
    }
}

impl Subscription {
    fn deliver(&self, demand: Demand) {
        if !self.subscriber.can_bear(demand)
            || std::mem::replace(&mut lock(&self.queue).is_being_delivered, true)
        {
            return;
        }
        loop {
            let mut queue = lock(&self.queue);
            let (dropped, event) = match queue.events.pop_front() {
                Some((dropped, event)) => (dropped, Some(event)),
                None if queue.dropped > 0 => (std::mem::take(&mut queue.dropped), None),
                None => {
                    queue.is_being_delivered = false;
                    return;
                }
            };
            drop(queue);
            if dropped > 0 {
                self.subscriber.miss(dropped, demand);
            }
            event.inspect(|event| self.subscriber.hear(event, demand));
        }
    }
}
