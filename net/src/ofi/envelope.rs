//! A packet as one datagram, and the way back into order. No I/O.
//!
//! ```text
//! | world 8 | rank 4 | number 8 | frame header 24 | seal 16 | payload |
//! ```
//!
//! The seal is a keyed hash of all before it, under the receiver's key. Each sender numbers its
//! packets from 0, so a recorded one is of no use, and one that has overtaken another can wait.

use std::collections::BTreeMap;

use siphasher::sip128::SipHasher24;

use crate::{Header, Identity, Key, Ticket, frame};

pub(super) const MAX_PAYLOAD: usize = 64 << 10;
const SEALED_BYTES: usize = 20 + frame::HEADER_BYTES;
pub(super) const ENVELOPE_BYTES: usize = SEALED_BYTES + 16;
pub(super) const MAX_MESSAGE_BYTES: usize = ENVELOPE_BYTES + MAX_PAYLOAD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Envelope {
    pub sender: Identity,
    pub number: u64,
    pub header: Header,
}

fn seal_of(key: &Key, sealed: &[u8]) -> u128 {
    SipHasher24::new_with_key(key).hash(sealed).as_u128()
}

impl Envelope {
    pub fn ticket(&self) -> Ticket {
        self.number as Ticket
    }

    /// Fills in the start of `message`, which ends with the payload.
    pub fn seal(&self, key: &Key, message: &mut [u8]) {
        let frame =
            frame::encode_header(self.header, self.ticket(), message.len() - ENVELOPE_BYTES);
        let (sealed, seal) = message[..ENVELOPE_BYTES].split_at_mut(SEALED_BYTES);
        sealed[..8].copy_from_slice(&self.sender.world.to_le_bytes());
        sealed[8..12].copy_from_slice(&self.sender.rank.to_le_bytes());
        sealed[12..20].copy_from_slice(&self.number.to_le_bytes());
        sealed[20..].copy_from_slice(&frame);
        seal.copy_from_slice(&seal_of(key, sealed).to_le_bytes());
    }

    /// The envelope and the payload, if the message is whole and its sender has the key.
    pub fn open<'a>(key: &Key, message: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (sealed, rest) = message.split_at_checked(SEALED_BYTES)?;
        let (seal, payload) = rest.split_first_chunk()?;
        if u128::from_le_bytes(*seal) != seal_of(key, sealed) {
            return None;
        }
        let (world, rest) = sealed.split_first_chunk()?;
        let (rank, rest) = rest.split_first_chunk()?;
        let (number, rest) = rest.split_first_chunk()?;
        let (world, rank) = (u64::from_le_bytes(*world), u32::from_le_bytes(*rank));
        let (sender, number) = (Identity { world, rank }, u64::from_le_bytes(*number));
        let (header, length) = frame::decode_header(rest.first_chunk()?, number as Ticket)?;
        (length == payload.len()).then_some((
            Self {
                sender,
                number,
                header,
            },
            payload,
        ))
    }
}

/// Puts one sender's packets in order. A provider matches them in order, but a short one may
/// still complete before a long one.
#[derive(Debug, Default)]
pub(super) struct Sorter {
    next: u64,
    early: BTreeMap<u64, (Envelope, Vec<u8>)>,
}

impl Sorter {
    pub fn feed(
        &mut self,
        envelope: Envelope,
        payload: &[u8],
        mut deliver: impl FnMut(Envelope, &[u8]),
    ) {
        if envelope.number > self.next {
            let place = self.early.entry(envelope.number);
            place.or_insert_with(|| (envelope, payload.to_vec()));
        } else if envelope.number == self.next {
            deliver(envelope, payload);
            self.next += 1;
            while let Some((envelope, payload)) = self.early.remove(&self.next) {
                deliver(envelope, &payload);
                self.next += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recorder::{header, pattern};

    const KEY: Key = [9; 16];

    fn envelope(number: u64) -> Envelope {
        let sender = Identity { world: 7, rank: 3 };
        Envelope {
            sender,
            number,
            header: header(5),
        }
    }

    fn message(number: u64) -> Vec<u8> {
        let mut message = [vec![0; ENVELOPE_BYTES], pattern(1, 30)].concat();
        envelope(number).seal(&KEY, &mut message);
        message
    }

    #[test]
    fn a_message_opens_with_its_key_alone_and_does_not_hold_it() {
        for number in [0, 1 << 40 | 6] {
            let message = message(number);
            let expected = Some((envelope(number), &pattern(1, 30)[..]));
            assert_eq!(Envelope::open(&KEY, &message), expected);
            assert_eq!(Envelope::open(&[8; 16], &message), None);
            assert!(!message.windows(KEY.len()).any(|part| part == KEY));
        }
    }

    #[test]
    fn a_changed_envelope_or_length_is_refused() {
        let message = message(4);
        for bit in 0..ENVELOPE_BYTES * 8 {
            let mut garbled = message.clone();
            garbled[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(Envelope::open(&KEY, &garbled), None);
        }
        for length in 0..message.len() {
            assert_eq!(Envelope::open(&KEY, &message[..length]), None);
        }
        assert_eq!(Envelope::open(&KEY, &[&message[..], &[0]].concat()), None);
    }

    #[test]
    fn packets_come_out_in_order_and_once() {
        let (mut sorter, mut seen) = (Sorter::default(), Vec::new());
        for number in [2, 0, 0, 4, 2, 1, 3, 1, 5] {
            sorter.feed(envelope(number.into()), &[number], |envelope, payload| {
                seen.push((envelope.number, payload[0]));
            });
        }
        assert_eq!(seen, [(0, 0), (1, 1), (2, 2), (3, 3), (4, 4), (5, 5)]);
        assert!(sorter.early.is_empty());
    }

    /// With its seal mended, a wrong message reaches what lies behind that.
    #[test]
    fn fuzz_envelopes() {
        fuzz::Fuzzer::new([message(4)]).bytes(|bytes| {
            let mut message = bytes.to_vec();
            let seal = seal_of(&KEY, bytes.get(..SEALED_BYTES)?).to_le_bytes();
            message
                .get_mut(SEALED_BYTES..ENVELOPE_BYTES)?
                .copy_from_slice(&seal);
            let (envelope, payload) = Envelope::open(&KEY, &message)?;
            let mut again = [&[0; ENVELOPE_BYTES], payload].concat();
            envelope.seal(&KEY, &mut again);
            assert_eq!(again, message);
            Some(())
        });
    }

    #[test]
    fn promised_envelopes_keep_their_bytes() {
        fuzz::pin_bytes(muster_shm::PROTOCOL, "envelopes", [message(4)]);
    }
}
