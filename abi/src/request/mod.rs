//! What a request handle stands for, and how one request is looked at and ended.
//!
//! A request stays in the slab while it is waited for, because another thread may cancel it. The
//! slab is never held while a callback of the program, or progress, runs.

mod generalized;
mod output;

use muster::progress::Awaited;
use muster::{Communicator, Exclusive, Harvest, PersistentRequest, Request, Result, Status, error};

use crate::args::{Out, OutStatus};
use crate::c::{MPI_Comm, MPI_Request, kind};
use crate::slab::{Origin, Slab};
pub use generalized::{Callbacks, complete_generalized};
pub use output::{Form, NewRequest};

static REQUESTS: Exclusive<Slab<kind::Request, Operation>> = Exclusive::new(Slab::new());

#[repr(u64)]
pub enum Operation {
    Once(Request),
    Persistent(Box<PersistentRequest>),
    Generalized(Box<generalized::Generalized>),
}

impl From<Request> for Operation {
    #[inline(always)]
    fn from(request: Request) -> Self {
        Self::Once(request)
    }
}

impl From<PersistentRequest> for Operation {
    fn from(request: PersistentRequest) -> Self {
        Self::Persistent(Box::new(request))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// A null handle, or a persistent request that has not been started.
    Inactive,
    Pending,
    Complete,
}

/// What became of a request that is not pending.
pub struct Outcome {
    /// Nothing if the request was inactive.
    pub status: Option<Status>,
    pub origin: Origin,
}

impl Outcome {
    pub const INACTIVE: Self = Self {
        status: None,
        origin: Origin::NONE,
    };
}

impl Operation {
    #[inline(always)]
    fn state(&mut self) -> State {
        let is_complete = match self {
            Self::Once(request) => request.is_complete(),
            Self::Persistent(request) => match request.active() {
                Some(request) => request.is_complete(),
                None => return State::Inactive,
            },
            Self::Generalized(request) => request.is_complete,
        };
        if is_complete {
            State::Complete
        } else {
            State::Pending
        }
    }
}

#[inline(always)]
pub fn create(operation: Operation, origin: Origin) -> Result<MPI_Request> {
    REQUESTS.with(
        #[inline(always)]
        move |requests| requests.insert(operation, origin),
    )
}

/// Makes a request of what `begin` starts, unless that would take a lock or more memory.
#[inline(always)]
pub fn create_at_once(
    comm: MPI_Comm,
    begin: impl FnOnce() -> Option<Request>,
) -> Option<MPI_Request> {
    REQUESTS.if_owned(
        #[inline(always)]
        |requests| {
            requests.insert_at_once(
                #[inline(always)]
                || Some((Operation::Once(begin()?), Origin::Handle(comm))),
            )
        },
    )
}

#[inline]
pub fn state(handle: MPI_Request) -> Result<State> {
    if handle.is_null() {
        return Ok(State::Inactive);
    }
    REQUESTS.with(|requests| Ok(requests.get(handle)?.0.state()))
}

/// What a thread that waits for the request need be woken for.
#[cold]
pub fn awaited(handle: MPI_Request) -> Awaited {
    let awaited = REQUESTS.with(|requests| match &mut requests.get(handle).ok()?.0 {
        Operation::Once(request) => Some(request.awaited()),
        Operation::Persistent(request) => Some(request.active()?.awaited()),
        _ => None,
    });
    awaited.unwrap_or(Awaited::ANYTHING)
}

/// The short way through [`finish`], for a nonblocking operation that has succeeded. Says whether
/// the request was one; if not, nothing has changed.
#[inline(always)]
pub fn finish_ordinary(request: Out<MPI_Request>, status: OutStatus) -> bool {
    REQUESTS.with(
        #[inline(always)]
        |requests| finish_in(requests, None, request, status),
    )
}

/// Does [`finish_ordinary`] for as long as it works, and says how often that was. With threads it
/// does nothing, so that no lock is held for long.
#[inline(never)]
pub fn finish_leading(each: impl Iterator<Item = (Out<MPI_Request>, OutStatus)>) -> usize {
    let count = REQUESTS.if_owned(|requests| {
        Harvest::run(|harvest| {
            let mut count = 0;
            for (request, status) in each {
                if !finish_in(requests, Some(harvest), request, status) {
                    break;
                }
                count += 1;
            }
            count
        })
    });
    count.unwrap_or(0)
}

#[inline(always)]
fn finish_in(
    requests: &mut Slab<kind::Request, Operation>,
    harvest: Option<&mut Harvest<'_>>,
    request: Out<MPI_Request>,
    status: OutStatus,
) -> bool {
    requests.remove_if(
        request.get(),
        #[inline(always)]
        |entry| {
            if let Some((Operation::Once(once), Origin::Handle(_))) = entry
                && once.end_if_successful(
                    harvest,
                    #[inline(always)]
                    |found| status.describe(found),
                )
            {
                request.set(MPI_Request::NULL);
                // Neither an ended request nor a handle owns anything.
                std::mem::forget(entry.take());
            }
        },
    )
}

/// Ends a request, unless it is pending. The handle becomes null unless it is persistent.
pub fn finish(request: Out<MPI_Request>) -> Result<Option<Outcome>> {
    let handle = request.get();
    if handle.is_null() {
        return Ok(Some(Outcome::INACTIVE));
    }
    let mut generalized = None;
    let outcome = REQUESTS.with(|requests| -> Result<_> {
        let (operation, origin) = requests.get(handle)?;
        let removed = match (operation.state(), operation) {
            (State::Pending, _) => return Ok(None),
            (State::Inactive, _) => return Ok(Some(Outcome::INACTIVE)),
            (_, Operation::Persistent(persistent)) => {
                let (status, origin) = (Some(persistent.finish()), origin.clone());
                return Ok(Some(Outcome { status, origin }));
            }
            _ => requests.remove(handle)?,
        };
        request.set(MPI_Request::NULL);
        Ok(match removed {
            (Operation::Once(once), origin) => Some(Outcome {
                status: Some(once.into_status()),
                origin,
            }),
            (other, _) => {
                generalized = Some(other);
                None
            }
        })
    })?;
    match generalized {
        Some(Operation::Generalized(generalized)) => Ok(Some(generalized.finish())),
        _ => Ok(outcome),
    }
}

/// Like [`finish`], but leaves the request as it is.
pub fn peek(handle: MPI_Request) -> Result<Option<Outcome>> {
    if handle.is_null() {
        return Ok(Some(Outcome::INACTIVE));
    }
    let mut generalized = None;
    let outcome = REQUESTS.with(|requests| -> Result<_> {
        let (operation, origin) = requests.get(handle)?;
        let status = match (operation.state(), operation) {
            (State::Pending, _) => return Ok(None),
            (_, Operation::Once(request)) => request.status().cloned(),
            (_, Operation::Persistent(request)) => {
                request.active().and_then(|active| active.status().cloned())
            }
            (_, Operation::Generalized(request)) => {
                generalized = Some(**request);
                return Ok(None);
            }
        };
        Ok(Some(Outcome {
            status,
            origin: origin.clone(),
        }))
    })?;
    Ok(generalized.map(|request| request.peek()).or(outcome))
}

/// Whose handler takes an error in a call on this request.
#[cold]
pub fn origin(handle: MPI_Request) -> Origin {
    let origin = REQUESTS.with(|requests| requests.get(handle).map(|(_, origin)| origin.clone()));
    origin.unwrap_or(Origin::NONE)
}

/// `MPI_Start`.
pub fn start(handle: MPI_Request) -> Result<()> {
    // Starting may make progress, so it is done outside the slab.
    let swap = |operation| -> Result<Operation> {
        REQUESTS.with(|requests| Ok(std::mem::replace(&mut requests.get(handle)?.0, operation)))
    };
    let mut operation = swap(Request::completed(Status::empty()).into())?;
    let result = match &mut operation {
        Operation::Persistent(request) => request.start(),
        _ => Err(error!(Request, "only a persistent request can be started")),
    };
    swap(operation)?;
    result
}

pub fn is_partitioned(handle: MPI_Request) -> bool {
    !handle.is_null() && REQUESTS.with(|requests| {
        matches!(requests.get(handle), Ok((Operation::Persistent(it), _)) if it.partitions().is_some())
    })
}

/// The partitions of a partitioned request, to be used outside the slab.
pub fn partitions(handle: MPI_Request) -> Result<muster::Partitions> {
    REQUESTS.with(|requests| match &requests.get(handle)?.0 {
        Operation::Persistent(request) if let Some(all) = request.partitions() => Ok(all.clone()),
        _ => Err(error!(
            Request,
            "the request is not from MPI_Psend_init or MPI_Precv_init"
        )),
    })
}

/// `MPI_Cancel`.
pub fn cancel(handle: MPI_Request) -> Result<()> {
    let generalized = REQUESTS.with(|requests| -> Result<_> {
        match &mut requests.get(handle)?.0 {
            Operation::Once(request) => request.cancel(),
            Operation::Persistent(request) => {
                request.active().into_iter().for_each(Request::cancel)
            }
            Operation::Generalized(request) => return Ok(Some(**request)),
        }
        Ok(None)
    })?;
    generalized.map_or(Ok(()), |request| {
        request.callbacks.cancel(request.is_complete)
    })
}

/// `MPI_Request_free`. An operation that is under way goes on.
pub fn free(handle: MPI_Request) -> Result<()> {
    let removed = REQUESTS.with(|requests| match &mut requests.get(handle)?.0 {
        // `MPI_Grequest_complete` is still to be called with a copy of the handle.
        Operation::Generalized(request) if !request.is_complete => {
            request.is_freed = true;
            Ok(None)
        }
        _ => requests.remove(handle).map(Some),
    })?;
    match removed {
        Some((Operation::Generalized(request), _)) => request.callbacks.free(),
        _ => Ok(()),
    }
}

/// Keeps a communicator whose handle is about to end, for the errors of its requests.
pub fn keep_origin(handle: MPI_Comm, comm: &Communicator) {
    REQUESTS.with(|requests| requests.keep_origin(handle, comm));
}
