//! Puts a picture into words, with one line for the ranks that are alike.

use std::collections::BTreeMap;

use muster_pmi_server::{RankSet, Stage};

use super::picture::{Picture, Process};
use crate::roster::{Need, NeedKind, Peers, State, Wait};

const MOST_LINES: usize = 16;
const MOST_LINKS: usize = 10;
const MOST_RUNS: usize = 12;
/// From so many ranks on, "rank r+1" is easier to read than a line for each.
const FEWEST_IN_A_PATTERN: usize = 4;

/// How the ranks that one rank needs are named.
#[derive(Clone, Copy)]
struct View {
    from: Process,
    /// The size of the job, if single ranks of it are named by their distance.
    ring: Option<u32>,
}

/// Such as "in MPI_Recv, waiting for a message from rank 1 with tag 0 on MPI_COMM_WORLD".
pub(crate) fn activity(picture: &Picture, from: Process) -> String {
    View { from, ring: None }.activity(picture)
}

/// Such as "ranks 0-2 in MPI_Barrier, waiting for rank 3 on MPI_COMM_WORLD", for all ranks.
pub(crate) fn summary(picture: &Picture) -> Vec<String> {
    let all = picture.samples.keys().copied();
    let (alone, mut groups): (Vec<_>, Vec<_>) = (fold(all, |it| activity(picture, it)).into_iter())
        .partition(|(_, ranks)| ranks.len() == 1);
    let relative = |from: Process| {
        let last = picture.samples.range(..=(from.0, u32::MAX)).next_back();
        let ring = last.map(|((_, rank), _)| rank.saturating_add(1));
        View { from, ring }.activity(picture)
    };
    for (text, ranks) in fold(alone.iter().map(|(_, ranks)| ranks[0]), relative) {
        match ranks.len() {
            FEWEST_IN_A_PATTERN.. => groups.push((text, ranks)),
            _ => groups.extend(ranks.iter().map(|&it| (activity(picture, it), vec![it]))),
        }
    }
    // The odd ones out are the likely culprits, so it is they that a long list must not lose.
    groups.sort_by_key(|(text, ranks)| (text.contains("waiting for"), ranks[0]));
    let rest = groups.split_off(groups.len().min(MOST_LINES));
    groups.sort_by_key(|(_, ranks)| ranks[0]);
    let line = |(text, ranks): &(String, Vec<Process>)| {
        let set = ranks.iter().map(|it| it.1).collect();
        format!("{} {text}", name(0, Some(ranks[0].0), &set))
    };
    let unlisted: usize = rest.iter().map(|(_, ranks)| ranks.len()).sum();
    let more = (unlisted > 0).then(|| format!("and {unlisted} more; `muster ps --json` has each"));
    groups.iter().map(line).chain(more).collect()
}

/// The ranks of each job for which `describe` gives the same.
fn fold(
    ranks: impl Iterator<Item = Process>,
    describe: impl Fn(Process) -> String,
) -> Vec<(String, Vec<Process>)> {
    let mut alike = BTreeMap::<(u32, String), Vec<Process>>::new();
    for process in ranks {
        let ranks = alike.entry((process.0, describe(process))).or_default();
        ranks.push(process);
    }
    let sorted = |((_, text), mut ranks): ((u32, String), Vec<Process>)| {
        ranks.sort_unstable();
        (text, ranks)
    };
    alike.into_iter().map(sorted).collect()
}

/// The cycle of a deadlock, or the way to the rank whose end has caused it.
pub(super) fn chain(picture: &Picture) -> Option<String> {
    let chain = picture.chain();
    let link = |&(job, rank): &Process| name(0, Some(job), &RankSet::from_iter([rank]));
    let mut links: Vec<String> = chain.iter().map(link).collect();
    if links.len() > MOST_LINKS {
        let skipped = MOST_LINKS - 3..links.len() - 2;
        links.splice(skipped.clone(), [format!("({} more)", skipped.len())]);
    }
    let links = links.join(" -> ");
    Some(match chain.first()? == chain.last()? {
        true => format!("cycle: {links}"),
        false => format!("chain: {links}, which has ended"),
    })
}

