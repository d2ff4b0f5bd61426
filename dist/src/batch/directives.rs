//! The `#SBATCH` and `#PBS` lines.

use std::fmt::Display;

use super::{Options, Scheduler, usage};
use crate::error::Result;

/// An option that holds the user's text, and how each scheduler spells it.
struct Text<'a> {
    value: Option<&'a str>,
    option: &'static str,
    slurm: &'static str,
    /// The variable that `sbatch` would obey in place of the directive.
    variable: &'static str,
    pbs: &'static str,
    /// What PBS takes, besides letters and digits, with no quoting. Its forks disagree on quotes.
    pbs_marks: &'static str,
}

#[rustfmt::skip]
fn texts(options: &Options) -> [Text<'_>; 6] {
    let text = |value, option, slurm, variable, pbs, pbs_marks| {
        Text { value, option, slurm, variable, pbs, pbs_marks }
    };
    let Options { name, time, queue, account, output, error, .. } = options;
    [
        text(Some(&**name), "name", "job-name", "SBATCH_JOB_NAME", "-N ", "._-+"),
        text(time.as_deref(), "time", "time", "SBATCH_TIMELIMIT", "-l walltime=", ":"),
        text(queue.as_deref(), "queue", "partition", "SBATCH_PARTITION", "-q ", "._-@"),
        text(account.as_deref(), "account", "account", "SBATCH_ACCOUNT", "-A ", "._-+@:/"),
        text(output.as_deref(), "output", "output", "SBATCH_OUTPUT", "-o ", "._-+/"),
        text(error.as_deref(), "error", "error", "SBATCH_ERROR", "-e ", "._-+/"),
    ]
}

pub(super) fn rival_variables(options: &Options) -> impl Iterator<Item = &'static str> {
    let texts = texts(options).into_iter();
    texts.filter_map(|text| text.value.and(Some(text.variable)))
}

pub(super) fn lines(scheduler: Scheduler, options: &Options) -> Result<String> {
    let (prefix, own) = match scheduler {
        Scheduler::Slurm => ("#SBATCH", slurm(options)?),
        Scheduler::Pbs => ("#PBS", pbs(options)?),
    };
    let all = own.iter().chain(&options.directives);
    Ok(all.map(|text| format!("{prefix} {text}\n")).collect())
}

fn is_plain(text: &str, marks: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    text.chars().all(is_plain)
}

fn refuse(option: &str, value: &str, rule: impl Display) -> crate::error::Error {
    usage(format!("--{option} {value:?}: {rule}; choose another"))
}

fn slurm(options: &Options) -> Result<Vec<String>> {
    let counts = [
        ("nodes", options.nodes),
        ("ntasks", options.tasks),
        ("ntasks-per-node", options.tasks_per_node),
        ("cpus-per-task", options.cpus_per_task),
    ];
    let line = |(name, count): (&str, Option<u32>)| Some(format!("--{name}={}", count?));
    let mut lines: Vec<String> = counts.into_iter().filter_map(line).collect();
    for Text {
        value,
        option,
        slurm,
        ..
    } in texts(options)
    {
        let Some(value) = value else { continue };
        if ["output", "error"].contains(&option) && value.contains('\\') {
            let rule = "Slurm drops a backslash from a file's name";
            return Err(refuse(option, value, rule));
        }
        lines.push(if is_plain(value, "._-+:,/%") {
            format!("--{slurm}={value}")
        } else {
            let escaped = value.replace('\\', r"\\").replace('"', r#"\""#);
            format!("--{slurm}=\"{escaped}\"")
        });
    }
    Ok(lines)
}

fn pbs(options: &Options) -> Result<Vec<String>> {
    let mut lines = pbs_resources(options);
    for text in texts(options) {
        let (Some(value), marks) = (text.value, text.pbs_marks) else {
            continue;
        };
        if !is_plain(value, marks) || value.starts_with('-') {
            let rule = format!("PBS takes only letters, digits and {marks} here, and no - first");
            return Err(refuse(text.option, value, rule));
        }
        lines.push(format!("{}{value}", text.pbs));
    }
    // As Slurm does by itself: one file for both streams, and the environment of the submitter.
    lines.extend(options.error.is_none().then(|| "-j oe".into()));
    lines.extend(["-V".into(), "-S /bin/bash".into()]);
    Ok(lines)
}

/// Chunks that hold exactly the tasks: one for each node, or else one for each task.
fn pbs_resources(options: &Options) -> Vec<String> {
    let (nodes, per_node) = (options.nodes, options.tasks_per_node);
    let all_full = u64::from(nodes.unwrap_or(1)) * u64::from(per_node.unwrap_or(1));
    let tasks = options.tasks.map_or(all_full, u64::from);
    let needed = tasks.div_ceil(per_node.unwrap_or(1).into());
    let chunks = nodes.map_or(needed, u64::from);
    let cpus = u64::from(options.cpus_per_task.unwrap_or(1));
    let (each, spare) = (tasks / chunks, tasks % chunks);
    let kinds = [(spare, each + 1), (chunks - spare, each)].into_iter();
    let kinds = kinds.filter(|&(count, _)| count > 0);
    let kind = |(count, tasks)| format!("{count}:ncpus={}:mpiprocs={tasks}", tasks * cpus);
    let select = kinds.map(kind).collect::<Vec<_>>().join("+");
    let mut lines = vec![format!("-l select={select}")];
    lines.extend(nodes.or(per_node).map(|_| "-l place=scatter".into()));
    lines
}
