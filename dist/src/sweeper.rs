//! A command that is killed leaves no temporary files.
//!
//! A destructor does not run then. So a shell waits for the end of a pipe from this process, which
//! comes even with SIGKILL, and removes the directory.

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{mem, ptr};

use libc::{SIG_DFL, SIG_IGN, c_int, sighandler_t};

const ENDINGS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// A compiler may still be making files there.
const SCRIPT: &str = r#"trap '' HUP INT TERM; read _
    for try in 1 2 3 4 5; do command -p rm -rf -- "$1" && break; done"#;

/// Those of the sweeper, for the signal handler.
static PIPE: AtomicI32 = AtomicI32::new(-1);
static PID: AtomicI32 = AtomicI32::new(-1);

/// Removes a directory when it is dropped, or the process ends. Have one at a time.
pub(crate) struct Sweeper(Child);

impl Sweeper {
    /// `None` if no shell can be started, and then no compiler will be either.
    pub(crate) fn of(directory: &Path) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "muster-sweeper"]).arg(directory);
        shell.stdout(Stdio::null()).stderr(Stdio::null());
        let shell = shell.stdin(Stdio::piped()).process_group(0).spawn().ok()?;
        PIPE.store(shell.stdin.as_ref()?.as_raw_fd(), SeqCst);
        PID.store(shell.id() as i32, SeqCst);
        handle_endings(sweep_and_die as *const () as sighandler_t);
        Some(Self(shell))
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        undisturbed(|| {
            handle_endings(SIG_DFL);
            // This closes the pipe first.
            let _ = self.0.wait();
        });
    }
}

/// Whoever has sent the signal finds the directory gone once this process is.
extern "C" fn sweep_and_die(signal: c_int) {
    // SAFETY: a handler may make these calls. The signal arrives when it returns, so the pipe's
    // owner never uses that again.
    unsafe {
        libc::close(PIPE.swap(-1, SeqCst));
        libc::waitpid(PID.load(SeqCst), ptr::null_mut(), 0);
        libc::signal(signal, SIG_DFL);
        libc::raise(signal);
    }
}

/// A signal that is ignored, as under `nohup`, stays so.
fn handle_endings(handler: sighandler_t) {
    for signal in ENDINGS {
        // SAFETY: all zeros is a valid action, and the handler is one of the two above.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction != SIG_IGN {
                libc::signal(signal, handler);
            }
        }
    }
}

/// Puts off the signals that ask a command to end until `work` is done, which starts no process.
pub(crate) fn undisturbed<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is the empty set, and each call is given live sets.
    let before = unsafe {
        let [mut endings, mut before]: [libc::sigset_t; 2] = mem::zeroed();
        for signal in ENDINGS {
            libc::sigaddset(&mut endings, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &endings, &mut before);
        before
    };
    let outcome = work();
    // SAFETY: the set is live.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    outcome
}
