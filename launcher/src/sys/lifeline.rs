//! Makes the kernel kill a process group when this process dies, even by SIGKILL.
//!
//! `PR_SET_PDEATHSIG` reaches only a direct child. A lifeline is a pair of connected sockets, both
//! held by this process, each set to send SIGKILL to the group on any event. Nothing is ever
//! written, so the only event is that the other end closes. The kernel remembers the group itself
//! and not its number, so a number that is used again is safe.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::stat::fstat;
use nix::unistd::Pid;

/// The same on every architecture that Muster runs on; the `libc` crate lacks it.
const F_SETSIG: libc::c_int = 10;

/// Dropping it kills the group.
pub struct Lifeline {
    _ends: [UnixStream; 2],
}

impl Lifeline {
    pub(crate) const DESCRIPTORS: u64 = 2;

    pub fn to_group(leader: Pid) -> io::Result<Self> {
        let ends: [UnixStream; 2] = UnixStream::pair()?.into();
        // A dying process closes its files in no promised order, so both ends are armed.
        for end in &ends {
            arm(end, OFlag::empty(), -leader.as_raw(), libc::SIGKILL)?;
        }
        Ok(Self { _ends: ends })
    }
}

/// Has the kernel continue this process, should it be stopped, when the other end of a pipe or
/// socket closes. It must be one that carries next to nothing, as every event sends the signal.
pub(crate) fn continue_on_hangup(file: impl AsFd) -> io::Result<()> {
    let kind = fstat(&file)?.st_mode & libc::S_IFMT;
    let flags = OFlag::from_bits_retain(fcntl(&file, FcntlArg::F_GETFL)?);
    // A file signals one process only, and the one that it was inherited from comes first.
    if !matches!(kind, libc::S_IFIFO | libc::S_IFSOCK) || flags.contains(OFlag::O_ASYNC) {
        return Ok(());
    }
    arm(file, flags, Pid::this().as_raw(), libc::SIGCONT)
}

/// Makes every event on a file that has these `flags` signal `owner`, which is a group if negative.
fn arm(file: impl AsFd, flags: OFlag, owner: i32, signal: i32) -> io::Result<()> {
    for (command, value) in [
        (libc::F_SETOWN, owner),
        (F_SETSIG, signal),
        (libc::F_SETFL, flags.bits() | libc::O_ASYNC),
    ] {
        // SAFETY: each of these commands takes one `int` and touches no memory.
        Errno::result(unsafe { libc::fcntl(file.as_fd().as_raw_fd(), command, value) })?;
    }
    Ok(())
}
