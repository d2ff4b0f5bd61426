//! Starts and reaps processes.
//!
//! The child borrows the launcher's memory until it calls `execve`, as after `vfork`, so no page
//! table is copied. `posix_spawn` does the same, but cannot set the death signal, CPUs or limits.
//!
//! A child also gets a copy of the descriptor table, and closes most of it again. The table grows
//! with the job, so that would cost the square of its size. In a large job the child therefore
//! finds its descriptors in a few low slots, and copies the table only that far.

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, ptr};

use muster_mapping::CpuSet;
use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::cpus;
use super::descriptors::{FileLimit, duplicate_from};
use super::signals::set_ignored;

const STACK_BYTES: usize = 64 << 10;
/// Up to this many processes, copying the whole table costs less than avoiding it.
const SMALL_JOB: usize = 48;
/// `sh` can name only descriptors below 10, and scripts tend to use 3 to 5 and 9 themselves.
const PREFERRED_SOCKET_NUMBER: RawFd = 8;

pub(crate) struct Command<'a> {
    pub path: &'a CStr,
    pub arguments: &'a [CString],
    /// `NAME=value` entries, in two parts so that ranks can share the larger.
    pub environment: [&'a [CString]; 2],
    pub directory: Option<&'a CStr>,
    pub cpus: Option<&'a CpuSet>,
    /// `None` is an empty input.
    pub stdin: Option<BorrowedFd<'a>>,
    pub stdout: BorrowedFd<'a>,
    pub stderr: BorrowedFd<'a>,
    /// The child has it under [`Spawner::socket_number`].
    pub socket: Option<BorrowedFd<'a>>,
    pub ignored_signals: &'a [Signal],
}

#[derive(Debug)]
pub(crate) enum SpawnError {
    /// The process could not be made or prepared.
    Setup(io::Error),
    /// The kernel would not run the program.
    Exec(io::Error),
}

impl From<io::Error> for SpawnError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error)
    }
}

/// Starts each child as the leader of a process group of its own. They stay in the launcher's
/// session: with `autogroup` scheduling, ranks in separate sessions could not yield to each other.
pub(crate) struct Spawner {
    null: File,
    /// Keeps the number of the children's socket from meaning anything else.
    socket_number: OwnedFd,
    low_slots: Option<LowSlots>,
    file_limit: FileLimit,
    stack: Box<[MaybeUninit<u128>]>,
}

struct LowSlots {
    slots: [OwnedFd; 4],
    /// Above the slots, and above all that the launcher inherited and must pass on.
    ceiling: c_uint,
}

impl Spawner {
    /// Call it before opening many files, while low numbers are free.
    pub fn new(processes: usize, file_limit: FileLimit) -> io::Result<Self> {
        let null = File::open("/dev/null")?;
        let mut socket_number = duplicate_from(&null, PREFERRED_SOCKET_NUMBER)?;
        if socket_number.as_raw_fd() > 9 {
            socket_number = duplicate_from(&null, 0)?;
        }
        Ok(Self {
            socket_number,
            low_slots: (processes > SMALL_JOB)
                .then(|| LowSlots::new(&null))
                .flatten(),
            null,
            file_limit,
            stack: Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()),
        })
    }

    pub fn socket_number(&self) -> RawFd {
        self.socket_number.as_raw_fd()
    }

    pub fn spawn(&mut self, command: &Command<'_>) -> Result<Pid, SpawnError> {
        let null = self.null.as_fd();
        let sources = [
            command.stdin.unwrap_or(null),
            command.stdout,
            command.stderr,
        ];
        let mut moves: Vec<_> = sources.iter().map(AsRawFd::as_raw_fd).zip(0..).collect();
        moves.extend(
            command
                .socket
                .map(|socket| (socket.as_raw_fd(), self.socket_number())),
        );
        let mut flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        if let Some(low) = &self.low_slots {
            flags |= libc::CLONE_FILES;
            for ((source, _), slot) in moves.iter_mut().zip(&low.slots) {
                overwrite(slot, *source)?;
                *source = slot.as_raw_fd();
            }
        }
        let mut child = Child {
            command,
            arguments: pointers(command.arguments),
            environment: pointers(command.environment.into_iter().flatten()),
            cpu_mask: command.cpus.map(cpus::mask),
            moves,
            ceiling: self.low_slots.as_ref().map(|low| low.ceiling),
            file_limit: self.file_limit,
            parent: Pid::this(),
            has_reached_exec: false,
            failure: None,
        };
        let stack_top = self.stack.as_mut_ptr_range().end.cast();
        // SAFETY: `CLONE_VFORK` suspends this thread until the child has called `execve` or exited,
        // so `child` and the stack are alive, and its alone, for as long as it uses them.
        let pid = unsafe { libc::clone(Child::main, stack_top, flags, (&raw mut child).cast()) };
        let pid = Errno::result(pid).map_err(io::Error::from);
        // A copy left in a slot would keep the child's pipes from ever ending.
        for slot in self.low_slots.iter().flat_map(|low| &low.slots) {
            overwrite(slot, self.null.as_raw_fd())?;
        }
        match child.failure {
            None => Ok(Pid::from_raw(pid?)),
            Some(errno) if child.has_reached_exec => Err(SpawnError::Exec(errno.into())),
            Some(errno) => Err(SpawnError::Setup(errno.into())),
        }
    }
}

