//! One run of a binary.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use support::{Job, Outcome, Scratch};

use crate::{Library, Result, Trace};

/// How much of a failed job's output is shown. Verdicts come last.
const SHOWN_LINES: usize = 30;

/// A time that a binary measured itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub name: &'static str,
    pub unit: &'static str,
    pub value: f64,
}

/// What a run with right results showed.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// How many results were checked.
    pub checks: usize,
    pub figures: Vec<Figure>,
}

type Check = Box<dyn Fn(&str) -> Result<Findings>>;

pub struct Case {
    pub name: String,
    pub ranks: usize,
    pub(crate) command: Vec<OsString>,
    pub(crate) variables: Vec<(&'static str, &'static str)>,
    /// Where its libraries are, other than MPI.
    pub(crate) libraries: Option<PathBuf>,
    /// The names and contents of files for its working directory.
    pub(crate) inputs: Vec<(String, String)>,
    /// The file that it reports in, in place of standard output.
    pub(crate) report: Option<&'static str>,
    pub(crate) exit_code: i32,
    /// Judges the report.
    pub(crate) check: Check,
}

impl Case {
    /// A program with no arguments and no input, which reports on standard output and exits with 0.
    pub fn new(
        program: PathBuf,
        ranks: usize,
        check: impl Fn(&str) -> Result<Findings> + 'static,
    ) -> Self {
        let name = program.file_name().unwrap_or_default();
        Self {
            name: name.to_string_lossy().into_owned(),
            ranks,
            command: vec![program.into()],
            variables: Vec::new(),
            libraries: None,
            inputs: Vec::new(),
            report: None,
            exit_code: 0,
            check: Box::new(check),
        }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.command.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Runs it in a new directory, and gives the seconds that the whole job took. `launcher` lacks
    /// only the program, and starts [`Case::ranks`] ranks.
    pub fn run(&self, launcher: Job, library: &Library) -> Result<(Findings, f64)> {
        let (directory, trace) = (Scratch::new(), Trace::default());
        for (name, contents) in &self.inputs {
            directory.write(name, contents);
        }
        let job = trace.watch(launcher).args(&self.command);
        let job = job.current_dir(directory.path());
        let job = job.with(|command| self.set_variables(command));
        let outcome = job.spawn().wait_or_time_out();
        let report = match self.report {
            Some(file) => crate::read(&directory.join(file)).unwrap_or_default(),
            None => outcome.stdout.clone(),
        };
        let verdict = self.check_end(&outcome).and_then(|()| {
            trace.confirm(library, self.ranks)?;
            (self.check)(&report)
        });
        match verdict {
            Ok(findings) => Ok((findings, outcome.elapsed.as_secs_f64())),
            Err(why) => Err(format!(
                "{why}\n{}\n{}\n{}",
                outcome.command,
                last_lines(&report),
                last_lines(&outcome.stderr)
            )),
        }
    }

    fn set_variables<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        const PATH: &str = "LD_LIBRARY_PATH";
        if let Some(libraries) = &self.libraries {
            let earlier = command.get_envs().find(|(name, _)| *name == PATH);
            let earlier = earlier.and_then(|(_, path)| path).into_iter();
            let path = earlier
                .flat_map(env::split_paths)
                .chain([libraries.clone()]);
            let path = env::join_paths(path).expect("the peers' directory has no colon");
            command.env(PATH, path);
        }
        command.envs(self.variables.iter().copied())
    }

    fn check_end(&self, outcome: &Outcome) -> Result<()> {
        if outcome.timed_out {
            Err("it was killed at its time limit".into())
        } else if outcome.status.code() != Some(self.exit_code) {
            Err(format!("it ended with {}", outcome.status))
        } else {
            Ok(())
        }
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}

/// The number on the first line that starts with `label`.
pub fn number_after(report: &str, label: &str) -> Result<f64> {
    let mut numbers = report.lines().filter_map(|line| line.strip_prefix(label));
    let number = numbers.next().and_then(|text| text.trim().parse().ok());
    (number.filter(|number: &f64| number.is_finite()))
        .ok_or_else(|| format!("it printed no number after {label:?}"))
}
