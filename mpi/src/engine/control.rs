//! The kinds of packet, and the encoding of those that carry no user data.

use muster_shm::{INLINE_BYTES, Ticket};

use super::OperationId;
use crate::compression::Declaration;
use crate::{ProcessId, WorldId};

/// A whole message.
pub(super) const EAGER: u8 = 0;
/// The next part of an accepted message. The header's context is the receive's id.
pub(super) const STREAM: u8 = 1;
const ANNOUNCE: u8 = 2;
const ACCEPT: u8 = 3;
const FETCHED: u8 = 4;
const RECALL: u8 = 5;
const RECALL_ANSWER: u8 = 6;
const DECLARE: u8 = 7;
const REFUSE: u8 = 8;
const SWAMPED: u8 = 9;
const FAREWELL: u8 = 15;

/// Stands for a message whose data is still with the sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Announcement {
    pub sender: ProcessId,
    pub send: OperationId,
    pub bytes: usize,
    /// Where the data lies in the sender's memory, or 0 if it is not in one piece.
    pub address: u64,
}

/// `Announce`, `Declare` and `Recall` travel under the message's envelope; the others ignore theirs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Control {
    Announce(Announcement),
    /// Announces a message to which compression applies. It has no address.
    Declare(Announcement, Declaration),
    /// The message is matched: stream its first `bytes`.
    Accept {
        send: OperationId,
        receive: OperationId,
        bytes: usize,
        as_frames: bool,
    },
    /// The message is matched, but its receiver has another setting for compression.
    Refuse {
        send: OperationId,
        ours: Declaration,
    },
    /// The receiver has fetched what was missing: stop streaming.
    Fetched {
        send: OperationId,
    },
    /// Drop the message that came with `ticket`, if it is unmatched.
    Recall {
        sender: ProcessId,
        send: OperationId,
        ticket: Ticket,
    },
    RecallAnswer {
        send: OperationId,
        dropped: bool,
    },
    /// The sender keeps too many messages, so only announce any more; or it no longer does.
    Swamped {
        sender: ProcessId,
        is_swamped: bool,
    },
    /// The sender has ended its last session, for the `count`th time, and may now exit.
    Farewell {
        sender: ProcessId,
        count: u32,
    },
}

impl Control {
    /// The packet's kind and payload.
    pub(crate) fn encode(self) -> (u8, [u8; INLINE_BYTES]) {
        let (kind, words) = match self {
            Self::Announce(Announcement {
                sender: ProcessId { world, rank },
                send,
                bytes,
                address,
            }) => (
                ANNOUNCE,
                [send.0, bytes as u64, address, world.0, rank.into()],
            ),
            Self::Declare(
                Announcement {
                    sender,
                    send,
                    bytes,
                    ..
                },
                declared,
            ) => {
                let (kinds, parameter) = declared.to_wire();
                let last = u64::from(kinds) << 32 | u64::from(sender.rank);
                (
                    DECLARE,
                    [send.0, bytes as u64, parameter, sender.world.0, last],
                )
            }
            Self::Accept {
                send,
                receive,
                bytes,
                as_frames,
            } => (
                ACCEPT,
                [send.0, bytes as u64, receive.0, as_frames.into(), 0],
            ),
            Self::Refuse { send, ours } => {
                let (kinds, parameter) = ours.to_wire();
                (REFUSE, [send.0, kinds.into(), parameter, 0, 0])
            }
            Self::Fetched { send } => (FETCHED, [send.0, 0, 0, 0, 0]),
            Self::Recall {
                sender: ProcessId { world, rank },
                send,
                ticket,
            } => (RECALL, [send.0, ticket.into(), 0, world.0, rank.into()]),
            Self::RecallAnswer { send, dropped } => {
                (RECALL_ANSWER, [send.0, dropped.into(), 0, 0, 0])
            }
            Self::Swamped {
                sender: ProcessId { world, rank },
                is_swamped,
            } => (SWAMPED, [0, is_swamped.into(), 0, world.0, rank.into()]),
            Self::Farewell {
                sender: ProcessId { world, rank },
                count,
            } => (FAREWELL, [0, count.into(), 0, world.0, rank.into()]),
        };
        let mut payload = [0; INLINE_BYTES];
        payload.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        (kind, payload)
    }

