//! The side of a job that faces the user, and the event loop.
//!
//! Each turn starts some ranks, lets the [`Verdict`] judge what the node has reported, moves output
//! along, and waits. The job is over when every rank has ended and all output has been taken.

mod output;
mod report;
mod terminal;
mod verdict;

use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

pub(crate) use output::{Destinations, Files, Pattern};
pub(crate) use verdict::Rules;

use crate::node::Node;
use crate::plan::Plan;
use crate::refusal::Refusal;
use crate::sys::descriptors::FileLimit;
use crate::sys::signals::{self, Signals};
use crate::sys::{Interest, Lifeline, Poller, Token};
use output::Output;
use terminal::TerminalInput;
use verdict::{Order, Verdict};

/// How long, after the last rank, something that a rank started may keep its output open.
const LINGER: Duration = Duration::from_secs(2);
/// How long a job that was told to end waits for a reader that takes nothing.
const LAST_CALL: Duration = Duration::from_secs(1);
/// The launcher's own descriptors, with room for some that it inherits.
const OWN_DESCRIPTORS: u64 = 32;

/// A line of the launcher's own.
pub(crate) fn message(text: &str) -> String {
    // A name from the user must not break the line or drive the terminal.
    let escaped = text.chars().map(|c| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    });
    format!("mpiexec: {}\n", escaped.collect::<String>())
}

/// Runs a job to its end and returns its exit status.
pub(crate) fn run(mut plan: Plan) -> Result<u8, Refusal> {
    let broken = |error| Refusal::system("cannot run the job", &error);
    let file_limit = FileLimit::raise().map_err(broken)?;
    let has_lifelines = check_descriptors(&mut plan, file_limit)?;
    let poller = &Poller::new().map_err(broken)?;
    let mut node = Node::new(&plan.node, poller, file_limit, has_lifelines).map_err(broken)?;
    let mut output = Output::open(&plan.destinations, &plan.node, poller)?;
    plan.notices.iter().for_each(|notice| output.say(notice));
    let mut terminal = None;
    if let Some(rank) = plan.stdin_rank {
        let input;
        (input, terminal) = terminal::connect_stdin(poller).map_err(broken)?;
        node.give_input(rank, input);
    }
    let job = Job {
        poller,
        signals: Signals::take_over().map_err(broken)?,
        verdict: Verdict::new(plan.rules, &plan.node.host, Instant::now()),
        node,
        output,
        terminal,
        ending: Ending::RanksAlive,
    };
    job.run().map_err(broken)
}

/// Refuses a job for which there are too few descriptors, and says whether there are enough for
/// lifelines too.
fn check_descriptors(plan: &mut Plan, limit: FileLimit) -> Result<bool, Refusal> {
    let ranks = u64::from(plan.node.size());
    let per_rank = Node::DESCRIPTORS_PER_RANK + plan.destinations.files_per_rank();
    let least = OWN_DESCRIPTORS + ranks * per_rank;
    let needed = least + ranks * Lifeline::DESCRIPTORS;
    let shortage = || {
        let hard = limit.hard;
        format!("{ranks} ranks need {needed} open files and the hard limit (ulimit -Hn) is {hard}")
    };
    if limit.hard < least {
        return Err(Refusal::usage(shortage() + "; raise it, or lower -n"));
    }
    if limit.hard < needed {
        let consequence = "; until it is raised, processes that ranks start may outlive the job";
        plan.notices.push(shortage() + consequence);
    }
    Ok(limit.hard >= needed)
}

/// How far the job has come towards its end.
#[derive(Clone, Copy)]
enum Ending {
    RanksAlive,
    /// The ranks have ended, and their pipes may stay open until then.
    Lingering {
        until: Instant,
    },
    /// Only output remains.
    Flushing,
}

struct Job<'a> {
    poller: &'a Poller,
    signals: Signals,
    node: Node<'a>,
    output: Output<'a>,
    terminal: Option<TerminalInput<'a>>,
    verdict: Verdict<'a>,
    ending: Ending,
}

