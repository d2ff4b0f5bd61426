//! The verbs that wait for jobs or change them.

use std::fs::File;
use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use super::{find, is_read, tell};
use crate::error::{Error, Result};
use crate::state::{Job, State};
use crate::store::{Role, STREAMS, Store};
use crate::{JobId, now, summons};

/// What `wait` exits with for a job that has no status of its own.
const NO_STATUS: u8 = 125;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Calls `step` with the job's state, until it returns false or has seen the job's end.
fn follow(store: &Store, id: JobId, mut step: impl FnMut(State) -> Result<bool>) -> Result<()> {
    let mut pause = FIRST_PAUSE;
    loop {
        let state = find(store, id)?.state();
        if !step(state)? || !state.is_active() {
            return Ok(());
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        if state == State::Waiting {
            summons::revive(store)?;
        }
    }
}

/// The status of the first job that did not succeed.
pub(super) fn wait(store: &Store, jobs: &[Job]) -> Result<u8> {
    let mut first_failure = None;
    for &Job { id, .. } in jobs {
        follow(store, id, |state| {
            if state == State::Running {
                drop(store.locks.await_vacancy(Role::Keeper(id))?);
            }
            Ok(true)
        })?;
        let job = find(store, id)?;
        let end = job.standing.progress.end.as_ref();
        let status = end.map(|end| end.status);
        let status = status.filter(|_| job.state() != State::Cancelled);
        match job.note() {
            Some(note) => tell(format!("job {id}: {note}")),
            None if status.is_none() => tell(format!("job {id} was {}", job.state().name())),
            None => {}
        }
        first_failure = first_failure.or(Some(status.unwrap_or(NO_STATUS)).filter(|&it| it != 0));
    }
    Ok(first_failure.unwrap_or(0))
}

/// Copies each of the job's streams to the same stream of this process.
pub(super) fn output(store: &Store, id: JobId, follows: bool) -> Result<()> {
    let open = |name| {
        let path = store.path(id, name);
        File::open(&path).map_err(Error::file("read", &path))
    };
    let [stdout, stderr] = STREAMS.map(open);
    let (mut stdout, mut stderr) = (stdout?, stderr?);
    follow(store, id, |_| {
        let copied = io::copy(&mut stdout, &mut io::stdout()).and_then(|_| io::stdout().flush());
        Ok(is_read(copied)? && is_read(io::copy(&mut stderr, &mut io::stderr()))? && follows)
    })
}

/// Returns when the jobs have ended. All are marked first, or one's end could start the next.
pub(super) fn cancel(store: &Store, jobs: &[Job], is_all: bool) -> Result<()> {
    let (mut active, others): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|job| job.state().is_active());
    active.sort_by_key(|job| (job.state() == State::Running, std::cmp::Reverse(job.id)));
    for job in &active {
        let marked = store.progress_file(job.id)?.cancel(now());
        marked.map_err(Error::file("write in", store.directory()))?;
        store.locks.ring(Role::Keeper(job.id))?;
    }
    for job in &active {
        drop(store.locks.await_vacancy(Role::Keeper(job.id))?);
    }
    summons::wake(store)?;
    match others.first().filter(|_| !is_all) {
        None => Ok(()),
        Some(job) => Err(Error::Failed(format!(
            "job {0} neither waits nor runs: its state is {1}\nhelp: `muster queue remove {0}` deletes it",
            job.id,
            job.state().name()
        ))),
    }
}

pub(super) fn remove(store: &Store, jobs: &[Job], is_all_ended: bool) -> Result<()> {
    let mut chosen = Vec::new();
    for job in jobs {
        // An unreadable job may well be running, under a newer Muster.
        let is_kept = || store.locks.is_taken(Role::Keeper(job.id));
        let is_unreadable = job.state() == State::Unreadable;
        let is_active = job.state().is_active() || (is_unreadable && is_kept()?);
        match (is_all_ended, is_active) {
            (true, _) if is_active || is_unreadable => {}
            (_, false) => chosen.push(job.id),
            (_, true) => {
                return Err(Error::Failed(format!(
                    "job {0} has not ended\nhelp: `muster queue cancel {0}` ends it",
                    job.id
                )));
            }
        }
    }
    chosen.into_iter().try_for_each(|id| store.remove(id))
}