impl View {
    fn activity(self, picture: &Picture) -> String {
        let Some(sample) = picture.samples.get(&self.from) else {
            return "unknown".into();
        };
        let (note, waits) = (sample.note.as_ref(), &picture.waits[&self.from]);
        let is_polling = note.is_some_and(|note| note.is_polling);
        let waits = Vec::from_iter(waits.iter().map(|wait| self.wait(wait, is_polling)));
        let doing = match (sample.stage, note) {
            _ if !waits.is_empty() => waits.join("; another thread "),
            (Stage::Uninitialized, _) => "outside MPI, not initialized".into(),
            (Stage::Finalized, _) => "outside MPI, finalized".into(),
            (Stage::Initialized, Some(_)) => "outside MPI, or not waiting in it".into(),
            (Stage::Initialized, None) => "on another MPI, whose calls are not known".into(),
        };
        let threads = match note.map_or(0, |note| note.other_threads) {
            0 => String::new(),
            1 => "; 1 other thread".into(),
            count => format!("; {count} other threads"),
        };
        match (sample.usage.state, sample.stage) {
            (State::Starting, _) => "not started yet".into(),
            (State::Ended, Stage::Finalized) => "finalized and ended".into(),
            (State::Ended, _) => "ended".into(),
            (State::Stopped, _) => format!("stopped, {doing}"),
            _ => doing + &threads,
        }
    }

    fn wait(self, wait: &Wait, is_polling: bool) -> String {
        let call = match (&wait.call, wait.needs.first()) {
            (Some(call), _) => call.replace(char::is_control, "?"),
            (None, Some(need)) if need.kind == NeedKind::Barrier => {
                "a start-up or shutdown barrier".into()
            }
            (None, _) => "an MPI call".into(),
        };
        let place = if is_polling { "polling with" } else { "in" };
        let needs = Vec::from_iter(wait.needs.iter().map(|need| self.need(need)));
        match needs.is_empty() {
            true => format!("{place} {call}"),
            false => format!("{place} {call}, waiting for {}", needs.join(", and for ")),
        }
    }

    fn need(self, need: &Need) -> String {
        let peers = Vec::from_iter(need.peers.iter().map(|peers| self.peers(peers)));
        let whom = match (need.is_any, peers.is_empty()) {
            (true, _) => "any rank".into(),
            (false, true) => "other ranks".into(),
            (false, false) => peers.join(" and "),
        };
        let what = match need.kind {
            NeedKind::Receive => format!("a message from {whom}"),
            NeedKind::Send => format!("{whom} to receive a message"),
            NeedKind::Collective | NeedKind::Signal | NeedKind::Barrier => whom,
        };
        let tag = need.tag.map(|tag| format!(" with tag {tag}"));
        let communicator = need.communicator.as_ref().map(|it| format!(" on {it}"));
        [Some(what), tag, communicator]
            .into_iter()
            .flatten()
            .collect()
    }

    fn peers(self, peers: &Peers) -> String {
        let ((job, me), ranks) = (self.from, RankSet::parse(&peers.ranks).unwrap_or_default());
        let Some(size) = self
            .ring
            .filter(|_| peers.job == Some(job) && ranks.len() <= 2)
        else {
            return name(job, peers.job, &ranks);
        };
        let distance = |rank: u32| {
            let (size, apart) = (i64::from(size), i64::from(rank) - i64::from(me));
            (apart + (size - 1) / 2).rem_euclid(size) - (size - 1) / 2
        };
        let mut distances = Vec::from_iter(ranks.iter().map(distance));
        distances.sort_unstable();
        let names = distances.iter().map(|distance| match distance {
            0 => "itself".into(),
            _ => format!("rank r{distance:+}"),
        });
        names.collect::<Vec<String>>().join(" and ")
    }
}

