//! Sleeping until a descriptor has something to read.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

/// Says whether one of `descriptors` has ended the sleep. `limit` counts in whole milliseconds.
pub(crate) fn wait<const N: usize>(
    descriptors: [Option<BorrowedFd<'_>>; N],
    limit: Duration,
) -> bool {
    let mut watched = descriptors.map(|descriptor| libc::pollfd {
        fd: descriptor.map_or(-1, |it| it.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    });
    // A limit of over 24 days is none.
    let milliseconds = limit.as_millis().try_into().unwrap_or(-1);
    // SAFETY: the kernel accesses exactly the entries of `watched`.
    unsafe { libc::poll(watched.as_mut_ptr(), N as libc::nfds_t, milliseconds) > 0 }
}
