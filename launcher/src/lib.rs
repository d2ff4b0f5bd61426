//! Starts MPI jobs and looks after them.
//!
//! A job passes through these modules:
//!
//! 1. `cli` turns the command line and its config file into a request.
//! 2. `plan` checks that against the settings and the machine, and describes the `job`. Inside a
//!    batch job, `scheduler` knows the hosts and how to reach them. If variables such as `NP` ask
//!    for it, `job_map` first surveys the `load` of the nodes.
//! 3. `node` starts the ranks, reads their pipes and serves them PMI. It reports what happens and
//!    decides nothing, so that it can also run on a machine far from the user. Before the ranks
//!    start, `use_mpi` chooses their library.
//! 4. `remote` starts an agent on each other machine to run a `node` there, and relays for them.
//! 5. `front` faces the user: it merges output, takes signals, and gives the verdict.
//!
//! A program that is started with no launcher enters at `adoption`, and `muster ps` at `roster`.
//!
//! All of it is one thread around one `epoll`, and none of it blocks. System calls that need
//! `unsafe` are in `sys`.

mod adoption;
mod beomap;
mod cli;
mod destinations;
mod front;
mod inherited;
mod job;
mod job_map;
mod load;
mod node;
mod outline;
mod plan;
mod reach;
mod refusal;
mod remote;
mod remote_shell;
#[doc(hidden)]
pub mod roster;
mod rules;
mod scheduler;
mod speaker;
mod sys;
mod use_mpi;
mod wish;

#[doc(hidden)]
pub use beomap::{Beomap, beomap};
pub use cli::{Shell, completions, man_page};
#[doc(hidden)]
pub use job_map::Need;
#[doc(hidden)]
pub use outline::{Outline, outline};
#[doc(hidden)]
pub use sys::{Lifeline, cpus};
#[doc(hidden)]
pub use use_mpi::{ADAPTER_RECORD, C_ONLY, GUIDE_PATH, SUPPLY_FLAG};
#[doc(hidden)]
pub use wish::{Reservation, Unmet, Wish};

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::ExitCode;

use muster_pmi_wire::adoption::FLAG as ADOPTION_FLAG;

use cli::{Query, Request};
use plan::Plan;
use refusal::Refusal;
use scheduler::call_back;

/// Runs `mpiexec` with the arguments that follow the command's name.
///
/// It takes over the signals and children of the process, which must have one thread and should
/// exit with the result.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    if let Some(status) = stand_in_if_asked() {
        return status;
    }
    // Before an upgrade can change the answer. A failure is told where the path is needed.
    let _ = sys::own_path();
    if arguments.first().is_some_and(|first| is_helper_flag(first)) {
        return help(&arguments);
    }
    ExitCode::from(serve(arguments).unwrap_or_else(Refusal::tell))
}

/// A launcher runs its own file under a program's arguments, to make the stand-ins of remote ranks.
/// If this is that process, it does so. It returns only on failure, with the system's error number.
#[doc(hidden)]
pub fn stand_in_if_asked() -> Option<ExitCode> {
    let error = sys::stand_in::breed(&sys::stand_in::own_order()?).err()?;
    Some(ExitCode::from(
        error.raw_os_error().unwrap_or(libc::EINVAL) as u8
    ))
}

/// Whether a command line that starts with this word is one that `mpiexec` wrote for a helper
/// process of its own, and so is for [`run`].
#[doc(hidden)]
pub fn is_helper_flag(word: &OsStr) -> bool {
    word == ADOPTION_FLAG
        || word == remote_shell::AGENT_FLAG
        || word == remote_shell::LIBSSH2_FLAG
        || word == call_back::FLAG
        || word == muster_pmix_host::FLAG
}

/// A helper's standard error goes to the process that started it, which tells the user.
fn help(arguments: &[OsString]) -> ExitCode {
    let outcome = match arguments {
        [flag] if flag == remote_shell::AGENT_FLAG => remote::agent::run().map(|()| 0),
        [flag, relay] if flag == remote_shell::AGENT_FLAG => {
            call_back::serve(relay, remote::agent::run).map(|()| 0)
        }
        [flag, socket] if flag == ADOPTION_FLAG => adoption::run(socket),
        [flag, command @ ..] if flag == call_back::FLAG => call_back::relay(command),
        [flag, rest @ ..] if flag == muster_pmix_host::FLAG => Ok(muster_pmix_host::run(rest)),
        #[cfg(feature = "libssh2")]
        [flag, rest @ ..] if flag == remote_shell::LIBSSH2_FLAG => remote::libssh2::run(rest),
        _ => Err(io::Error::other(
            "this mpiexec was built without that helper",
        )),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{}", muster_settings::text::reason(&error));
        refusal::status::FAILED
    }))
}

fn serve(arguments: Vec<OsString>) -> Result<u8, Refusal> {
    let request = Request::parse(arguments)?;
    let answer = match request.query {
        None if request.is_dry_run => plan::preview(&request)?,
        None => return front::run(&Plan::new(request)?, None),
        Some(Query::Help) => cli::help(),
        Some(Query::Version) => format!("mpiexec (Muster) {}\n", env!("CARGO_PKG_VERSION")),
    };
    match io::stdout().write_all(answer.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Refusal::system("cannot write to standard output", &error))
        }
        _ => Ok(0),
    }
}
