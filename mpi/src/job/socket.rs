//! What the kernel says of the socket that leads to the launcher.

use std::os::fd::RawFd;

/// The process that made the other end of the socket `fd`, if it is one.
pub(super) fn peer_of(fd: RawFd) -> Option<u32> {
    let mut peer = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    let (level, name) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: the kernel checks the descriptor, and writes at most `length` bytes of `peer`.
    unsafe { libc::getsockopt(fd, level, name, (&raw mut peer).cast(), &mut length) };
    (peer.pid > 0).then_some(peer.pid as u32)
}
