//! Starting sends, and emptying the backlogs.

use muster_shm::{Doorbell, Header, INLINE_BYTES, MAX_BURST_BYTES, Ticket};

use super::control::{Announcement, Control, EAGER};
use super::operations::{Send, SendPhase};
use super::peers::{Link, Outgoing, write_to_inbox};
use super::remote::Remote;
use super::{ContextIndex, Engine, OperationId, PeerId, Receipt};
use crate::compression::{LONGEST_UNCOMPRESSED, Terms};
use crate::{Group, SendBuffer};

// So compression makes no send wait for its receive that would not have waited anyway.
const _: () = assert!(LONGEST_UNCOMPRESSED >= MAX_BURST_BYTES);

/// When a send may complete (MPI-5.0 section 3.4). A ready send is a standard one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    /// As soon as the buffer can be used again.
    Standard,
    /// Only once a receive has matched the message.
    Synchronous,
}

/// Where a message goes, and under which envelope.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub context: ContextIndex,
    pub context_id: u64,
    pub peers: &'a Group,
    pub rank: usize,
    pub source: u32,
    pub tag: i32,
}

impl Destination<'_> {
    #[inline]
    pub(super) fn envelope(&self) -> Header {
        Header {
            kind: EAGER,
            context: self.context_id,
            source: self.source,
            tag: self.tag,
        }
    }
}

#[inline]
fn is_eager(buffer: &SendBuffer<'_>, mode: SendMode) -> bool {
    buffer.len() <= MAX_BURST_BYTES && mode == SendMode::Standard
}

fn write_control(
    link: &Link,
    means: (&Doorbell, &mut Remote),
    envelope: Header,
    control: Control,
) -> Option<Ticket> {
    let (kind, payload) = control.encode();
    let buffer = SendBuffer::from_bytes(&payload);
    link.write(
        means,
        Header { kind, ..envelope },
        &buffer,
        0..payload.len(),
    )
}

impl Engine {
    /// Finishes a send on the spot, if it is short and nothing is in its way.
    #[inline(always)]
    pub fn send_at_once(
        &mut self,
        to: Destination<'_>,
        buffer: &SendBuffer<'_>,
        mode: SendMode,
    ) -> Option<Receipt> {
        let id = (*self.contexts[to.context].routes.get(to.rank)?)?;
        let peer = &mut self.peers[id];
        let outlet = peer.clear_outlet().filter(|_| is_eager(buffer, mode))?;
        let (envelope, length) = (to.envelope(), buffer.len());
        let ticket = if length <= INLINE_BYTES {
            outlet.write(
                self.doorbell,
                envelope,
                length,
                #[inline(always)]
                |_, piece| buffer.pack(0, piece),
            )
        } else if let Some(bytes) = buffer.as_bytes() {
            outlet.write_in_turn((&self.inbox, self.doorbell), envelope, bytes)
        } else {
            write_to_inbox(outlet, self.doorbell, envelope, &buffer.clone(), 0..length)
        }?;
        peer.traffic.count(length);
        Some(Receipt::new(id, to.envelope(), ticket))
    }

    /// Starts a send of any kind.
    #[inline(never)]
    pub fn start_send(
        &mut self,
        to: Destination<'_>,
        buffer: SendBuffer<'static>,
        mode: SendMode,
    ) -> OperationId {
        // A rank that only sends must still hear that a peer is swamped.
        self.stay_fair();
        if buffer.len() > LONGEST_UNCOMPRESSED
            && let Some(terms) =
                Terms::of_program(self.contexts.compression(to.context), buffer.datatype())
        {
            return self.start_coded_send(to, buffer, mode, terms);
        }
        self.start_plain_send(to, buffer, mode)
    }

    #[inline(always)]
    pub(super) fn start_plain_send(
        &mut self,
        to: Destination<'_>,
        buffer: SendBuffer<'static>,
        mode: SendMode,
    ) -> OperationId {
        let length = buffer.len();
        let (peer, id) = self.add_send(to, buffer, mode);
        self.peers[peer].traffic.count(length);
        self.enqueue(peer, Outgoing::Message(id));
        id
    }

    /// Enters a send in the table, but not yet in its peer's backlog.
    #[inline(always)]
    pub(super) fn add_send(
        &mut self,
        to: Destination<'_>,
        buffer: SendBuffer<'static>,
        mode: SendMode,
    ) -> (PeerId, OperationId) {
        let routes = &mut self.contexts[to.context].routes;
        if to.rank >= routes.len() {
            routes.resize(to.rank + 1, None);
        }
        let connect = || {
            self.peers
                .find_or_connect(self.job, to.peers.process(to.rank))
        };
        let peer = *routes[to.rank].get_or_insert_with(connect);
        let id = self.operations.add_send(Send {
            buffer,
            peer,
            envelope: to.envelope(),
            phase: SendPhase::Queued(mode),
        });
        (peer, id)
    }