impl Job<'_> {
    fn run(mut self) -> io::Result<u8> {
        self.poller
            .watch(&self.signals, Token::Signals, Interest::Read)?;
        loop {
            self.node.start_batch();
            let now = Instant::now();
            self.handle_time(now)?;
            self.judge(now)?;
            self.wind_down(now);
            self.output.flush(now);
            let is_busy = self.node.pipes.resume(&mut self.output)? || self.output.has_failure();
            if !is_busy && self.is_over(now) {
                return Ok(self.verdict.status());
            }
            let deadline = is_busy.then_some(now).or_else(|| self.next_deadline(now));
            for token in self.poller.wait(deadline)? {
                self.handle_ready(token)?;
            }
        }
    }

    fn handle_ready(&mut self, token: Token) -> io::Result<()> {
        match token {
            Token::Signals => self.handle_signals()?,
            Token::Sink(index) => self.output.handle_ready(index),
            Token::Input => self.pump_terminal()?,
            _ => self.node.handle_ready(token, &mut self.output)?,
        }
        Ok(())
    }

    fn handle_signals(&mut self) -> io::Result<()> {
        while let Some(signal) = self.signals.next() {
            match signal {
                Signal::SIGCHLD => self.node.reap()?,
                Signal::SIGTSTP => {
                    self.node.processes.signal(signal);
                    signals::suspend_self()?;
                    self.node.processes.signal(Signal::SIGCONT);
                }
                _ if signals::ENDING.contains(&signal) => {
                    self.verdict.handle_signal(Instant::now(), signal);
                    if self.node.is_starting() {
                        self.node.stop_starting();
                        self.verdict.handle_cut_short();
                    }
                }
                _ => self.node.processes.signal(signal),
            }
        }
        Ok(())
    }

    fn pump_terminal(&mut self) -> io::Result<()> {
        if let Some(terminal) = self.terminal.take() {
            self.terminal = terminal.pump()?;
        }
        Ok(())
    }

    fn handle_time(&mut self, now: Instant) -> io::Result<()> {
        let node = &self.node;
        self.verdict
            .handle_time(now, || report::activities(node.activities()));
        if self.terminal_deadline().is_some_and(|due| due <= now) {
            self.pump_terminal()?;
        }
        self.node.handle_time(now)
    }

    /// Shows the verdict what has happened, and does what it orders.
    fn judge(&mut self, now: Instant) -> io::Result<()> {
        while let Some(event) = self.node.poll_event() {
            self.verdict
                .handle_event(now, event, || self.node.is_mpi_job());
        }
        while let Some((name, error)) = self.output.poll_failure() {
            self.verdict.handle_write_error(&name, &error);
        }
        while let Some(order) = self.verdict.poll_order() {
            match order {
                Order::Say { about, text } => {
                    if let Some(rank) = about {
                        self.node.pipes.catch_up(rank, &mut self.output)?;
                    }
                    self.output.say(&text);
                }
                Order::Signal(signal) => {
                    self.node.stop_starting();
                    self.node.processes.signal(signal);
                    // A stopped rank could not act on it.
                    self.node.processes.signal(Signal::SIGCONT);
                }
                Order::KillRank(rank) => self.node.processes.kill_rank(rank),
                Order::Kill => {
                    self.node.stop_starting();
                    self.node.processes.kill();
                }
            }
        }
        Ok(())
    }

    /// Once the ranks have ended, sees to it that their pipes end too.
    fn wind_down(&mut self, now: Instant) {
        let until = match self.ending {
            Ending::RanksAlive if !self.node.is_finished() => return,
            Ending::Lingering { until } if !self.node.pipes.are_held_back() => until,
            // The wait for a slow reader is not held against the writer.
            Ending::RanksAlive | Ending::Lingering { .. } => now + LINGER,
            Ending::Flushing => return,
        };
        self.terminal = None;
        if !self.node.pipes.are_closed() && !self.verdict.has_killed() {
            if now < until {
                self.ending = Ending::Lingering { until };
                return;
            }
            if let Some(rank) = self.node.pipes.first_open() {
                self.output.say(&format!(
                    "rank {rank} has ended, but left a process that holds its output; not waiting"
                ));
            }
        }
        self.node.processes.kill();
        self.node.pipes.seal(&mut self.output);
        if let Some(text) = self.verdict.summary() {
            self.output.say(&text);
        }
        self.ending = Ending::Flushing;
    }

    fn is_over(&mut self, now: Instant) -> bool {
        if !matches!(self.ending, Ending::Flushing) {
            return false;
        }
        if self.node.pipes.are_closed() && self.output.is_empty() {
            return true;
        }
        let gives_up = self.last_call().is_some_and(|due| due <= now);
        if gives_up {
            self.verdict.handle_cut_short();
        }
        gives_up
    }

    /// When a job that was told to end stops waiting for its reader.
    fn last_call(&self) -> Option<Instant> {
        let told = self.verdict.told_to_end()?;
        Some(told.max(self.output.last_progress()) + LAST_CALL)
    }

    fn terminal_deadline(&self) -> Option<Instant> {
        self.terminal.as_ref()?.next_deadline()
    }

    fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let ending = match self.ending {
            Ending::RanksAlive => None,
            Ending::Lingering { until } => Some(until),
            Ending::Flushing => self.last_call(),
        };
        let deadlines = [
            ending,
            self.node.next_deadline(now),
            self.verdict.next_deadline(),
            self.output.next_deadline(),
            self.terminal_deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }
}
