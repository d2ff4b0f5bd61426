//! The commonest cases of short messages, in code that calls nothing and so stays in registers.
//!
//! Each does all its work, or changes nothing and gives `None`. The general code then takes over.

use muster_shm::{INLINE_BYTES, Packet, copy_short};

use super::control::EAGER;
use super::operations::{Receive, ReceivePhase};
use super::{ContextIndex, Destination, Engine, OperationId, Receipt};
use crate::{RecvBuffer, Status};

impl Engine {
    /// A standard send, to a rank on this node that has been sent to before.
    #[inline(always)]
    pub fn send_short(&mut self, to: Destination<'_>, bytes: &[u8]) -> Option<Receipt> {
        let id = (*self.contexts[to.context].routes.get(to.rank)?)?;
        let peer = &mut self.peers[id];
        let ticket = peer.clear_outlet()?.write_at_once(to.envelope(), bytes)?;
        peer.traffic.count(bytes.len());
        Some(Receipt::new(id, to.envelope(), ticket))
    }

    /// Like [`Self::post_receive`], in a context that keeps no message.
    #[inline(always)]
    pub fn post_receive_at_once(
        &mut self,
        context: ContextIndex,
        buffer: &RecvBuffer<'static>,
        source: i32,
        tag: i32,
    ) -> Option<OperationId> {
        let operations = &mut self.operations;
        let receive = move || Receive {
            // SAFETY: the memory lives for ever, and the caller drops its own buffer on success.
            buffer: unsafe { buffer.alias() },
            phase: ReceivePhase::Posted { context, source },
        };
        self.contexts[context].matcher.add_receive_at_once(
            source,
            tag,
            #[inline(always)]
            move || operations.add_receive_at_once(receive),
        )
    }

    /// Takes up to `most` packets from the inbox, while each is a short message for the oldest
    /// receive from its source. Says whether there were any.
    #[inline(never)]
    pub(super) fn land_short_messages(&mut self, most: usize) -> bool {
        let mut count = 0;
        while self.partial.is_none() && count < most && self.land_short_message().is_some() {
            count += 1;
        }
        count > 0
    }

    #[inline(always)]
    fn land_short_message(&mut self) -> Option<()> {
        let (contexts, operations) = (&mut self.contexts, &mut self.operations);
        self.inbox.pop_if(
            self.doorbell,
            #[inline(always)]
            |packet| {
                let Packet {
                    header, payload, ..
                } = packet;
                if header.kind != EAGER || payload.len() > INLINE_BYTES {
                    return None;
                }
                let (source, tag) = (header.source, header.tag);
                contexts
                    .latest_matcher(header.context)?
                    .take_receive_at_once(
                        source,
                        tag,
                        #[inline(always)]
                        |&id| {
                            operations.complete_plain_receive(
                                id,
                                #[inline(always)]
                                |room| {
                                    copy_short(payload, room.get_mut(..payload.len())?);
                                    Some(Status::of_message(
                                        source.cast_signed(),
                                        tag,
                                        payload.len(),
                                    ))
                                },
                            )
                        },
                    )
            },
        )
    }
}
