//! The letters of one-sided communication. Numbers are little-endian.
//!
//! ```text
//! a batch:    | window 8 | record | record | ...
//! its reply:  | window 8 | error code 4 | the bytes that the records fetched, in order
//!
//! a record:   | signal 1 |
//!             | bulk 1 | address 8 | length 8 |
//!             | put, get or update 1 | op 1 | type 2 | length 2 | stripes' length 2 | stripes | data |
//! a stripe:   | address 8 | length 2 |, and if the length's top bit is set | count 2 | step 8 |
//! ```

use std::ops::Range;

use muster_shm::MAX_BURST_BYTES;

use crate::datatype::Stripe;
use crate::window::LockKind;
use crate::window::place::PIECE;

/// No letter is longer, so that each arrives with no handshake.
pub(super) const LONGEST: usize = MAX_BURST_BYTES;
pub(super) const BATCH_HEADER: usize = 8;
pub(super) const REPLY_HEADER: usize = 12;
pub(super) const RECORD_HEADER: usize = 8;

const REPEATED: u16 = 1 << 15;
const _: () = assert!(PIECE < REPEATED as usize && 2 * PIECE + 256 < LONGEST);

/// A record that synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::window) enum Signal {
    Post,
    Complete,
    Lock(LockKind),
    Unlock(LockKind),
}

const SIGNALS: [Signal; 6] = [
    Signal::Post,
    Signal::Complete,
    Signal::Lock(LockKind::Shared),
    Signal::Lock(LockKind::Exclusive),
    Signal::Unlock(LockKind::Shared),
    Signal::Unlock(LockKind::Exclusive),
];

/// What a record does with the target's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Put,
    Get,
    Update,
    /// Updates, and fetches what was there.
    Exchange,
}

const VERBS: [Verb; 4] = [Verb::Put, Verb::Get, Verb::Update, Verb::Exchange];
const FIRST_VERB: u8 = 8;
const FIRST_BULK: u8 = 16;

impl Verb {
    pub fn fetches(self) -> bool {
        matches!(self, Self::Get | Self::Exchange)
    }
}

/// The start of a record that moves a piece of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Head {
    pub verb: Verb,
    /// For an update, the codes of its operation and of its elements' type.
    pub op: u8,
    pub element: u16,
    /// The packed bytes at the target.
    pub len: usize,
}

/// An update that compares and swaps has this for its operation, and both values for its data.
pub(super) const COMPARE_AND_SWAP: u8 = 0;

impl Head {
    /// The length of the record's data.
    pub fn data_len(&self) -> usize {
        match self.verb {
            Verb::Put => self.len,
            Verb::Get => 0,
            _ if self.op == COMPARE_AND_SWAP => 2 * self.len,
            _ if Some(self.op.into()) == crate::Op::NO_OP.code() => 0,
            _ => self.len,
        }
    }

    /// Writes the record, and gives the room for its data.
    pub fn encode<'a>(&self, stripes: &[u8], into: &'a mut Vec<u8>) -> &'a mut [u8] {
        into.extend([FIRST_VERB + self.verb as u8, self.op]);
        for number in [self.element, self.len as u16, stripes.len() as u16] {
            into.extend(number.to_le_bytes());
        }
        into.extend_from_slice(stripes);
        let start = into.len();
        into.resize(start + self.data_len(), 0);
        &mut into[start..]
    }
}

pub(super) fn encode_signal(signal: Signal, into: &mut Vec<u8>) {
    into.extend(
        SIGNALS
            .iter()
            .position(|it| *it == signal)
            .map(|at| at as u8),
    );
}

/// A put or get whose data is a message of its own.
pub(super) fn encode_bulk(verb: Verb, bytes: Range<usize>, into: &mut Vec<u8>) {
    into.push(FIRST_BULK + verb as u8);
    into.extend((bytes.start as u64).to_le_bytes());
    into.extend((bytes.len() as u64).to_le_bytes());
}

pub(super) fn encode_stripe(stripe: Stripe, into: &mut Vec<u8>) {
    into.extend((stripe.start as u64).to_le_bytes());
    if stripe.count == 1 {
        return into.extend((stripe.len as u16).to_le_bytes());
    }
    into.extend((stripe.len as u16 | REPEATED).to_le_bytes());
    into.extend((stripe.count as u16).to_le_bytes());
    into.extend((stripe.step as i64).to_le_bytes());
}

