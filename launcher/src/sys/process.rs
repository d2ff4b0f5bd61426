//! Processes that need not be the launcher's children.

use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::str::FromStr;

use nix::unistd::Pid;

/// `nix` cannot send a real-time signal. Says whether the process, or group, was there.
pub(crate) fn signal(pid: Pid, signal: i32) -> bool {
    // SAFETY: it touches no memory.
    unsafe { libc::kill(pid.as_raw(), signal) == 0 }
}

/// The line of a process's or thread's `stat` file.
pub(crate) struct StatLine<'a>(Vec<&'a str>);

impl<'a> StatLine<'a> {
    pub fn split(line: &'a [u8]) -> Option<Self> {
        // The fields follow the command's name, which may hold anything, parentheses too.
        let rest = str::from_utf8(&line[memchr::memrchr(b')', line)? + 1..]).ok()?;
        Some(Self(rest.split_ascii_whitespace().collect()))
    }

    /// By its number in proc(5), from 3 on.
    pub fn field<T: FromStr>(&self, number: usize) -> Option<T> {
        self.0.get(number - 3)?.parse().ok()
    }
}

/// From `/proc/PID/stat`.
pub(crate) struct Status {
    /// The letter that `ps` shows.
    pub state: char,
    pub parent: Pid,
    pub cpu_seconds: f64,
    /// Since the machine booted.
    pub start_seconds: f64,
    pub resident_bytes: u64,
    exit: i32,
}

impl Status {
    pub fn of(pid: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let line = StatLine::split(&line)?;
        let field = |number| line.field::<u64>(number);
        // SAFETY: it touches no memory.
        let constant = |name| unsafe { libc::sysconf(name) } as u64;
        let seconds = |ticks: u64| ticks as f64 / constant(libc::_SC_CLK_TCK) as f64;
        Some(Self {
            state: line.field(3)?,
            parent: Pid::from_raw(field(4)? as i32),
            cpu_seconds: seconds(field(14)? + field(15)?),
            start_seconds: seconds(field(22)?),
            resident_bytes: field(24)? * constant(libc::_SC_PAGESIZE),
            exit: field(52).unwrap_or(0) as i32,
        })
    }

    pub fn is_stopped(pid: Pid) -> bool {
        Self::of(pid).is_some_and(|status| status.state == 'T')
    }
}

/// On the clock of [`Status::start_seconds`].
pub(crate) fn seconds_since_boot() -> Option<f64> {
    let text = fs::read_to_string("/proc/uptime").ok()?;
    text.split_whitespace().next()?.parse().ok()
}

/// A descriptor that becomes readable when the process has ended. `None` before Linux 5.3.
pub(crate) fn watch(pid: Pid) -> Option<OwnedFd> {
    // SAFETY: it touches no memory, and the descriptor is new, so nothing else owns it.
    unsafe {
        let fd = libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0);
        (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
    }
}

/// How another's child ended. Before Linux 6.15 that is known only until its parent has asked.
pub(crate) fn exit_status(pid: Pid, watch: Option<&OwnedFd>) -> Option<ExitStatus> {
    /// `PIDFD_GET_INFO`, for the first 64 bytes of `struct pidfd_info`.
    const GET_INFO: libc::c_ulong = 0xC040_FF0B;
    const HAS_EXIT: u64 = 1 << 3;
    #[repr(C)]
    struct Info {
        mask: u64,
        identities: [u32; 13],
        exit: i32,
    }
    if let Some(zombie) = Status::of(pid).filter(|status| status.state == 'Z') {
        return Some(ExitStatus::from_raw(zombie.exit));
    }
    let mut info = Info {
        mask: HAS_EXIT,
        identities: [0; 13],
        exit: 0,
    };
    // SAFETY: the request states the size of `info`, and the kernel writes no more.
    let result = unsafe { libc::ioctl(watch?.as_raw_fd(), GET_INFO, &raw mut info) };
    (result == 0 && info.mask & HAS_EXIT != 0).then(|| ExitStatus::from_raw(info.exit))
}

/// A child that has been stopped since the last call, if there is one.
pub(crate) fn newly_stopped_child() -> Option<Pid> {
    // SAFETY: zeros are a valid `siginfo_t`, which is all that the call writes.
    let pid = unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &mut info, libc::WSTOPPED | libc::WNOHANG);
        info.si_pid()
    };
    (pid > 0).then(|| Pid::from_raw(pid))
}

/// Whether a child that has not been reaped is in the process group of `leader`.
pub(crate) fn has_child_in_group(leader: Pid) -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zeros are a valid `siginfo_t`, which is all that the call writes.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PGID, leader.as_raw() as u32, &mut info, options) == 0
    }
}
