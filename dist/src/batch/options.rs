//! What `muster batch` is asked for.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use muster_mapping::parse_count;

use super::{Scheduler, usage};
use crate::error::Result;

pub(super) struct Options {
    pub scheduler: Option<Scheduler>,
    pub is_dry_run: bool,
    pub nodes: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub cpus_per_task: Option<u32>,
    /// As `HH:MM:SS`.
    pub time: Option<String>,
    pub name: String,
    pub queue: Option<String>,
    pub account: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
    pub directives: Vec<String>,
    /// Those of `mpiexec`.
    pub arguments: Vec<OsString>,
}

#[rustfmt::skip]
pub(crate) fn command() -> Command {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let count = |name, help| option(name, "N", help).value_parser(parse_count);
    let text = |name, value, help| option(name, value, help).value_parser(one_line);
    Command::new("batch")
        .about("Submit an mpiexec command line to Slurm or PBS")
        .args([
            count("nodes", "Ask for N nodes").short('N'),
            count("tasks", "Ask for N slots, and so start N ranks").short('n').alias("ntasks"),
            count("tasks-per-node", "Ask for N slots on each node").alias("ntasks-per-node"),
            count("cpus-per-task", "Ask for N CPUs in each slot").short('c'),
            option("time", "TIME", "The time limit: 90m, 1h30m, 2d or [D-]HH:MM:SS")
                .short('t').value_parser(time),
            text("queue", "NAME", "The queue or partition").short('p').alias("partition"),
            text("account", "NAME", "The account to charge").short('A'),
            text("name", "NAME", "The job's name [default: the program's]")
                .short('J').alias("job-name"),
            text("output", "FILE", "The file for the job's output")
                .short('o').value_hint(ValueHint::FilePath),
            text("error", "FILE", "The file for its standard error [default: that for its output]")
                .short('e').value_hint(ValueHint::FilePath),
            text("directive", "TEXT", "Add a directive as it is, such as --gres=gpu:2; may repeat")
                .action(ArgAction::Append).allow_hyphen_values(true),
            option("scheduler", "NAME", "[default: the one whose sbatch or qsub is on PATH]")
                .value_parser(["slurm", "pbs"]),
            Arg::new("dry-run").long("dry-run").action(ArgAction::SetTrue)
                .help("Print the script, and submit nothing"),
            Arg::new("ARGUMENT")
                .help("A program and its arguments; after `mpiexec` or `--`, any mpiexec command line")
                .required(true).num_args(1..).trailing_var_arg(true)
                .value_parser(value_parser!(OsString)).value_hint(ValueHint::CommandWithArguments),
        ])
}

/// Refuses a flag of `mpiexec` among the options, where clap would read `-ppn` as `-p pn`.
pub(crate) fn refuse_launcher_flags(words: &[OsString]) -> Result<()> {
    let mut words = words.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next().filter(|w| w.starts_with('-') && w != "--") {
        let has_its_value = match word.as_bytes() {
            [b'-', b'-', ..] => word.contains('=') || word == "--dry-run",
            [b'-', _, next, ..] if next.is_ascii_alphabetic() => {
                return Err(usage(format!(
                    "{word} is not an option of muster batch\n\
                     help: write `mpiexec` before mpiexec's flags, and a space before a value"
                )));
            }
            bytes => bytes.len() > 2,
        };
        if !has_its_value {
            words.next();
        }
    }
    Ok(())
}

