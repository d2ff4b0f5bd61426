//! `muster at`: checks a job, stores it, and makes sure that there is a server.

use std::env;
use std::ffi::{OsStr, OsString};

use clap::ArgMatches;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_launcher::Wish;
use muster_mapping::beowulf::{Choice, Choices, Given};
use muster_settings::RESERVATION_VARIABLE;
use muster_settings::text::quoted;

use super::{print, tell};
use crate::error::{Error, Result};
use crate::store::{Store, Submission, Word};
use crate::sys::{self, Heritage};
use crate::{now, summons, time};

pub(super) fn submit(matches: &ArgMatches, options: Vec<Given>) -> Result<()> {
    let not_before = earliest_start(matches)?;
    let command = matches.get_many::<OsString>("COMMAND").into_iter();
    let command: Vec<OsString> = command.flatten().cloned().collect();
    refuse_assignment(&command[0])?;
    let directory = env::current_dir();
    let directory = directory.map_err(|why| Error::System("find the working directory", why))?;

    let environment = environment(options)?;
    sys::replace_environment(environment.iter().map(|(name, value)| (&name.0, &value.0)));
    let need = Wish::of_command(&command).and_then(|wish| wish.could_ever_fit());
    let need = need.map_err(|unmet| match unmet.status {
        1 => Error::Failed(unmet.message),
        _ => Error::Usage(unmet.message),
    })?;

    let store = Store::create(Store::locate()?)?;
    let id = store.accept(&Submission {
        submitted: now(),
        not_before,
        cpus: need.cpus,
        nodes: need.nodes.into_iter().collect(),
        command: command.into_iter().map(Word).collect(),
        directory: Word(directory.into()),
        environment,
        heritage: Heritage::of_this_process(),
    })?;
    // The job is accepted. A failure now would have the user submit it a second time.
    if let Err(error) = summons::wake(&store) {
        tell(format!(
            "{error}\nhelp: job {id} is stored, and `muster queue serve` runs it"
        ));
    }
    if let Err(error) = print(&format!("{id}\n")) {
        tell(format!("job {id} is stored, but {error}"));
    }
    Ok(())
}

/// A shell would take it for a variable. Here it would fail as a program, after a long wait.
fn refuse_assignment(program: &OsStr) -> Result<()> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match program.to_string_lossy().split_once('=') {
        Some((name, _)) if is_name(name) => Err(Error::Usage(format!(
            "{} is not a program\nhelp: set variables before `muster at`",
            quoted(program)
        ))),
        _ => Ok(()),
    }
}

fn earliest_start(matches: &ArgMatches) -> Result<Option<i64>> {
    let Some(words) = matches.get_many::<String>("TIME") else {
        return Ok(None);
    };
    let text = words.cloned().collect::<Vec<_>>().join(" ");
    // The C library takes a machine with no zone for one in UTC, but a bad TZ is a mistake.
    let zone = match (TimeZone::try_system(), env::var_os("TZ")) {
        (Err(_), Some(name)) => {
            return Err(Error::Usage(format!(
                "TZ={} is not a time zone that this machine knows\nhelp: `timedatectl list-timezones` lists them",
                name.display()
            )));
        }
        (zone, _) => zone.unwrap_or(TimeZone::UTC),
    };
    let moment =
        time::parse(&text, &Timestamp::now().to_zoned_datetime(zone)).map_err(|problem| {
            Error::Usage(format!(
                "cannot use the time {:?}: {problem}\n\
             help: write it as 18:00, 9am tomorrow, now + 5 minutes or 2031-12-24 18:00",
                &text[..text.floor_char_boundary(60)]
            ))
        })?;
    Ok(Some(moment.as_millisecond()))
}

/// This process's, with the options turned into the variables that they stand for.
fn environment(options: Vec<Given>) -> Result<Vec<(Word, Word)>> {
    let mut variables: Vec<_> = env::vars_os().collect();
    // A job that submits another does not pass its CPUs on.
    variables.retain(|(name, _)| name != RESERVATION_VARIABLE);
    if !options.is_empty() {
        let value = |choice: Choice| Some(env::var_os(choice.variable())?.display().to_string());
        let choices = Choices::read(options, value).map_err(|it| Error::Usage(it.to_string()))?;
        for choice in Choice::ALL {
            variables.retain(|(name, _)| name != choice.variable());
            variables.extend(choices.get(choice).map(|given| {
                let value = if given.value.is_empty() {
                    "1"
                } else {
                    &given.value
                };
                (choice.variable().into(), value.into())
            }));
        }
    }
    let pairs = variables.into_iter();
    Ok(pairs
        .map(|(name, value)| (Word(name), Word(value)))
        .collect())
}
