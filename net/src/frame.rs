//! Packets in a stream of bytes. No I/O.
//!
//! ```text
//! | length 4 | kind 1 | check 3 | context 8 | source 4 | tag 4 | padding 0 or 40 | payload |
//! ```
//!
//! The check bytes are the low bytes of the packet's ticket, so a stream that has lost its place
//! is noticed rather than misread.

use crate::{Header, LinkId, Piece, Sink, Ticket, WHOLE_BYTES};

pub(crate) const HEADER_BYTES: usize = 24;

/// The longest payload of a frame.
pub(crate) const MAX_PAYLOAD: usize = 1 << 20;

/// A longer payload starts a whole cache line into its frame. Some processors copy three times
/// slower when the kernel's buffer is a few bytes ahead of a page-aligned source.
pub(crate) const SHORT_PAYLOAD: usize = 2048;

/// The bytes before a payload of `length`.
pub(crate) fn prefix_bytes(length: usize) -> usize {
    if length > SHORT_PAYLOAD {
        64
    } else {
        HEADER_BYTES
    }
}

pub(crate) fn encode_header(header: Header, ticket: Ticket, length: usize) -> [u8; HEADER_BYTES] {
    let first = length as u64 | u64::from(header.kind) << 32 | u64::from(ticket) << 40;
    let last = u64::from(header.source) | u64::from(header.tag.cast_unsigned()) << 32;
    let mut bytes = [0; HEADER_BYTES];
    bytes.copy_from_slice(
        [first, header.context, last]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    bytes
}

pub(crate) fn decode_header(bytes: &[u8; HEADER_BYTES], ticket: Ticket) -> Option<(Header, usize)> {
    let [first, context, last] = [0, 1, 2].map(|at| u64::from_le_bytes(bytes.as_chunks().0[at]));
    let header = Header {
        kind: (first >> 32) as u8,
        context,
        source: last as u32,
        tag: (last >> 32) as i32,
    };
    let length = first as u32 as usize;
    let is_in_place = first >> 40 == u64::from(ticket) & 0xff_ffff;
    (is_in_place && length <= MAX_PAYLOAD).then_some((header, length))
}

/// The stream does not hold frames.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Garbled;

/// Cuts the bytes of one link into pieces for a [`Sink`].
#[derive(Debug)]
pub(crate) struct Reader {
    link: LinkId,
    ticket: Ticket,
    /// The start of a frame, too short to hand on.
    held: Vec<u8>,
    /// The frame of which a piece has been delivered, and the bytes still to come.
    open: Option<(Header, usize)>,
}

impl Reader {
    pub fn new(link: LinkId) -> Self {
        Self {
            link,
            ticket: 0,
            held: Vec::new(),
            open: None,
        }
    }

    pub fn is_between_frames(&self) -> bool {
        self.open.is_none() && self.held.is_empty()
    }

    /// The frame whose payload comes next in the stream, and how much of it does.
    pub fn open_frame(&self) -> Option<(Header, usize)> {
        self.open
    }

    /// Counts `length` more bytes of a frame that had `left` to come.
    fn advance(&mut self, header: Header, left: usize, length: usize) -> Piece {
        let piece = Piece {
            link: self.link,
            header,
            ticket: self.ticket,
            continues: length < left,
        };
        self.open = piece.continues.then_some((header, left - length));
        self.ticket = self.ticket.wrapping_add((!piece.continues).into());
        piece
    }

    /// Counts bytes of the open frame that were read straight into their place.
    pub fn placed(&mut self, length: usize, sink: &mut dyn Sink) {
        if let Some((header, left)) = self.open {
            sink.placed(self.advance(header, left, length), length);
        }
    }

    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn Sink) -> Result<(), Garbled> {
        if self.held.is_empty() {
            let rest = self.cut(bytes, sink)?;
            self.held.extend_from_slice(rest);
        } else {
            let mut joined = std::mem::take(&mut self.held);
            joined.extend_from_slice(bytes);
            self.held = self.cut(&joined, sink)?.to_vec();
        }
        Ok(())
    }

    /// Delivers all that can be, and returns the rest.
    fn cut<'a>(&mut self, mut bytes: &'a [u8], sink: &mut dyn Sink) -> Result<&'a [u8], Garbled> {
        while !bytes.is_empty() {
            let (header, left, rest) = match (self.open, bytes.split_first_chunk()) {
                (Some((header, left)), _) => (header, left, bytes),
                (None, None) => break,
                (None, Some((start, rest))) => {
                    let (header, length) = decode_header(start, self.ticket).ok_or(Garbled)?;
                    let padding = prefix_bytes(length) - HEADER_BYTES;
                    if rest.len() < padding + length.min(WHOLE_BYTES) {
                        break;
                    }
                    (header, length, &rest[padding..])
                }
            };
            let part;
            (part, bytes) = rest.split_at(left.min(rest.len()));
            sink.deliver(self.advance(header, left, part.len()), part);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recorder::{Recorder, header, pattern};

    const LENGTHS: [usize; 9] = [0, 1, 40, 41, 0, 0, 300, 2049, 39];

    fn stream() -> Vec<u8> {
        let frame = |(number, length): (u32, usize)| {
            let start = encode_header(header(number), number, length);
            let padding = vec![0; prefix_bytes(length) - HEADER_BYTES];
            [&start[..], &padding, &pattern(number, length)].concat()
        };
        (0..).zip(LENGTHS).flat_map(frame).collect()
    }

    #[test]
    fn frames_come_out_the_same_however_the_stream_is_cut() {
        let expected = (0..)
            .zip(LENGTHS)
            .map(|(n, length)| (header(n), pattern(n, length)));
        let expected: Vec<_> = expected.collect();
        for size in 1..=stream().len() {
            let (mut reader, mut sink) = (Reader::new(LinkId(0)), Recorder::default());
            for chunk in stream().chunks(size) {
                reader.feed(chunk, &mut sink).unwrap();
            }
            assert_eq!(sink.packets, expected);
            assert!(reader.is_between_frames());
        }
    }

    #[test]
    fn a_stream_that_has_lost_a_byte_is_refused() {
        let mut bytes = stream();
        bytes.remove(30);
        let result = Reader::new(LinkId(0)).feed(&bytes, &mut Recorder::default());
        assert_eq!(result, Err(Garbled));
    }

    #[test]
    fn fuzz_streams() {
        fuzz::Fuzzer::new([stream()]).bytes(|bytes| {
            let [whole, cut] = [usize::MAX, 37].map(|size| {
                let (mut reader, mut sink) = (Reader::new(LinkId(0)), Recorder::default());
                let mut chunks = bytes.chunks(size);
                let outcome = chunks.try_for_each(|chunk| reader.feed(chunk, &mut sink));
                (outcome, sink.packets)
            });
            assert_eq!(whole, cut);
            whole.0.ok()
        });
    }

    #[test]
    fn promised_frames_keep_their_bytes() {
        let start = |length| {
            let mut start = encode_header(header(5), 6, length).to_vec();
            start.resize(prefix_bytes(length), 0);
            start
        };
        fuzz::pin_bytes(muster_shm::PROTOCOL, "frames", [0, 41, 2049].map(start));
    }
}