    /// Sends a control packet that belongs to no envelope.
    pub(super) fn reply(&mut self, peer: PeerId, control: Control) {
        let nothing = Header {
            kind: 0,
            context: 0,
            source: 0,
            tag: 0,
        };
        self.enqueue(peer, Outgoing::Control(nothing, control));
    }

    pub(super) fn enqueue(&mut self, id: PeerId, outgoing: Outgoing) {
        self.peers[id].backlog.push_back(outgoing);
        self.flush_backlog(id);
        if self.peers[id].has_work(&self.remote) {
            self.mark_congested(id);
        }
        self.sleepers.stir_if(self.peers[id].is_congested);
    }

    pub(super) fn mark_congested(&mut self, id: PeerId) {
        if !std::mem::replace(&mut self.peers[id].is_congested, true) {
            self.congested.push(id);
        }
    }

    /// Writes what now fits, to every peer. Says whether anything did.
    #[inline(never)]
    pub(super) fn flush_backlogs(&mut self) -> bool {
        let mut advanced = false;
        let mut congested = std::mem::take(&mut self.congested);
        congested.retain(|&id| {
            advanced |= self.flush_backlog(id);
            if self.peers[id].backlog.is_empty() {
                advanced |= self.feed_streams(id);
            }
            let peer = &mut self.peers[id];
            peer.is_congested = peer.has_work(&self.remote);
            peer.is_congested
        });
        self.congested = congested;
        self.sleepers.stir_if(advanced);
        advanced
    }

    fn flush_backlog(&mut self, id: PeerId) -> bool {
        self.peers[id].dial(self.job, &mut self.remote);
        // The link is seldom seen flushed once it has been written to again.
        let some_ended = self.end_flushed_sends(id);
        let before = self.peers[id].backlog.len();
        while self.write_oldest(id).is_some() {
            self.peers[id].backlog.pop_front();
        }
        some_ended || self.peers[id].backlog.len() != before
    }

    /// Deals with the front of the backlog, or returns `None` if it has to stay.
    fn write_oldest(&mut self, peer: PeerId) -> Option<()> {
        // A process that sends to itself could wait for ever.
        let may_push = !self.peers[peer].is_swamped() || self.peers[peer].process == self.job.me();
        let (link, means) = (&self.peers[peer].link, (self.doorbell, &mut self.remote));
        let id = match self.peers[peer].backlog.front()? {
            Outgoing::Control(..) if matches!(link, Link::Broken(_)) => return Some(()),
            &Outgoing::Control(envelope, control) => {
                return write_control(link, means, envelope, control).map(drop);
            }
            Outgoing::Message(id) => *id,
        };
        let Some(send) = self.operations.send(id) else {
            // It was cancelled while it waited.
            return Some(());
        };
        match (link, send.phase) {
            (Link::Broken(_), _) => self.fail_with_link(peer, id),
            (_, SendPhase::Queued(mode)) if may_push && is_eager(&send.buffer, mode) => {
                let ticket =
                    link.write(means, send.envelope, &send.buffer, 0..send.buffer.len())?;
                let receipt = Receipt::new(peer, send.envelope, ticket);
                self.end_written_send(peer, id, Some(receipt));
            }
            _ => {
                let place = send
                    .buffer
                    .contiguous()
                    .filter(|_| matches!(link, Link::Open(_)));
                let announcement = Announcement {
                    sender: self.job.me(),
                    send: id,
                    bytes: send.buffer.len(),
                    address: place.map_or(0, |at| at.addr() as u64),
                };
                let control = match self.coders.declaration(id) {
                    None => Control::Announce(announcement),
                    Some(declared) => Control::Declare(announcement, declared),
                };
                let ticket = write_control(link, means, send.envelope, control)?;
                send.phase = SendPhase::Announced(ticket);
            }
        }
        Some(())
    }

    /// A send must not end while its receiver still depends on this process's next MPI call.
    pub(super) fn end_written_send(
        &mut self,
        peer: PeerId,
        id: OperationId,
        receipt: Option<Receipt>,
    ) {
        let peer = &mut self.peers[peer];
        match self.operations.send(id) {
            Some(_) if peer.link.is_flushed(&self.remote) => {
                self.operations.complete_written(id, receipt)
            }
            Some(send) => {
                send.phase = SendPhase::Unflushed;
                peer.unflushed.push((id, receipt));
            }
            None => {}
        }
    }

    fn end_flushed_sends(&mut self, id: PeerId) -> bool {
        let peer = &mut self.peers[id];
        if peer.unflushed.is_empty() || !peer.link.is_flushed(&self.remote) {
            return false;
        }
        for (send, receipt) in std::mem::take(&mut peer.unflushed) {
            self.end_written_send(id, send, receipt);
        }
        true
    }
}
