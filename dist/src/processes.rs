//! `muster ps` and `muster kill`.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use muster_launcher::roster::{self, Job, Rank};

use crate::error::{Error, Result, print, unreadable};

/// Raised only when a field of the JSON goes or changes its meaning.
const JSON_VERSION: u32 = 1;

pub(crate) fn ps_command() -> Command {
    Command::new("ps")
        .about("List your running jobs and their ranks")
        .long_about(
            "List the jobs that you started on this machine, and for each rank its node, process \
             id, CPU use, resident memory and state, as its own node sees them now. If ranks have \
             long been waiting in MPI, say in which call and for whom.",
        )
        .arg(
            Arg::new("JOB")
                .help("List only these jobs")
                .num_args(1..)
                .value_parser(value_parser!(u32)),
        )
        .arg(
            Arg::new("json")
                .long("json")
                .help("Print JSON")
                .action(ArgAction::SetTrue),
        )
}

pub(crate) fn kill_command() -> Command {
    Command::new("kill")
        .about("Signal a running job, or one of its ranks")
        .after_help("As with kill, -9 and -KILL are short for -s KILL.")
        .arg(
            Arg::new("signal")
                .short('s')
                .long("signal")
                .value_name("SIGNAL")
                .help("A name such as INT or SIGUSR1, or a number")
                .default_value("TERM")
                .value_parser(parse_signal),
        )
        .arg(
            Arg::new("target")
                .value_name("JOB[:RANK]")
                .help("A job as `muster ps` names it, or one rank of it")
                .required(true)
                .num_args(1..)
                .value_parser(parse_target),
        )
}

/// Turns `kill -9` into `kill --signal=9`, which clap can read.
pub(crate) fn spell_out_signal(arguments: &mut [OsString]) {
    if let [command, flag, ..] = arguments
        && command == "kill"
        && let Some(name) = flag.to_str().and_then(|flag| flag.strip_prefix('-'))
        && roster::signal_number(name).is_some()
    {
        *flag = format!("--signal={name}").into();
    }
}

fn parse_signal(text: &str) -> std::result::Result<i32, &'static str> {
    roster::signal_number(text).ok_or("there is no such signal; `kill -l` lists them")
}

type Target = (u32, Option<u32>);

fn parse_target(text: &str) -> std::result::Result<Target, &'static str> {
    let number = |text: &str| {
        text.parse()
            .or(Err("write 4711 for a job, or 4711:0 for a rank"))
    };
    match text.split_once(':') {
        Some((job, rank)) => Ok((number(job)?, Some(number(rank)?))),
        None => Ok((number(text)?, None)),
    }
}

pub(crate) fn kill(matches: &ArgMatches) -> Result<()> {
    let signal = *matches.get_one("signal").expect("it has a default");
    let targets = matches.get_many::<Target>("target").into_iter().flatten();
    let failures = targets.filter_map(|&(job, rank)| roster::signal(job, rank, signal).err());
    match &failures.collect::<Vec<_>>()[..] {
        [] => Ok(()),
        failures => Err(Error::Jobs(failures.join("\nmuster: "))),
    }
}

pub(crate) fn ps(matches: &ArgMatches) -> Result<()> {
    let ids: Vec<u32> = matches
        .get_many("JOB")
        .into_iter()
        .flatten()
        .copied()
        .collect();
    let jobs = roster::list(&ids).map_err(unreadable("/proc/net/unix"))?;
    print(match matches.get_flag("json") {
        true => format!(
            "{:#}\n",
            serde_json::json!({"version": JSON_VERSION, "jobs": jobs})
        ),
        false => table(&jobs) + &jobs.iter().map(waits).collect::<String>(),
    })?;
    match ids.iter().find(|&&id| jobs.iter().all(|job| job.id != id)) {
        Some(id) => Err(Error::Jobs(format!("you have no job {id} on this machine"))),
        None => Ok(()),
    }
}

const HEADINGS: [&str; 9] = [
    "JOB", "RANK", "NODE", "PID", "%CPU", "TIME", "MEMORY", "STATE", "COMMAND",
];
type Row = [String; HEADINGS.len()];

fn table(jobs: &[Job]) -> String {
    let mut rows = vec![HEADINGS.map(String::from)];
    for job in jobs {
        rows.extend((job.ranks.iter()).map(|rank| row(job.id.to_string(), &job.commands, rank)));
        for spawned in &job.spawned {
            let id = || format!("{}/{}", job.id, spawned.number);
            rows.extend((spawned.ranks.iter()).map(|rank| row(id(), &spawned.commands, rank)));
        }
        if let Some(problem) = &job.problem {
            let mut row = HEADINGS.map(|_| "-".to_owned());
            let [id, .., state, command] = &mut row;
            (*id, *state) = (job.id.to_string(), "unknown".into());
            *command = format!("{} ({problem})", command_line(&job.commands, 0));
            rows.push(row);
        }
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|it| width(it).unwrap_or(0));
    let line = |row: &Row| {
        let cells = row.iter().zip(widths).zip(HEADINGS);
        let cells = cells.map(|((cell, width), heading)| match heading {
            "COMMAND" => format!("{cell}\n"),
            "NODE" | "STATE" => format!("{cell:<width$}  "),
            _ => format!("{cell:>width$}  "),
        });
        cells.collect::<String>()
    };
    rows.iter().map(line).collect()
}

/// What follows the table, for a job in which a rank waits.
fn waits(job: &Job) -> String {
    let spawned = job.spawned.iter().flat_map(|spawned| &spawned.ranks);
    if job
        .ranks
        .iter()
        .chain(spawned)
        .all(|rank| rank.waits.is_empty())
    {
        return String::new();
    }
    let verdict = if job.is_deadlocked {
        " is deadlocked"
    } else {
        ""
    };
    let lines = job.summary.iter().map(|line| format!("  {line}\n"));
    format!("\nJob {}{verdict}:\n{}", job.id, lines.collect::<String>())
}

fn row(job: String, commands: &[Vec<String>], rank: &Rank) -> Row {
    let usage = &rank.usage;
    let time = |seconds: f64| format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60);
    let memory = |bytes: u64| format!("{:.1}M", bytes as f64 / f64::from(1 << 20));
    [
        Some(job),
        Some(rank.rank.to_string()),
        Some(rank.node.clone()),
        usage.pid.map(|pid| pid.to_string()),
        usage.cpu_percent.map(|percent| format!("{percent:.1}")),
        usage.cpu_seconds.map(time),
        usage.memory_bytes.map(memory),
        Some(format!("{:?}", usage.state).to_lowercase()),
        Some(command_line(commands, rank.program)),
    ]
    .map(|cell| cell.unwrap_or("-".into()))
}

/// An argument must not break the line or drive the terminal.
fn command_line(commands: &[Vec<String>], program: u32) -> String {
    let words = commands.get(program as usize);
    words.map_or(String::new(), |it| {
        it.join(" ").replace(char::is_control, "?")
    })
}