    pub(crate) fn decode(kind: u8, payload: &[u8]) -> Option<Self> {
        let words: [[u8; 8]; 5] = payload.as_chunks().0.try_into().ok()?;
        let [send, first, second, world, rank] = words.map(u64::from_le_bytes);
        let send = OperationId(send);
        let sender = ProcessId {
            world: WorldId(world),
            rank: rank as u32,
        };
        Some(match kind {
            ANNOUNCE => Self::Announce(Announcement {
                sender,
                send,
                bytes: first as usize,
                address: second,
            }),
            DECLARE => Self::Declare(
                Announcement {
                    sender,
                    send,
                    bytes: first as usize,
                    address: 0,
                },
                Declaration::from_wire((rank >> 32) as u16, second)?,
            ),
            REFUSE => Self::Refuse {
                send,
                ours: Declaration::from_wire(first as u16, second)?,
            },
            ACCEPT => Self::Accept {
                send,
                receive: OperationId(second),
                bytes: first as usize,
                as_frames: world != 0,
            },
            FETCHED => Self::Fetched { send },
            RECALL => Self::Recall {
                sender,
                send,
                ticket: first as Ticket,
            },
            RECALL_ANSWER => Self::RecallAnswer {
                send,
                dropped: first != 0,
            },
            SWAMPED => Self::Swamped {
                sender,
                is_swamped: first != 0,
            },
            FAREWELL => Self::Farewell {
                sender,
                count: first as u32,
            },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promised_control_packets_survive_encoding() {
        let (send, receive) = (OperationId(1 << 40 | 7), OperationId(u64::MAX));
        let (world, rank, bytes, ticket) = (WorldId(u64::MAX - 1), u32::MAX, 5 << 32, u32::MAX - 2);
        let sender = ProcessId { world, rank };
        let address = 0x7fff_1234_5678;
        let dropped = true;
        let ours = Declaration {
            setting: crate::compression::Compression::SzAccuracy(1e-3),
            element: crate::compression::Element::Double,
        };
        let mut packets = vec![vec![EAGER, STREAM]];
        for control in [
            Control::Announce(Announcement {
                sender,
                send,
                bytes,
                address,
            }),
            Control::Accept {
                send,
                receive,
                bytes,
                as_frames: true,
            },
            Control::Declare(
                Announcement {
                    sender,
                    send,
                    bytes,
                    address: 0,
                },
                ours,
            ),
            Control::Refuse { send, ours },
            Control::Fetched { send },
            Control::Recall {
                sender,
                send,
                ticket,
            },
            Control::RecallAnswer { send, dropped },
            Control::Swamped {
                sender,
                is_swamped: true,
            },
            Control::Farewell { sender, count: 3 },
        ] {
            let (kind, payload) = control.encode();
            assert_eq!(Control::decode(kind, &payload), Some(control));
            packets.push([&[kind][..], &payload].concat());
        }
        fuzz::pin_bytes(muster_shm::PROTOCOL, "control-packets", packets);
    }

    #[test]
    fn fuzz_control_packets() {
        let samples = [ANNOUNCE, ACCEPT, RECALL, DECLARE, REFUSE, FAREWELL];
        let mut payload = [0; INLINE_BYTES];
        // Where a refusal and a declaration have the size of an element.
        (payload[9], payload[37]) = (4, 8);
        let samples = samples.map(|kind| [&[kind][..], &payload].concat());
        fuzz::Fuzzer::new(samples).bytes(|bytes| {
            let (&kind, payload) = bytes.split_first()?;
            let control = Control::decode(kind, payload)?;
            let (kind, payload) = control.encode();
            assert_eq!(Control::decode(kind, &payload), Some(control));
            Some(())
        });
    }
}
