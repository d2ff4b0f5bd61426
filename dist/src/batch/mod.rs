//! `muster batch`: writes the job script for an `mpiexec` command line, and submits it.
//!
//! `options` checks the request, and `directives` words it for one scheduler. A bad flag or count
//! is refused here, not after a wait in the queue.

mod directives;
mod options;

use std::env;
use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use clap::ArgMatches;
use muster_settings::text::quoted;

use crate::error::{Error, Result, print, unreadable};
use options::Options;
pub(crate) use options::{command, refuse_launcher_flags};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scheduler {
    Slurm,
    Pbs,
}

impl Scheduler {
    fn submitter(self) -> &'static str {
        match self {
            Self::Slurm => "sbatch",
            Self::Pbs => "qsub",
        }
    }

    fn installed() -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_on_path = |scheduler: &Self| {
            env::split_paths(&path).any(|directory| directory.join(scheduler.submitter()).is_file())
        };
        match [Self::Slurm, Self::Pbs].into_iter().find(is_on_path) {
            Some(Self::Pbs) if env::var_os("SGE_ROOT").is_some() => Err(usage(
                "SGE_ROOT is set, so this qsub is Grid Engine's, for which Muster writes no script\n\
                 help: submit a script that runs mpiexec, or give --scheduler pbs if it is PBS's",
            )),
            Some(scheduler) => Ok(scheduler),
            None => Err(usage(
                "neither sbatch nor qsub is on PATH\n\
                 help: to print a script for another machine, add --scheduler NAME --dry-run",
            )),
        }
    }
}

fn usage(problem: impl Into<String>) -> Error {
    Error::Usage(problem.into())
}

pub(crate) fn batch(matches: &ArgMatches) -> Result<()> {
    let options = Options::new(matches)?;
    let scheduler = options.scheduler.map_or_else(Scheduler::installed, Ok)?;
    let script = script(scheduler, &options)?;
    match options.is_dry_run {
        true => print(script),
        false => Err(submit(scheduler, &options, &script)),
    }
}

fn script(scheduler: Scheduler, options: &Options) -> Result<String> {
    let directory = env::current_dir().map_err(unreadable("the working directory"))?;
    let muster = env::current_exe().map_err(unreadable("the path of muster"))?;
    let launcher: [OsString; 2] = [muster.into(), "run".into()];
    let words = launcher.iter().chain(&options.arguments);
    let words: Vec<_> = words.map(|word| quoted(word)).collect();
    Ok(format!(
        "#!/bin/bash\n{}\ncd {} || exit\nexec {}\n",
        directives::lines(scheduler, options)?,
        quoted(directory.as_os_str()),
        words.join(" ")
    ))
}

/// Becomes the scheduler's command, whose output and status so are ours. Returns only on failure.
fn submit(scheduler: Scheduler, options: &Options, script: &str) -> Error {
    let as_file = || -> io::Result<_> {
        let mut file = tempfile::tempfile()?;
        file.write_all(script.as_bytes())?;
        file.rewind().map(|()| file)
    };
    let file = match as_file() {
        Ok(file) => file,
        Err(cause) => {
            let path = env::temp_dir();
            return Error::Write { path, cause };
        }
    };
    let program = scheduler.submitter();
    let mut command = Command::new(program);
    for variable in directives::rival_variables(options) {
        command.env_remove(variable);
    }
    let cause = command.stdin(file).exec();
    Error::Submit { program, cause }
}
