//! One client's socket, and the replies that it has not taken yet.
//!
//! A socket with unsent replies is not read, so a rank that asks and never listens waits on its own
//! `write`, and costs no memory.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use muster_pmi_server::ConnectionId;
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, send};

use crate::sys::{Interest, Poller, Token};

pub(super) struct Connection {
    pub id: ConnectionId,
    pub socket: OwnedFd,
    pub unsent: Vec<u8>,
    pub awaits_room: bool,
}

impl Connection {
    /// Sends what it can, and has the poller watch for room or for requests accordingly.
    pub fn flush(&mut self, poller: &Poller, token: Token) -> io::Result<()> {
        let Self {
            socket,
            unsent,
            awaits_room,
            ..
        } = self;
        let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
        match send(socket.as_raw_fd(), unsent, flags) {
            Ok(count) => drop(unsent.drain(..count)),
            Err(Errno::EAGAIN) => {}
            // The rank has gone. What it sent before is still to be read.
            Err(_) => unsent.clear(),
        }
        if *awaits_room == unsent.is_empty() {
            *awaits_room = !*awaits_room;
            let interest = if *awaits_room {
                Interest::Write
            } else {
                Interest::Read
            };
            poller.forget(&socket);
            poller.watch(&socket, token, interest)?;
        }
        Ok(())
    }
}