impl LowSlots {
    /// `None` before Linux 5.9, or without `/proc`.
    fn new(null: &File) -> Option<Self> {
        unshare_descriptors_below(c_uint::MAX).ok()?;
        let slot = || duplicate_from(null, 0).ok();
        let slots = [slot()?, slot()?, slot()?, slot()?];
        let open = fs::read_dir("/proc/self/fd").ok()?.flatten();
        let numbers = open.filter_map(|entry| entry.file_name().to_str()?.parse::<c_uint>().ok());
        let ceiling = numbers.max()? + 1;
        Some(Self { slots, ceiling })
    }
}

fn overwrite(slot: &OwnedFd, source: RawFd) -> io::Result<()> {
    // SAFETY: the slot stays open and keeps its owner, who relies only on its number.
    Errno::result(unsafe { libc::dup3(source, slot.as_raw_fd(), libc::O_CLOEXEC) })?;
    Ok(())
}

/// Gives the caller a descriptor table of its own that ends before `ceiling`.
fn unshare_descriptors_below(ceiling: c_uint) -> nix::Result<()> {
    let flags = libc::CLOSE_RANGE_UNSHARE;
    // SAFETY: it touches no memory. The launcher calls it with an empty range, and a child never
    // uses the descriptors that it loses.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, ceiling, c_uint::MAX, flags) })?;
    Ok(())
}

fn pointers<'a>(strings: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    let pointers = strings.into_iter().map(|string| string.as_ptr());
    pointers.chain([ptr::null()]).collect()
}

/// All that the child needs, made beforehand: it must not allocate, lock or unwind.
struct Child<'a> {
    command: &'a Command<'a>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    cpu_mask: Option<Vec<c_ulong>>,
    /// A descriptor, and the number that the program finds it under.
    moves: Vec<(RawFd, RawFd)>,
    ceiling: Option<c_uint>,
    file_limit: FileLimit,
    parent: Pid,
    has_reached_exec: bool,
    failure: Option<Errno>,
}

impl Child<'_> {
    extern "C" fn main(child: *mut c_void) -> c_int {
        // SAFETY: `spawn` passes its `Child`, and sleeps until this process is done with it.
        let child = unsafe { &mut *child.cast::<Self>() };
        let Err(errno) = child.exec();
        child.failure = Some(errno);
        127
    }

    fn exec(&mut self) -> nix::Result<Infallible> {
        if let Some(ceiling) = self.ceiling {
            unshare_descriptors_below(ceiling)?;
        }
        nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        if Pid::parent() != self.parent {
            return Err(Errno::ESRCH);
        }
        for &(source, target) in &self.moves {
            // SAFETY: the table is this process's own by now, and nothing in it is used again.
            Errno::result(unsafe { libc::dup2(source, target) })?;
        }
        if let Some(directory) = self.command.directory {
            nix::unistd::chdir(directory)?;
        }
        if let Some(mask) = self.cpu_mask.as_deref() {
            // SAFETY: the kernel reads the size given, which is that of `mask`.
            Errno::result(unsafe {
                libc::sched_setaffinity(0, size_of_val(mask), mask.as_ptr().cast())
            })?;
        }
        let FileLimit { soft, hard } = self.file_limit;
        if soft != hard {
            nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, soft, hard)?;
        }
        for &signal in self.command.ignored_signals {
            set_ignored(signal, true)?;
        }
        SigSet::empty().thread_set_mask()?;
        self.has_reached_exec = true;
        let (arguments, environment) = (self.arguments.as_ptr(), self.environment.as_ptr());
        // SAFETY: both lists end with a null, and point to strings that `command` keeps alive.
        unsafe { libc::execve(self.command.path.as_ptr(), arguments, environment) };
        Err(Errno::last())
    }
}

/// A child that has ended, if there is one. `nix` cannot report a real-time signal.
pub(crate) fn reap() -> Option<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: it writes one `int`.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    (pid > 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status)))
}
