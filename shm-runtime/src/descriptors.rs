//! The limit on open files.

use std::io;

/// Runs `make`, which opens a descriptor, and raises the soft limit if that is in the way.
pub fn with_descriptor<T>(make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    loop {
        match make() {
            // The program may hold descriptors from before the limit was set, far above it.
            Err(error) if error.raw_os_error() == Some(libc::EMFILE) && double_limit() => {}
            result => return result,
        }
    }
}

/// Doubles the soft limit, within the hard one. Says whether it has grown.
fn double_limit() -> bool {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: each call accesses the one structure.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        let before = limit.rlim_cur;
        limit.rlim_cur = before.saturating_mul(2).min(limit.rlim_max);
        limit.rlim_cur > before && libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0
    }
}
