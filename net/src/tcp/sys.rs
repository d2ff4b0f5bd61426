//! The system calls that neither the standard library nor `socket2` offers.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;

use socket2::{Socket, TcpKeepalive};

/// A level-triggered epoll set. Closing a socket removes it, unless a forked child holds a copy.
#[derive(Debug)]
pub(super) struct Poller(OwnedFd);

impl Poller {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointer.
        let create = || checked(unsafe { libc::epoll_create1(libc::EPOLL_CLOEXEC) });
        let descriptor = muster_shm::with_descriptor(create)?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    /// Watches for input, and with `wants_room` for room to write.
    pub fn add(&self, socket: impl AsFd, token: u64, wants_room: bool) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_ADD, socket.as_fd(), token, wants_room)
    }

    pub fn change(&self, socket: impl AsFd, token: u64, wants_room: bool) -> io::Result<()> {
        self.control(libc::EPOLL_CTL_MOD, socket.as_fd(), token, wants_room)
    }

    pub fn remove(&self, socket: impl AsFd) {
        // It fails only for a socket that is not in the set.
        let _ = self.control(libc::EPOLL_CTL_DEL, socket.as_fd(), 0, false);
    }

    fn control(
        &self,
        what: i32,
        socket: BorrowedFd<'_>,
        token: u64,
        wants_room: bool,
    ) -> io::Result<()> {
        let room = if wants_room { libc::EPOLLOUT } else { 0 };
        let mut event = libc::epoll_event {
            events: (libc::EPOLLIN | room).cast_unsigned(),
            u64: token,
        };
        // SAFETY: the kernel reads the one event.
        checked(unsafe {
            libc::epoll_ctl(self.0.as_raw_fd(), what, socket.as_raw_fd(), &mut event)
        })
        .map(drop)
    }

    /// The tokens of some sockets that are ready now.
    pub fn ready(&self) -> impl Iterator<Item = u64> + use<> {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; 32];
        // SAFETY: the kernel writes at most that many events.
        let count = unsafe { libc::epoll_wait(self.0.as_raw_fd(), events.as_mut_ptr(), 32, 0) };
        let count = usize::try_from(count).unwrap_or(0);
        events.into_iter().take(count).map(|event| event.u64)
    }
}

impl AsFd for Poller {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(result)
}

/// Has an idle connection probed, so that an end that only receives notices a partition too.
pub(super) fn probe_when_idle(socket: &Socket, timeout: Duration) {
    let quarter = (timeout / 4).clamp(Duration::from_secs(1), Duration::from_secs(3600));
    let probes = TcpKeepalive::new()
        .with_time(quarter)
        .with_interval(quarter);
    // Without probes the connection still works, and a Unix socket needs none.
    let _ = socket.set_tcp_keepalive(&probes.with_retries(8));
}

/// Fails if the peer's machine has owed an answer for so long.
pub(super) fn check_liveness(socket: &Socket, timeout: Duration) -> Result<(), String> {
    match silence(socket).filter(|silence| *silence >= timeout) {
        Some(silence) => Err(format!(
            "its machine has not answered for {} s",
            silence.as_secs()
        )),
        None => Ok(()),
    }
}

/// For how long the peer's machine has not answered, if it owes an answer.
///
/// `TCP_USER_TIMEOUT` cannot serve: it also ends a connection whose receiver is merely too busy
/// to read. Such a receiver's kernel answers each probe, so two never stand unanswered.
fn silence(socket: impl AsFd) -> Option<Duration> {
    // SAFETY: the structure holds only integers.
    let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
    let mut length = size_of_val(&info) as libc::socklen_t;
    let (socket, place) = (socket.as_fd().as_raw_fd(), (&raw mut info).cast());
    // SAFETY: the kernel writes at most `length` bytes.
    unsafe {
        libc::getsockopt(
            socket,
            libc::IPPROTO_TCP,
            libc::TCP_INFO,
            place,
            &mut length,
        )
    };
    let milliseconds = info.tcpi_last_ack_recv.min(info.tcpi_last_data_recv);
    (info.tcpi_retransmits.max(info.tcpi_probes) >= 2)
        .then(|| Duration::from_millis(milliseconds.into()))
}

/// Whether the kernel still holds bytes that it has not sent even once.
pub(super) fn has_unsent_bytes(socket: impl AsFd) -> bool {
    const SIOCOUTQNSD: libc::Ioctl = 0x894b;
    let mut bytes: libc::c_int = 0;
    // SAFETY: this request writes one `int`.
    unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), SIOCOUTQNSD, &mut bytes) };
    bytes > 0
}
