//! The PMIx port, and those who have called it but not yet named the job.
//!
//! Any user of the machine can call, so a stranger must cost the job next to nothing. But a rank
//! that is hung up on runs as a job of its own, and until it speaks it looks like a stranger. So the
//! kernel holds callers back while they are silent, and nobody is sent away while there is a seat.

use std::ffi::c_int;
use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::socket::{AddressFamily, Backlog, SockFlag, SockType, SockaddrIn};
use nix::sys::socket::{bind, listen, socket};

/// Few enough for the descriptors that the launcher keeps for itself.
const SEATS: usize = 4;
/// After this, the kernel hands over a caller that is still silent. So it does if they are legion.
const DEFERRAL_SECONDS: c_int = 60;
/// How long after its call a silent caller keeps a seat. No rank waits longer behind such callers.
const PATIENCE: Duration = Duration::from_secs(10);
/// A stream of strangers must not keep the owner from its other work.
const CALLS_PER_TURN: usize = 64;
/// A caller that has said this much without naming the job is a stranger.
const GREETING_BYTES: usize = 4 << 10;

pub(crate) struct Call {
    pub socket: TcpStream,
    pub said: Vec<u8>,
    since: Instant,
}

/// It never blocks.
pub struct Lobby {
    pub(crate) port: TcpListener,
    namespace: String,
    /// Oldest first.
    pub(crate) calls: Vec<Call>,
    closed_until: Option<Instant>,
}

impl Call {
    fn names(&self, namespace: &str) -> bool {
        (self.said.windows(namespace.len())).any(|word| word == namespace.as_bytes())
    }

    /// Says whether the caller is still there, and has not said too much.
    fn listen(&mut self) -> bool {
        let mut bytes = [0; GREETING_BYTES];
        match self.socket.read(&mut bytes[self.said.len()..]) {
            Ok(count) => {
                self.said.extend(&bytes[self.said.len()..][..count]);
                count > 0 && self.said.len() < GREETING_BYTES
            }
            Err(error) => error.kind() == io::ErrorKind::WouldBlock,
        }
    }
}

impl Lobby {
    /// Listens on loopback for the ranks of a job, and gives the port's number too.
    pub fn open(namespace: &str) -> io::Result<(Self, u16)> {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let port = TcpListener::from(socket(AddressFamily::Inet, SockType::Stream, flags, None)?);
        bind(port.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, 0))?;
        defer_silent_callers(&port, DEFERRAL_SECONDS);
        listen(&port, Backlog::MAXALLOWABLE)?;
        let number = port.local_addr()?.port();
        // With loopback down one can listen there, but nobody can call. This sends nothing.
        UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?.connect((Ipv4Addr::LOCALHOST, number))?;
        Ok((Self::of(port, namespace), number))
    }

    pub(crate) fn of(port: TcpListener, namespace: &str) -> Self {
        Self {
            port,
            namespace: namespace.into(),
            calls: Vec::new(),
            closed_until: None,
        }
    }

    pub(crate) fn seat(&mut self, socket: TcpStream, said: Vec<u8>, now: Instant) {
        let since = now.checked_sub(age(&socket)).unwrap_or(now);
        self.calls.push(Call {
            socket,
            said,
            since,
        });
    }

    /// What must be readable for [`Self::has_rank`] to have news, until it is next called.
    pub fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let port = self.closed_until.is_none().then(|| self.port.as_fd());
        (self.calls.iter().map(|call| call.socket.as_fd())).chain(port)
    }

    /// When to call [`Self::has_rank`], even if no file is readable.
    pub fn deadline(&self) -> Option<Instant> {
        self.closed_until
    }

    /// Takes calls until one is from a rank, or there is nothing more to do for now.
    /// It fails if there is not even one descriptor for a caller, who would wait for ever.
    pub fn has_rank(&mut self, now: Instant) -> io::Result<bool> {
        self.closed_until = None;
        for _ in 0..CALLS_PER_TURN {
            let namespace = &self.namespace;
            (self.calls).retain_mut(|call| call.names(namespace) || call.listen());
            if self.first_rank().is_some() {
                return Ok(true);
            }
            if self.calls.len() >= SEATS && !self.make_room(now) {
                break;
            }
            match self.port.accept() {
                Ok((socket, _)) => {
                    socket.set_nonblocking(true)?;
                    self.seat(socket, Vec::new(), now);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) if self.calls.is_empty() => return Err(error),
                Err(_) if self.make_room(now) => {}
                Err(_) => break,
            }
        }
        Ok(false)
    }

    pub(crate) fn take_rank(&mut self, now: Instant) -> io::Result<Option<Call>> {
        self.has_rank(now)?;
        Ok(self.first_rank().map(|index| self.calls.remove(index)))
    }

    fn first_rank(&self) -> Option<usize> {
        (self.calls.iter()).position(|call| call.names(&self.namespace))
    }

    /// Libpmix writes its greeting at once, so a caller that has said something else goes first.
    fn make_room(&mut self, now: Instant) -> bool {
        let due = self.calls[0].since + PATIENCE;
        let talker = self.calls.iter().position(|call| !call.said.is_empty());
        match talker.or((due <= now).then_some(0)) {
            Some(index) => drop(self.calls.remove(index)),
            None => self.closed_until = Some(due),
        }
        self.closed_until.is_none()
    }
}

