//! A note as it travels: one line of JSON, which `launcher/src/node/note.rs` reads.

use std::collections::BTreeMap;
use std::fmt::Display;

use muster_pmi_client::RankSet;

use super::Waiter;
use crate::ProcessId;
use crate::engine::{self, Need, Subject};
use crate::job::Job;
use crate::report::list;

/// So many calls fit in any note.
const MOST_BRIEF_WAITS: usize = 64;

#[derive(Default)]
pub(super) struct Note<'a> {
    pub digest: u64,
    /// Only another process of this launcher can end any of the waits.
    pub is_settled: bool,
    pub is_polling: bool,
    pub other_threads: usize,
    pub balance: i64,
    pub waiters: &'a [Waiter],
}

impl Note<'_> {
    /// If the whole is longer than `limit`, it names only the calls, and so can prove nothing.
    pub fn to_json(&self, job: &Job, limit: usize) -> String {
        let Self {
            digest,
            is_settled,
            is_polling,
            other_threads,
            balance,
            waiters,
        } = *self;
        let world = job.me().world.0;
        let head = format!(r#""world":{world},"balance":{balance}"#);
        if waiters.is_empty() {
            return format!("{{{head}}}");
        }
        let head = format!(
            r#"{head},"digest":{digest},"is_polling":{is_polling},"other_threads":{other_threads}"#
        );
        let waits = list(waiters.iter().map(|waiter| {
            let needs = engine::with(|engine| engine.needs(waiter.interest, waiter.subject));
            wait(waiter, &needs)
        }));
        let receivers = processes(engine::with(|engine| engine.receivers()));
        let whole = format!(
            r#"{{{head},"is_settled":{is_settled},"receivers":{receivers},"waits":[{waits}]}}"#
        );
        if whole.len() <= limit {
            return whole;
        }
        let calls = waiters.iter().take(MOST_BRIEF_WAITS);
        let calls = list(calls.map(|waiter| wait(waiter, &[])));
        format!(r#"{{{head},"waits":[{calls}]}}"#)
    }
}

fn wait(waiter: &Waiter, needs: &[Need]) -> String {
    let call = or_null(waiter.call.as_deref().map(quoted));
    let is_for_input = matches!(waiter.subject, Subject::Input);
    let needs = list(needs.iter().map(need));
    format!(r#"{{"call":{call},"is_for_input":{is_for_input},"needs":[{needs}]}}"#)
}

fn need(need: &Need) -> String {
    let communicator = need.communicator.as_ref().map(|it| {
        let (id, name, members) = (it.id, quoted(&it.name), processes(it.peers.iter()));
        format!(r#"{{"id":{id},"name":{name},"members":{members}}}"#)
    });
    format!(
        r#"{{"kind":"{}","peers":{},"is_any":{},"tag":{},"communicator":{}}}"#,
        need.kind.name(),
        processes(need.peers.iter().copied()),
        need.is_any,
        or_null(need.tag),
        or_null(communicator),
    )
}

/// Pairs of a world and its ranks.
fn processes(processes: impl IntoIterator<Item = ProcessId>) -> String {
    let mut worlds = BTreeMap::<u64, Vec<u32>>::new();
    for ProcessId { world, rank } in processes {
        worlds.entry(world.0).or_default().push(rank);
    }
    let pair =
        |(world, ranks): (u64, Vec<u32>)| format!(r#"[{world},"{}"]"#, RankSet::from_iter(ranks));
    format!("[{}]", list(worlds.into_iter().map(pair)))
}

fn or_null(value: Option<impl Display>) -> String {
    value.map_or("null".into(), |value| value.to_string())
}

fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', r#"\""#);
    format!("\"{}\"", text.replace(char::is_control, "?"))
}
