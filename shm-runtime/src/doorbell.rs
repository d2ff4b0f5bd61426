//! A datagram socket in the abstract namespace, on which a rank sleeps.
//!
//! Unlike a futex it can be polled together with other descriptors, and unlike a pipe it costs
//! the ringer no descriptor per peer. It also carries a segment's descriptor where `/proc`
//! refuses it: the asker sends [`ASK`] and the owner replies [`OFFER`]. Anybody can ring, which
//! is harmless, but the kernel's credentials decide who may ask or offer.

use std::io;
use std::mem;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::{Address, with_descriptor};

const RING: u8 = 0;
const ASK: u8 = 1;
const OFFER: u8 = 2;

/// A kind, then the sender's bell.
type Datagram = [u8; 9];

/// Room for the sender's credentials and one descriptor, aligned for `cmsghdr`.
type ControlSpace = [u64; 8];

/// The name of a doorbell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bell(u64);

impl Bell {
    /// The bell of the rank whose inbox is at `address`.
    pub fn of(address: &Address) -> Self {
        Self(address.nonce)
    }

    /// The form kept in shared memory; never zero.
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`Bell::to_bits`].
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Not a `String`, so that a send that has to ring still allocates nothing.
    fn name(self) -> [u8; 23] {
        let mut name = *b"muster.0123456789abcdef";
        for (place, shift) in name[7..].iter_mut().zip((0..64).step_by(4).rev()) {
            *place = b"0123456789abcdef"[(self.0 >> shift) as usize & 15];
        }
        name
    }
}

/// Somebody of the same user who wanted more than to wake this rank.
#[derive(Debug)]
pub enum Caller {
    /// Wants the descriptor of this rank's inbox.
    Asks(Bell),
    /// Hands over the descriptor of its own inbox.
    Offers(Bell, OwnedFd),
}

/// This rank's doorbell, through which it also rings the others.
#[derive(Debug)]
pub struct Doorbell {
    socket: UnixDatagram,
    bell: Bell,
    answered: AtomicU64,
}

impl Doorbell {
    /// Puts up the doorbell named `bell`.
    pub fn new(bell: Bell) -> io::Result<Self> {
        let name = SocketAddr::from_abstract_name(bell.name())?;
        let socket = with_descriptor(|| UnixDatagram::bind_addr(&name))?;
        let on: libc::c_int = 1;
        // SAFETY: the option's value is the `int` that the pointer and length describe.
        let result = unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PASSCRED,
                (&raw const on).cast(),
                size_of_val(&on) as libc::socklen_t,
            )
        };
        if result < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            socket,
            bell,
            answered: AtomicU64::new(0),
        })
    }

    /// The name that others ring.
    pub fn bell(&self) -> Bell {
        self.bell
    }

    /// How many rings and callers [`Doorbell::answer`] has taken.
    pub fn answered(&self) -> u64 {
        self.answered.load(Ordering::Relaxed)
    }

    /// Wakes the owner of `bell`, and says whether that process is still there.
    #[cold]
    pub fn ring(&self, bell: Bell) -> bool {
        let result = self.send(bell, RING, None);
        !matches!(result, Err(error) if error.kind() == io::ErrorKind::ConnectionRefused)
    }

    /// Asks the owner of `bell` for its inbox. The question can get lost: repeat it.
    pub fn ask(&self, bell: Bell) -> io::Result<()> {
        self.send(bell, ASK, None)
    }

    /// Makes sure that a descriptor is free: without one, the kernel drops what is offered.
    pub fn make_room_for_offer(&self) -> io::Result<()> {
        with_descriptor(|| self.socket.try_clone()).map(drop)
    }

    pub(crate) fn offer(&self, bell: Bell, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        self.send(bell, OFFER, Some(descriptor))
    }

    fn send(&self, to: Bell, kind: u8, descriptor: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let mut datagram: Datagram = [kind; 9];
        datagram[1..].copy_from_slice(&self.bell.0.to_le_bytes());
        match send_datagram(&self.socket, to, &datagram, descriptor) {
            // Unread datagrams count against their sender, so a few hundred sleepers can exhaust
            // this socket. If a fresh one fails too, the receiver's queue is full, and it wakes.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let fresh = with_descriptor(UnixDatagram::unbound)?;
                send_datagram(&fresh, to, &datagram, descriptor)
            }
            result => result,
        }
    }

    /// Sleeps until the bell rings, one of the `others` is readable, a signal comes or the time is
    /// up. Says whether the doorbell has something to [answer](Doorbell::answer).
    pub fn sleep(&self, others: [Option<BorrowedFd<'_>>; 2], limit: Duration) -> bool {
        let [one, another] = others.map(|other| other.map_or(-1, |fd| fd.as_raw_fd()));
        let mut watched = [self.socket.as_raw_fd(), one, another].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        let milliseconds = limit.as_millis().clamp(1, 1 << 30) as i32;
        // SAFETY: the kernel accesses exactly the entries of `watched`.
        unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, milliseconds) };
        watched[0].revents != 0
    }

    /// Discards waiting rings, and returns the next caller who wants something.
    pub fn answer(&self) -> Option<Caller> {
        loop {
            let received = receive_datagram(&self.socket)?;
            self.answered.fetch_add(1, Ordering::Relaxed);
            let [kind, bell @ ..] = received.datagram;
            let bell = Bell(u64::from_le_bytes(bell));
            // SAFETY: `getuid` has no preconditions.
            if kind == RING || received.user != Some(unsafe { libc::getuid() }) {
                continue;
            }
            match (kind, received.descriptor) {
                (ASK, _) => return Some(Caller::Asks(bell)),
                (OFFER, Some(descriptor)) => return Some(Caller::Offers(bell, descriptor)),
                _ => {}
            }
        }
    }
}