/// A kernel that cannot do it leaves them to the seats.
fn defer_silent_callers(port: &TcpListener, seconds: c_int) {
    let (level, option) = (libc::IPPROTO_TCP, libc::TCP_DEFER_ACCEPT);
    let (value, length) = ((&raw const seconds).cast(), size_of::<c_int>() as _);
    // SAFETY: `value` leads to `length` bytes, which are only read.
    unsafe { libc::setsockopt(port.as_raw_fd(), level, option, value, length) };
}

/// The time since the call, its wait in the kernel's queue included: nothing has been sent since.
fn age(socket: &TcpStream) -> Duration {
    let (level, option) = (libc::IPPROTO_TCP, libc::TCP_INFO);
    // SAFETY: the facts are all integers, and the kernel writes at most `length` bytes of them.
    let facts = unsafe {
        let mut facts: libc::tcp_info = std::mem::zeroed();
        let (room, mut length) = ((&raw mut facts).cast(), size_of::<libc::tcp_info>() as _);
        libc::getsockopt(socket.as_raw_fd(), level, option, room, &mut length);
        facts
    };
    Duration::from_millis(facts.tcpi_last_data_sent.into())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use nix::poll::{PollFd, PollFlags, poll};

    use super::*;

    const JOB: &str = "job@1";

    fn call(port: u16, words: &str) -> TcpStream {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        socket.write_all(words.as_bytes()).unwrap();
        socket
    }

    fn has_news(lobby: &Lobby, milliseconds: u16) -> bool {
        let files = lobby.files().map(|it| PollFd::new(it, PollFlags::POLLIN));
        poll(&mut files.collect::<Vec<_>>(), milliseconds).unwrap() > 0
    }

    fn next_rank(lobby: &mut Lobby, now: Instant) -> Vec<u8> {
        loop {
            let rank = lobby.take_rank(now).unwrap();
            assert!(lobby.calls.len() <= SEATS);
            match rank {
                Some(rank) => return rank.said,
                None => assert!(has_news(lobby, 30_000), "no rank has got in"),
            }
        }
    }

    #[test]
    fn a_slow_rank_is_not_sent_away_for_any_number_of_strangers() {
        let (mut lobby, port) = Lobby::open(JOB).unwrap();
        let mut slow = call(port, "");
        let words = ["", "GET /", &"y".repeat(GREETING_BYTES)].map(String::from);
        let _strangers = Vec::from_iter((0..90).map(|index| call(port, &words[index % 3])));
        let _quick = call(port, "quick job@1");
        let much_later = Instant::now() + 2 * PATIENCE;
        assert_eq!(next_rank(&mut lobby, much_later), b"quick job@1");
        slow.write_all(b"slow job@1").unwrap();
        assert_eq!(next_rank(&mut lobby, much_later), b"slow job@1");
    }

    #[test]
    fn a_greeting_may_come_in_parts() {
        let (mut lobby, port) = Lobby::open(JOB).unwrap();
        let mut rank = call(port, "jo");
        assert!(has_news(&lobby, 30_000) && !lobby.has_rank(Instant::now()).unwrap());
        rank.write_all(b"b@1").unwrap();
        assert_eq!(next_rank(&mut lobby, Instant::now()), b"job@1");
    }

    #[test]
    fn silent_callers_that_fill_the_seats_keep_them_only_for_a_time() {
        let (mut lobby, port) = Lobby::open(JOB).unwrap();
        defer_silent_callers(&lobby.port, 0);
        let _strangers = [(); SEATS].map(|()| call(port, ""));
        while lobby.deadline().is_none() {
            assert!(has_news(&lobby, 30_000) && !lobby.has_rank(Instant::now()).unwrap());
        }
        let _rank = call(port, JOB);
        assert!(!has_news(&lobby, 0), "a full lobby wakes nobody");
        let due = lobby.deadline().unwrap();
        assert_eq!(next_rank(&mut lobby, due), b"job@1");
    }

    #[test]
    fn the_wait_in_the_kernels_queue_counts() {
        let (mut lobby, port) = Lobby::open(JOB).unwrap();
        defer_silent_callers(&lobby.port, 0);
        let _stranger = call(port, "");
        assert!(has_news(&lobby, 30_000));
        std::thread::sleep(Duration::from_millis(100));
        let now = Instant::now();
        assert!(!lobby.has_rank(now).unwrap());
        assert!(now - lobby.calls[0].since >= Duration::from_millis(50));
    }
}
