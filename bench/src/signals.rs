//! Makes the running job end with the benchmark.
//!
//! A parent-death signal would do, but it takes a `fork` where `posix_spawn` serves now, and that
//! would be timed as part of each job.

use std::ffi::{CString, c_int};
use std::sync::OnceLock;

/// The file that lists the children of the main thread, which starts all jobs.
static CHILDREN: OnceLock<CString> = OnceLock::new();

/// From now on, a signal that ends this process first sends SIGTERM to its children.
pub fn end_jobs_on_signals() {
    let path = format!("/proc/self/task/{}/children", std::process::id());
    CHILDREN.get_or_init(|| CString::new(path).expect("it has no NUL"));
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // SAFETY: `end` makes only calls that are safe in a signal handler.
        unsafe {
            // Under `nohup`, a signal that was ignored stays so.
            if libc::signal(signal, end as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

extern "C" fn end(signal: c_int) {
    let mut list = [0_u8; 4096];
    // SAFETY: the path ends with a NUL, and `read` is given the buffer's own length.
    let length = CHILDREN.get().map_or(0, |path| unsafe {
        let file = libc::open(path.as_ptr(), libc::O_RDONLY);
        libc::read(file, list.as_mut_ptr().cast(), list.len())
    });
    let list = str::from_utf8(&list[..length.try_into().unwrap_or(0)]).unwrap_or_default();
    // A space follows each id, so one that the buffer cut short is left out.
    for child in list
        .split_inclusive(' ')
        .filter_map(|id| id.strip_suffix(' ')?.parse().ok())
    {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(child, libc::SIGTERM) };
    }
    // SAFETY: neither call touches memory.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
