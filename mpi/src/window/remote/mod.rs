//! Operations that their target has to carry out, because the origin cannot reach its memory.
//!
//! `far` turns an operation into records (`wire`). They collect in an `outbox`, and leave as one
//! letter (`post`) when that is full or a synchronisation needs them. The target's `server` answers
//! each letter once, so a lock, some operations and an unlock take one round trip.
//!
//! Letters are read by a task while the program waits in MPI, and by the `helper` while it does not.
//! Both go through one lock, which is taken before the engine's and never held during a wait.

mod far;
mod outbox;
mod post;
mod server;
mod wire;

use std::sync::{Arc, Mutex};
use std::task::Poll;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{LockKind, Site, wake};
use crate::{Channel, Request, Result, Status, attendance, error, helper, lock, progress};
pub(super) use far::Far;
use outbox::{Office, Outbox};
use post::{Kind, Mailbox, Post};
use server::Server;
use wire::Reader;
pub(super) use wire::Signal;

/// The most letters to take before their replies are sent.
const LETTERS_PER_TURN: usize = 16;

static SERVICE: Mutex<Option<Service>> = Mutex::new(None);

struct Service {
    mailbox: Mailbox,
    windows: FxHashMap<u64, Served>,
    /// The windows that have something under way.
    busy: Vec<u64>,
    has_task: bool,
}

/// One window's letters, out and in.
struct Served {
    site: Arc<Site>,
    office: Office,
    outboxes: FxHashMap<usize, Outbox>,
    /// During `lock_all`, the ranks of other nodes that have been sent a lock.
    locked_on_demand: Option<FxHashSet<usize>>,
    server: Server,
    is_busy: bool,
}

impl Served {
    fn outbox(&mut self, rank: usize) -> (&mut Outbox, &mut Office) {
        let outbox = self.outboxes.entry(rank);
        (
            outbox.or_insert_with(|| Outbox::new(rank)),
            &mut self.office,
        )
    }

    /// Runs `action` on the outbox for `rank`, or on all.
    fn for_outboxes(
        &mut self,
        rank: Option<usize>,
        mut action: impl FnMut(&mut Outbox, &mut Office),
    ) {
        let visit = |outbox| action(outbox, &mut self.office);
        match rank {
            Some(rank) => self.outboxes.get_mut(&rank).into_iter().for_each(visit),
            None => self.outboxes.values_mut().for_each(visit),
        }
    }

    fn signal(&mut self, rank: usize, signal: Signal) {
        let (outbox, office) = self.outbox(rank);
        outbox.add(office, (1, 0), |into| wire::encode_signal(signal, into));
        if !matches!(signal, Signal::Lock(_)) {
            outbox.send(office);
        }
    }

    fn advance(&mut self) -> bool {
        let mut some_ended = false;
        self.outboxes.retain(|_, outbox| {
            some_ended |= outbox.advance(&mut self.office);
            !outbox.is_idle()
        });
        if some_ended {
            wake(self.site.seats.own());
        }
        self.server.advance(&self.site, &self.office.post) | some_ended
    }

    fn has_work(&self) -> bool {
        self.office.in_flight > 0 || !self.server.is_idle()
    }
}

impl Service {
    fn with_window<R>(&mut self, id: u64, action: impl FnOnce(&mut Served) -> R) -> Option<R> {
        let served = self.windows.get_mut(&id)?;
        let result = action(served);
        if !served.is_busy && served.has_work() {
            served.is_busy = true;
            self.busy.push(id);
        }
        Some(result)
    }

    /// Reads some letters, and does what can be done. Says whether there was anything.
    fn take_turn(&mut self) -> bool {
        let mut advanced = false;
        for _ in 0..LETTERS_PER_TURN {
            let Some((kind, rank, bytes)) = self.mailbox.take() else {
                break;
            };
            advanced = true;
            let id = Reader(&bytes).word().expect("a letter names its window");
            self.with_window(id, |served| match kind {
                Kind::Batch => served.server.handle_batch(rank, bytes),
                Kind::Reply => (served.outbox(rank).0)
                    .handle_reply(Reader(&bytes[size_of_val(&id)..]))
                    .expect("a peer sent a reply that makes no sense"),
            });
        }
        self.busy.retain(|id| {
            self.windows.get_mut(id).is_some_and(|served| {
                advanced |= served.advance();
                served.is_busy = served.has_work();
                served.is_busy
            })
        });
        advanced
    }

    /// Leaves nothing undone, since the caller may sleep next. No letter arrives meanwhile.
    fn serve(&mut self) -> bool {
        let advanced = self.take_turn();
        if advanced {
            while self.take_turn() {}
            progress::tasks::stir();
        }
        advanced
    }
}

fn with_window<R>(id: u64, action: impl FnOnce(&mut Served) -> R) -> Result<R> {
    let mut service = lock(&SERVICE);
    (service.as_mut().and_then(|it| it.with_window(id, action)))
        .ok_or_else(|| error!(Win, "the window has been freed, or its session has ended"))
}

