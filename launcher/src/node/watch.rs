//! Keeps the ranks' latest notes, and finds out whether the node stands still. It does no I/O.
//!
//! A rank repeats its note while nothing happens to it, and looks again at all that it waits for
//! between two repetitions. So two repetitions prove that it has had a whole look since it was
//! asked, and has found nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::Note;

const REPETITIONS: u8 = 2;
/// Nothing tells that a rank has stopped polling, except that its notes stop.
const POLLING_LASTS: Duration = Duration::from_secs(1);

/// What `mpiexec` must hear.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Still,
    /// Takes `Still` back.
    Stirred,
    /// In this round, every rank has looked again.
    Confirmed(u64),
    /// A rank has ended with this balance.
    Left(i64),
}

struct Entry {
    text: String,
    note: Note,
    heard: Instant,
}

pub(super) struct Watch {
    entries: BTreeMap<u32, Entry>,
    /// The ranks that have not ended, and those among them that are not settled.
    alive: usize,
    unsettled: BTreeSet<u32>,
    is_still: bool,
    /// The round, and how many repetitions each rank still owes.
    round: Option<(u64, BTreeMap<u32, u8>)>,
    findings: Vec<Finding>,
}

impl Watch {
    pub fn new(ranks: &[u32]) -> Self {
        Self {
            entries: BTreeMap::new(),
            alive: ranks.len(),
            unsettled: ranks.iter().copied().collect(),
            is_still: false,
            round: None,
            findings: Vec::new(),
        }
    }

    /// A note that cannot be read says nothing.
    pub fn handle_note(&mut self, now: Instant, rank: u32, text: String) {
        match self.entries.get_mut(&rank) {
            Some(entry) if entry.text == text => {
                entry.heard = now;
                self.count_repetition(rank);
            }
            // A process that an ended rank has left behind speaks for nobody.
            None if !self.unsettled.contains(&rank) => {}
            _ => {
                let note: Note = serde_json::from_str(&text).unwrap_or_default();
                match note.is_settled {
                    true => self.unsettled.remove(&rank),
                    false => self.unsettled.insert(rank),
                };
                let heard = now;
                self.entries.insert(rank, Entry { text, note, heard });
                self.start_over();
            }
        }
    }

    fn count_repetition(&mut self, rank: u32) {
        let Some((_, owed)) = &mut self.round else {
            return;
        };
        if let Some(count) = owed.remove(&rank).filter(|&count| count > 1) {
            owed.insert(rank, count - 1);
        }
        if let Some((round, _)) = self.round.take_if(|(_, owed)| owed.is_empty()) {
            self.findings.push(Finding::Confirmed(round));
        }
    }

    /// Gives the id of the rank's world, if it has told it.
    pub fn handle_exit(&mut self, rank: u32) -> Option<u64> {
        self.alive = self.alive.saturating_sub(1);
        self.unsettled.remove(&rank);
        let note = self.entries.remove(&rank).map(|entry| entry.note);
        let balance = note.as_ref().map(|it| it.balance).filter(|&it| it != 0);
        self.findings.extend(balance.map(Finding::Left));
        self.start_over();
        note.map(|note| note.world)
    }

    /// All notes that the ranks have sent so far must have been handled.
    pub fn begin_round(&mut self, round: u64) {
        let owed = || {
            self.entries
                .keys()
                .map(|&rank| (rank, REPETITIONS))
                .collect()
        };
        self.round = self.is_still.then(|| (round, owed()));
    }

    fn start_over(&mut self) {
        self.round = None;
        self.findings
            .extend(self.is_still.then_some(Finding::Stirred));
        self.is_still = self.alive > 0 && self.unsettled.is_empty();
        self.findings
            .extend(self.is_still.then_some(Finding::Still));
    }

    pub fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    /// `None` unless the rank runs on Muster's library.
    pub fn note_of(&self, now: Instant, rank: u32) -> Option<Note> {
        let Entry { note, heard, .. } = self.entries.get(&rank)?;
        let mut note = note.clone();
        if note.is_polling && now - *heard > POLLING_LASTS {
            note.waits.clear();
        }
        Some(note)
    }
}

#[cfg(test)]
mod tests {
    use super::Finding::*;
    use super::*;

    fn tell(watch: &mut Watch, rank: u32, digest: u32) -> Vec<Finding> {
        let text = format!(r#"{{"is_settled":true,"digest":{digest},"balance":3}}"#);
        watch.handle_note(Instant::now(), rank, text);
        watch.take_findings()
    }

    fn asked() -> Watch {
        let mut watch = Watch::new(&[4, 5]);
        assert_eq!(tell(&mut watch, 4, 0), []);
        assert_eq!(tell(&mut watch, 5, 0), [Still]);
        watch.begin_round(7);
        watch
    }

    #[test]
    fn every_rank_must_repeat_itself_twice() {
        let mut watch = asked();
        for rank in [4, 4, 4, 4, 5] {
            assert_eq!(tell(&mut watch, rank, 0), []);
        }
        assert_eq!(tell(&mut watch, 5, 0), [Confirmed(7)]);
    }

    #[test]
    fn any_change_ends_the_round() {
        let mut watch = asked();
        assert_eq!(tell(&mut watch, 4, 1), [Stirred, Still]);
        for (rank, digest) in [(4, 1), (4, 1), (5, 0), (5, 0)] {
            assert_eq!(tell(&mut watch, rank, digest), []);
        }
        watch.handle_note(Instant::now(), 5, "{no json".into());
        assert_eq!(watch.take_findings(), [Stirred]);
    }

    #[test]
    fn a_rank_that_ends_leaves_its_balance_and_is_heard_no_more() {
        let mut watch = asked();
        watch.handle_exit(4);
        assert_eq!(watch.take_findings(), [Left(3), Stirred, Still]);
        assert_eq!(tell(&mut watch, 4, 0), []);
    }
}
