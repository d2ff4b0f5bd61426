//! The `beomap` command.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use muster_launcher::Unmet;
use muster_mapping::beowulf::{Choice, Given};
use muster_settings::{self as settings, Kind, Setting};

use crate::error::print;
use crate::{VERSION, examples};

/// Each choice's option, the name of its value if it takes one, and its help.
#[rustfmt::skip]
const CHOICES: [(Choice, &str, Option<&str>, &str); 8] = [
    (Choice::Np, "np", Some("N"), "N ranks on the least loaded CPUs, rank 0 on the master"),
    (Choice::AllCpus, "all-cpus", None, "A rank on every CPU of every live node"),
    (Choice::AllNodes, "all-nodes", None, "A rank on every live node"),
    (Choice::AllLocal, "all-local", None, "Every rank on the master"),
    (Choice::NoLocal, "no-local", None, "No rank on the master"),
    (Choice::Exclude, "exclude", Some("NODES"), "No rank on these nodes, such as 0:3"),
    (Choice::Map, "map", Some("NODES"), "The node of each rank, such as -1:0:0:2"),
    (Choice::NoOver, "no-over", None, "Idle CPUs only"),
];

const SETTINGS: [(&Setting, &str); 4] = [
    (&settings::HOSTFILE, "FILE"),
    (&settings::LAUNCHER, "NAME"),
    (&settings::LAUNCHER_EXEC, "PROGRAM"),
    (&settings::SURVEY_TIMEOUT, "SECONDS"),
];

const DETAILS: &str = "\
The map has a node number for each rank, joined by colons. The master, this machine, is -1; the \
nodes of the hostfile or the batch job count from 0. An option beats the variable that is named \
beside it, and any that contradicts it. No CPU is claimed.

The exit status is 2 for a bad value or an unknown node, 75 if --no-over cannot be met, and 1 if \
no node is up.";

/// Runs `beomap` with these arguments.
pub fn beomap(arguments: Vec<OsString>) -> ExitCode {
    if (arguments.first()).is_some_and(|first| muster_launcher::is_helper_flag(first)) {
        return muster_launcher::run(arguments);
    }
    let grammar = examples::with_examples(command()).no_binary_name(true);
    let matches = grammar.get_matches_from(arguments);
    let value = |setting: &Setting| matches.get_one::<String>(setting.name).cloned();
    let flags = SETTINGS.iter();
    let flags = flags.filter_map(|&(setting, _)| Some((setting, value(setting)?)));
    let explains = matches.get_flag("explain");
    let answer = match muster_launcher::beomap(given(&matches), flags.collect(), explains) {
        Ok(answer) => answer,
        Err(unmet) => return refuse(&unmet),
    };
    answer.warnings.iter().for_each(|warning| say(warning));
    let map = answer.map.as_ref().map(|map| format!("{map}\n"));
    let text = map.unwrap_or_default() + &answer.explanation.unwrap_or_default();
    match (print(text), answer.map) {
        (Err(error), _) => error.report("beomap"),
        (Ok(()), Err(unmet)) => refuse(&unmet),
        (Ok(()), Ok(_)) => ExitCode::SUCCESS,
    }
}

fn say(text: &str) {
    let line = format!("beomap: {}\n", text.replace(char::is_control, " "));
    // Nobody is left to tell if this fails.
    let _ = io::stderr().write_all(line.as_bytes());
}

fn refuse(unmet: &Unmet) -> ExitCode {
    say(&unmet.message);
    ExitCode::from(unmet.status)
}

/// The options that stand for the job-map variables.
pub(crate) fn choice_options() -> [Arg; 8] {
    CHOICES.map(|(choice, name, value, help)| {
        let help = format!("{help} [{}]", choice.variable());
        let option = Arg::new(name).long(name).help(help);
        match value {
            Some(value) => option.value_name(value).allow_hyphen_values(true),
            None => option.action(ArgAction::SetTrue),
        }
    })
}

/// What [`choice_options`] were given.
pub(crate) fn given(matches: &ArgMatches) -> Vec<Given> {
    let given = |&(choice, name, value, _): &(Choice, &str, Option<&str>, &str)| {
        let value = match value {
            Some(_) => matches.get_one::<String>(name)?,
            None => matches.get_flag(name).then_some("")?,
        };
        Some(Given::by_option(choice, format!("--{name}"), value))
    };
    CHOICES.iter().filter_map(given).collect()
}

/// The grammar, from which the man page and completions are also made.
pub(crate) fn command() -> Command {
    let settings = SETTINGS.map(|(setting, value)| {
        let help = format!("{} [{}]", setting.help, setting.variable);
        let option = Arg::new(setting.name).long(setting.name);
        let hint = match setting.kind {
            Kind::Path => ValueHint::FilePath,
            _ => ValueHint::Other,
        };
        option.value_name(value).value_hint(hint).help(help)
    });
    let explain = Arg::new("explain")
        .long("explain")
        .action(ArgAction::SetTrue)
        .help("After the map, show each node's load, and why it has its ranks");
    Command::new("beomap")
        .bin_name("beomap")
        .display_name("beomap (Muster)")
        .about("Print the job map that the options and the environment ask for")
        .after_help(DETAILS)
        .version(VERSION)
        .args_override_self(true)
        .args(choice_options())
        .arg(explain)
        .args(settings)
}
