//! Moves messages between processes. There is one engine per process, whatever its sessions.
//!
//! - A message of up to 64 KiB is written straight into the receiver's inbox, and the send is
//!   over. If no receive is waiting, the receiver keeps a copy.
//! - A longer or synchronous one is only *announced*. Once it is matched the receiver *accepts*
//!   it, and the sender streams it through the inbox while the receiver copies it out. If the
//!   sender is busy outside MPI, the receiver *fetches* the data from the sender's memory.
//! - Between machines the same packets go over a transport's link, and nothing is fetched.
//! - A compressed message is streamed as frames, each encoded just before it is written.
//! - What finds no room in an inbox waits in that peer's backlog, in order.
//!
//! No method here sleeps or runs a user's callback; `progress` does the waiting.

mod arrivals;
mod cancel;
mod census;
mod coded;
mod contexts;
mod control;
mod eager;
mod idle;
mod matching;
mod needs;
mod operations;
mod peers;
mod receive;
mod remote;
mod send;
mod shortcuts;
mod sleepers;
mod stranded;
mod stream;
mod ties;

use std::collections::VecDeque;

use muster_shm::{Doorbell, Inbox};

use crate::Exclusive;
use crate::job::Job;
pub(crate) use arrivals::Arrival;
pub(crate) use cancel::Receipt;
pub(crate) use census::{Census, Contact};
pub(crate) use contexts::ContextIndex;
use contexts::Contexts;
pub(crate) use needs::{Need, Role, Subject};
pub(crate) use operations::OperationId;
use operations::Operations;
use peers::{PeerId, Peers};
pub(crate) use receive::Posted;
pub(crate) use remote::identity;
pub(crate) use send::Destination;
pub use send::SendMode;
pub(crate) use sleepers::{Bed, Interest, Tidings, seems_worth_polling};

static ENGINE: Exclusive<Option<Engine>> = Exclusive::new(None);

pub(crate) struct Engine {
    job: &'static Job,
    doorbell: &'static Doorbell,
    inbox: Inbox,
    contexts: Contexts,
    peers: Peers,
    operations: Operations,
    dam: arrivals::Dam,
    coders: coded::Coders,
    /// The message whose further packets come next in the inbox.
    partial: Option<eager::Partial>,
    remote: remote::Remote,
    /// The peers that have a backlog.
    congested: Vec<PeerId>,
    /// Accepted receives whose data could be fetched.
    fetchable: VecDeque<OperationId>,
    chores: idle::Chores,
    ties: ties::Ties,
    sleepers: sleepers::Sleepers,
}

/// How much of the inbox one poll takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Drain {
    /// All of it, so that a probe sees what has been sent.
    Fully,
    /// Stops short of copying a message aside, if that can wait: its receive may come next.
    Lazily,
}

/// Makes the engine of this process, which is swamped by over `buffer_limit` bytes of messages.
///
/// It calls `suspect_polling`, from within itself, when it is entered but has neither slept nor taken
/// anything for a while.
pub(crate) fn start(job: &'static Job, inbox: Inbox, buffer_limit: usize, suspect_polling: fn()) {
    let engine = Engine {
        job,
        doorbell: job.doorbell(),
        inbox,
        contexts: Contexts::default(),
        peers: Peers::default(),
        operations: Operations::default(),
        dam: arrivals::Dam::new(buffer_limit),
        coders: coded::Coders::default(),
        partial: None,
        remote: remote::Remote::default(),
        congested: Vec::new(),
        fetchable: VecDeque::new(),
        chores: idle::Chores::new(suspect_polling),
        ties: ties::Ties::default(),
        sleepers: sleepers::Sleepers::default(),
    };
    // SAFETY: the engine, once in its place, stays until the process ends.
    sleepers::post(unsafe { engine.inbox.lookout() });
    ENGINE.with(|place| *place = Some(engine));
}

/// Runs `action` on the engine, which every channel and request proves to exist.
#[inline(always)]
pub(crate) fn with<R>(action: impl FnOnce(&mut Engine) -> R) -> R {
    ENGINE.with_farewell(
        #[inline(always)]
        |engine| action(engine.as_mut().expect("no MPI session has been started")),
        sleepers::leave,
    )
}

/// Like [`with`], for callers that may come before the first session.
#[inline(always)]
pub(crate) fn if_started<R>(action: impl FnOnce(&mut Engine) -> R) -> Option<R> {
    ENGINE.with_farewell(|engine| engine.as_mut().map(action), sleepers::leave)
}

/// Like [`with`], but gives `None` at once where that would take a lock.
#[inline(always)]
pub(crate) fn if_owned<R>(action: impl FnOnce(&mut Engine) -> Option<R>) -> Option<R> {
    ENGINE.if_owned(
        #[inline(always)]
        |engine| action(engine.as_mut()?),
    )
}

impl Engine {
    /// Does what can be done without waiting, and says whether there was anything.
    #[inline]
    pub fn poll(&mut self, drain: Drain, is_spinning: bool) -> bool {
        let mut advanced = false;
        if self.inbox.has_packet() {
            self.drain_inbox(drain);
            self.remote.is_busy = false;
            self.stay_fair();
            advanced = true;
        }
        if self.remote.is_started() {
            advanced |= self.poll_network(drain == Drain::Fully || !is_spinning && !advanced);
        }
        if !self.congested.is_empty() {
            advanced |= self.flush_backlogs();
        }
        advanced
    }

    /// Whether the process could end now without keeping anything from a peer.
    pub fn owes_nothing(&mut self) -> bool {
        let has_control = |peer: &PeerId| {
            let peer = &self.peers[*peer];
            peer.has_control_backlog() || !peer.link.is_flushed(&self.remote)
        };
        !self.congested.iter().any(has_control)
            && !self.operations.has_owed_sends()
            && self.remote.drain()
    }

    /// For a process that is about to exit.
    pub fn hang_up(&mut self) {
        self.remote.hang_up();
    }
}
