//! Handles of nonblocking operations (MPI-5.0 section 3.7).

mod copies;

use crate::engine::{self, OperationId, Posted, Receipt};
use crate::{Result, Status, progress, task};
use copies::BufferedSend;
pub(crate) use copies::Pool;

static NOTHING_RECEIVED: Status = Status::empty();

/// An operation that has been started. Dropping it lets the operation go on unobserved.
#[derive(Debug)]
pub struct Request(State);

#[derive(Debug)]
#[repr(u64)]
enum State {
    Done(Status),
    /// A send that is over, but could still be cancelled.
    Sent(Receipt),
    /// A send that is over for the program, and goes on from a copy.
    Buffered(BufferedSend),
    Pending(OperationId),
    Task(task::Outcome),
}

impl Request {
    /// A request that is complete from the start.
    #[inline]
    pub fn completed(status: Status) -> Self {
        Self(State::Done(status))
    }

    /// Runs `steps` in the background: once at once, and then whenever MPI makes progress.
    pub(crate) fn spawn(steps: impl Future<Output = Result<Status>> + Send + 'static) -> Self {
        Self(State::Task(progress::tasks::spawn(Box::pin(steps))))
    }

    /// A request that is complete when progress has left a status in `outcome`.
    pub(crate) fn promised(outcome: task::Outcome) -> Self {
        Self(State::Task(outcome))
    }

    #[inline]
    pub(crate) fn sent(receipt: Receipt) -> Self {
        Self(State::Sent(receipt))
    }

    fn buffered(send: BufferedSend) -> Self {
        Self(State::Buffered(send))
    }

    #[inline]
    pub(crate) fn pending(id: OperationId) -> Self {
        Self(State::Pending(id))
    }

    #[inline]
    pub(crate) fn posted(posted: Posted) -> Self {
        match posted {
            Posted::Done(status) => Self::completed(status),
            Posted::Pending(id) => Self::pending(id),
        }
    }

    /// Whether the operation is over. This makes no progress; see [`progress::poll`].
    #[inline]
    pub fn is_complete(&mut self) -> bool {
        self.status().is_some()
    }

    /// Whether this is a short send that is over. Unlike `is_complete`, it leaves it cancellable.
    pub(crate) fn has_left(&self) -> bool {
        match self.0 {
            State::Pending(id) => engine::with(|engine| engine.has_receipt(id)),
            _ => matches!(self.0, State::Sent(_)),
        }
    }

    /// Marks a send that the program will not wait for itself, so that finalizing does.
    pub(crate) fn owe(&self) {
        if let State::Pending(id) = self.0 {
            engine::with(|engine| engine.owe(id));
        }
    }

    /// The status, once the operation is over.
    #[inline(always)]
    pub fn status(&mut self) -> Option<&Status> {
        if let State::Pending(id) = self.0 {
            self.collect(id);
        }
        match &self.0 {
            State::Done(status) => Some(status),
            State::Sent(_) | State::Buffered(_) => Some(&NOTHING_RECEIVED),
            State::Pending(_) => None,
            State::Task(outcome) => outcome.get(),
        }
    }

    /// Ends the request if it has succeeded, and shows `report` its status where that lies.
    /// With a `harvest`, the engine need not be entered for each.
    #[doc(hidden)]
    #[inline(always)]
    pub fn end_if_successful(
        &mut self,
        harvest: Option<&mut Harvest<'_>>,
        report: impl FnOnce(&Status),
    ) -> bool {
        match self.0 {
            State::Sent(_) => report(&Status::empty()),
            State::Pending(id) => {
                let has_ended = match harvest {
                    Some(Harvest(engine)) => engine.end_if_successful(id, report),
                    None => engine::with(
                        #[inline(always)]
                        |engine| engine.end_if_successful(id, report),
                    ),
                };
                if !has_ended {
                    return false;
                }
            }
            State::Done(ref status @ Status { error: None, .. }) => report(status),
            _ => return false,
        }
        // None of these owns anything now.
        std::mem::forget(std::mem::replace(self, Self::completed(Status::empty())));
        true
    }

    #[inline(never)]
    fn collect(&mut self, id: OperationId) {
        if let Some(status) = engine::with(
            #[inline(always)]
            |engine| engine.collect(id),
        ) {
            // A pending request owns nothing, so the check for something to drop can be spared.
            std::mem::forget(std::mem::replace(&mut self.0, State::Done(status)));
        }
    }

    /// Waits for the operation to end.
    #[inline(never)]
    pub fn into_status(mut self) -> Status {
        if !self.is_complete() {
            self.wait();
        }
        match &mut self.0 {
            State::Done(status) => std::mem::take(status),
            State::Task(outcome) => outcome.get().cloned().unwrap_or_default(),
            State::Sent(_) | State::Buffered(_) | State::Pending(_) => Status::empty(),
        }
    }

    #[inline(never)]
    pub(crate) fn wait(&mut self) {
        let awaited = self.awaited();
        progress::wait_for(|| awaited, || self.is_complete());
    }

    /// What a thread that waits for this request need be woken for.
    #[doc(hidden)]
    #[inline]
    pub fn awaited(&self) -> progress::Awaited {
        match self.0 {
            State::Pending(id) => progress::Awaited::operation(id),
            _ => progress::Awaited::ANYTHING,
        }
    }

    /// Tries to cancel a send or a receive. The request must still be completed, and its status
    /// then tells whether this worked.
    pub fn cancel(&mut self) {
        let id = match self.0 {
            State::Sent(receipt) => engine::with(|engine| engine.recall_eager(receipt)),
            State::Pending(id) => engine::with(|engine| engine.cancel(id)),
            State::Buffered(ref send) => {
                if let Some(cancellation) = send.cancel() {
                    *self = cancellation;
                }
                return;
            }
            State::Done(_) | State::Task(_) => return,
        };
        self.0 = State::Pending(id);
    }
}

/// A stay in the engine, during which many requests can be ended.
#[doc(hidden)]
pub struct Harvest<'a>(&'a mut engine::Engine);

impl Harvest<'_> {
    /// Gives `None` where the engine would need a lock. `action` must not call MPI otherwise.
    #[inline(always)]
    pub fn run<R>(action: impl FnOnce(&mut Harvest<'_>) -> R) -> Option<R> {
        engine::if_owned(
            #[inline(always)]
            |engine| Some(action(&mut Harvest(engine))),
        )
    }
}

impl Drop for Request {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn abandon(id: OperationId) {
            engine::with(|engine| engine.abandon(id));
        }
        if let State::Pending(id) = self.0 {
            abandon(id);
        }
    }
}
