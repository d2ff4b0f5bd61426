//! The processes that this one has written to. A link is made on first use.

use std::collections::VecDeque;
use std::io;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};
use std::os::fd::OwnedFd;
use std::time::Instant;

use muster_net::LinkId;
use muster_shm::{Address, Bell, Doorbell, Header, Outlet, Ticket};
use rustc_hash::FxHashMap;

use super::control::Control;
use super::remote::Remote;
use super::{OperationId, Receipt};
use crate::events::{self, Kind};
use crate::job::Job;
use crate::{Error, ProcessId, SendBuffer, WorldId, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PeerId(NonZeroU32);

pub(super) enum Link {
    Open(Outlet),
    /// `/proc` refused, so the peer is asked to hand its inbox over.
    Asking,
    /// On another machine, and not called yet.
    Undialled,
    Remote(LinkId),
    Broken(Error),
}

#[inline(never)]
pub(super) fn write_to_inbox(
    outlet: &Outlet,
    doorbell: &Doorbell,
    header: Header,
    buffer: &SendBuffer<'_>,
    part: Range<usize>,
) -> Option<Ticket> {
    if let Some(bytes) = buffer.as_bytes() {
        return outlet.write_bytes(doorbell, header, &bytes[part]);
    }
    let fill = |offset: usize, piece: &mut [u8]| buffer.pack(part.start + offset, piece);
    outlet.write(doorbell, header, part.len(), fill)
}

impl Link {
    /// Writes a part of `buffer` as one burst, or nothing if there is no room.
    pub fn write(
        &self,
        (doorbell, remote): (&Doorbell, &mut Remote),
        header: Header,
        buffer: &SendBuffer<'_>,
        part: Range<usize>,
    ) -> Option<Ticket> {
        match self {
            Self::Open(outlet) => write_to_inbox(outlet, doorbell, header, buffer, part),
            Self::Remote(link) => remote.write(*link, header, buffer, part),
            Self::Asking | Self::Undialled | Self::Broken(_) => None,
        }
    }

    /// Whether what has been written needs nothing more from this process.
    pub fn is_flushed(&self, remote: &Remote) -> bool {
        !matches!(self, Self::Remote(link) if !remote.is_flushed(*link))
    }
}

pub(super) enum Outgoing {
    Message(OperationId),
    Control(Header, Control),
}

/// What this process has sent to one other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

impl Traffic {
    #[inline]
    pub fn count(&mut self, bytes: usize) {
        self.messages += 1;
        self.bytes += bytes as u64;
    }
}

pub(super) struct Peer {
    pub link: Link,
    /// What waits for room, in order.
    pub backlog: VecDeque<Outgoing>,
    pub traffic: Traffic,
    /// Accepted sends. They give way to the backlog.
    pub streams: VecDeque<OperationId>,
    /// Sends that are written, and end when the link is flushed. An eager one has a receipt.
    pub unflushed: Vec<(OperationId, Option<Receipt>)>,
    pub is_congested: bool,
    /// What a process on another node has last said.
    pub is_swamped: bool,
    /// Since when it has been seen not to stream what this process has accepted.
    pub silent_since: Option<Instant>,
    /// The last look found the process gone.
    pub seems_gone: bool,
    /// The link is broken because of that, and not for want of a way there.
    pub has_ended: bool,
    /// A message to or from it has failed with the link.
    pub has_missed_message: bool,
    pub process: ProcessId,
    /// The inbox, if it is on this machine.
    address: Option<Address>,
}

impl Peer {
    fn connect(job: &Job, process: ProcessId) -> Self {
        let mut peer = Self {
            link: Link::Undialled,
            backlog: VecDeque::new(),
            traffic: Traffic::default(),
            streams: VecDeque::new(),
            unflushed: Vec::new(),
            is_congested: false,
            is_swamped: false,
            silent_since: None,
            seems_gone: false,
            has_ended: false,
            has_missed_message: false,
            process,
            address: None,
        };
        if job.shares_node(process) {
            match job.inbox_of(process) {
                Ok(address) => peer.open_inbox(address, job.doorbell()),
                Err(error) => peer.link = Link::Broken(error),
            }
        }
        peer
    }

    fn open_inbox(&mut self, address: Address, doorbell: &Doorbell) {
        self.address = Some(address);
        match Outlet::open(&address) {
            Err(error) if is_refusal(&error) => {
                self.link = Link::Asking;
                self.ask(doorbell);
            }
            opened => self.set_link(opened),
        }
    }

    fn set_link(&mut self, opened: io::Result<Outlet>) {
        let rank = self.process.rank;
        self.link = match opened {
            Ok(outlet) => Link::Open(outlet),
            Err(cause) => {
                let error = error!(
                    Other,
                    "cannot map the shared memory of rank {rank}: {cause}"
                );
                // The peer is alive and would wait for ever, while the failure of a nonblocking
                // send shows only in a wait that this rank may never reach.
                if is_shortage(&cause) {
                    crate::job::abort(error.code(), &error.to_string());
                }
                Link::Broken(error)
            }
        };
    }

    /// Calls a peer on another machine, if that is still to be done and the network is free.
    pub fn dial(&mut self, job: &Job, remote: &mut Remote) {
        if let Link::Undialled = self.link
            && let Some(link) = remote.link_to(job, self.process)
        {
            self.link = link.map_or_else(Link::Broken, Link::Remote);
        }
    }

    pub fn bell(&self) -> Option<Bell> {
        self.address.as_ref().map(Bell::of)
    }

    /// Repeats the question for the inbox, if it is still unanswered.
    pub fn ask(&mut self, doorbell: &Doorbell) {
        if let (Link::Asking, Some(bell)) = (&self.link, self.bell()) {
            if let Err(cause) = doorbell.make_room_for_offer() {
                return self.set_link(Err(cause));
            }
            // A question that fails is asked again, until the peer is found to be gone.
            let _ = doorbell.ask(bell);
        }
    }

    /// Whether it keeps so many messages that it must only be sent what it has matched.
    pub fn is_swamped(&self) -> bool {
        self.is_swamped || matches!(&self.link, Link::Open(outlet) if outlet.is_swamped())
    }

    /// Its inbox, if a message may go straight there.
    #[inline(always)]
    pub fn clear_outlet(&self) -> Option<&Outlet> {
        let Link::Open(outlet) = &self.link else {
            return None;
        };
        (self.backlog.is_empty() && !outlet.is_swamped()).then_some(outlet)
    }

    pub fn has_control_backlog(&self) -> bool {
        let is_control = |outgoing: &Outgoing| matches!(outgoing, Outgoing::Control(..));
        self.backlog.iter().any(is_control)
    }

    /// Whether anything for this peer is still to be written or flushed.
    pub fn has_work(&self, remote: &Remote) -> bool {
        let is_idle =
            self.backlog.is_empty() && self.streams.is_empty() && self.unflushed.is_empty();
        !is_idle || !self.link.is_flushed(remote)
    }
}

/// Whether the owner could still hand the segment over, unlike when this process lacks resources.
fn is_refusal(error: &io::Error) -> bool {
    use io::ErrorKind::{NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | PermissionDenied) || error.raw_os_error() == Some(libc::ESRCH)
}

fn is_shortage(error: &io::Error) -> bool {
    use libc::{EMFILE, ENFILE, ENOMEM};
    matches!(error.raw_os_error(), Some(EMFILE | ENFILE | ENOMEM))
}

#[derive(Default)]
pub(super) struct Peers {
    table: Vec<Peer>,
    by_process: FxHashMap<ProcessId, PeerId>,
    /// The places of peers that have been forgotten.
    free: Vec<PeerId>,
}

impl Peers {
    pub fn find_or_connect(&mut self, job: &Job, process: ProcessId) -> PeerId {
        *self.by_process.entry(process).or_insert_with(|| {
            events::raise_later(Kind::PeerContacted, || {
                [process.rank.into(), (!job.shares_node(process)).into()]
            });
            let peer = Peer::connect(job, process);
            if let Some(id) = self.free.pop() {
                self.table[id.0.get() as usize - 1] = peer;
                return id;
            }
            self.table.push(peer);
            PeerId(NonZeroU32::MIN.saturating_add(self.table.len() as u32 - 1))
        })
    }

    /// Unmaps the inboxes of a world to which nothing refers any more.
    pub fn forget(&mut self, world: WorldId) {
        for (_, id) in self
            .by_process
            .extract_if(|process, _| process.world == world)
        {
            let peer = &mut self.table[id.0.get() as usize - 1];
            (peer.link, peer.address) = (Link::Undialled, None);
            self.free.push(id);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.table.iter()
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
