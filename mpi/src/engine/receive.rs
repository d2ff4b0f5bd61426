//! Starting receives, and emptying the inbox.

use muster_shm::{Header, INLINE_BYTES, Ticket};

use super::contexts::Contexts;
use super::control::{Announcement, Control, EAGER, STREAM};
use super::eager::Landing;
use super::operations::{Receive, ReceivePhase};
use super::{ContextIndex, Drain, Engine, OperationId};
use crate::compression::{Compression, Declaration, Terms};
use crate::tool::events::{self, Kind};
use crate::{ANY_SOURCE, ANY_TAG, ContextId, Datatype, RecvBuffer, Status, error};

/// The most packets that one poll takes: all that an inbox holds, but no endless flood.
const PACKETS_PER_POLL: usize = 512;

/// A message that has come before its receive.
#[derive(Debug)]
pub(crate) struct Arrival {
    source: u32,
    tag: i32,
    pub(super) ticket: Ticket,
    content: Content,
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
            Content::Short(length, _) => usize::from(*length),
            Content::Long(bytes) => bytes.len(),
            Content::Announced(announcement) => announcement.bytes,
            Content::Declared(both) => both.0.bytes,
        };
        Status::of_message(self.source.cast_signed(), self.tag, bytes)
    }
}

impl Contexts {
    /// Queues a message for which no receive is waiting.
    pub fn keep(&mut self, envelope: Header, ticket: Ticket, content: Content) {
        let Header { source, tag, .. } = envelope;
        let arrival = Arrival {
            source,
            tag,
            ticket,
            content,
        };
        events::raise_later(Kind::UnexpectedMessage, || {
            let bytes = arrival.status().bytes as i64;
            [envelope.context as i64, source.into(), tag.into(), bytes]
        });
        let context = self.find_or_add(envelope.context);
        self[context].matcher.add_message(source, tag, arrival);
    }
}

/// How a receive has started.
pub(crate) enum Posted {
    Done(Status),
    Pending(OperationId),
}

/// The status of a message of `bytes` that was received into room for `capacity`.
#[inline]
pub(super) fn receive_status(source: u32, tag: i32, bytes: usize, capacity: usize) -> Status {
    let mut status = Status::of_message(source.cast_signed(), tag, bytes.min(capacity));
    if bytes > capacity {
        status.error = Some(truncation(source, tag, bytes, capacity));
    }
    status
}

#[cold]
fn truncation(source: u32, tag: i32, bytes: usize, capacity: usize) -> crate::Error {
    error!(
        Truncate,
        "a message of {bytes} bytes from rank {source} with tag {tag} does not fit in the \
         receive buffer of {capacity} bytes"
    )
}

/// Unpacks as much of `bytes` as has a place in the buffer.
#[inline(always)]
pub(super) fn unpack_fitting(buffer: &mut RecvBuffer<'_>, offset: usize, bytes: &[u8]) {
    let fitting = bytes.len().min(buffer.len().saturating_sub(offset));
    if fitting > 0 {
        buffer.unpack(offset, &bytes[..fitting]);
    }
}

impl Engine {
    /// Waits up to `spins` looks for the next packet, and if that is the wanted message, copies it
    /// from the inbox with no queue in between. Otherwise the receive must be started as usual.
    #[inline(always)]
    pub fn receive_at_once(
        &mut self,
        (context, context_id): (ContextIndex, ContextId),
        buffer: &mut RecvBuffer<'_>,
        source: i32,
        tag: i32,
        mut spins: u32,
    ) -> Option<Status> {
        self.stay_fair();
        let matcher = &mut self.contexts[context].matcher;
        if matcher.has_receives() || self.partial.is_some() || !self.congested.is_empty() {
            return None;
        }
        if matcher.has_message(source, tag) {
            return None;
        }
        if self.remote.is_started() {
            spins = if self.remote.is_busy { 0 } else { spins / 16 };
        }
        let packet = loop {
            if let Some(packet) = self.inbox.peek() {
                break packet;
            }
            spins = spins.checked_sub(1)?;
            std::hint::spin_loop();
        };
        let header = packet.header;
        let is_wanted = header.kind == EAGER
            && !packet.continues
            && header.context == context_id.to_bits()
            && (header.source.cast_signed() == source || source == ANY_SOURCE)
            && (header.tag == tag || tag == ANY_TAG);
        if !is_wanted {
            return None;
        }
        unpack_fitting(buffer, 0, packet.payload);
        let status = receive_status(
            header.source,
            header.tag,
            packet.payload.len(),
            buffer.len(),
        );
        self.inbox.pop(self.doorbell);
        Some(status)
    }

    /// Posts a receive, unless its message is here already.
    #[inline(always)]
    pub fn post_receive(
        &mut self,
        context: ContextIndex,
        buffer: &RecvBuffer<'static>,
        source: i32,
        tag: i32,
    ) -> Option<OperationId> {
        let matcher = &mut self.contexts[context].matcher;
        if matcher.has_message(source, tag) {
            return None;
        }
        // SAFETY: the memory lives for ever, and the caller drops its own buffer on success.
        let buffer = unsafe { buffer.alias() };
        let phase = ReceivePhase::Posted { context, source };
        let id = self.operations.add_receive(Receive { buffer, phase });
        matcher.add_receive(source, tag, id);
        Some(id)
    }

