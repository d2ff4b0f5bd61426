//! Jobs as text and as JSON.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use muster_settings::text::quoted;
use serde::Serialize;

use super::{is_read, print};
use crate::error::Result;
use crate::policy::{self, Attempt, Hold};
use crate::state::{Job, State};
use crate::store::{STREAMS, Store, Word};
use crate::{JobId, now, time};

const JSON_VERSION: u32 = 1;

/// The fields are those of the JSON.
#[derive(Serialize)]
struct View {
    id: JobId,
    state: &'static str,
    status: Option<u8>,
    signal: Option<i32>,
    cpus: Option<u32>,
    submitted: Option<Moment>,
    not_before: Option<Moment>,
    started: Option<Moment>,
    ended: Option<Moment>,
    command: Option<Vec<Word>>,
    directory: Option<Word>,
    stdout: Word,
    stderr: Word,
    note: Option<String>,
}

#[derive(Clone, Copy)]
struct Moment(Timestamp);

impl Moment {
    fn of(milliseconds: Option<i64>) -> Option<Self> {
        Timestamp::from_millisecond(milliseconds?).ok().map(Self)
    }

    fn local(self) -> String {
        time::local(self.0, &TimeZone::system())
    }
}

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.0))
    }
}

impl View {
    fn new(store: &Store, job: &Job, hold: Option<&Hold>) -> Self {
        let (submission, progress) = (job.submission.as_ref(), &job.standing.progress);
        let (start, end) = (progress.start.as_ref(), progress.end.as_ref());
        let cancelled = (progress.cancelled).filter(|_| job.state() == State::Cancelled);
        let [stdout, stderr] = STREAMS.map(|name| Word(store.path(job.id, name).into()));
        Self {
            id: job.id,
            state: job.state().name(),
            status: end.map(|end| end.status),
            signal: end.and_then(|end| end.signal),
            cpus: start.map(|it| it.cpus).or(submission.map(|it| it.cpus)),
            submitted: Moment::of(submission.map(|it| it.submitted)),
            not_before: Moment::of(submission.and_then(|it| it.not_before)),
            started: Moment::of(start.map(|start| start.time)),
            ended: Moment::of(end.map(|end| end.time).or(cancelled)),
            command: submission.map(|it| it.command.clone()),
            directory: submission.map(|it| it.directory.clone()),
            stdout,
            stderr,
            note: match hold {
                Some(&Hold::Until(time)) => {
                    Moment::of(Some(time)).map(|time| format!("not before {}", time.local()))
                }
                // Only a job that has had its turn has a remark.
                Some(Hold::Behind(other)) => job.note().or(Some(format!("behind job {other}"))),
                _ => job.note(),
            },
        }
    }

    fn command_line(&self) -> Option<String> {
        let words = self.command.as_ref()?.iter().map(|word| quoted(&word.0));
        Some(words.collect::<Vec<_>>().join(" "))
    }
}

fn holds(jobs: &[Job]) -> HashMap<JobId, Hold> {
    let waiting = jobs.iter().filter(|job| job.state() == State::Waiting);
    let waiting: Vec<_> = waiting.filter_map(Job::place).collect();
    HashMap::from_iter(policy::round(now(), &waiting, |_| Attempt::Busy))
}

fn print_json(key: &str, value: impl Serialize) -> Result<()> {
    let value = serde_json::to_string(&value).expect("no view has a map");
    print(&format!(
        "{{\"version\":{JSON_VERSION},\"{key}\":{value}}}\n"
    ))
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

/// There is no store only if there are no jobs.
pub(super) fn list(store: Option<&Store>, jobs: &[Job], is_json: bool) -> Result<()> {
    let holds = holds(jobs);
    let view = |job: &Job| Some(View::new(store?, job, holds.get(&job.id)));
    let views: Vec<View> = jobs.iter().filter_map(view).collect();
    if is_json {
        return print_json("jobs", views);
    }
    let row = |[id, state, status, cpus, since, command]: [&str; 6]| {
        format!("{id:>5}  {state:<11}  {status:>6}  {cpus:>5}  {since:<19}  {command}\n")
    };
    let mut table = row(["ID", "STATE", "STATUS", "CPUS", "SINCE", "COMMAND"]);
    for view in views {
        let cells = [
            Some(view.id.to_string()),
            Some(view.state.into()),
            text(view.status),
            text(view.cpus),
            (view.ended.or(view.started).or(view.submitted)).map(Moment::local),
            view.command_line(),
        ];
        table += &row(cells.each_ref().map(|cell| cell.as_deref().unwrap_or("-")));
        table.extend(view.note.map(|note| format!("{:7}({note})\n", "")));
    }
    print(&table)
}

pub(super) fn show(store: &Store, job: &Job, is_json: bool) -> Result<()> {
    let holds = match job.state() {
        State::Waiting => holds(&Job::read_all(store)?),
        _ => HashMap::new(),
    };
    let view = View::new(store, job, holds.get(&job.id));
    if is_json {
        return print_json("job", view);
    }
    let fields = [
        ("job", Some(view.id.to_string())),
        ("state", Some(view.state.into())),
        ("note", view.note.clone()),
        ("status", text(view.status)),
        ("signal", text(view.signal)),
        ("command", view.command_line()),
        ("directory", view.directory.map(|word| quoted(&word.0))),
        ("cpus", text(view.cpus)),
        ("submitted", view.submitted.map(Moment::local)),
        ("not before", view.not_before.map(Moment::local)),
        ("started", view.started.map(Moment::local)),
        ("ended", view.ended.map(Moment::local)),
    ];
    let line = |(name, value): (&str, Option<String>)| Some(format!("{name:<12}{}\n", value?));
    print(&fields.into_iter().filter_map(line).collect::<String>())?;
    for name in STREAMS {
        if let Ok(mut file) = File::open(store.path(job.id, name))
            && file.metadata().is_ok_and(|file| file.len() > 0)
        {
            print(&format!("\n--- {name}\n"))?;
            is_read(io::copy(&mut file, &mut io::stdout()).and_then(|_| io::stdout().flush()))?;
        }
    }
    Ok(())
}
