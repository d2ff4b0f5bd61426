//! One rank's call, on its way to libpmix and back.
//!
//! Little is known here of libpmix's protocol: it sends text as C strings, and its first answer
//! starts with a status of four bytes.

use std::ffi::{CStr, OsStr};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use muster_pmix::Status;
use muster_settings::text::reason;
use nix::poll::{PollFd, PollFlags};

use crate::lobby::Call;

const READ_BYTES: usize = 64 << 10;

pub(super) enum News {
    None,
    /// The rank has not been told.
    TurnedAway(String),
    Gone,
}

struct End {
    socket: TcpStream,
    /// Read from it, and not yet written to the other. Nothing more is read until it has been.
    said: Vec<u8>,
    has_ended: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    AwaitsServer,
    AwaitsWelcome,
    Open,
    TurnedAway,
}

pub(super) struct Relay {
    caller: End,
    server: Option<End>,
    stage: Stage,
    /// One of its [`Self::interests`] has been met.
    pub is_ready: bool,
    /// The rank's shared memory, which libpmix removes unless it dies first.
    pub segments: Vec<PathBuf>,
}

/// The file that a message asks libpmix to remove at the end, if it is one of Open MPI's segments.
fn segment_in(message: &[u8]) -> Option<PathBuf> {
    const KEY: &[u8] = b"pmix.reg.cleanup\0";
    let rest = &message[message.windows(KEY.len()).position(|it| it == KEY)?..];
    let path = CStr::from_bytes_until_nul(&rest[rest.iter().position(|&it| it == b'/')?..]);
    let path = Path::new(OsStr::from_bytes(path.ok()?.to_bytes()));
    let name = path.file_name()?.to_string_lossy();
    name.contains("_segment.").then(|| path.into())
}

impl End {
    /// The socket must not block.
    fn new(socket: TcpStream, said: Vec<u8>) -> Self {
        // Without it the call is only slower.
        let _ = socket.set_nodelay(true);
        Self {
            socket,
            said,
            has_ended: false,
        }
    }

    fn call(port: u16) -> io::Result<Self> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        socket.set_nonblocking(true)?;
        Ok(Self::new(socket, Vec::new()))
    }

    fn listen(&mut self) {
        let mut bytes = [0; READ_BYTES];
        match self.socket.read(&mut bytes) {
            Ok(count @ 1..) => self.said.extend(&bytes[..count]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => self.has_ended = true,
        }
    }

    fn pass_to(&mut self, other: &mut Self) {
        if self.said.is_empty() {
            return;
        }
        match other.socket.write(&self.said) {
            Ok(count) => drop(self.said.drain(..count)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // The other has gone, which reading from it will show.
            Err(_) => self.said.clear(),
        }
    }

    fn interest(&self, reads: bool, writes: bool) -> Option<PollFd<'_>> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::POLLIN, reads);
        flags.set(PollFlags::POLLOUT, writes);
        (reads || writes).then(|| PollFd::new(self.socket.as_fd(), flags))
    }
}

impl Relay {
    pub fn new(call: Call) -> Self {
        Self {
            caller: End::new(call.socket, call.said),
            server: None,
            stage: Stage::AwaitsServer,
            is_ready: false,
            segments: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    pub fn interests(&self) -> impl Iterator<Item = PollFd<'_>> {
        let caller = &self.caller;
        let has_spoken = !caller.said.is_empty();
        let ends = match (self.stage, &self.server) {
            (Stage::AwaitsWelcome, Some(server)) => [
                caller.interest(!has_spoken, false),
                server.interest(true, has_spoken),
            ],
            (Stage::Open, Some(server)) => [
                caller.interest(!has_spoken, !server.said.is_empty()),
                server.interest(server.said.is_empty(), has_spoken),
            ],
            (Stage::TurnedAway, _) => [None, None],
            _ => [caller.interest(true, false), None],
        };
        ends.into_iter().flatten()
    }

    /// `port` is that of libpmix, once it has one.
    pub fn advance(&mut self, port: Option<u16>) -> News {
        let mut news = News::None;
        if std::mem::take(&mut self.is_ready) {
            news = self.move_bytes();
        }
        if self.caller.has_ended {
            return News::Gone;
        }
        if let (Stage::AwaitsServer, Some(port)) = (self.stage, port) {
            self.stage = Stage::AwaitsWelcome;
            match End::call(port) {
                Ok(server) => self.server = Some(server),
                Err(error) => return self.turn_away(reason(&error)),
            }
        }
        news
    }

    fn move_bytes(&mut self) -> News {
        let caller = &mut self.caller;
        let Some(server) = &mut self.server else {
            caller.listen();
            return News::None;
        };
        if caller.said.is_empty() {
            caller.listen();
            self.segments.extend(segment_in(&caller.said));
        }
        caller.pass_to(server);
        if self.stage == Stage::AwaitsWelcome || server.said.is_empty() {
            server.listen();
        }
        if self.stage == Stage::AwaitsWelcome {
            let status = server.said.first_chunk().copied().map(i32::from_be_bytes);
            match status.map(Status) {
                Some(Status::SUCCESS) => self.stage = Stage::Open,
                Some(status) => return self.turn_away(status.to_string()),
                None if server.has_ended => return self.turn_away("it hung up".into()),
                None => return News::None,
            }
        }
        server.pass_to(caller);
        match server.has_ended {
            true => News::Gone,
            false => News::None,
        }
    }

    fn turn_away(&mut self, cause: String) -> News {
        self.stage = Stage::TurnedAway;
        News::TurnedAway(cause)
    }
}
