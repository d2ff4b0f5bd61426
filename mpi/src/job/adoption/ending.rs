//! Makes the process that the user started end when its job does, and with the job's status.
//!
//! One sleeping thread waits for the launcher's last word, and then ends the process, whatever the
//! program is doing. When the program would end first, by `exit` or by a signal that it does not
//! handle, it tells the launcher and waits for that thread instead.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use std::{mem, process, ptr, thread};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGPIPE, SIGQUIT, SIGSEGV, SIGTERM};
use muster_pmi_client::adoption::{Notice, read_end};

use super::sys;

/// Their default action is put off until the job has ended.
const FATAL: [c_int; 10] = [
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV,
];
/// Once the program has exited, these go to the rest of the job.
const FOR_THE_JOB: [c_int; 6] = [
    SIGHUP,
    SIGINT,
    SIGQUIT,
    SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];
/// A stand-in leaves these to the kernel. The launcher sees it stop, and go on.
const JOB_CONTROL: [c_int; 5] = [
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGCONT,
    libc::SIGWINCH,
];

struct Tie {
    socket: UnixStream,
    /// A forked child has a copy of all this, and no part in the job.
    owner: u32,
    /// As it was before it became a pipe to the launcher.
    stderr: Option<File>,
}

static TIE: OnceLock<Tie> = OnceLock::new();
static IS_STAND_IN: AtomicBool = AtomicBool::new(false);
/// The thread that took the latest signal in the high half, and that signal in the low.
static STRUCK: AtomicU64 = AtomicU64::new(0);

fn tie() -> Option<&'static Tie> {
    TIE.get().filter(|tie| tie.owner == process::id())
}

impl Tie {
    fn make(socket: UnixStream) -> &'static Self {
        TIE.get_or_init(|| Self {
            socket,
            owner: process::id(),
            stderr: io::stderr()
                .as_fd()
                .try_clone_to_owned()
                .ok()
                .map(File::from),
        })
    }

    fn tell(&self, notice: Notice) {
        // If the launcher has gone, `await_end` finds out.
        let _ = sys::Quiet(self.socket.as_fd()).write(&notice.to_bytes());
    }

    fn await_end(&self) -> ! {
        let status = read_end(&self.socket).unwrap_or_else(|| {
            if let Some(mut stderr) = self.stderr.as_ref() {
                let _ = stderr.write_all(b"muster: the job's launcher was killed\n");
            }
            1
        });
        let struck = STRUCK.load(Ordering::Relaxed);
        let (thread, signal) = ((struck >> 32) as c_int, struck as c_int);
        if signal != 0 && c_int::from(status) == 128 + signal {
            // A shell ends a loop only for a death by SIGINT, and a core should show the culprit.
            // SAFETY: neither call touches memory.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::syscall(libc::SYS_tgkill, self.owner, thread, signal);
            }
            thread::sleep(Duration::from_secs(1));
        }
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(status.into()) }
    }
}

/// For a process that goes on as rank 0.
pub(super) fn follow_the_job(socket: UnixStream) -> io::Result<()> {
    let tie = Tie::make(socket);
    let watcher = thread::Builder::new()
        .name("muster-ending".into())
        .stack_size(64 << 10);
    sys::with_signals_blocked(|| watcher.spawn(|| tie.await_end()))?;
    for signal in FATAL {
        catch(signal, |action| action == libc::SIG_DFL);
    }
    Ok(())
}

/// For a process whose rank runs elsewhere. What it has buffered is dropped: rank 0 prints the same.
pub(super) fn stand_in(socket: UnixStream) -> ! {
    let tie = Tie::make(socket);
    IS_STAND_IN.store(true, Ordering::Relaxed);
    // The program's timer and children were its own affair.
    // SAFETY: `alarm` touches no memory.
    unsafe { libc::alarm(0) };
    for signal in 1..=libc::SIGRTMAX() {
        if !JOB_CONTROL.contains(&signal) && signal != libc::SIGCHLD {
            catch(signal, |_| true);
        }
    }
    sys::unblock_signals();
    tie.await_end()
}

/// Ends this process with `status` and no exit handlers, or with its job if that is its own.
pub(in crate::job) fn exit(status: c_int) -> ! {
    let Some(tie) = tie() else {
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(status) }
    };
    for signal in FOR_THE_JOB {
        catch(signal, |action| action != libc::SIG_IGN);
    }
    tie.tell(Notice::Exited(status as u8));
    sleep_for_ever()
}

/// Exit handlers run in reverse order, and the loader's, which runs all destructors, comes last. So
/// one that a destructor adds follows everything of the program's, even a late `MPI_Finalize`.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        /// Flushes as `exit` does. `fflush` would wait for a thread that is reading a stream.
        fn fcloseall() -> c_int;
    }
    extern "C" fn last_handler(status: c_int, _: *mut c_void) {
        // SAFETY: `exit` would do the same next.
        unsafe { fcloseall() };
        exit(status)
    }
    extern "C" fn add_handler() {
        if tie().is_some() {
            // SAFETY: the library is never unloaded, so the function stays.
            unsafe { on_exit(last_handler, ptr::null_mut()) };
        }
    }
    add_handler
};

/// Takes over `signal` if its present action may be replaced.
fn catch(signal: c_int, may_replace: impl Fn(libc::sighandler_t) -> bool) {
    // SAFETY: zeros are a valid `sigaction`, and the handler makes only plain system calls.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if may_replace(action.sa_sigaction) {
            action.sa_sigaction = handle as extern "C" fn(c_int) as libc::sighandler_t;
            action.sa_flags = libc::SA_RESTART | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

extern "C" fn handle(signal: c_int) {
    let Some(tie) = tie() else {
        // SAFETY: neither call touches memory. The signal strikes when this handler returns.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        return;
    };
    // SAFETY: `gettid` has no preconditions.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    STRUCK.store(thread << 32 | signal as u64, Ordering::Relaxed);
    tie.tell(Notice::Signalled(signal as u8));
    if !IS_STAND_IN.load(Ordering::Relaxed) {
        sleep_for_ever()
    }
}

/// It takes only the signals that end here, so no handler of the program runs in it again.
fn sleep_for_ever() -> ! {
    // SAFETY: zeros are a valid set, and each call touches only that.
    unsafe {
        let mut blocked: libc::sigset_t = mem::zeroed();
        libc::sigfillset(&mut blocked);
        for signal in FATAL.into_iter().chain(FOR_THE_JOB).chain([libc::SIGTSTP]) {
            libc::sigdelset(&mut blocked, signal);
        }
        loop {
            libc::sigsuspend(&blocked);
        }
    }
}
