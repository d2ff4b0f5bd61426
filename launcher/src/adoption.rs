//! A launcher that a program has started for itself, in `MPI_Init` or to spawn.
//!
//! It has that caller's environment, directory, streams and process group, but is not its child.
//! `muster_pmi_wire::adoption` has the protocol, and `front::Caller` the rest of the story.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use muster_pmi_wire::adoption::{FLAG, Petition, Ruling, split_words};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;

use crate::cli::Request;
use crate::front::{self, Caller};
use crate::plan::Plan;
use crate::refusal::Refusal;
use crate::remote_shell::AGENT_FLAG;
use crate::roster;
use crate::speaker;
use crate::sys::process::{self, Status};
use crate::sys::{descriptors, signals};

/// Serves the caller at the other end of the descriptor `number`.
pub(crate) fn run(number: &OsStr) -> io::Result<u8> {
    let number = number.to_str().and_then(|text| text.parse().ok());
    let socket = descriptors::keep_only(number.ok_or(io::ErrorKind::InvalidInput)?)?;
    let socket = UnixStream::from(socket);
    signals::start_afresh()?;
    speaker::speak_as("muster");
    let pid = Pid::from_raw(getsockopt(&socket, PeerCredentials)?.pid());
    let petition = Petition::read(&socket)?;
    let ruling = match petition {
        Petition::Start { .. } if descends_from_a_job(pid) => Ruling::Alone,
        _ => Ruling::Ended(serve(&socket, pid, petition).unwrap_or_else(Refusal::tell)),
    };
    // The caller may have been killed.
    if (&socket).write_all(&ruling.encode()).is_ok() && Status::is_stopped(pid) {
        process::signal(pid, libc::SIGCONT);
    }
    Ok(0)
}

fn serve(socket: &UnixStream, pid: Pid, petition: Petition) -> Result<u8, Refusal> {
    let (command, executable, name) = match petition {
        Petition::Start {
            executable,
            command,
        } => (command, Some(executable), None),
        Petition::Join { name, command } => (command, None, Some(name)),
    };
    let is_lone = name.is_some();
    let mut request = Request::of_no_flags();
    request.is_lone = is_lone;
    request.blocks[0].command = command;
    let mut plan = Plan::new(request)?;
    let job = &mut plan.job;
    job.programs[0].executable = executable;
    if let Some(name) = name {
        job.name = name;
    }
    let is_rank = job.own_node == Some(job.node_of[0]);
    if is_rank {
        job.stdin_rank = None;
        job.tenant.adopted = Some(pid.as_raw() as u32);
    }
    front::run(&plan, Some(Caller::new(socket, pid, is_rank, is_lone)))
}

/// A rank marks its environment, but a program can hand its children an older copy of that, as
/// Python does.
fn descends_from_a_job(caller: Pid) -> bool {
    let parent = |pid: &Pid| Status::of(*pid).map(|status| status.parent);
    let ancestors = std::iter::successors(parent(&caller), parent);
    ancestors
        .take_while(|pid| pid.as_raw() > 0)
        .any(|pid| roster::is_job(pid) || is_helper(pid))
}

/// Whether it is a launcher like this one, or an agent: the parent of the other ranks.
fn is_helper(pid: Pid) -> bool {
    let words = split_words(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default());
    words
        .get(1)
        .is_some_and(|word| word == FLAG || word == AGENT_FLAG)
}
