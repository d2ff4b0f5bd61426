//! A stream on which the leaders of two groups swap a few messages.
//!
//! ```text
//! message   | magic 8 | length 8 | bytes |
//! ```
//!
//! It reads nothing beyond a message and changes no flag, so the socket may be a program's own.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use socket2::Socket;

use super::sys::{self, Poller};

const MAGIC: [u8; 8] = *b"muster\x01\x01";
const HEAD_BYTES: usize = 16;
const MOST_BYTES: u64 = 1 << 32;

/// One end of such a stream. It is readable when [`Line::poll`] could go on; poll it now and then anyway.
#[derive(Debug)]
pub struct Line {
    socket: Socket,
    poller: Poller,
    outgoing: Vec<u8>,
    sent: usize,
    incoming: Vec<u8>,
    /// How long the other machine may stay silent.
    timeout: Duration,
}

impl Line {
    /// Takes a connected stream socket.
    pub fn new(socket: OwnedFd) -> io::Result<Self> {
        let (socket, poller) = (Socket::from(socket), Poller::new()?);
        if socket.r#type()? != socket2::Type::STREAM {
            return Err(io::Error::other("it is not a stream socket"));
        }
        poller.add(&socket, 0, false)?;
        Ok(Self {
            socket,
            poller,
            outgoing: Vec::new(),
            sent: 0,
            incoming: Vec::new(),
            timeout: Duration::MAX,
        })
    }

    /// One that fails if the other machine stays silent for `timeout`.
    pub(super) fn watched(socket: Socket, timeout: Duration) -> io::Result<Self> {
        sys::probe_when_idle(&socket, timeout);
        Self::new(socket.into()).map(|line| Self { timeout, ..line })
    }

    /// Begins to swap `message` for one from the other end.
    pub fn offer(&mut self, message: &[u8]) {
        let length = (message.len() as u64).to_le_bytes();
        (self.outgoing, self.sent) = ([&MAGIC[..], &length, message].concat(), 0);
    }

    /// The other end's message, once it has come and ours has gone.
    pub fn poll(&mut self) -> io::Result<Option<Vec<u8>>> {
        let has_sent = unless_busy(self.send())?;
        self.poller.change(&self.socket, 0, !has_sent)?;
        let has_received = unless_busy(self.receive())?;
        if !(has_sent && has_received) {
            sys::check_liveness(&self.socket, self.timeout).map_err(io::Error::other)?;
        }
        let message = || std::mem::take(&mut self.incoming).split_off(HEAD_BYTES);
        Ok((has_sent && has_received).then(message))
    }

    fn send(&mut self) -> io::Result<()> {
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        while self.sent < self.outgoing.len() {
            self.sent += (self.socket).send_with_flags(&self.outgoing[self.sent..], flags)?;
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<()> {
        let mut buffer = [0_u8; 8 << 10];
        loop {
            let wanted = missing_bytes(&self.incoming)?.min(buffer.len());
            if wanted == 0 {
                return Ok(());
            }
            let (socket, place) = (self.socket.as_raw_fd(), buffer.as_mut_ptr().cast());
            // SAFETY: the kernel writes at most `wanted` bytes, which the buffer holds.
            let count = unsafe { libc::recv(socket, place, wanted, libc::MSG_DONTWAIT) };
            match usize::try_from(count).map_err(|_| io::Error::last_os_error())? {
                0 => return Err(io::Error::other("the other side has hung up")),
                count => self.incoming.extend(&buffer[..count]),
            }
        }
    }
}

/// What is still to come of the head, or after it of the message.
fn missing_bytes(incoming: &[u8]) -> io::Result<usize> {
    let length = match incoming.as_chunks().0 {
        [MAGIC, length, ..] if u64::from_le_bytes(*length) < MOST_BYTES => {
            u64::from_le_bytes(*length) as usize
        }
        [] | [MAGIC] => 0,
        _ => return Err(io::Error::other("the other side is not a Muster program")),
    };
    Ok(HEAD_BYTES + length - incoming.len())
}

/// Says whether the transfer is complete.
fn unless_busy(outcome: io::Result<()>) -> io::Result<bool> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

impl AsFd for Line {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poller.as_fd()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_messages() {
        let framed = |body: &[u8]| [&MAGIC[..], &(body.len() as u64).to_le_bytes(), body].concat();
        fuzz::Fuzzer::new([framed(b"cards")]).bytes(|stream| {
            let mut have = 0;
            while let missing @ 1.. = missing_bytes(stream.get(..have)?).ok()? {
                have += missing.min(5);
            }
            assert_eq!(framed(&stream[HEAD_BYTES..have]), stream[..have]);
            Some(())
        });
    }
}
