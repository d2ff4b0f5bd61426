//! The processes that this one has written to. A link is made on first use.

use std::collections::VecDeque;
use std::io;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::os::fd::OwnedFd;

use muster_shm::{Address, Bell, Doorbell, Header, Outlet};
use rustc_hash::FxHashMap;

use super::OperationId;
use super::control::Control;
use crate::job::Job;
use crate::{Error, ProcessId, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PeerId(NonZeroU32);

pub(super) enum Link {
    Open(Outlet),
    /// `/proc` refused, so the peer is asked to hand its inbox over.
    Asking,
    Broken(Error),
}

pub(super) enum Outgoing {
    Message(OperationId),
    Control(Header, Control),
}

pub(super) struct Peer {
    pub link: Link,
    /// What waits for room, in order.
    pub backlog: VecDeque<Outgoing>,
    /// Accepted sends. They give way to the backlog.
    pub streams: VecDeque<OperationId>,
    pub is_congested: bool,
    /// The last look found the process gone.
    pub seems_gone: bool,
    pub process: ProcessId,
    address: Option<Address>,
}

impl Peer {
    fn connect(job: &Job, process: ProcessId) -> Self {
        let address = job.address_of(process);
        let mut peer = Self {
            link: Link::Asking,
            backlog: VecDeque::new(),
            streams: VecDeque::new(),
            is_congested: false,
            seems_gone: false,
            process,
            address: address.as_ref().ok().copied(),
        };
        match address.map(|address| Outlet::open(&address)) {
            Err(error) => peer.link = Link::Broken(error),
            Ok(Err(error)) if is_refusal(&error) => peer.ask(job.doorbell()),
            Ok(opened) => peer.set_link(opened),
        }
        peer
    }

    fn set_link(&mut self, opened: io::Result<Outlet>) {
        let rank = self.process.rank;
        self.link = match opened {
            Ok(outlet) => Link::Open(outlet),
            Err(cause) => Link::Broken(error!(
                Other,
                "cannot map the shared memory of rank {rank}: {cause}"
            )),
        };
    }

    pub fn bell(&self) -> Option<Bell> {
        self.address.as_ref().map(Bell::of)
    }

    /// Repeats the question for the inbox, if it is still unanswered.
    pub fn ask(&self, doorbell: &Doorbell) {
        if let (Link::Asking, Some(bell)) = (&self.link, self.bell()) {
            // A question that fails is asked again, until the peer is found to be gone.
            let _ = doorbell.ask(bell);
        }
    }

    pub fn has_control_backlog(&self) -> bool {
        let is_control = |outgoing: &Outgoing| matches!(outgoing, Outgoing::Control(..));
        self.backlog.iter().any(is_control)
    }
}

/// Whether the owner could still hand the segment over, unlike when this process lacks resources.
fn is_refusal(error: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | PermissionDenied) || error.raw_os_error() == Some(libc::ESRCH)
}

#[derive(Default)]
pub(super) struct Peers {
    table: Vec<Peer>,
    by_process: FxHashMap<ProcessId, PeerId>,
}

impl Peers {
    pub fn find_or_connect(&mut self, job: &Job, process: ProcessId) -> PeerId {
        *self.by_process.entry(process).or_insert_with(|| {
            self.table.push(Peer::connect(job, process));
            PeerId(NonZeroU32::MIN.saturating_add(self.table.len() as u32 - 1))
        })
    }

    /// Opens the link for which the owner of `bell` has sent its inbox.
    pub fn take_offer(&mut self, bell: Bell, descriptor: OwnedFd) {
        let awaits =
            |peer: &&mut Peer| matches!(peer.link, Link::Asking) && peer.bell() == Some(bell);
        if let Some(peer) = self.table.iter_mut().find(awaits)
            && let Some(address) = peer.address
        {
            peer.set_link(Outlet::from_offer(descriptor, &address));
        }
    }
}

impl Index<PeerId> for Peers {
    type Output = Peer;

    #[inline]
    fn index(&self, id: PeerId) -> &Peer {
        &self.table[id.0.get() as usize - 1]
    }
}

impl IndexMut<PeerId> for Peers {
    #[inline]
    fn index_mut(&mut self, id: PeerId) -> &mut Peer {
        &mut self.table[id.0.get() as usize - 1]
    }
}
