//! Eager messages as they come in, piece by piece: into their receive, or else aside.

use muster_shm::{Header, INLINE_BYTES, Packet, Ticket};

use super::OperationId;
use super::arrivals::Content;
use super::contexts::Contexts;
use super::operations::Operations;
use super::receive::{receive_status, unpack_fitting};

/// A message of which only the first pieces have come. Each inbox or link has one at most.
pub(super) enum Partial {
    Matched { receive: OperationId, offset: usize },
    Unmatched { ticket: Ticket, bytes: Vec<u8> },
}

/// The parts of the engine that an eager message touches.
pub(super) struct Landing<'a> {
    pub contexts: &'a mut Contexts,
    pub operations: &'a mut Operations,
    pub partial: &'a mut Option<Partial>,
}

impl Landing<'_> {
    /// Takes the packet if it continues a message or has a receive, and says whether it did.
    #[inline(always)]
    pub fn take_if_wanted(&mut self, packet: &Packet<'_>) -> bool {
        if self.partial.is_some() {
            self.take_further(packet);
        } else if let Some(id) = self.contexts.take_receive(packet.header) {
            self.store(id, 0, packet);
        } else {
            return false;
        }
        true
    }

    #[inline(always)]
    fn store(&mut self, id: OperationId, offset: usize, packet: &Packet<'_>) {
        if let Some(receive) = self.operations.receive(id) {
            unpack_fitting(&mut receive.buffer, offset, packet.payload);
            let capacity = receive.buffer.len();
            self.stored(
                id,
                offset + packet.payload.len(),
                capacity,
                packet.header,
                packet.continues,
            );
        }
    }

    #[inline(always)]
    fn stored(
        &mut self,
        receive: OperationId,
        offset: usize,
        capacity: usize,
        header: Header,
        continues: bool,
    ) {
        if continues {
            *self.partial = Some(Partial::Matched { receive, offset });
        } else {
            let status = receive_status(header.source, header.tag, offset, capacity);
            self.operations.complete(receive, status);
        }
    }

    /// Counts `length` bytes of the partial message that were read straight into its receive.
    pub fn placed(&mut self, header: Header, length: usize, continues: bool) {
        if let Some(Partial::Matched {
            receive: id,
            offset,
        }) = self.partial.take()
            && let Some(receive) = self.operations.receive(id)
        {
            let capacity = receive.buffer.len();
            self.stored(id, offset + length, capacity, header, continues);
        }
    }

    /// Keeps a copy of a packet that starts a message which nobody wants yet.
    #[inline(never)]
    pub fn set_aside(&mut self, packet: &Packet<'_>) {
        let payload = packet.payload;
        if packet.continues || payload.len() > INLINE_BYTES {
            return self.keep(packet, packet.ticket, payload.to_vec());
        }
        self.contexts
            .keep_short(packet.header, packet.ticket, payload);
    }

    fn keep(&mut self, last: &Packet<'_>, ticket: Ticket, bytes: Vec<u8>) {
        if last.continues {
            *self.partial = Some(Partial::Unmatched { ticket, bytes });
        } else {
            self.contexts
                .keep(last.header, ticket, Content::Long(bytes));
        }
    }

    #[inline(never)]
    fn take_further(&mut self, packet: &Packet<'_>) {
        match self.partial.take() {
            Some(Partial::Matched { receive, offset }) => self.store(receive, offset, packet),
            // The receive may have been posted since the last piece.
            Some(Partial::Unmatched { ticket, mut bytes }) => {
                match self.contexts.take_receive(packet.header) {
                    Some(id) => {
                        if let Some(receive) = self.operations.receive(id) {
                            unpack_fitting(&mut receive.buffer, 0, &bytes);
                        }
                        self.store(id, bytes.len(), packet);
                    }
                    None => {
                        bytes.extend_from_slice(packet.payload);
                        self.keep(packet, ticket, bytes);
                    }
                }
            }
            None => {}
        }
    }
}
