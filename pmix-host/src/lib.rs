//! Serves PMIx to Open MPI's ranks, at no cost to jobs that never ask for it.
//!
//! ```text
//! rank --TCP--> gate --TCP--> server (libpmix) --PMI, a socket per rank--> launcher
//! ```
//!
//! 1. The launcher opens a [`Lobby`] on a loopback port, and names it to every rank in [`variables`].
//! 2. If a caller names the job, it [`start`]s the `gate`, a process that takes the port over.
//! 3. The gate finds out which libpmix that rank has loaded, and starts the `server` with it.
//!    From then on it passes bytes back and forth.
//! 4. The server speaks PMI in each rank's name, so the launcher sees an MPI job like any other.
//!
//! A rank whose call is turned away runs on as a job of its own. So the gate never hangs up on a
//! rank: it makes a [`Report`], and the launcher ends the job. The gate also outlives a launcher that
//! is killed, for as long as it takes to remove the job's files. libpmix runs in neither of them.

mod brief;
mod gate;
mod lobby;
mod report;
mod server;
mod variables;

use std::ffi::OsString;

use nix::sys::signal::SigSet;

pub use brief::{Brief, Shape, namespace, start};
pub use gate::LONGEST_END;
pub use lobby::Lobby;
pub use report::{Report, Reports};
pub use variables::{PARENT_PORT, is_of_one_job, variables};

/// The launcher's own file is a gate if this is its only argument, and a server if a libpmix and a
/// directory follow.
pub const FLAG: &str = "--muster-pmix-host";

/// Runs as the gate or the server, given the arguments after [`FLAG`].
pub fn run(arguments: &[OsString]) -> u8 {
    // A scheduler signals every process of a job, but ranks need PMIx until they have gone.
    let _ = SigSet::all().thread_block();
    let outcome = Brief::read().and_then(|brief| match arguments {
        [library, directory] => server::run(brief, library.as_ref(), directory.as_ref()),
        _ => gate::run(&brief),
    });
    let Err(error) = outcome else {
        return 0;
    };
    Report::from(error).send();
    1
}