fn send_datagram(
    socket: &UnixDatagram,
    to: Bell,
    datagram: &Datagram,
    descriptor: Option<BorrowedFd<'_>>,
) -> io::Result<()> {
    let name = to.name();
    let mut space = ControlSpace::default();
    let mut data = libc::iovec {
        iov_base: datagram.as_ptr().cast_mut().cast(),
        iov_len: datagram.len(),
    };
    // SAFETY: both structures are valid when zeroed. Every pointer put into `message` is to a
    // local that outlives the call, and `space` has room for the one control message.
    let sent = unsafe {
        let mut address: libc::sockaddr_un = mem::zeroed();
        address.sun_family = libc::AF_UNIX as libc::sa_family_t;
        for (place, byte) in address.sun_path[1..].iter_mut().zip(name) {
            *place = byte as libc::c_char;
        }
        let mut message: libc::msghdr = mem::zeroed();
        message.msg_name = (&raw mut address).cast();
        message.msg_namelen = (mem::offset_of!(libc::sockaddr_un, sun_path) + 1 + name.len()) as _;
        message.msg_iov = &raw mut data;
        message.msg_iovlen = 1;
        if let Some(descriptor) = descriptor {
            message.msg_control = space.as_mut_ptr().cast();
            message.msg_controllen = libc::CMSG_SPACE(size_of::<RawFd>() as u32) as _;
            let control = libc::CMSG_FIRSTHDR(&message);
            (*control).cmsg_level = libc::SOL_SOCKET;
            (*control).cmsg_type = libc::SCM_RIGHTS;
            (*control).cmsg_len = libc::CMSG_LEN(size_of::<RawFd>() as u32) as _;
            let place = libc::CMSG_DATA(control).cast::<RawFd>();
            place.write_unaligned(descriptor.as_raw_fd());
        }
        let flags = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;
        libc::sendmsg(socket.as_raw_fd(), &message, flags)
    };
    if sent < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

#[derive(Default)]
struct Received {
    datagram: Datagram,
    user: Option<libc::uid_t>,
    descriptor: Option<OwnedFd>,
}

fn receive_datagram(socket: &UnixDatagram) -> Option<Received> {
    let mut received = Received::default();
    let mut space = ControlSpace::default();
    let mut data = libc::iovec {
        iov_base: received.datagram.as_mut_ptr().cast(),
        iov_len: received.datagram.len(),
    };
    // SAFETY: `message` is valid when zeroed, and points to locals that outlive the call. The
    // control messages are the kernel's, so their lengths and types describe their contents,
    // and the descriptors in them are new in this process.
    unsafe {
        let mut message: libc::msghdr = mem::zeroed();
        message.msg_iov = &raw mut data;
        message.msg_iovlen = 1;
        message.msg_control = space.as_mut_ptr().cast();
        message.msg_controllen = size_of_val(&space) as _;
        let flags = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
        if libc::recvmsg(socket.as_raw_fd(), &mut message, flags) < 0 {
            return None;
        }
        let mut next = libc::CMSG_FIRSTHDR(&message);
        while let Some(control) = next.as_ref() {
            let content = libc::CMSG_DATA(next);
            if control.cmsg_type == libc::SCM_CREDENTIALS {
                received.user = Some(content.cast::<libc::ucred>().read_unaligned().uid);
            } else if control.cmsg_type == libc::SCM_RIGHTS {
                let bytes = control.cmsg_len - libc::CMSG_LEN(0) as usize;
                for index in 0..bytes / size_of::<RawFd>() {
                    let descriptor = content.cast::<RawFd>().add(index).read_unaligned();
                    received.descriptor = Some(OwnedFd::from_raw_fd(descriptor));
                }
            }
            next = libc::CMSG_NXTHDR(&message, next);
        }
    }
    Some(received)
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::segment::random_word;

    fn doorbell() -> Doorbell {
        Doorbell::new(Bell(random_word().unwrap())).unwrap()
    }

    #[test]
    fn a_ring_ends_one_sleep() {
        let (ringer, sleeper) = (doorbell(), doorbell());
        assert!(ringer.ring(sleeper.bell()));
        assert!(sleeper.sleep([None; 2], Duration::from_secs(30)));
        assert!(sleeper.answer().is_none());
        assert!(!sleeper.sleep([None; 2], Duration::from_millis(1)));
    }

    #[test]
    fn ringing_tells_that_the_owner_is_gone() {
        let gone = doorbell().bell();
        assert!(!doorbell().ring(gone));
    }

    #[test]
    fn more_sleepers_than_one_socket_can_ring_all_wake() {
        let ringer = doorbell();
        let sleepers: Vec<_> = (0..600).map(|_| doorbell()).collect();
        for sleeper in &sleepers {
            ringer.ring(sleeper.bell());
        }
        for sleeper in &sleepers {
            assert!(sleeper.sleep([None; 2], Duration::from_secs(1)));
        }
    }
}
