//! The system calls on the socket. They work whether or not the launcher made it nonblocking.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::time::Instant;

/// How long a read may take.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Patience {
    None,
    Until(Instant),
    Unlimited,
}

#[derive(Debug)]
pub(crate) enum Socket {
    /// `PMI_FD`. It is never closed, since another library in the process may use it later.
    Inherited(BorrowedFd<'static>),
    Owned(OwnedFd),
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Inherited(fd) => *fd,
            Self::Owned(fd) => fd.as_fd(),
        }
    }
}

impl Socket {
    /// Adopts the launcher's descriptor, and keeps it from programs that this one runs.
    pub(crate) fn inherit(fd: RawFd) -> io::Result<Self> {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: `status` is writable, and the kernel checks the descriptor.
        checked(unsafe { libc::fstat(fd, status.as_mut_ptr()) } as isize)?;
        // SAFETY: `fstat` succeeded, so it filled `status`.
        if unsafe { status.assume_init() }.st_mode & libc::S_IFMT != libc::S_IFSOCK {
            return Err(io::Error::from_raw_os_error(libc::ENOTSOCK));
        }
        // SAFETY: this command takes an integer and touches no memory.
        checked(unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) } as isize)?;
        // SAFETY: the descriptor is open, and by PMI's contract stays so for the life of the process.
        Ok(Self::Inherited(unsafe { BorrowedFd::borrow_raw(fd) }))
    }

    /// Writes everything. A server that is gone is an error, never a SIGPIPE.
    pub(crate) fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        let fd = self.as_fd().as_raw_fd();
        while !bytes.is_empty() {
            // SAFETY: the pointer and length are those of a live slice.
            match checked(unsafe {
                libc::send(fd, bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL)
            }) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.poll(libc::POLLOUT, -1)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Whether most of the socket's buffer is free.
    pub(crate) fn has_room(&self) -> bool {
        self.poll(libc::POLLOUT, 0).unwrap_or(false)
    }

    /// Reads what has arrived. Gives 0 if nothing did in time, and an error at the end of the stream.
    pub(crate) fn receive(&self, into: &mut [u8], patience: Patience) -> io::Result<usize> {
        let fd = self.as_fd().as_raw_fd();
        let flags = if matches!(patience, Patience::Unlimited) {
            0
        } else {
            libc::MSG_DONTWAIT
        };
        loop {
            // SAFETY: the pointer and length are those of a live, writable slice.
            match checked(unsafe { libc::recv(fd, into.as_mut_ptr().cast(), into.len(), flags) }) {
                Ok(0) => return Err(io::Error::other("the launcher closed it")),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            let milliseconds = match patience {
                Patience::None => return Ok(0),
                Patience::Unlimited => -1,
                Patience::Until(deadline) => {
                    match deadline.checked_duration_since(Instant::now()) {
                        Some(left) => (left.as_millis() + 1).try_into().unwrap_or(i32::MAX),
                        None => return Ok(0),
                    }
                }
            };
            self.poll(libc::POLLIN, milliseconds)?;
        }
    }

    /// Sleeps until the socket is ready, the time is over or a signal comes. Says if it is ready.
    fn poll(&self, events: i16, milliseconds: i32) -> io::Result<bool> {
        let mut entry = libc::pollfd {
            fd: self.as_fd().as_raw_fd(),
            events,
            revents: 0,
        };
        // SAFETY: `entry` is the one writable entry that the count announces.
        match checked(unsafe { libc::poll(&mut entry, 1, milliseconds) } as isize) {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            _ => Ok(entry.revents != 0),
        }
    }
}

fn checked(result: isize) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}