impl Options {
    pub fn new(matches: &ArgMatches) -> Result<Self> {
        let count = |name| matches.get_one::<u32>(name).copied();
        let text = |name| matches.get_one::<String>(name).cloned();
        let arguments = matches.get_many::<OsString>("ARGUMENT").into_iter();
        let mut arguments: Vec<OsString> = arguments.flatten().cloned().collect();
        // As the program, it would start the whole job once in every slot.
        let first = Path::new(&arguments[0]);
        if first.ends_with("mpiexec") || first.ends_with("mpirun") {
            if first.components().count() > 1 {
                return Err(usage(format!(
                    "the job is started by Muster's own launcher, not by {}\n\
                     help: write plain `mpiexec`, or leave it out",
                    first.display()
                )));
            }
            arguments.remove(0);
        }
        let outline = muster_launcher::outline(arguments.clone()).map_err(usage)?;

        let nodes = count("nodes");
        let tasks_per_node = count("tasks-per-node").or(outline.ranks_per_node);
        let is_sized = nodes.is_some() && tasks_per_node.is_some();
        let tasks = count("tasks").or(outline.ranks.filter(|_| !is_sized));
        check_counts(nodes, tasks, tasks_per_node)?;
        let scheduler = text("scheduler").map(|name| match &*name {
            "slurm" => Scheduler::Slurm,
            _ => Scheduler::Pbs,
        });
        let directives = matches.get_many("directive").into_iter().flatten();
        Ok(Self {
            scheduler,
            is_dry_run: matches.get_flag("dry-run"),
            nodes,
            tasks,
            tasks_per_node,
            cpus_per_task: count("cpus-per-task").or(outline.cpus_per_rank),
            time: text("time"),
            name: text("name").unwrap_or_else(|| job_name(outline.program.as_ref())),
            queue: text("queue"),
            account: text("account"),
            output: text("output"),
            error: text("error"),
            directives: directives.cloned().collect(),
            arguments,
        })
    }
}

fn check_counts(nodes: Option<u32>, tasks: Option<u32>, per_node: Option<u32>) -> Result<()> {
    match (nodes, tasks, per_node) {
        (Some(nodes), Some(tasks), _) if tasks < nodes => Err(usage(format!(
            "{tasks} tasks cannot use {nodes} nodes; lower --nodes"
        ))),
        (Some(nodes), Some(tasks), Some(each)) if tasks.div_ceil(nodes) > each => Err(usage(
            format!("{tasks} tasks do not fit on {nodes} nodes at {each} on each; raise --nodes"),
        )),
        _ => Ok(()),
    }
}

/// The program's name, in characters that every scheduler takes.
fn job_name(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(
        |c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.',
        "_",
    );
    match name.trim_start_matches(|c: char| !c.is_ascii_alphanumeric()) {
        "" => "job".into(),
        name => name.into(),
    }
}

fn one_line(text: &str) -> std::result::Result<String, &'static str> {
    match text.is_empty() || text.contains(char::is_control) {
        true => Err("a directive needs some text, with no line break or other control character"),
        false => Ok(text.into()),
    }
}

/// A bare number or `MM:SS` is refused, as Slurm, PBS and people each read them differently.
fn time(text: &str) -> std::result::Result<String, &'static str> {
    const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];
    let with_units = match text.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => format!("{}h{minutes}m{seconds}s", hours.replace('-', "d")),
        _ => text.into(),
    };
    let (mut rest, mut total) = (&*with_units, 0);
    for (unit, seconds) in UNITS {
        if let Some((number, after)) = rest.split_once(unit)
            && let Ok(number) = number.parse::<u32>()
        {
            (rest, total) = (after, total + u64::from(number) * seconds);
        }
    }
    if !rest.is_empty() || total == 0 {
        return Err("write a time above zero with its units, such as 90m, 1h30m or 01:30:00");
    }
    let (hours, minutes, seconds) = (total / 3600, total / 60 % 60, total % 60);
    Ok(format!("{hours:02}:{minutes:02}:{seconds:02}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_needs_its_units() {
        for (text, expected) in [
            ("90m", "01:30:00"),
            ("1h30m5s", "01:30:05"),
            ("2d", "48:00:00"),
            ("0:90:00", "01:30:00"),
            ("1-02:03:04", "26:03:04"),
        ] {
            assert_eq!(time(text).as_deref(), Ok(expected));
        }
        for bad in [
            "", "10", "10:00", "0s", "1.5h", "30m1h", "1h30", "-1:0:0", "1::0",
        ] {
            assert!(time(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn fuzz_times() {
        fuzz::Fuzzer::new(["2d1h30m5s", "1-02:03:04"]).text(|text| {
            let time = time(text).ok()?;
            let numbers = Vec::from_iter(time.split(':').map(|it| it.parse::<u64>().unwrap()));
            assert!(matches!(numbers[..], [_, ..60, ..60]) && numbers != [0; 3]);
            Some(())
        });
    }
}
