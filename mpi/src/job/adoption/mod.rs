//! A program that was started with no launcher starts one, and becomes its rank 0.
//!
//! `origin` knows how the program was started, `helper` finds and starts the launcher, and
//! `ending` ties this process's end to the job's. `muster_pmi_client::adoption` has the protocol.

mod ending;
mod helper;
mod origin;
mod sys;

use std::env;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::AsFd;

use muster_pmi_client::Client;
use muster_pmi_client::adoption::{MARK, Petition, Ruling};

use super::socket::peer_of;
use super::{Launcher, launcher_error};
use crate::{Result, error};
pub(super) use ending::exit;
use origin::Origin;

/// Connects to this process's launcher, after starting one if a job-map variable asks for a job.
/// It does not return if the job is refused, or rank 0 runs on another machine.
pub(super) fn find_launcher() -> Result<Option<Launcher>> {
    if is_child_of_a_rank() {
        return Ok(None);
    }
    match Launcher::from_env()? {
        None if origin::asks_for_a_job() => Ok(start_job()?.map(Launcher::Pmi)),
        found => Ok(found),
    }
}

/// Such a child has the rank's variables, but not its socket.
fn is_child_of_a_rank() -> bool {
    let number = |name| env::var(name).ok()?.parse::<u32>().ok();
    number(MARK).is_some_and(|launcher| {
        let has_socket = number("PMI_FD").is_some_and(|fd| peer_of(fd as i32).is_some());
        let has_launcher = has_socket || env::var_os("PMI_PORT").is_some();
        launcher != std::os::unix::process::parent_id() && !has_launcher
    })
}

#[cold]
fn start_job() -> Result<Option<Client>> {
    let origin = Origin::at_start();
    let petition = Petition::Start {
        executable: origin.executable()?.into(),
        command: origin.command.clone(),
    };
    ask(&petition, &origin)
}

/// Gets a launcher for the world of one that is called `name`.
#[cold]
pub(super) fn join_late(name: String) -> Result<Client> {
    let origin = Origin::now();
    let command = origin.command.clone();
    let client = ask(&Petition::Join { name, command }, &origin)?;
    client.ok_or_else(|| error!(Other, "the launcher did not take this process"))
}

fn ask(petition: &Petition, origin: &Origin) -> Result<Option<Client>> {
    let launcher = helper::find()?;
    let broken = |cause: std::io::Error| {
        let launcher = launcher.display();
        error!(
            Other,
            "cannot start the job with {launcher}: {cause}\n\
             help: check that it is Muster's mpiexec, from the same version as the library"
        )
    };
    let socket = helper::start(&launcher, origin).map_err(broken)?;
    let sent = sys::Quiet(socket.as_fd()).write_all(&petition.encode());
    sent.map_err(broken)?;
    let (first, descriptors) = sys::receive_with_descriptors(socket.as_fd()).map_err(broken)?;
    match Ruling::read([first].chain(&socket)).map_err(broken)? {
        Ruling::Alone => Ok(None),
        Ruling::Ended(_) if matches!(petition, Petition::Join { .. }) => Ok(None),
        Ruling::Ended(status) => sys::flush_and_exit(status.into()),
        Ruling::StandIn => ending::stand_in(socket),
        Ruling::Adopted { streams, variables } => {
            let mut descriptors = descriptors.into_iter();
            let pmi = descriptors
                .next()
                .filter(|_| descriptors.len() == streams.len());
            let pmi = pmi.ok_or_else(|| error!(Other, "too many open files; raise ulimit -n"))?;
            ending::follow_the_job(socket).map_err(broken)?;
            for (stream, pipe) in streams.into_iter().zip(descriptors) {
                sys::replace(stream, pipe.as_fd()).map_err(broken)?;
            }
            let size = size_in(&variables).unwrap_or(1);
            sys::extend_environment(variables);
            let client = Client::from_socket(pmi, 0, size);
            client.map(Some).map_err(launcher_error)
        }
    }
}

fn size_in(variables: &[OsString]) -> Option<u32> {
    let size = |entry: &OsString| entry.to_str()?.strip_prefix("PMI_SIZE=")?.parse().ok();
    variables.iter().find_map(size)
}