    #[inline(never)]
    pub fn start_receive(
        &mut self,
        context: ContextIndex,
        buffer: RecvBuffer<'static>,
        source: i32,
        tag: i32,
    ) -> Posted {
        match self.take_arrival(context, source, tag) {
            Some(arrival) => self.receive_arrival(buffer, arrival, move |engine, datatype| {
                Terms::of_program(engine.contexts.compression(context), datatype)
            }),
            None => Posted::Pending(
                self.post_receive(context, &buffer, source, tag)
                    .expect("no message is here"),
            ),
        }
    }

    /// Receives a message that has already been matched. Only a long one needs the `terms`.
    #[inline(never)]
    pub fn receive_arrival(
        &mut self,
        mut buffer: RecvBuffer<'static>,
        arrival: Arrival,
        terms: impl FnOnce(&Self, &Datatype) -> Option<Terms>,
    ) -> Posted {
        let Arrival { source, tag, .. } = arrival;
        let bytes = match &arrival.content {
            Content::Short(length, bytes) => &bytes[..usize::from(*length)],
            Content::Long(bytes) => bytes,
            Content::Announced(announcement) => {
                let offer = (*announcement, Declaration::PLAIN);
                return self.receive_announced(buffer, (source, tag), offer, terms);
            }
            Content::Declared(offer) => {
                return self.receive_announced(buffer, (source, tag), **offer, terms);
            }
        };
        unpack_fitting(&mut buffer, 0, bytes);
        Posted::Done(receive_status(source, tag, bytes.len(), buffer.len()))
    }

    #[inline(never)]
    fn receive_announced(
        &mut self,
        buffer: RecvBuffer<'static>,
        (source, tag): (u32, i32),
        offer: (Announcement, Declaration),
        terms: impl FnOnce(&Self, &Datatype) -> Option<Terms>,
    ) -> Posted {
        let (terms, phase) = (terms(self, buffer.datatype()), ReceivePhase::Matched);
        let id = self.operations.add_receive(Receive { buffer, phase });
        self.accept(id, source, tag, offer, terms);
        Posted::Pending(id)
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
        self.contexts[context].matcher.take_message(source, tag)
    }

    #[inline(never)]
    pub(super) fn drain_inbox(&mut self, drain: Drain) {
        for count in 0..PACKETS_PER_POLL {
            let Some(packet) = self.inbox.peek() else {
                return;
            };
            let (header, ticket) = (packet.header, packet.ticket);
            match header.kind {
                EAGER => {
                    let mut landing = Landing {
                        contexts: &mut self.contexts,
                        operations: &mut self.operations,
                        partial: &mut self.partial,
                    };
                    if !landing.take_if_wanted(&packet) {
                        if drain == Drain::Lazily && count > 0 {
                            return;
                        }
                        landing.set_aside(&packet);
                    }
                }
                STREAM => {
                    let (id, operations) = (OperationId(header.context), &mut self.operations);
                    let length = operations.store_streamed(id, packet.payload, packet.continues);
                    self.streamed(id, length);
                }
                kind => self.obey(header, ticket, Control::decode(kind, packet.payload)),
            }
            self.inbox.pop(self.doorbell);
        }
    }

    fn take_offer(&mut self, envelope: Header, ticket: Ticket, offer: (Announcement, Declaration)) {
        // A closed context ends with its last receive.
        let context = self.contexts.find_or_add(envelope.context);
        let setting = self.contexts.compression(context);
        if let Some(id) = self.contexts.take_receive(envelope) {
            let terms = self.take_terms(id, setting);
            return self.accept(id, envelope.source, envelope.tag, offer, terms);
        }
        let content = match offer.1.setting {
            Compression::Off => Content::Announced(offer.0),
            _ => Content::Declared(Box::new(offer)),
        };
        self.contexts.keep(envelope, ticket, content);
    }

    #[inline(never)]
    pub(super) fn obey(&mut self, envelope: Header, ticket: Ticket, control: Option<Control>) {
        match control.expect("a peer sent a packet that makes no sense") {
            Control::Announce(it) => self.take_offer(envelope, ticket, (it, Declaration::PLAIN)),
            Control::Declare(it, declared) => self.take_offer(envelope, ticket, (it, declared)),
            Control::Refuse { send, ours } => self.end_refused_send(send, ours.setting),
            Control::Accept {
                send,
                receive,
                bytes,
                as_frames,
            } => self.start_stream(send, receive, bytes, as_frames),
            Control::Fetched { send } => self.end_stream(send),
            Control::Recall {
                sender,
                send,
                ticket,
            } => self.answer_recall(envelope, ticket, sender, send),
            Control::RecallAnswer { send, dropped } => self.end_recall(send, dropped),
            Control::Farewell { sender, count } => self.ties.note_farewell(sender, count),
        }
    }
}
