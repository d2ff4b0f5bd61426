//! Words for what the ranks are doing.

use std::collections::BTreeMap;

use muster_pmi_server::{RankSet, Stage};

use crate::node::Activity;

/// Keeps the message to a line or two.
const MOST_GROUPS: usize = 6;

/// Such as "ranks 0-2 in a barrier, waiting for rank 3; rank 3 running, MPI not initialized".
pub(super) fn activities(ranks: impl Iterator<Item = (u32, Activity)>) -> String {
    let mut alike: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for (rank, activity) in ranks {
        let words = match activity {
            Activity::Running(Stage::Uninitialized) => "running, MPI not initialized".into(),
            Activity::Running(Stage::Initialized) => "running, MPI initialized".into(),
            Activity::Running(Stage::Finalized) => "running, MPI finalized".into(),
            Activity::WaitingFor(missing) => {
                format!(
                    "in a start-up or shutdown barrier, waiting for {}",
                    name(&missing)
                )
            }
        };
        alike.entry(words).or_default().push(rank);
    }
    let mut groups: Vec<_> = alike.into_iter().collect();
    groups.sort_by_key(|(_, ranks)| ranks[0]);
    let mut parts: Vec<String> = (groups.iter().take(MOST_GROUPS))
        .map(|(words, ranks)| format!("{} {words}", name(&ranks.iter().copied().collect())))
        .collect();
    match groups.len() {
        0 => parts.push("all ranks have ended, but their output has not".into()),
        1..=MOST_GROUPS => {}
        _ => parts.push("and others".into()),
    }
    parts.join("; ")
}

fn name(ranks: &RankSet) -> String {
    let plural = if ranks.len() == 1 { "" } else { "s" };
    format!("rank{plural} {ranks}")
}
