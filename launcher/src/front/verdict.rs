//! Decides when a job ends, with which status and which message. It does no I/O and reads no clock.
//!
//! The first failure gives the status and the one message. What follows from it, such as the deaths
//! of the ranks that are then killed, is not reported.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_pmi_server::Stage;
use muster_settings::text::diagnosis;
use nix::sys::signal::Signal;

use crate::node::{Event, Order};
use crate::refusal::status;
use crate::rules::Rules;
use crate::sys::signals;

/// Programs often have every rank give up, and only rank 0 say why. It gets this long to do so.
const LAST_WORDS: Duration = Duration::from_millis(50);

/// What the event loop must do.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Deed {
    /// Print a message, which starts with the rank that it is about, if any.
    Say {
        about: Option<u32>,
        text: String,
    },
    /// Print this, followed by what the ranks are doing.
    Survey(String),
    Order(Order),
}

pub(super) struct Verdict {
    rules: Rules,
    status: Option<u8>,
    /// The status of a spawned job that failed before this one did, and independently.
    earlier_status: Option<u8>,
    time_limit_at: Option<Instant>,
    kill_at: Option<Instant>,
    /// The job is about to be killed, and nothing that happens until then matters.
    is_doomed: bool,
    has_killed: bool,
    /// The signal by which the job was told to end, by the user or by the time limit, and when.
    told_to_end: Option<(Signal, Instant)>,
    statuses: BTreeMap<u32, u8>,
    is_mpi_job: bool,
    expects_every_rank: bool,
    /// A rank that exited without a word, which is a fault only if others need it.
    absentee: Option<u32>,
    deeds: VecDeque<Deed>,
}

impl Verdict {
    pub fn new(rules: Rules, now: Instant) -> Self {
        Self {
            rules,
            status: None,
            earlier_status: None,
            time_limit_at: rules.time_limit.map(|limit| now + limit),
            kill_at: None,
            is_doomed: false,
            has_killed: false,
            told_to_end: None,
            statuses: BTreeMap::new(),
            is_mpi_job: false,
            expects_every_rank: false,
            absentee: None,
            deeds: VecDeque::new(),
        }
    }

    pub fn handle_event(&mut self, now: Instant, event: &Event) {
        match *event {
            Event::Exited {
                rank,
                status,
                stage,
            } => {
                self.handle_exit(now, rank, ExitStatus::from_raw(status), stage);
                if stage == Stage::Uninitialized {
                    self.absentee.get_or_insert(rank);
                }
            }
            Event::Refused {
                status,
                ref message,
            } => {
                self.fail(status, None, message.clone());
                self.kill();
            }
            Event::Lost {
                cause: Some(ref cause),
            } => {
                self.fail(status::FAILED, None, cause.clone());
                self.kill();
            }
            Event::Aborted {
                rank,
                code,
                ref message,
            } => {
                // An exit status has eight bits, and 256 must not pass for success.
                let status = if code == 0 {
                    0
                } else {
                    (code as u8).max(status::FAILED)
                };
                let why = message
                    .as_ref()
                    .map_or(String::new(), |message| format!(": {message}"));
                self.blame(rank, status, &format!("aborted with code {code}{why}"));
                // Some libraries return from `MPI_Abort` if they are left alone.
                self.order(Order::KillRank(rank));
                self.doom(now);
            }
            Event::Breach { rank, ref cause } => self.handle_breach(now, rank, cause),
            Event::CutShort | Event::Lost { cause: None } => self.handle_cut_short(),
            Event::UsesPmi => self.is_mpi_job = true,
            Event::ExpectsEveryRank => self.expects_every_rank = true,
            _ => {}
        }
        if let Some(rank) = self.absentee.take_if(|_| self.expects_every_rank) {
            let cause = "exited without initializing MPI, while other ranks wait for it";
            self.handle_breach(now, rank, cause);
        }
    }

    fn handle_breach(&mut self, now: Instant, rank: u32, cause: &str) {
        self.blame(rank, status::FAILED, cause);
        // After a signal ranks end one by one, and the others keep their grace period.
        if self.told_to_end.is_none() {
            self.doom(now);
        }
    }

