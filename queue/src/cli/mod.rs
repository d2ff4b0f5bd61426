//! The commands `muster at` and `muster queue`.

mod control;
mod grammar;
mod submit;
mod view;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::ArgMatches;
use muster_mapping::beowulf::Given;

use crate::JobId;
use crate::error::{Error, Result, conclude, tell};
use crate::state::Job;
use crate::store::Store;
use crate::{server, summons};
pub use grammar::{at_command, queue_command};

/// Runs `muster at`.
pub fn at(matches: &ArgMatches, options: Vec<Given>) -> ExitCode {
    conclude(submit::submit(matches, options).map(|()| 0))
}

/// Runs `muster queue`.
pub fn queue(matches: &ArgMatches) -> ExitCode {
    conclude(dispatch(matches))
}

fn dispatch(outer: &ArgMatches) -> Result<u8> {
    let (verb, matches) = outer.subcommand().unwrap_or(("list", outer));
    let flag = |name| matches.get_flag(name);
    let ids = matches.try_get_many::<JobId>("ID").ok().flatten();
    let ids: Vec<JobId> = ids.into_iter().flatten().copied().collect();

    let directory = Store::locate()?;
    // Looking at a queue that was never used makes no file.
    if matches!(directory.try_exists(), Ok(false)) {
        return match (ids.first(), verb) {
            (Some(&id), _) => Err(Error::NoSuchJob(id)),
            (None, "list") => view::list(None, &[], flag("json")).map(|()| 0),
            (None, _) => Ok(0),
        };
    }
    let store = &Store::open(directory)?;
    if verb == "serve" {
        if !server::serve(store)? {
            tell("another server already serves this queue");
        }
        return Ok(0);
    }
    // A job that is to be cancelled must not be started first.
    if verb != "cancel" {
        summons::revive(store).unwrap_or_else(tell);
    }
    let jobs = match ids.is_empty() {
        true => Job::read_all(store)?,
        false => (ids.iter().map(|&id| find(store, id))).collect::<Result<_>>()?,
    };
    match verb {
        "list" => view::list(Some(store), &jobs, flag("json"))?,
        "show" => view::show(store, &jobs[0], flag("json"))?,
        "output" => control::output(store, jobs[0].id, flag("follow"))?,
        "wait" => return control::wait(store, &jobs),
        "cancel" => control::cancel(store, &jobs, flag("all"))?,
        "remove" => control::remove(store, &jobs, flag("ended"))?,
        _ => unreachable!("clap knows no other"),
    }
    Ok(0)
}

fn find(store: &Store, id: JobId) -> Result<Job> {
    Job::read(store, id)?.ok_or(Error::NoSuchJob(id))
}

fn print(text: &str) -> Result<()> {
    is_read(io::stdout().write_all(text.as_bytes())).map(drop)
}

/// Whether output still has a reader. One that has left, as `head` does, is no error.
fn is_read<T>(written: io::Result<T>) -> Result<bool> {
    match written {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::System("write the output", error)),
    }
}
