//! MPICH's test suite, run against Muster.
//!
//! The suite's own makefiles build it ([`build`]), but its runner exits with 0 when tests fail
//! and leaves time limits to the launcher. So this one reads its lists ([`testlist`]), leaves out
//! the [`exceptions`], runs the rest and counts.

mod build;
mod corrections;
mod exceptions;
mod language;
mod peer;
mod testlist;

use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::subject::{self, Subject};
use crate::tally::{Tallies, Tally};
use crate::{Result, flag, option};
use build::Suite;
use exceptions::Exceptions;
use language::Language;
use peer::Peer;
use testlist::Entry;

const DIRECTORIES: [&str; 23] = [
    "pt2pt",
    "coll",
    "comm",
    "datatype",
    "group",
    "topo",
    "attr",
    "info",
    "errhan",
    "init",
    "part",
    "rma",
    "io",
    "spawn",
    "mpi_t",
    "threads",
    "errors",
    "f77",
    "f90",
    "f08",
    "errors/f77",
    "errors/f90",
    "errors/f08",
];

/// In these programs, a rank that is alone on its node skips collectives of the whole world.
const NEED_PAIRS: [&str; 2] = ["win_shared_create", "win_shared_put_flush_get"];

pub fn command() -> Command {
    Command::new("mpich-suite")
        .about("Run MPICH's test suite against Muster, and count the failures")
        .args([
            Arg::new("DIR")
                .help("The suite's directories to run, such as `rma` or `errors/io`")
                .num_args(1..)
                .default_values(DIRECTORIES),
            option(
                "only",
                "NAME",
                "Run just this program, even if it is an exception",
            )
            .action(ArgAction::Append),
            flag("sweeps", "Add the sweeps over random datatypes"),
            memory_option(),
            peer::built_with_option(),
            option("sample", "N", "Run every Nth program of each directory")
                .value_parser(value_parser!(u16).range(1..)),
            option(
                "time-limit",
                "SECONDS",
                "Shorten the suite's time limits to this",
            )
            .value_parser(value_parser!(u64)),
            flag(
                "verbose",
                "Print every entry, with its time or why it did not run",
            ),
        ])
        .args(subject::tree_options())
        .args(subject::node_options())
}

pub fn memory_option() -> Arg {
    option("memory", "GB", "Skip the entries that ask for more memory")
        .value_parser(value_parser!(f64))
        .default_value("8")
}

/// Which entries to run, and how.
pub struct Selection {
    directories: Vec<String>,
    only: Vec<String>,
    built_with: Option<Peer>,
    sweeps: bool,
    sample: usize,
    memory: f64,
    time_limit: u64,
    verbose: bool,
}

impl Selection {
    /// All that [`memory_option`] allows.
    pub fn everything(options: &ArgMatches) -> Self {
        Self {
            directories: DIRECTORIES.map(String::from).into(),
            only: Vec::new(),
            built_with: None,
            sweeps: true,
            sample: 1,
            memory: *options.get_one("memory").expect("it has a default"),
            time_limit: u64::MAX,
            verbose: false,
        }
    }

    fn narrow(&self, entries: &mut Vec<Entry>) {
        let mut programs: Vec<String> = entries.iter().map(|it| it.program.clone()).collect();
        programs.sort();
        programs.dedup();
        let sample: Vec<_> = programs.into_iter().step_by(self.sample).collect();
        let chosen = if self.only.is_empty() {
            &sample
        } else {
            &self.only
        };
        entries.retain(|entry| chosen.contains(&entry.program));
    }
}

pub fn run(options: &ArgMatches) -> Result<ExitCode> {
    let words = |name| {
        options
            .get_many(name)
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    };
    let selection = Selection {
        directories: words("DIR"),
        only: words("only"),
        built_with: (options
            .get_one::<String>("built-with")
            .map(|name| Peer::find(name)))
        .transpose()?,
        sweeps: options.get_flag("sweeps"),
        sample: options
            .get_one::<u16>("sample")
            .map_or(1, |&step| step.into()),
        time_limit: *options.get_one("time-limit").unwrap_or(&u64::MAX),
        verbose: options.get_flag("verbose"),
        ..Selection::everything(options)
    };
    Ok(test(&Subject::new(options)?, &selection)?.conclude())
}