    fn handle_exit(&mut self, now: Instant, rank: u32, exit: ExitStatus, stage: Stage) {
        let code = exit.code().unwrap_or_default() as u8;
        if self.rules.lists_statuses {
            self.statuses
                .insert(rank, exit.signal().map_or(code, status::of_signal));
        }
        match (exit.signal(), stage) {
            (Some(signal), _)
                if self
                    .told_to_end
                    .is_some_and(|(sent, _)| sent as i32 == signal) =>
            {
                self.handle_cut_short();
            }
            (Some(signal), _) => {
                let core = if exit.core_dumped() {
                    " (core dumped)"
                } else {
                    ""
                };
                let cause = format!("was killed by {}{core}", signals::name(signal));
                self.blame(rank, status::of_signal(signal), &cause);
            }
            (None, Stage::Initialized) => {
                let cause = format!("exited with status {code} without calling MPI_Finalize");
                self.blame(rank, code.max(status::FAILED), &cause);
            }
            (None, _) if code == 0 => return,
            (None, _) => self.blame(rank, code, &format!("exited with status {code}")),
        }
        if self.rules.keeps_going || self.told_to_end.is_some() || self.is_doomed {
            return;
        }
        match (exit.signal(), stage) {
            // Nobody depends on it any more, and the others may still be writing results.
            (None, Stage::Finalized) => {}
            // The others are likely to fail alike, and should get to say why.
            (None, Stage::Uninitialized) if self.kill_at.is_some() || !self.is_mpi_job => {
                self.start_grace_period(now);
            }
            (None, _) => self.doom(now),
            (Some(_), _) => self.kill(),
        }
    }

    /// Passes on a signal that asks the job to end. Ranks that then end well make a job that did.
    pub fn handle_signal(&mut self, now: Instant, signal: Signal) {
        match self.told_to_end {
            Some((Signal::SIGINT, _)) if signal == Signal::SIGINT => {
                self.handle_cut_short();
                self.kill();
            }
            // `timeout` signals its child, and then the child's group.
            Some((earlier, _)) if earlier == signal => {}
            _ => self.tell_to_end(now, signal),
        }
    }

    /// Notes that the signal kept the job from finishing its work.
    pub fn handle_cut_short(&mut self) {
        if let Some((signal, _)) = self.told_to_end {
            let text = format!("the job was ended by {signal}");
            self.fail(status::of_signal(signal as i32), None, text);
        }
    }

    /// Ends a job whose deadlock has been reported.
    pub fn handle_deadlock(&mut self, now: Instant) {
        self.status.get_or_insert(status::DEADLOCK);
        self.tell_to_end(now, Signal::SIGTERM);
    }

    pub fn handle_write_error(&mut self, destination: &str, error: &io::Error) {
        if error.kind() == io::ErrorKind::BrokenPipe {
            // The reader has seen enough, as `head` does, and expects no comment.
            self.status.get_or_insert(status::of_signal(libc::SIGPIPE));
        } else {
            // Lost output is news even after another failure.
            self.status.get_or_insert(status::FAILED);
            let text = format!("cannot write to {destination}: {}", diagnosis(error));
            self.deeds.push_back(Deed::Say { about: None, text });
        }
        self.kill();
    }

