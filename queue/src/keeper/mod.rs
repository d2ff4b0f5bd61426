//! A job's keeper: the process that tries to start it, and then stays until it has ended.
//!
//! It takes on the job's environment and directory, since they decide which nodes there are. It
//! answers the server with one byte, and goes on whether or not that is heard.

mod capture;
mod watch;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, thread};

use muster_launcher::{Reservation, Wish};
use muster_settings::text::{quoted, reason};
use nix::sys::signal::Signal;

use crate::error::{Error, Result, conclude};
use crate::own_program::own_path;
use crate::policy::Attempt;
use crate::store::{End, ProgressFile, Role, STREAMS, Start, Store, Submission};
use crate::sys::{self, Signals};
use crate::{JobId, now, summons};

/// The first argument of a keeper. The queue's directory and the job's number follow.
pub const FLAG: &str = "--muster-keeper";

const ANSWERS: [(u8, Attempt); 3] = [
    (b'L', Attempt::Left),
    (b'B', Attempt::Busy),
    (b'S', Attempt::Stalled),
];

/// These end the job, as when the machine shuts down.
const ENDING: [Signal; 3] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM];
const RETRY_TO_RECORD: Duration = Duration::from_secs(1);

mod status {
    pub(crate) const FAILED: u8 = 1;
    pub(crate) const NEVER: u8 = 2;
    pub(crate) const NOT_NOW: u8 = 75;
    pub(crate) const NOT_EXECUTABLE: u8 = 126;
    pub(crate) const NOT_FOUND: u8 = 127;
}

pub(crate) fn attempt_of(answer: u8) -> Option<Attempt> {
    let found = ANSWERS.iter().find(|(byte, _)| *byte == answer);
    found.map(|&(_, attempt)| attempt)
}

fn answer(attempt: Attempt) {
    let (byte, _) = ANSWERS.iter().find(|it| it.1 == attempt).expect("listed");
    let _ = io::stdout().write_all(&[*byte, b'\n']);
}

/// Runs a keeper with the arguments that follow [`FLAG`].
pub fn keep(arguments: &[OsString]) -> ExitCode {
    let run = || {
        let job = match arguments {
            [directory, id] => id.to_string_lossy().parse().ok().zip(Some(directory)),
            _ => None,
        };
        let (id, directory) =
            job.ok_or(Error::Usage(format!("{FLAG} is for the queue's server")))?;
        take_charge(&Store::open(directory.into())?, id)
    };
    conclude(run().map(|()| 0))
}

fn take_charge(store: &Store, id: JobId) -> Result<()> {
    own_path();
    let Some(role) = store.locks.try_take(Role::Keeper(id))? else {
        // The keeper of a server that was killed is still measuring.
        answer(Attempt::Busy);
        return Ok(());
    };
    let (Ok(submission), true) = (store.submission(id), is_waiting(store, id)) else {
        answer(Attempt::Left);
        return Ok(());
    };
    let keeper = Keeper {
        store,
        id,
        progress: store.progress_file(id)?,
        submission,
    };
    let end = match keeper.run() {
        Ok(end) => end,
        Err(Setback::NotNow(attempt, remark)) => {
            keeper.progress.remark(Some(&remark));
            answer(attempt);
            return Ok(());
        }
        Err(Setback::Never(status, problem)) => {
            answer(Attempt::Left);
            failure(status, problem)
        }
    };
    // Some file systems need room even to overwrite.
    while keeper.progress.end(&end).is_err() && store.has(id) {
        thread::sleep(RETRY_TO_RECORD);
    }
    drop(role);
    summons::wake(store)
}

fn is_waiting(store: &Store, id: JobId) -> bool {
    store.progress(id).is_ok_and(|it| it.is_waiting())
}

fn failure(status: u8, problem: String) -> End {
    End {
        time: now(),
        status,
        signal: None,
        was_cancelled: false,
        problem: Some(problem),
    }
}

/// Why the command was not started.
enum Setback {
    NotNow(Attempt, String),
    Never(u8, String),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::NotNow(Attempt::Busy, error.to_string())
    }
}

struct Keeper<'a> {
    store: &'a Store,
    id: JobId,
    progress: ProgressFile,
    submission: Submission,
}

impl Keeper<'_> {
    fn run(&self) -> Result<End, Setback> {
        let reservation = self.reserve()?;
        let [stdout, stderr] = STREAMS.map(|name| self.store.stream(self.id, name));
        let files = [stdout?, stderr?];
        let signals = [&ENDING[..], &[Signal::SIGXFSZ]].concat();
        let signals = Signals::take_over(&signals).map_err(|e| Error::System("take signals", e))?;
        // Measuring took time, in which the user may have cancelled the job.
        if !is_waiting(self.store, self.id) {
            return Err(Setback::NotNow(Attempt::Left, String::new()));
        }
        let start = Start {
            time: now(),
            cpus: reservation.cpus(),
        };
        self.progress.remark(None);
        let recorded = self.progress.start(&start);
        recorded.map_err(|cause| Error::System("record its start", cause))?;
        answer(Attempt::Left);

        let mut command = self.command();
        reservation.lend_to(&mut command);
        Ok(match command.spawn() {
            Ok(child) => watch::watch(self, &signals, child, files, reservation),
            Err(error) => {
                let status = match error.kind() {
                    io::ErrorKind::NotFound => status::NOT_FOUND,
                    _ => status::NOT_EXECUTABLE,
                };
                let program = quoted(command.get_program());
                failure(status, format!("cannot run {program}: {}", reason(&error)))
            }
        })
    }

    fn reserve(&self) -> Result<Reservation, Setback> {
        let job = &self.submission;
        env::set_current_dir(&job.directory.0).map_err(|error| {
            let (directory, reason) = (quoted(&job.directory.0), reason(&error));
            Setback::Never(
                status::FAILED,
                format!("cannot enter {directory}: {reason}"),
            )
        })?;
        sys::replace_environment(job.variables());
        job.heritage.assume_affinity();
        let reserved = Wish::of_command(&job.words()).and_then(|wish| wish.reserve());
        reserved.map_err(|unmet| match unmet.status {
            status::NEVER => Setback::Never(unmet.status, unmet.message),
            status::NOT_NOW if unmet.lacks_nodes => {
                Setback::NotNow(Attempt::Stalled, unmet.message)
            }
            _ => Setback::NotNow(Attempt::Busy, unmet.message),
        })
    }

    fn command(&self) -> Command {
        let (job, words) = (&self.submission, self.submission.words());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(job.variables());
        (command.stdin(Stdio::null()).stdout(Stdio::piped())).stderr(Stdio::piped());
        sys::bind(&mut command, &job.heritage);
        command
    }
}