/// Bytes that are still to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reader<'a>(pub &'a [u8]);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Record<'a> {
    Signal(Signal),
    Bulk(Verb, Range<usize>),
    /// With its stripes and its data.
    Piece(Head, Reader<'a>, &'a [u8]),
}

impl<'a> Reader<'a> {
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn word(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn short(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn record(&mut self) -> Option<Record<'a>> {
        let [kind] = self.array()?;
        let verb = |first: u8| VERBS.get(usize::from(kind - first)).copied();
        if kind < FIRST_VERB {
            return Some(Record::Signal(*SIGNALS.get(usize::from(kind))?));
        }
        if kind >= FIRST_BULK {
            let (start, len) = (self.word()? as usize, self.word()? as usize);
            let bytes = start..start.checked_add(len)?;
            return Some(Record::Bulk(verb(FIRST_BULK)?, bytes));
        }
        let head = Head {
            verb: verb(FIRST_VERB)?,
            op: self.array::<1>()?[0],
            element: self.short()?,
            len: self.short()?.into(),
        };
        let stripes_len = usize::from(self.short()?);
        let stripes = Reader(self.0.split_off(..stripes_len)?);
        let data = self.0.split_off(..head.data_len())?;
        Some(Record::Piece(head, stripes, data))
    }

    pub fn stripes(mut self) -> impl Iterator<Item = Stripe> {
        std::iter::from_fn(move || {
            let (start, len) = (self.word()? as usize, self.short()?);
            let mut stripe = Stripe::single(start, (len & !REPEATED).into());
            if len & REPEATED != 0 {
                stripe.count = self.short().filter(|&count| count > 0)?.into();
                stripe.step = self.word()? as isize;
            }
            Some(stripe)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promised_records_are_read_as_written_and_none_is_read_from_a_part() {
        let stripes = [
            Stripe::single(0x7000_0000_1000, 6),
            Stripe {
                start: 0x2000,
                len: 2,
                count: 3,
                step: -40,
            },
        ];
        let head = Head {
            verb: Verb::Exchange,
            op: 0x21,
            element: 0x209,
            len: 12,
        };
        let (mut places, mut bytes) = (Vec::new(), Vec::new());
        (stripes.iter()).for_each(|stripe| encode_stripe(*stripe, &mut places));
        head.encode(&places, &mut bytes).fill(7);
        assert!((0..bytes.len()).all(|len| Reader(&bytes[..len]).record().is_none()));
        encode_bulk(Verb::Get, 5..1 << 40, &mut bytes);
        (SIGNALS.iter()).for_each(|signal| encode_signal(*signal, &mut bytes));
        fuzz::pin_bytes(muster_shm::PROTOCOL, "window-records", [&bytes]);

        let mut reader = Reader(&bytes);
        let piece = Record::Piece(head, Reader(&places), &[7; 12]);
        let expected = [piece, Record::Bulk(Verb::Get, 5..1 << 40)].into_iter();
        assert!(
            std::iter::from_fn(|| reader.record()).eq(expected.chain(SIGNALS.map(Record::Signal)))
        );
        assert!(Reader(&places).stripes().eq(stripes));
    }

    #[test]
    fn fuzz_batches() {
        let stripes = [&[1; 8][..], &[2, 0], &[3; 8], &[2, 0x80, 3, 0], &[4; 8]].concat();
        let mut sample = vec![2];
        encode_bulk(Verb::Get, 5..1 << 40, &mut sample);
        for verb in VERBS {
            let (op, element, len) = (COMPARE_AND_SWAP, 0x209, 8);
            Head {
                verb,
                op,
                element,
                len,
            }
            .encode(&stripes, &mut sample);
        }
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let (mut reader, mut again) = (Reader(bytes), Vec::new());
            while !reader.0.is_empty() {
                match reader.record()? {
                    Record::Signal(signal) => encode_signal(signal, &mut again),
                    Record::Bulk(verb, bytes) => encode_bulk(verb, bytes, &mut again),
                    Record::Piece(head, stripes, data) => {
                        assert!(stripes.stripes().all(|stripe| stripe.count > 0));
                        head.encode(stripes.0, &mut again).copy_from_slice(data);
                    }
                }
            }
            assert_eq!(again, bytes);
            Some(())
        });
    }
}
