//! Ending the whole job from one rank.

use muster_pmi_client::Client;

use super::{Job, processor_name};

/// Ends the whole job with `code`. `message` is shown once, with this process's rank.
pub fn abort(code: i32, message: &str) -> ! {
    // SAFETY: a null stream means all streams, which keeps what the program has printed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let early;
    let launcher = match Job::current() {
        Some(job) => job.launcher(),
        None => {
            early = Client::from_env().ok().flatten();
            early.as_ref()
        }
    };
    match launcher {
        Some(client) if client.abort(code, message).unwrap_or(false) => {}
        Some(client) => eprintln!(
            "muster: rank {} on {}: {message}",
            client.rank(),
            processor_name()
        ),
        None => eprintln!("muster: {message}"),
    }
    let status = if code != 0 && code & 0xff == 0 {
        1
    } else {
        code
    };
    // SAFETY: `_exit` has no preconditions. Exit handlers are skipped because they may call MPI.
    unsafe { libc::_exit(status) }
}
