//! Decides whether the ranks of all jobs are deadlocked. It does no I/O and reads no clock.
//!
//! Once every node with ranks has said that it stands still, a *round* asks them to confirm that.
//! Each answers when all its ranks have looked again, and takes its word back if anything changes.
//! So if all answer, there was a moment at which every rank was waiting, and whatever lay in shared
//! memory then has been seen. The network is empty too if the counts of packets add up.

use std::collections::BTreeSet;

use super::{Agent, Picture, Survey};
use crate::node::Samples;

#[derive(Default)]
pub(super) struct Standstill {
    still: BTreeSet<Agent>,
    /// The balance of the ranks that have ended.
    departed: i64,
    rounds: u64,
    round: Option<Survey>,
    /// The last round has ended, and nothing has changed since.
    is_judged: bool,
    pub is_deadlocked: bool,
}

impl Standstill {
    pub fn handle_still(&mut self, agent: Agent, is_still: bool) {
        match is_still {
            true => self.still.insert(agent),
            false => self.still.remove(&agent),
        };
        (self.round, self.is_judged, self.is_deadlocked) = (None, false, false);
    }

    pub fn handle_balance(&mut self, balance: i64) {
        self.departed = self.departed.wrapping_add(balance);
    }

    pub fn handle_samples(&mut self, round: u64, from: Agent, samples: Samples) {
        if let Some(survey) = self.round.as_mut().filter(|_| round == self.rounds) {
            survey.add(from, samples);
        }
    }

    pub fn still_agents(&self) -> usize {
        self.still.len()
    }

    /// The number of a round to begin, if all agents with `running` ranks stand still.
    pub fn poll_round(&mut self, running: impl FnOnce() -> BTreeSet<Agent>) -> Option<u64> {
        let is_due = !self.is_judged && self.round.is_none() && !self.still.is_empty();
        (is_due && running() == self.still).then(|| {
            self.round = Some(Survey::new(self.still.clone()));
            self.rounds += 1;
            self.rounds
        })
    }

    pub fn poll_deadlock(&mut self) -> Option<Picture> {
        let picture = self.round.take_if(|it| it.is_complete())?.into_picture();
        self.is_judged = true;
        self.is_deadlocked = picture.is_hopeless(self.departed);
        self.is_deadlocked.then_some(picture)
    }
}

#[cfg(test)]
mod tests {
    use super::super::picture::fixture::samples;
    use super::*;

    const AGENTS: [Agent; 2] = [(0, 0), (0, 1)];

    fn asked() -> (Standstill, u64) {
        let mut standstill = Standstill::default();
        standstill.handle_still(AGENTS[0], true);
        assert_eq!(standstill.poll_round(|| AGENTS.into()), None);
        standstill.handle_still(AGENTS[1], true);
        let round = standstill.poll_round(|| AGENTS.into()).unwrap();
        (standstill, round)
    }

    /// Each agent has one rank.
    fn is_deadlock((mut standstill, round): (Standstill, u64), notes: [&str; 2]) -> bool {
        for (agent, note) in AGENTS.into_iter().zip(notes) {
            assert!(standstill.poll_deadlock().is_none());
            standstill.handle_samples(round, agent, samples([(agent.1, note.into())]));
        }
        standstill.poll_deadlock().is_some()
    }

    #[test]
    fn a_packet_on_its_way_is_no_deadlock() {
        let [sent, received] = [r#"{"balance":2}"#, r#"{"balance":-2}"#];
        assert!(is_deadlock(asked(), [sent, received]));
        assert!(!is_deadlock(asked(), [sent, r#"{"balance":-1}"#]));
        let mut departure = asked();
        departure.0.handle_balance(2);
        assert!(is_deadlock(departure, ["{}", received]));
    }

    #[test]
    fn answers_to_a_round_in_which_something_stirred_prove_nothing() {
        let (mut standstill, round) = asked();
        standstill.handle_still(AGENTS[0], false);
        standstill.handle_still(AGENTS[0], true);
        assert_eq!(standstill.poll_round(|| AGENTS.into()), Some(round + 1));
        assert!(!is_deadlock((standstill, round), ["{}", "{}"]));
    }

    #[test]
    fn a_wait_that_may_end_by_itself_is_no_deadlock() {
        for note in [
            r#"{"waits":[{"is_for_input":true}]}"#,
            r#"{"receivers":[[0,"1-2"]]}"#,
            r#"{"receivers":[[9,"0"]]}"#,
        ] {
            assert!(!is_deadlock(asked(), [note, "{}"]), "{note}");
        }
        assert!(is_deadlock(asked(), [r#"{"receivers":[[0,"1"]]}"#, "{}"]));
    }
}
