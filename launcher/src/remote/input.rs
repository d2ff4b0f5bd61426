//! Standard input for a rank on another node. `mpiexec` reads only a window ahead of the rank.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use super::{Message, Station};
use crate::sys::descriptors::pipe;
use crate::sys::{Interest, Outlet, Poller, SharedStream, Token};

const WINDOW: usize = 256 << 10;
const READ_BYTES: usize = 64 << 10;

/// The side of `mpiexec`.
pub(crate) struct Feeder<'a> {
    poller: &'a Poller,
    source: SharedStream,
    rank: u32,
    in_flight: usize,
}

impl<'a> Feeder<'a> {
    pub fn new(source: OwnedFd, rank: u32, poller: &'a Poller) -> io::Result<Self> {
        let source = File::from(source);
        let metadata = source.metadata()?;
        Ok(Self {
            poller,
            source: SharedStream::new(source, &metadata, Interest::Read),
            rank,
            in_flight: 0,
        })
    }

    /// Sends what it can, now that `taken` more bytes have reached the rank. It is gone when the
    /// input has ended.
    pub fn pump(mut self, taken: usize, station: &mut Station<'_>) -> io::Result<Option<Self>> {
        self.in_flight = self.in_flight.saturating_sub(taken);
        self.poller.forget(&self.source);
        let mut buffer = vec![0; READ_BYTES];
        while self.in_flight < WINDOW {
            let count = match self.source.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    (self.poller).watch(&self.source, Token::Feed, Interest::Read)?;
                    break;
                }
                outcome => outcome.unwrap_or(0),
            };
            station.send_towards(self.rank, &Message::Input, &buffer[..count]);
            if count == 0 {
                return Ok(None);
            }
            self.in_flight += count;
        }
        Ok(Some(self))
    }
}

impl Drop for Feeder<'_> {
    fn drop(&mut self) {
        self.poller.forget(&self.source);
    }
}

/// The agent's side. Dropping it ends the rank's input.
pub(super) struct Delivery<'a> {
    outlet: Outlet<'a>,
    has_ended: bool,
}

impl<'a> Delivery<'a> {
    /// Also returns what the rank reads.
    pub fn new(poller: &'a Poller) -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = pipe()?;
        let delivery = Self {
            outlet: Outlet::new(writer, poller, Token::Input)?,
            has_ended: false,
        };
        Ok((delivery, reader.into()))
    }

    pub fn handle_input(&mut self, bytes: &[u8]) {
        self.has_ended |= bytes.is_empty();
        self.outlet.push(bytes);
    }

    /// Returns the credit for what the rank's pipe took, if it took any.
    pub fn flush(&mut self) -> io::Result<Option<Message>> {
        let taken = self.outlet.flush()?;
        Ok((taken > 0).then_some(Message::InputTaken(taken)))
    }

    pub fn is_complete(&self) -> bool {
        self.has_ended && self.outlet.is_empty()
    }
}
