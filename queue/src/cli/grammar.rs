//! The command lines, from which the man pages and completions are also made.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command, ValueHint, value_parser};

use crate::JobId;

const AT_DETAILS: &str = "\
The job keeps this environment and directory, and starts when enough CPUs are idle, as under \
NO_OVER=1. Its size comes from an mpiexec command line, the options, or the variables beside them; \
else it is one CPU. The job's number is printed. The exit status is 2 if it could never fit.";

/// The grammar of `muster at`, with the options that stand for the job-map variables.
pub fn at_command(choices: impl IntoIterator<Item = Arg>) -> Command {
    let time = Arg::new("TIME")
        .help("The earliest start, such as 18:00, `9am tomorrow`, `now + 5 minutes` or an ISO date")
        .num_args(1..);
    let command = Arg::new("COMMAND")
        .help("Any program and its arguments")
        .required(true)
        .last(true)
        .num_args(1..)
        .value_parser(value_parser!(OsString))
        .value_hint(ValueHint::CommandName);
    // It goes without saying.
    let implied = |option: Arg| {
        let is_implied = option.get_id() == "no-over";
        option.hide(is_implied)
    };
    Command::new("at")
        .about("Hold a job until CPUs are idle, then run it")
        .after_help(AT_DETAILS)
        .args(choices.into_iter().map(implied))
        .args([time, command])
}

/// The grammar of `muster queue`.
#[rustfmt::skip]
pub fn queue_command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let json = || flag("json", "Print JSON");
    let id = || Arg::new("ID").help("A job's number").value_parser(value_parser!(JobId));
    let ids_or = |name, help| [
        id().num_args(1..).required_unless_present(name).conflicts_with(name),
        flag(name, help),
    ];
    let verb = |name, about| Command::new(name).about(about);
    Command::new("queue")
        .about("List, show and cancel the jobs of `muster at`")
        .args_conflicts_with_subcommands(true)
        .arg(json())
        .subcommands([
            verb("list", "List the jobs; this is the default").arg(json()),
            verb("show", "Show a job's state, status and output").args([id().required(true), json()]),
            verb("output", "Repeat a job's standard output and error, each on its own stream")
                .args([id().required(true), flag("follow", "Go on until it ends").short('f')]),
            verb("wait", "Wait for jobs, by default all, and exit as the first that failed")
                .arg(id().num_args(1..)),
            verb("cancel", "Withdraw waiting jobs, and end running ones")
                .args(ids_or("all", "Every job that waits or runs")),
            verb("remove", "Delete jobs that have ended, with their output")
                .args(ids_or("ended", "Every job that has ended")),
            verb("serve", "Serve the queue until it is empty; this happens by itself when needed"),
        ])
}
