//! Gathers what the ranks are doing, and puts it into words.

use std::collections::{BTreeMap, BTreeSet};

use muster_pmi_server::{RankSet, Stage, Waits};

use crate::node::Activity;

/// Keeps the message to a line or two.
const MOST_GROUPS: usize = 6;

pub(super) struct Survey {
    heading: String,
    /// The agents that have yet to answer.
    pub awaited: BTreeSet<u32>,
    ranks: Vec<Activity>,
    waits: Vec<u8>,
}

impl Survey {
    pub fn new(heading: String, awaited: BTreeSet<u32>) -> Self {
        Self {
            heading,
            awaited,
            ranks: Vec::new(),
            waits: Vec::new(),
        }
    }

    pub fn add(&mut self, agent: u32, ranks: Vec<Activity>, waits: &[u8]) {
        self.awaited.remove(&agent);
        self.ranks.extend(ranks);
        self.waits.extend(waits);
    }

    pub fn into_text(mut self) -> String {
        self.ranks.sort_unstable_by_key(|activity| activity.rank);
        format!("{}: {}", self.heading, activities(&self.ranks, &self.waits))
    }
}

/// Such as "ranks 0-2 in a barrier, waiting for rank 3; rank 3 running, MPI not initialized".
fn activities(ranks: &[Activity], waits: &[u8]) -> String {
    let waits = Waits::parse(waits).ok();
    let mut alike: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for &Activity { rank, stage } in ranks {
        let missing = waits.as_ref().and_then(|waits| waits.waiting_for(rank));
        let words = match (missing, stage) {
            (Some(missing), _) => {
                let missing = name(&missing);
                format!("in a start-up or shutdown barrier, waiting for {missing}")
            }
            (None, Stage::Uninitialized) => "running, MPI not initialized".into(),
            (None, Stage::Initialized) => "running, MPI initialized".into(),
            (None, Stage::Finalized) => "running, MPI finalized".into(),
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
