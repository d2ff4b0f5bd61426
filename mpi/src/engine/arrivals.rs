//! Messages that have come before their receives, and the bound on their memory.
//!
//! A process that keeps too many is *swamped*. Its senders then only announce their messages, as
//! they do long ones, so a standard send waits for its receive. Nothing stops being read, so a
//! program that does not rely on buffering goes on. Senders on this node see the state in the
//! inbox; one on another is told when its next message has to be kept.

use muster_net::LinkId;
use muster_shm::{Header, INLINE_BYTES, Ticket, copy_short};

use super::contexts::Contexts;
use super::control::{Announcement, Control};
use super::receive::{receive_status, unpack_fitting};
use super::{ContextIndex, Engine, PeerId};
use crate::compression::{Compression, Declaration};
use crate::events::{self, Kind};
use crate::{RecvBuffer, Status};

/// What a kept message takes besides its data: its place in a queue that may be half empty.
const OVERHEAD_BYTES: usize = 2 * size_of::<Arrival>() + 32;

/// A message that has come before its receive.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub(super) source: u32,
    pub(super) tag: i32,
    pub(super) ticket: Ticket,
    pub(super) content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Short(u8, [u8; INLINE_BYTES]),
    Long(Vec<u8>),
    Announced(Announcement),
    Declared(Box<(Announcement, Declaration)>),
}

impl Arrival {
    /// What a probe reports.
    pub fn status(&self) -> Status {
        let bytes = match &self.content {
            Content::Announced(announcement) => announcement.bytes,
            Content::Declared(both) => both.0.bytes,
            _ => self.data().map_or(0, <[u8]>::len),
        };
        Status::of_message(self.source.cast_signed(), self.tag, bytes)
    }

    /// `None` while that is with the sender.
    #[inline(always)]
    fn data(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Short(length, bytes) => Some(&bytes[..usize::from(*length)]),
            Content::Long(bytes) => Some(bytes),
            Content::Announced(_) | Content::Declared(_) => None,
        }
    }

    /// Receives the message, unless its data is with the sender.
    #[inline(always)]
    pub(super) fn store_in(&self, buffer: &mut RecvBuffer<'_>) -> Option<Status> {
        let (bytes, capacity) = (self.data()?, buffer.len());
        unpack_fitting(buffer, 0, bytes);
        Some(receive_status(self.source, self.tag, bytes.len(), capacity))
    }

    /// An announcement counts for nothing: its sender holds a request for it.
    #[inline(always)]
    fn weight(&self) -> usize {
        match &self.content {
            Content::Short(..) => OVERHEAD_BYTES,
            Content::Long(bytes) => OVERHEAD_BYTES + bytes.capacity(),
            Content::Announced(_) | Content::Declared(_) => 0,
        }
    }
}

impl Contexts {
    /// Queues a message for which no receive is waiting.
    #[inline(always)]
    pub fn keep(&mut self, envelope: Header, ticket: Ticket, content: Content) -> &mut Arrival {
        let Header { source, tag, .. } = envelope;
        let arrival = Arrival {
            source,
            tag,
            ticket,
            content,
        };
        self.kept_bytes += arrival.weight();
        let context = self.find_or_add(envelope.context);
        let arrival = self[context].matcher.add_message(source, tag, arrival);
        events::raise_later(Kind::UnexpectedMessage, || {
            let bytes = arrival.status().bytes as i64;
            [envelope.context as i64, source.into(), tag.into(), bytes]
        });
        arrival
    }

    /// The data is copied last, to its final place, because a move would wait for those stores.
    #[inline(always)]
    pub fn keep_short(&mut self, envelope: Header, ticket: Ticket, data: &[u8]) {
        let room = Content::Short(data.len() as u8, [0; INLINE_BYTES]);
        if let Content::Short(_, room) = &mut self.keep(envelope, ticket, room).content {
            copy_short(data, &mut room[..data.len()]);
        }
    }
}