/// Names ranks of `job` to a reader who is thinking of the job `context`.
fn name(context: u32, job: Option<u32>, ranks: &RankSet) -> String {
    let list = ranks.in_words(MOST_RUNS);
    match job {
        Some(0) if context == 0 => list,
        Some(0) => format!("{list} of the first job"),
        Some(number) => format!("{list} of spawned job {number}"),
        None => format!("{list} of another job"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::picture::fixture::samples;
    use super::*;

    /// Each rank is in a call that needs the given peers.
    fn picture(size: u32, of_rank: impl Fn(u32) -> (&'static str, &'static str, u32)) -> Picture {
        let note = |rank| {
            let ((call, kind, peer), last) = (of_rank(rank), size - 1);
            let note = format!(
                r#"{{"waits":[{{"call":"{call}","needs":[{{"kind":"{kind}","peers":[[0,"{peer}"]],
                "is_any":false,"communicator":{{"id":1,"name":"c","members":[[0,"0-{last}"]]}}}}]}}]}}"#
            );
            (rank, note)
        };
        Picture::new(vec![(0, samples((0..size).map(note)))])
    }

    #[test]
    fn a_ring_of_any_size_takes_one_line() {
        let ring = picture(10_000, |rank| ("MPI_Recv", "receive", (rank + 1) % 10_000));
        let line = "ranks 0-9999 in MPI_Recv, waiting for a message from rank r+1 on c";
        assert_eq!(summary(&ring), [line]);
        let end = "rank 6 -> (9992 more) -> rank 9999 -> rank 0";
        assert!(chain(&ring).unwrap().ends_with(end));
    }

    #[test]
    fn a_cycle_leaves_out_the_ranks_that_only_lead_to_it() {
        let lasso = picture(3, |rank| ("MPI_Recv", "receive", [1, 2, 1][rank as usize]));
        assert_eq!(chain(&lasso).unwrap(), "cycle: rank 1 -> rank 2 -> rank 1");
    }

    #[test]
    fn only_a_collective_that_nobody_can_have_left_misses_all_who_are_elsewhere() {
        for (call, missing) in [("MPI_Barrier", "ranks 2-3"), ("MPI_Bcast", "rank 2")] {
            let picture = picture(4, |rank| match rank {
                0 | 1 => (call, "collective", rank + 1),
                _ => ("MPI_Recv", "receive", 0),
            });
            let line = format!("ranks 0-1 in {call}, waiting for {missing} on c");
            assert_eq!(summary(&picture)[0], line);
        }
    }

    #[test]
    fn ranks_that_are_all_different_are_cut_short() {
        let lines = summary(&picture(100, |rank| ("MPI_Recv", "receive", 99 - rank)));
        assert_eq!(lines.len(), MOST_LINES + 1);
        assert!(lines[MOST_LINES].starts_with("and 84 more"));
    }

    #[test]
    fn fuzz_notes() {
        let sample = r#"{"world":0,"balance":-1,"receivers":[[0,"1"]],"waits":[{"call":"MPI_Barrier",
            "needs":[{"kind":"collective","peers":[[0,"1"],[7,"0-3"]],"is_any":false,"tag":5,
            "communicator":{"id":1,"name":"c","members":[[0,"0-2"]]}}]}]}"#;
        let fuzzer = fuzz::Fuzzer::new([sample]).words(["receive", "true", "null", "\\n"]);
        // A note may name the most ranks, which take 12 bytes each in several vectors.
        fuzzer.slowness(3).allow_mib(1024).text(|text| {
            serde_json::from_str::<crate::node::note::Note>(text).ok()?;
            let picture = Picture::new(vec![(0, samples([0, 1].map(|rank| (rank, text.into()))))]);
            picture.is_hopeless(0);
            let lines = summary(&picture).into_iter().chain(chain(&picture));
            lines.for_each(|line| assert!(!line.contains('\n'), "{line:?}"));
            Some(())
        });
    }
}
