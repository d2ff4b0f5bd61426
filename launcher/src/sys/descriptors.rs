//! Pipes, and the limit on open files.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Only for descriptors that the launcher made: the flag is shared by every copy.
pub(crate) fn set_nonblocking(descriptor: impl AsFd) -> io::Result<()> {
    fcntl(descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}

/// The end to read from and the end to write to.
pub(crate) fn pipe() -> io::Result<(File, File)> {
    let (reader, writer) = nix::unistd::pipe2(OFlag::O_CLOEXEC)?;
    Ok((reader.into(), writer.into()))
}

/// Asks for a larger pipe. A user's quota may refuse, which only costs speed.
pub(crate) fn grow_pipe(pipe: impl AsFd, bytes: usize) {
    let _ = fcntl(pipe, FcntlArg::F_SETPIPE_SZ(bytes as i32));
}

pub(crate) fn unread_bytes(pipe: impl AsFd) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: `FIONREAD` writes one `int`.
    unsafe { libc::ioctl(pipe.as_fd().as_raw_fd(), libc::FIONREAD, &mut count) };
    count as usize
}

/// A copy with the lowest free number from `least` on.
pub(super) fn duplicate_from(descriptor: impl AsFd, least: RawFd) -> io::Result<OwnedFd> {
    let copy = match fcntl(descriptor, FcntlArg::F_DUPFD_CLOEXEC(least)) {
        // The number itself is past the limit.
        Err(Errno::EINVAL) => Err(Errno::EMFILE),
        result => result,
    }?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// Takes the inherited descriptor `number`, and closes all others but the standard three. Call it
/// before anything has been opened.
pub(crate) fn keep_only(number: RawFd) -> io::Result<OwnedFd> {
    let close_all = |first: RawFd, last: RawFd| {
        // SAFETY: nothing in this process owns or uses these yet.
        unsafe {
            if first <= last && libc::syscall(libc::SYS_close_range, first, last, 0) != 0 {
                let limit = libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 16) as RawFd;
                (first..=last.min(limit)).for_each(|fd| _ = libc::close(fd));
            }
        }
    };
    // SAFETY: the kernel checks the number.
    if number < 3 || unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) } != 0 {
        return Err(io::Error::from_raw_os_error(libc::EBADF));
    }
    close_all(3, number - 1);
    close_all(number + 1, RawFd::MAX);
    // SAFETY: it is open, and was inherited for this.
    Ok(unsafe { OwnedFd::from_raw_fd(number) })
}

/// The limit on open files as the user set it, which is what ranks get.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FileLimit {
    pub soft: u64,
    pub hard: u64,
}

impl FileLimit {
    /// Lifts the launcher's own soft limit to the hard one, and returns the limit as it was.
    pub fn raise() -> io::Result<Self> {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        // Where a sandbox forbids the change, the soft limit is the most that there is.
        let is_raised = soft == hard || setrlimit(Resource::RLIMIT_NOFILE, hard, hard).is_ok();
        let hard = if is_raised { hard } else { soft };
        Ok(Self { soft, hard })
    }

    /// Undoes [`Self::raise`]. Files that are open stay so.
    pub fn restore(self) {
        if self.soft != self.hard {
            let _ = setrlimit(Resource::RLIMIT_NOFILE, self.soft, self.hard);
        }
    }
}
