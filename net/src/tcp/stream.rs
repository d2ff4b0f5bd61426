//! An open link: frames in and out of one socket.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::time::Duration;

use socket2::Socket;

use super::sys;
use crate::frame::{HEADER_BYTES, Reader, SHORT_PAYLOAD, encode_header, prefix_bytes};
use crate::{Closure, Header, LinkId, Payload, Sink, Ticket};

/// A read between frames is this short, so that most of a long payload goes straight to its place.
const FIRST_READ_BYTES: usize = 8 << 10;

/// The buffer that all links share, for reading and for packing.
pub(super) const SCRATCH_BYTES: usize = 128 << 10;

/// One link may make this many reads in a row before the others have a turn.
const READS_PER_TURN: usize = 16;

#[derive(Debug)]
pub(super) struct Stream {
    pub socket: Socket,
    reader: Reader,
    next_ticket: Ticket,
    /// What the kernel has not taken yet is `unsent[sent..]`: the end of one frame at most.
    unsent: Vec<u8>,
    sent: usize,
    /// Writing failed. What the peer sent before is still read.
    write_error: Option<io::Error>,
    /// Whether the poller reports room to write.
    pub awaits_room: bool,
}

fn is_transient(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
    )
}

impl Stream {
    /// `greeting` is the end of the handshake, which goes before the first frame.
    pub fn new(socket: Socket, link: LinkId, greeting: Vec<u8>, timeout: Duration) -> Self {
        sys::probe_when_idle(&socket, timeout);
        let mut stream = Self {
            socket,
            reader: Reader::new(link),
            next_ticket: 0,
            unsent: greeting,
            sent: 0,
            write_error: None,
            awaits_room: false,
        };
        stream.flush();
        stream
    }

    pub fn is_flushed(&self) -> bool {
        self.unsent.is_empty()
    }

    /// How many bytes the kernel took.
    fn send(&mut self, start: &[u8], rest: &[u8]) -> usize {
        let result = match rest {
            [] => self.socket.send_with_flags(start, libc::MSG_NOSIGNAL),
            _ => (self.socket)
                .send_vectored_with_flags(&[start, rest].map(IoSlice::new), libc::MSG_NOSIGNAL),
        };
        result.unwrap_or_else(|error| {
            if !is_transient(&error) {
                self.write_error.get_or_insert(error);
            }
            0
        })
    }

    /// Writes more of the unsent bytes, and says whether the kernel took any.
    pub fn flush(&mut self) -> bool {
        if self.is_flushed() {
            return false;
        }
        let unsent = std::mem::take(&mut self.unsent);
        let taken = self.send(&unsent[self.sent..], &[]);
        self.sent += taken;
        if self.sent < unsent.len() {
            self.unsent = unsent;
        }
        taken > 0
    }

    pub fn write(
        &mut self,
        header: Header,
        payload: Payload<'_>,
        scratch: &mut [u8],
    ) -> Option<Ticket> {
        if !self.is_flushed() {
            return None;
        }
        let (mut spare, ticket) = (Vec::new(), self.next_ticket);
        let length = match payload {
            Payload::Bytes(bytes) => bytes.len(),
            Payload::Packed(length, _) => length,
        };
        let prefix = prefix_bytes(length);
        let (start, rest): (&mut [u8], &[u8]) = match payload {
            Payload::Bytes(bytes) if length > SHORT_PAYLOAD => (&mut scratch[..prefix], bytes),
            // Joining short data is quicker than having the kernel gather it.
            Payload::Bytes(bytes) => {
                scratch[prefix..][..length].copy_from_slice(bytes);
                (&mut scratch[..prefix + length], &[])
            }
            Payload::Packed(_, pack) => {
                let joined = scratch.get_mut(..prefix + length).unwrap_or_else(|| {
                    spare.resize(prefix + length, 0);
                    &mut spare
                });
                pack(&mut joined[prefix..]);
                (joined, &[])
            }
        };
        start[..HEADER_BYTES].copy_from_slice(&encode_header(header, ticket, length));
        start[HEADER_BYTES..prefix].fill(0);
        let taken = self.send(start, rest);
        if taken < prefix + length {
            let of_start = taken.min(start.len());
            (self.unsent, self.sent) =
                ([&start[of_start..], &rest[taken - of_start..]].concat(), 0);
        }
        self.next_ticket = ticket.wrapping_add(1);
        Some(ticket)
    }

    /// Delivers what has come, and says whether anything had.
    pub fn read(
        &mut self,
        link: LinkId,
        scratch: &mut [u8],
        sink: &mut dyn Sink,
    ) -> Result<bool, Closure> {
        for turn in 0..READS_PER_TURN {
            let open = self.reader.open_frame();
            let place = open.and_then(|(header, left)| sink.place(link, header, left));
            let staged = match (&place, open) {
                (None, Some(_)) => &mut *scratch,
                _ => &mut scratch[..FIRST_READ_BYTES],
            };
            let direct = place.as_ref().map_or(0, |place| place.len());
            let room = direct + staged.len();
            let result = match place {
                Some(place) => {
                    (&self.socket).read_vectored(&mut [place, staged].map(IoSliceMut::new))
                }
                None => (&self.socket).read(staged),
            };
            let count = match result {
                Ok(0) => return Err(self.closure(None)),
                Ok(count) => count,
                Err(error) if is_transient(&error) => return Ok(turn > 0),
                Err(error) => return Err(self.closure(Some(error))),
            };
            if direct > 0 {
                self.reader.placed(count.min(direct), sink);
            }
            let fed = self
                .reader
                .feed(&scratch[..count.saturating_sub(direct)], sink);
            fed.map_err(|_| Closure::Lost("it sent data that makes no sense".into()))?;
            if count < room {
                break;
            }
        }
        Ok(true)
    }

    fn closure(&mut self, error: Option<io::Error>) -> Closure {
        // A broken pipe only says that the peer had ended when we wrote.
        let error = error.or(self.write_error.take());
        match error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => Closure::Lost(error.to_string()),
            None if self.reader.is_between_frames() => Closure::Ended,
            None => Closure::Lost("it ended in the middle of a message".into()),
        }
    }

    pub fn check_liveness(&self, timeout: Duration) -> Result<(), Closure> {
        sys::check_liveness(&self.socket, timeout).map_err(Closure::Lost)
    }
}