pub fn test(subject: &Subject, selection: &Selection) -> Result<Tallies> {
    let peer = selection.built_with.as_ref();
    let mut suites = Vec::new();
    let mut lists = Vec::new();
    for language in [Language::C, Language::Fortran] {
        let directories = selection.directories.iter();
        let directories: Vec<_> = directories
            .filter(|it| Language::of(it) == language)
            .collect();
        if !directories.is_empty() {
            let suite = Suite::configure(subject, language, peer)?;
            for directory in directories {
                lists.extend(suite.lists(directory, selection.sweeps)?);
            }
            suites.push(suite);
        }
    }
    for (_, entries) in &mut lists {
        selection.narrow(entries);
    }
    let listed = |name| (lists.iter().flat_map(|list| &list.1)).any(|it| it.program == name);
    if let Some(name) = selection.only.iter().find(|name| !listed(name.as_str())) {
        return Err(format!("the chosen lists have no program named {name:?}").into());
    }

    if let Some(peer) = peer {
        peer.check_that_programs_run_on(subject)?;
    }
    let mut tallies = Tallies::default();
    for suite in &suites {
        let runner = Runner {
            exceptions: (selection.only.is_empty())
                .then(|| Exceptions::load(suite))
                .transpose()?,
            suite,
            subject,
            selection,
        };
        for (directory, entries) in &lists {
            if !entries.is_empty() && Language::of(directory) == suite.language {
                tallies.add(directory, runner.run_directory(directory, entries)?);
            }
        }
    }
    Ok(tallies)
}

struct Runner<'a> {
    suite: &'a Suite,
    subject: &'a Subject,
    selection: &'a Selection,
    exceptions: Option<Exceptions>,
}

impl Runner<'_> {
    fn run_directory(&self, directory: &str, entries: &[Entry]) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut chosen = Vec::new();
        for entry in entries {
            let exceptions = self.exceptions.as_ref();
            if let Some(reason) = exceptions.and_then(|list| list.reason(directory, entry)) {
                self.note(format_args!("excluded {directory}/{entry}: {reason}"));
                tally.excluded += 1;
            } else if entry.memory > self.selection.memory {
                println!(
                    "skipped {directory}/{entry}: needs --memory {}",
                    entry.memory
                );
                tally.skipped += 1;
            } else {
                chosen.push(entry);
            }
        }
        let build_errors = self.suite.build(directory, &chosen)?;
        for entry in chosen {
            let result = match build_errors.get(&entry.program) {
                Some(errors) => Err(format!("it does not build: {errors}")),
                None => self.run_entry(directory, entry),
            };
            match result {
                Ok(time) => {
                    self.note(format_args!("passed {directory}/{entry} in {time:.2?}"));
                    tally.passed += 1;
                }
                Err(account) => {
                    println!("FAILED {directory}/{entry}\n{account}");
                    tally.failed.push(entry.to_string());
                }
            }
        }
        Ok(tally)
    }

    fn run_entry(&self, directory: &str, entry: &Entry) -> std::result::Result<Duration, String> {
        let seconds = entry.time_limit.min(self.selection.time_limit);
        let directory = self.suite.path(directory);
        let mut subject = self.subject.clone();
        let needs_pairs = NEED_PAIRS.iter().any(|it| entry.program.starts_with(it));
        if let Some(nodes) = subject.nodes.as_mut().filter(|_| needs_pairs) {
            nodes.count = nodes.count.min(entry.ranks / 2).max(1);
        }
        let outcome = (subject.mpiexec(entry.ranks, seconds))
            .args(self.suite.peer.iter().flat_map(|_| peer::RUN_ON_MUSTER))
            .arg(directory.join(&entry.program))
            .args(&entry.arguments)
            .current_dir(directory)
            .with(|command| command.envs(entry.variables.iter().cloned()))
            .spawn()
            .wait_or_time_out();
        let output = format!("{}\n{}", outcome.stdout, outcome.stderr);
        if !outcome.timed_out && entry.accepts(outcome.status.code(), &output) {
            Ok(outcome.elapsed)
        } else {
            Err(outcome.to_string())
        }
    }

    fn note(&self, line: fmt::Arguments) {
        if self.selection.verbose {
            println!("{line}");
        }
    }
}