/// Begins to exchange letters for the window whose own channel is `channel`.
pub(super) fn open(channel: &Channel, site: &Arc<Site>) -> Result<()> {
    let served = Served {
        site: Arc::clone(site),
        office: Office {
            post: Post::open(channel)?,
            next_serial: 0,
            in_flight: 0,
            unsent: 0,
            error: None,
            scratch: Vec::new(),
        },
        outboxes: FxHashMap::default(),
        locked_on_demand: None,
        server: Server::default(),
        is_busy: false,
    };
    let mut guard = lock(&SERVICE);
    let service = match &mut *guard {
        Some(service) => service,
        none => none.insert(Service {
            mailbox: Mailbox::open()?,
            windows: FxHashMap::default(),
            busy: Vec::new(),
            has_task: false,
        }),
    };
    service.windows.insert(channel.id().to_bits(), served);
    let has_task = std::mem::replace(&mut service.has_task, true);
    drop(guard);
    if !has_task {
        drop(Request::spawn(std::future::poll_fn(|_| attend())));
    }
    Ok(())
}

/// The task. It ends with the last window.
fn attend() -> Poll<Result<Status>> {
    attendance::note_attendance();
    if let Some(service) = &mut *lock(&SERVICE) {
        service.serve();
        service.has_task = !service.windows.is_empty();
        if service.has_task {
            return Poll::Pending;
        }
    }
    Poll::Ready(Ok(Status::empty()))
}

/// Has a window served even while the program is outside MPI.
pub(super) fn serve_in_background(id: u64) -> Result<()> {
    helper::hire(id, || lock(&SERVICE).as_mut().is_some_and(Service::serve))
}

/// Ends the exchange of letters for a window, if that is still to be done.
pub(super) fn close(id: u64) {
    helper::dismiss(Some(id));
    if let Some(service) = &mut *lock(&SERVICE) {
        service.windows.remove(&id);
    }
}

/// Adds a signal to what goes to `rank`. All but a lock are sent at once.
pub(super) fn signal(id: u64, rank: usize, signal: Signal) -> Result<()> {
    with_window(id, |served| served.signal(rank, signal))
}

/// From now on, the first operation on each rank of another node shares that rank's lock.
pub(super) fn lock_on_demand(id: u64) -> Result<()> {
    with_window(id, |served| {
        served.locked_on_demand = Some(FxHashSet::default());
    })
}

/// Ends [`lock_on_demand`], and gives up the locks that it has taken.
pub(super) fn unlock_demanded(id: u64) -> Result<()> {
    with_window(id, |served| {
        for rank in served.locked_on_demand.take().into_iter().flatten() {
            served.signal(rank, Signal::Unlock(LockKind::Shared));
        }
    })
}

/// Lets every batch leave that has been begun. A window that is freed has none.
pub(super) fn send_open_batches(id: u64) {
    let _ = with_window(id, |served| served.for_outboxes(None, Outbox::send_soon));
}

/// Waits until the operations on `rank`, or on all ranks, have been carried out.
#[inline(never)]
pub(super) fn complete(id: u64, site: &Site, rank: Option<usize>) -> Result<()> {
    settle(id, site, rank, false)
}

/// Waits until those operations are done with their buffers.
#[inline(never)]
pub(super) fn complete_locally(id: u64, site: &Site, rank: Option<usize>) -> Result<()> {
    settle(id, site, rank, true)
}

fn settle(id: u64, site: &Site, rank: Option<usize>, is_local: bool) -> Result<()> {
    // What other threads send later is not waited for.
    let (mut serial, mut outcome) = (None, Ok(()));
    let mut is_settled = |served: &mut Served| {
        let serial = *serial.get_or_insert_with(|| {
            served.for_outboxes(rank, |outbox, office| {
                if is_local && !outbox.holds_buffers() {
                    outbox.send_soon(office);
                } else {
                    outbox.send(office);
                }
            });
            served.office.next_serial
        });
        let mut is_pending = false;
        served.for_outboxes(rank, |outbox, _| {
            is_pending = is_pending || outbox.has_pending(serial, is_local);
        });
        (!is_pending).then(|| served.office.error.take().map_or(Ok(()), Err))
    };
    site.wait_until(|| {
        let settled = with_window(id, &mut is_settled).unwrap_or_else(|error| Some(Err(error)));
        settled.map(|result| outcome = result).is_some()
    });
    outcome
}

/// A request for what [`complete_locally`] waits for, unless that is so already.
#[inline(never)]
pub(super) fn local_completion(id: u64, rank: usize) -> Option<Request> {
    let mut outcome = None;
    let watch = |outbox: &mut Outbox, office: &mut Office| {
        outcome = outbox.local_completion();
        outbox.send_soon(office);
    };
    with_window(id, |served| served.for_outboxes(Some(rank), watch)).ok()?;
    outcome.map(Request::promised)
}
