//! This rank's part of `mpiexec --report`: one JSON object, sent through PMI when the last session ends.
//!
//! Unless the launcher asks for it, all that it costs is one look at the environment.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant, SystemTime};

use muster_settings::NETWORK;

use crate::engine::{self, Contact};
use crate::job::{Job, launcher_error};
use crate::{Result, lock};

/// The launcher sets this to ask for a report.
const VARIABLE: &str = "PMI_REPORT";

/// A program may make communicators without end. Stages after this many are not listed.
const MAX_STAGES: usize = 256;

static DIARY: LazyLock<Option<Diary>> = LazyLock::new(|| {
    std::env::var_os(VARIABLE).map(|_| Diary {
        start: Instant::now(),
        start_since_epoch: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
        stages: Mutex::default(),
    })
});

struct Diary {
    /// When the first session began.
    start: Instant,
    start_since_epoch: Duration,
    /// Name, start and end.
    stages: Mutex<Vec<(&'static str, Instant, Instant)>>,
}

/// A stage of start-up, which lasts until this is dropped.
pub(crate) struct Stage(Option<(&'static Diary, &'static str, Instant)>);

pub(crate) fn stage(name: &'static str) -> Stage {
    Stage(DIARY.as_ref().map(|diary| (diary, name, Instant::now())))
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some((diary, name, start)) = self.0 {
            let mut stages = lock(&diary.stages);
            if stages.len() < MAX_STAGES {
                stages.push((name, start, Instant::now()));
            }
        }
    }
}

/// Gives the launcher the figures of the process's whole life so far, if it has asked for them.
pub(crate) fn send(job: &Job) -> Result<()> {
    let (Some(diary), Some(client)) = (&*DIARY, job.pmi()) else {
        return Ok(());
    };
    let memory = memory();
    let settings = crate::settings::in_force().unwrap_or_default();
    let network = settings.text(&NETWORK).unwrap_or_default();
    let transport = |is_remote| if is_remote { network } else { "shared_memory" };
    let mut contacts = engine::with(|engine| engine.contacts());
    contacts.retain(|contact| contact.rank != job.me().rank);
    contacts.sort_unstable_by_key(|contact| contact.rank);
    let transports = [false, true].map(|is_remote| {
        let contacts = contacts.iter().filter(|it| it.is_remote == is_remote);
        format!(r#""{}":{}"#, transport(is_remote), totals(contacts))
    });
    let peers = contacts.iter().map(|&Contact { rank, is_remote, sent }| {
        let (transport, messages, bytes) = (transport(is_remote), sent.messages, sent.bytes);
        format!(r#"{{"rank":{rank},"transport":"{transport}","messages":{messages},"bytes":{bytes}}}"#)
    });
    let report = format!(
        r#"{{"start_unix_us":{},"stages":[{}],"memory":{memory},"pmi_requests":{},"transports":{{{}}},"peers":[{}]}}"#,
        diary.start_since_epoch.as_micros(),
        diary.stages(),
        client.requests(),
        transports.join(","),
        list(peers),
    );
    client.report(&report).map_err(launcher_error)
}

impl Diary {
    fn stages(&self) -> String {
        let mut stages = lock(&self.stages).clone();
        stages.sort_by_key(|&(_, start, _)| start);
        list(stages.into_iter().map(|(name, start, end)| {
            let (start, duration) = ((start - self.start).as_micros(), (end - start).as_micros());
            format!(r#"{{"name":"{name}","start_us":{start},"duration_us":{duration}}}"#)
        }))
    }
}

fn totals<'a>(contacts: impl Iterator<Item = &'a Contact> + Clone) -> String {
    let messages: u64 = contacts.clone().map(|it| it.sent.messages).sum();
    let bytes: u64 = contacts.clone().map(|it| it.sent.bytes).sum();
    let connections = contacts.count();
    format!(r#"{{"connections":{connections},"messages":{messages},"bytes":{bytes}}}"#)
}

/// What the kernel does not tell is null.
fn memory() -> String {
    let files = ["/proc/self/smaps_rollup", "/proc/self/status"];
    let text = files
        .map(|path| std::fs::read_to_string(path).unwrap_or_default())
        .concat();
    let figures = [
        ("resident_bytes", "VmRSS:"),
        ("peak_resident_bytes", "VmHWM:"),
        ("private_bytes", "Pss_Anon:"),
        ("shared_bytes", "Pss_Shmem:"),
    ];
    let figures = figures.into_iter().map(|(name, label)| {
        let line = text.lines().find_map(|line| line.strip_prefix(label));
        let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
        let bytes = kibibytes.map_or("null".into(), |count| (count << 10).to_string());
        format!(r#""{name}":{bytes}"#)
    });
    format!("{{{}}}", list(figures))
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}