    pub fn handle_time(&mut self, now: Instant) {
        if self.time_limit_at.take_if(|due| *due <= now).is_some() {
            if self.status.is_none() {
                self.status = Some(status::TIME_LIMIT);
                let seconds = self.rules.time_limit.unwrap_or_default().as_secs_f64();
                let text = format!("time limit of {seconds} s reached");
                self.deeds.push_back(Deed::Survey(text));
            }
            self.tell_to_end(now, Signal::SIGTERM);
        }
        if self.kill_at.is_some_and(|due| due <= now) {
            if let Some((signal, _)) = self.told_to_end {
                let seconds = self.rules.grace_period.as_secs_f64();
                let text = format!(
                    "the job was killed {seconds} s after {signal}; --grace-period allows longer"
                );
                self.fail(status::of_signal(signal as i32), None, text);
            }
            self.kill();
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.time_limit_at.into_iter().chain(self.kill_at).min()
    }

    pub fn poll_deed(&mut self) -> Option<Deed> {
        self.deeds.pop_front()
    }

    pub fn told_to_end(&self) -> Option<Instant> {
        self.told_to_end.map(|(_, when)| when)
    }

    /// The line to print once the ranks have ended, if one was asked for.
    pub fn summary(&self) -> Option<String> {
        let statuses: Vec<String> = self.statuses.values().map(u8::to_string).collect();
        let text = || format!("exit statuses by rank: {}", statuses.join(","));
        self.rules.lists_statuses.then(text)
    }

    pub fn status(&self) -> u8 {
        self.earlier_status.or(self.status).unwrap_or(0)
    }

    pub fn has_failed(&self) -> bool {
        self.status.is_some()
    }

    pub fn is_doomed(&self) -> bool {
        self.is_doomed
    }

    /// Takes the status of a spawned job's failure, which has been reported. If it `concerns_us`,
    /// what then happens to this job is no news.
    pub fn share_failure(&mut self, status: u8, concerns_us: bool) {
        match self.status {
            Some(_) => {}
            None if concerns_us => self.status = Some(status),
            None => drop(self.earlier_status.get_or_insert(status)),
        }
    }

    fn blame(&mut self, rank: u32, status: u8, cause: &str) {
        self.fail(status, Some(rank), cause.into());
    }

    fn fail(&mut self, status: u8, about: Option<u32>, text: String) {
        if self.status.is_none() {
            self.status = Some(status);
            self.deeds.push_back(Deed::Say { about, text });
        }
    }

    fn order(&mut self, order: Order) {
        self.deeds.push_back(Deed::Order(order));
    }

    fn tell_to_end(&mut self, now: Instant, signal: Signal) {
        self.told_to_end = Some((signal, now));
        self.order(Order::End(signal as i32));
        self.start_grace_period(now);
    }

    fn start_grace_period(&mut self, now: Instant) {
        self.kill_at.get_or_insert(now + self.rules.grace_period);
    }

    fn doom(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.is_doomed, true) {
            let soon = now + LAST_WORDS;
            self.kill_at = Some(self.kill_at.map_or(soon, |due| due.min(soon)));
        }
    }

    pub fn kill(&mut self) {
        self.is_doomed = true;
        self.kill_at = None;
        if !std::mem::replace(&mut self.has_killed, true) {
            self.order(Order::Kill);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn killed(rank: u32, signal: i32) -> Event {
        let (status, stage) = (signal, Stage::Initialized);
        Event::Exited {
            rank,
            status,
            stage,
        }
    }

    fn orders(verdict: &mut Verdict) -> Vec<Order> {
        let order = |deed| match deed {
            Deed::Order(order) => Some(order),
            _ => None,
        };
        std::iter::from_fn(|| verdict.poll_deed())
            .filter_map(order)
            .collect()
    }

    #[test]
    fn after_an_abort_the_other_ranks_have_a_moment_for_last_words() {
        let now = Instant::now();
        let mut verdict = Verdict::new(Rules::default(), now);
        let abort = Event::Aborted {
            rank: 1,
            code: 7,
            message: None,
        };
        verdict.handle_event(now, &abort);
        verdict.handle_event(now, &killed(1, libc::SIGKILL));
        assert_eq!(orders(&mut verdict), [Order::KillRank(1)]);
        assert_eq!(verdict.next_deadline(), Some(now + LAST_WORDS));
        verdict.handle_time(now + LAST_WORDS);
        assert_eq!(
            (orders(&mut verdict), verdict.status()),
            (vec![Order::Kill], 7)
        );
    }

    #[test]
    fn after_a_crash_they_are_killed_at_once() {
        let now = Instant::now();
        let mut verdict = Verdict::new(Rules::default(), now);
        verdict.handle_event(now, &killed(1, libc::SIGSEGV));
        assert_eq!(
            (orders(&mut verdict), verdict.status()),
            (vec![Order::Kill], 139)
        );
    }
}