/// Whether this process is swamped, and who knows.
pub(super) struct Dam {
    limit_bytes: usize,
    is_swamped: bool,
    /// The links that have brought a message to keep since the last look.
    flooders: Vec<LinkId>,
    /// The peers on other nodes that have been told to hold back.
    pub told: Vec<PeerId>,
}

impl Dam {
    pub fn new(limit_bytes: usize) -> Self {
        Self {
            limit_bytes,
            is_swamped: false,
            flooders: Vec::new(),
            told: Vec::new(),
        }
    }
}

/// What a blocking receive finds among the kept messages.
pub(super) enum Kept {
    Received(Status),
    Announced,
    Nothing,
}

impl Engine {
    /// Follows the keeping of a message, which `link` has brought if it came from another node.
    #[inline(always)]
    pub(super) fn mind_the_limit(&mut self, link: Option<LinkId>) {
        if self.contexts.kept_bytes > self.dam.limit_bytes {
            self.become_swamped(link);
        }
    }

    #[cold]
    fn become_swamped(&mut self, link: Option<LinkId>) {
        if !std::mem::replace(&mut self.dam.is_swamped, true) {
            self.inbox.set_swamped(true);
        }
        let flooders = &mut self.dam.flooders;
        flooders.extend(link.filter(|link| !flooders.contains(link)));
    }

    /// Follows a turn of the transport, which cannot be asked or written to meanwhile.
    #[inline]
    pub(super) fn hold_flooders_back(&mut self) {
        while let Some(link) = self.dam.flooders.pop() {
            let Some(process) = self.remote.process_at(link) else {
                continue;
            };
            let peer = self.peers.find_or_connect(self.job, process);
            if !self.dam.told.contains(&peer) {
                self.dam.told.push(peer);
                self.tell_if_swamped(peer);
            }
        }
    }

    fn tell_if_swamped(&mut self, peer: PeerId) {
        let (sender, is_swamped) = (self.job.me(), self.dam.is_swamped);
        self.reply(peer, Control::Swamped { sender, is_swamped });
    }

    /// Accounts for a message that has left its queue.
    #[inline(always)]
    pub(super) fn count_out(&mut self, arrival: &Arrival) {
        self.contexts.kept_bytes -= arrival.weight();
        if self.dam.is_swamped && self.contexts.kept_bytes <= self.dam.limit_bytes / 2 {
            self.stop_being_swamped();
        }
    }

    #[cold]
    fn stop_being_swamped(&mut self) {
        self.dam.is_swamped = false;
        self.dam.flooders.clear();
        self.inbox.set_swamped(false);
        for peer in std::mem::take(&mut self.dam.told) {
            self.tell_if_swamped(peer);
        }
    }

    #[inline(never)]
    pub(super) fn receive_kept(
        &mut self,
        context: ContextIndex,
        mut buffer: RecvBuffer<'_>,
        source: i32,
        tag: i32,
    ) -> Kept {
        let matcher = &mut self.contexts[context].matcher;
        match &matcher.take_message_if(source, tag, |it| it.data().is_some()) {
            Ok(Some(arrival)) => {
                self.count_out(arrival);
                Kept::Received(arrival.store_in(&mut buffer).expect("the data is here"))
            }
            Ok(None) => Kept::Nothing,
            Err(_) => Kept::Announced,
        }
    }

    /// Like [`Self::take_arrival`], for a receive that may come when the context is gone.
    pub fn reserve_arrival(
        &mut self,
        context: ContextIndex,
        source: i32,
        tag: i32,
    ) -> Option<(Arrival, Compression)> {
        let arrival = self.take_arrival(context, source, tag)?;
        Some((arrival, self.contexts.compression(context)))
    }

    pub fn peek_arrival(&mut self, context: ContextIndex, source: i32, tag: i32) -> Option<Status> {
        let arrival = self.contexts[context].matcher.peek_message(source, tag);
        arrival.map(Arrival::status)
    }

    pub fn take_arrival(
        &mut self,
        context: ContextIndex,
        source: i32,
        tag: i32,
    ) -> Option<Arrival> {
        let arrival = self.contexts[context].matcher.take_message(source, tag)?;
        self.count_out(&arrival);
        Some(arrival)
    }
}
