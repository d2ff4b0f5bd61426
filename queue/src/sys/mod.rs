//! The system calls that need `unsafe`, and the signals by which the queue's processes wake.

mod heritage;

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, getpid, getppid, setsid};

pub(crate) use heritage::Heritage;

/// It means "look at the files again". A process that does not expect it ignores it, so a process
/// id that has been used again does no harm.
pub(crate) const BELL: Signal = Signal::SIGURG;

/// Makes these variables the whole environment. No process of the queue has a second thread.
pub(crate) fn replace_environment<'a>(all: impl Iterator<Item = (&'a OsString, &'a OsString)>) {
    // The C library can neither set nor find a name that begins with `=`.
    let settable = all.filter(|(name, _)| !name.as_bytes().contains(&b'='));
    // SAFETY: no other thread can be reading the environment.
    unsafe {
        libc::clearenv();
        settable.for_each(|(name, value)| env::set_var(name, value));
    }
}

/// A process in another namespace has no id here. It will look by itself, later.
pub(crate) fn ring(pid: libc::pid_t) {
    if pid > 0 {
        let _ = kill(Pid::from_raw(pid), BELL);
    }
}

/// The bell, the ends of children, and any further signals.
pub(crate) struct Signals(SignalFd);

impl Signals {
    pub fn take_over(further: &[Signal]) -> io::Result<Self> {
        // Where the end of a child is ignored, its status is lost.
        restore_default_action(libc::SIGCHLD);
        let set: SigSet = [BELL, Signal::SIGCHLD]
            .iter()
            .chain(further)
            .copied()
            .collect();
        set.thread_block()?;
        let flags = SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC;
        Ok(Self(SignalFd::with_flags(&set, flags)?))
    }

    /// Sleeps until a signal comes, one of `inputs` is readable, or `limit` passes.
    pub fn wait(&self, inputs: &[BorrowedFd<'_>], limit: Duration) -> SigSet {
        let watched = inputs.iter().copied().chain([self.0.as_fd()]);
        let mut watched: Vec<_> = watched
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .collect();
        let limit = PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX);
        let _ = poll(&mut watched, limit);
        let come = std::iter::from_fn(|| self.0.read_signal().ok().flatten());
        come.filter_map(|info| Signal::try_from(info.ssi_signo.cast_signed()).ok())
            .collect()
    }
}

/// Has the command start in a session of its own, with none of this process's descriptors and
/// ignored signals. Else a server would hold open the pipe or terminal of the first submitter.
pub(crate) fn detach(command: &mut Command) -> &mut Command {
    let prepare = || {
        setsid()?;
        (1..=libc::SIGRTMAX()).for_each(restore_default_action);
        SigSet::empty().thread_set_mask()?;
        close_others_on_exec();
        heritage::lift_fatal_limits();
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) }
}

/// Has the command start as its submitter would have started it, and die with this process.
pub(crate) fn bind<'a>(command: &'a mut Command, heritage: &Heritage) -> &'a mut Command {
    let (parent, heritage) = (getpid(), heritage.clone());
    let prepare = move || {
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        if getppid() != parent {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        heritage.assume_limits();
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { detach(command).pre_exec(prepare) }
}

fn restore_default_action(signal: i32) {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

fn close_others_on_exec() {
    /// For kernels before 5.11, which must be asked for each descriptor.
    const USUAL_LIMIT: i32 = 1024;
    // SAFETY: these calls touch no memory, and close nothing before the exec.
    unsafe {
        if libc::syscall(
            libc::SYS_close_range,
            3,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        ) != 0
        {
            for descriptor in 3..USUAL_LIMIT {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
}
