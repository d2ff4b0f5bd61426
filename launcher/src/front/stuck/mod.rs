//! Says why a job is stuck: at its time limit, for `muster ps`, and when it has deadlocked.
//!
//! Each node samples its ranks. A `survey` gathers the samples, the `picture` works out from them
//! who needs whom, and `words` puts that to the user. `standstill` knows when it is worth asking
//! whether there is a deadlock.

mod picture;
mod standstill;
mod survey;
mod words;

use std::collections::BTreeSet;
use std::time::Instant;

use super::Front;
use crate::node::{Event, Order, Purpose};
use crate::rules::OnDeadlock;
pub(super) use picture::Picture;
use standstill::Standstill;
pub(super) use survey::{Agent, Survey};
pub(super) use words::{activity, summary};

#[derive(Default)]
pub(super) struct Stuck {
    /// With the start of its message.
    time_limit: Option<(String, Survey)>,
    standstill: Standstill,
}

impl Stuck {
    pub fn is_deadlocked(&self) -> bool {
        self.standstill.is_deadlocked
    }
}

impl Front<'_> {
    /// Asks all nodes that still have something to say.
    pub(super) fn begin_survey(&mut self, purpose: Purpose) -> Survey {
        let first = self.reachable.iter().map(|&agent| (0, agent));
        let survey = Survey::new(first.chain(self.spawned.reachable_agents()).collect());
        self.order(Order::Sample(purpose));
        survey
    }

    pub(super) fn explain_time_limit(&mut self, text: &str) {
        let heading = match &self.job.hosts[..] {
            [only] => format!("{text} on {}", only.name),
            hosts => format!("{text} on {} nodes", hosts.len()),
        };
        let heading = heading + &self.spawned.remark();
        self.stuck.time_limit = Some((heading, self.begin_survey(Purpose::TimeLimit)));
    }

    /// Takes an event of any job that bears on what its ranks are doing.
    pub(super) fn handle_testimony(&mut self, from: Agent, event: Event) {
        match event {
            Event::Still(is_still) => self.stuck.standstill.handle_still(from, is_still),
            Event::Balance(balance) => self.stuck.standstill.handle_balance(balance),
            Event::Samples { purpose, samples } => match (purpose, &mut self.stuck.time_limit) {
                (Purpose::Listing(serial), _) => self.desk.add_samples(serial, from, samples),
                (Purpose::TimeLimit, Some((_, survey))) => survey.add(from, samples),
                (Purpose::TimeLimit, None) => {}
                (Purpose::Deadlock(round), _) => {
                    self.stuck.standstill.handle_samples(round, from, samples);
                }
            },
            _ => {}
        }
        self.tell_of_time_limit();
    }

    /// Nothing more will come from this agent.
    pub(super) fn stop_awaiting(&mut self, agent: Agent) {
        self.stuck.standstill.handle_still(agent, false);
        if let Some((_, survey)) = &mut self.stuck.time_limit {
            survey.excuse(agent);
        }
        self.tell_of_time_limit();
    }

    fn tell_of_time_limit(&mut self) {
        let complete = (self.stuck.time_limit).take_if(|(_, survey)| survey.is_complete());
        if let Some((heading, survey)) = complete {
            let picture = survey.into_picture();
            match picture.have_all_ended() {
                true => self.list(
                    &heading,
                    &["all ranks have ended, but their output has not"],
                ),
                false => self.list(&heading, &words::summary(&picture)),
            }
        }
    }

    /// A turn's part in the search for a deadlock.
    pub(super) fn look_for_deadlock(&mut self, now: Instant) {
        let (policy, standstill) = (self.plan.rules.on_deadlock, &mut self.stuck.standstill);
        let is_ending = self.verdict.is_doomed() || self.verdict.told_to_end().is_some();
        if policy == OnDeadlock::Ignore || is_ending {
            return;
        }
        if let Some(picture) = standstill.poll_deadlock() {
            let mut lines = words::summary(&picture);
            lines.extend(words::chain(&picture));
            if policy == OnDeadlock::Report {
                lines.push("help: with --deadlock end, the job would end here".into());
            }
            self.list(
                "deadlock: every rank waits, and nothing is in flight",
                &lines,
            );
            if policy == OnDeadlock::End {
                self.verdict.handle_deadlock(now);
                self.carry_out_deeds();
            }
        } else if standstill.still_agents() >= self.running.len() {
            let first = self.running.iter().map(|&agent| (0, agent));
            let running = || BTreeSet::from_iter(first.chain(self.spawned.running_agents()));
            if let Some(round) = standstill.poll_round(running) {
                self.order(Order::Sample(Purpose::Deadlock(round)));
            }
        }
    }

    fn list(&mut self, heading: &str, lines: &[impl AsRef<str>]) {
        if let [only] = lines {
            return self.output.say(&format!("{heading}: {}", only.as_ref()));
        }
        self.output.say(heading);
        for line in lines {
            self.output.say(&format!("  {}", line.as_ref()));
        }
    }
}
