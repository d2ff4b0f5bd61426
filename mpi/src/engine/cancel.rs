//! Cancelling (MPI-5.0 section 3.8.4). A message that has left is recalled from its receiver.

use muster_shm::{Header, Ticket};

use super::control::{Control, EAGER};
use super::operations::{ReceivePhase, Send, SendPhase};
use super::peers::Outgoing;
use super::{Engine, OperationId, PeerId};
use crate::{ProcessId, SendBuffer, Status};

/// All that is needed to recall an eager message. The engine itself keeps nothing of one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Receipt {
    context: u64,
    source: u32,
    peer: PeerId,
    ticket: Ticket,
}

impl Receipt {
    #[inline]
    pub(super) fn new(peer: PeerId, envelope: Header, ticket: Ticket) -> Self {
        Self {
            context: envelope.context,
            source: envelope.source,
            peer,
            ticket,
        }
    }
}

impl Engine {
    pub fn has_receipt(&mut self, id: OperationId) -> bool {
        self.operations.receipt(id).is_some()
    }

    /// Tries to cancel an operation. Returns the operation whose status tells the outcome.
    pub fn cancel(&mut self, id: OperationId) -> OperationId {
        self.sleepers.stir_if(true);
        if let Some(receipt) = self.operations.receipt(id) {
            self.operations.collect(id);
            return self.recall_eager(receipt);
        }
        if let Some(send) = self.operations.send(id) {
            match send.phase {
                SendPhase::Queued(_) => self.operations.complete(id, Status::of_cancellation()),
                SendPhase::Announced(ticket) => {
                    send.phase = SendPhase::Recalled { was_eager: false };
                    let (peer, envelope) = (send.peer, send.envelope);
                    self.recall(id, peer, envelope, ticket);
                }
                SendPhase::Unflushed => {
                    // Only an eager send has a receipt. Any other has been matched already.
                    let unflushed = &mut self.peers[send.peer].unflushed;
                    let is_it = |entry: &mut (_, Option<_>)| entry.0 == id && entry.1.is_some();
                    let found = unflushed.extract_if(.., is_it).next();
                    if let Some((_, Some(receipt))) = found {
                        send.phase = SendPhase::Recalled { was_eager: true };
                        let envelope = send.envelope;
                        self.recall(id, receipt.peer, envelope, receipt.ticket);
                    }
                }
                SendPhase::Recalled { .. }
                | SendPhase::Streaming { .. }
                | SendPhase::Encoding { .. } => {}
            }
        } else if let Some(receive) = self.operations.receive(id)
            && let ReceivePhase::Posted { context, source } = receive.phase
        {
            let matcher = &mut self.contexts[context].matcher;
            if matcher.withdraw_receive(source, |other| *other == id) {
                self.operations.complete(id, Status::of_cancellation());
                self.contexts.tidy(context);
            }
        }
        id
    }

    /// Tries to cancel a send that is over. Returns an operation that stands for it.
    pub fn recall_eager(&mut self, receipt: Receipt) -> OperationId {
        let envelope = Header {
            kind: EAGER,
            context: receipt.context,
            source: receipt.source,
            tag: 0,
        };
        let id = self.operations.add_send(Send {
            buffer: SendBuffer::from_bytes(&[]),
            peer: receipt.peer,
            envelope,
            phase: SendPhase::Recalled { was_eager: true },
        });
        self.recall(id, receipt.peer, envelope, receipt.ticket);
        id
    }

    fn recall(&mut self, send: OperationId, peer: PeerId, envelope: Header, ticket: Ticket) {
        let sender = self.job.me();
        let recall = Control::Recall {
            sender,
            send,
            ticket,
        };
        self.enqueue(peer, Outgoing::Control(envelope, recall));
    }

    pub(super) fn answer_recall(
        &mut self,
        envelope: Header,
        ticket: Ticket,
        sender: ProcessId,
        send: OperationId,
    ) {
        let withdrawn = self.contexts.find(envelope.context).and_then(|context| {
            let matcher = &mut self.contexts[context].matcher;
            let found = matcher.withdraw_message(envelope.source, |kept| kept.ticket == ticket);
            self.contexts.tidy(context);
            found
        });
        let dropped = withdrawn.inspect(|it| self.count_out(it)).is_some();
        let peer = self.peers.find_or_connect(self.job, sender);
        self.reply(peer, Control::RecallAnswer { send, dropped });
    }

    pub(super) fn end_recall(&mut self, id: OperationId, dropped: bool) {
        let Some(send) = self.operations.send(id) else {
            return;
        };
        if dropped {
            self.operations.complete(id, Status::of_cancellation());
        } else if let SendPhase::Recalled { was_eager: true } = send.phase {
            self.operations.complete(id, Status::empty());
        }
    }
}
