//! Compressed messages. They are announced and accepted like other long ones, and then streamed as
//! frames. What a send or a posted receive needs for that is kept apart, so that others carry none
//! of it.

use muster_shm::Header;
use rustc_hash::FxHashMap;

use super::control::{Announcement, Control, STREAM};
use super::operations::{Operations, SendPhase};
use super::{ContextIndex, Destination, Engine, OperationId, PeerId, Posted, SendMode};
use crate::compression::{self, Compression, Declaration, Decoder, Encoder, Terms};
use crate::{Error, ProcessId, RecvBuffer, Result, SendBuffer, Status};

#[derive(Default)]
pub(super) struct Coders {
    encoders: FxHashMap<OperationId, Encoder>,
    /// The terms of posted receives that do not follow their context's setting.
    expected: FxHashMap<OperationId, Terms>,
}

/// An operation can end in many ways without a word to the table. So that is swept before it grows.
fn insert<T>(
    table: &mut FxHashMap<OperationId, T>,
    operations: &mut Operations,
    (id, value): (OperationId, T),
) {
    if table.len() == table.capacity() {
        table.retain(|id, _| operations.is_under_way(*id));
        table.reserve(table.len());
    }
    table.insert(id, value);
}

impl Coders {
    /// What send `id` declares, if compression applies to it.
    #[inline]
    pub fn declaration(&self, id: OperationId) -> Option<Declaration> {
        Some(self.encoders.get(&id)?.terms.declaration())
    }
}

/// The status of a receive that had been `matched`, and has got nothing of use.
#[cold]
pub(super) fn failed(matched: &Status, error: Error) -> Status {
    let mut status = Status::of_message(matched.source, matched.tag, 0);
    status.error = Some(error);
    status
}

impl Engine {
    /// Has the program's long messages in a context compressed from now on.
    pub fn set_compression(&mut self, context: ContextIndex, setting: Compression) {
        self.contexts.set_compression(context, setting);
    }

    /// Whether `terms` cover a message of `bytes` to or from `process`.
    fn covers(&self, terms: &Terms, process: ProcessId, bytes: usize) -> bool {
        bytes > terms.longest_plain
            && process != self.job.me()
            && (compression::reaches_own_node() || !self.job.shares_node(process))
    }

    /// Starts a send that is compressed if `terms` cover it.
    #[inline(never)]
    pub fn start_coded_send(
        &mut self,
        to: Destination<'_>,
        buffer: SendBuffer<'static>,
        mode: SendMode,
        terms: Terms,
    ) -> OperationId {
        if !self.covers(&terms, to.peers.process(to.rank), buffer.len()) {
            return self.start_plain_send(to, buffer, mode);
        }
        // It is announced however short it is. Its bytes are counted once their number is known.
        let (peer, id) = self.add_send(to, buffer, SendMode::Synchronous);
        self.peers[peer].traffic.messages += 1;
        let encoder = Encoder::new(terms);
        insert(
            &mut self.coders.encoders,
            &mut self.operations,
            (id, encoder),
        );
        self.enqueue(peer, super::peers::Outgoing::Message(id));
        id
    }

    /// Starts a receive with terms of its own.
    pub fn start_coded_receive(
        &mut self,
        context: ContextIndex,
        buffer: RecvBuffer<'static>,
        (source, tag): (i32, i32),
        terms: Terms,
    ) -> Posted {
        if let Some(arrival) = self.take_arrival(context, source, tag) {
            return self.receive_arrival(buffer, arrival, |_, _| Some(terms));
        }
        let id = self.post_receive(context, &buffer, source, tag);
        let id = id.expect("no message is here");
        insert(&mut self.coders.expected, &mut self.operations, (id, terms));
        Posted::Pending(id)
    }

    /// The terms of posted receive `id`, in a context that has `setting`.
    pub(super) fn take_terms(&mut self, id: OperationId, setting: Compression) -> Option<Terms> {
        let own = self.coders.expected.remove(&id);
        own.or_else(|| Terms::of_program(setting, self.operations.receive(id)?.buffer.datatype()))
    }

    /// Settles how a matched message will come: as frames if there is a decoder. If the two ends
    /// disagree, the sender is told.
    pub(super) fn agree(
        &mut self,
        peer: PeerId,
        announcement: Announcement,
        declared: Declaration,
        terms: Option<Terms>,
    ) -> Result<Option<Box<Decoder>>> {
        let Announcement {
            sender,
            send,
            bytes,
            ..
        } = announcement;
        let terms = terms.filter(|it| self.covers(it, sender, bytes));
        let ours = terms
            .as_ref()
            .map_or(Declaration::PLAIN, Terms::declaration);
        if ours.setting != declared.setting {
            self.reply(peer, Control::Refuse { send, ours });
            return Err(compression::conflict(declared.setting, ours.setting));
        }
        Ok(terms
            .and_then(|it| it.decoder(declared, bytes))
            .map(Box::new))
    }

    /// Fails send `id`, whose receiver has the setting `theirs`.
    #[cold]
    pub(super) fn end_refused_send(&mut self, id: OperationId, theirs: Compression) {
        let encoder = self.coders.encoders.remove(&id);
        let ours = encoder.map_or(Compression::Off, |it| it.terms.setting);
        if self.operations.send(id).is_some() {
            let error = compression::conflict(ours, theirs);
            self.operations.complete(id, Status::of_failure(error));
        }
    }

    /// Notes that send `id` goes as `bytes` plain bytes, whatever it has declared.
    #[inline]
    pub(super) fn go_plain(&mut self, id: OperationId, peer: PeerId, bytes: usize) {
        if !self.coders.encoders.is_empty() && self.coders.encoders.remove(&id).is_some() {
            self.peers[peer].traffic.bytes += bytes as u64;
        }
    }

    /// Writes the next frame of send `id`, and says whether it is the last. `None` if it has to wait.
    #[inline(never)]
    pub(super) fn write_frame(&mut self, peer: PeerId, id: OperationId) -> Option<bool> {
        let (encoder, send) = (
            self.coders.encoders.get_mut(&id)?,
            self.operations.send(id)?,
        );
        let SendPhase::Encoding { receive, end } = send.phase else {
            unreachable!("only accepted sends are encoded");
        };
        let header = Header {
            kind: STREAM,
            context: receive.0,
            ..send.envelope
        };
        let (peer, frame) = (&mut self.peers[peer], encoder.frame(&send.buffer));
        let means = (self.doorbell, &mut self.remote);
        (peer.link).write(
            means,
            header,
            &SendBuffer::from_bytes(frame),
            0..frame.len(),
        )?;
        let (frame_len, reached) = encoder.advance(&send.buffer);
        peer.traffic.bytes += frame_len as u64;
        if reached >= end {
            self.coders.encoders.remove(&id);
        }
        Some(reached >= end)
    }
}
