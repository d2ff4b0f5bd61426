//! Starting receives, and emptying the inbox.

use muster_shm::{Header, INLINE_BYTES, Ticket};

use super::arrivals::{Arrival, Content, Kept};
use super::control::{Announcement, Control, EAGER, STREAM};
use super::eager::Landing;
use super::operations::{Receive, ReceivePhase};
use super::{ContextIndex, Drain, Engine, OperationId};
use crate::compression::{Compression, Declaration, Terms};
use crate::{ANY_SOURCE, ANY_TAG, ContextId, Datatype, RecvBuffer, Status, error};

/// The most packets that one poll takes: all that an inbox holds, but no endless flood.
const PACKETS_PER_POLL: usize = 512;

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
        if self.contexts[context].matcher.has_messages() {
            // SAFETY: `buffer` rests during the call.
            match self.receive_kept(context, unsafe { buffer.alias() }, source, tag) {
                Kept::Received(status) => return Some(status),
                Kept::Announced => return None,
                Kept::Nothing => {}
            }
        }
        let has_receives = self.contexts[context].matcher.has_receives();
        if has_receives || self.partial.is_some() || !self.congested.is_empty() {
            return None;
        }
        if self.remote.is_started() {
            spins = if self.remote.is_busy { 0 } else { spins / 16 };
        }
        while !self.inbox.has_packet() {
            spins = spins.checked_sub(1)?;
            std::hint::spin_loop();
        }
        let (header, length) = self.inbox.pop_if(
            self.doorbell,
            #[inline(always)]
            |packet| {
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
                Some((header, packet.payload.len()))
            },
        )?;
        let Header { source, tag, .. } = header;
        Some(receive_status(source, tag, length, buffer.len()))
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
        let offer = match &arrival.content {
            Content::Announced(announcement) => (*announcement, Declaration::PLAIN),
            Content::Declared(offer) => **offer,
            _ => return Posted::Done(arrival.store_in(&mut buffer).expect("the data is here")),
        };
        self.receive_announced(buffer, (arrival.source, arrival.tag), offer, terms)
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

    #[inline(never)]
    pub(super) fn drain_inbox(&mut self, drain: Drain) {
        // Until something has come that a wait could be for, there is no reason to stop.
        let mut has_news = self.land_short_messages(PACKETS_PER_POLL);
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
                        let is_long = packet.payload.len() > INLINE_BYTES;
                        if drain == Drain::Lazily && (has_news || is_long && count > 0) {
                            return;
                        }
                        landing.set_aside(&packet);
                        self.inbox.pop(self.doorbell);
                        self.mind_the_limit(None);
                        continue;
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
            has_news = true;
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
            Control::Swamped { sender, is_swamped } => {
                let peer = self.peers.find_or_connect(self.job, sender);
                self.peers[peer].is_swamped = is_swamped;
            }
        }
    }
}
