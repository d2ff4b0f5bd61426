//! The side of a job that faces the user, and the event loop.
//!
//! Each turn starts some ranks, lets the [`Verdict`] judge what the nodes have reported, moves output
//! along, and waits. When every node has handed on all its output the agents are dismissed, and the
//! job is over once they have gone and that output has been taken.

mod caller;
mod debugger;
mod desk;
mod names;
mod output;
mod profile;
mod report;
mod result_file;
mod signalling;
mod spawned;
mod stand_ins;
mod stuck;
mod terminal;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nix::unistd::Pid;

pub(crate) use caller::Caller;

use crate::job::{JobPlan, ROOT};
use crate::node::{Channel, Consumer, Event, Order, Started, Stream};
use crate::plan::Plan;
use crate::refusal::Refusal;
use crate::remote::{Creditor, Feeder, Frame, Message, Station, encode_job};
use crate::sys::signals::Signals;
use crate::sys::{Interest, Poller, Token};
use desk::Desk;
use names::Names;
use output::Output;
use profile::ProfilePage;
use report::Report;
use spawned::Spawned;
use stand_ins::StandIns;
use stuck::Stuck;
use terminal::TerminalInput;
use verdict::{Deed, Verdict};

/// How long a job that was told to end waits for a reader that takes nothing.
const LAST_CALL: Duration = Duration::from_secs(1);

/// Runs a job to its end and returns its exit status.
pub(crate) fn run(plan: &Plan, caller: Option<Caller<'_>>) -> Result<u8, Refusal> {
    let broken = |error| Refusal::system("cannot run the job", &error);
    let job = &plan.job;
    let encoded_job = job.reach.as_ref().map(|_| encode_job(job));
    let encoded_job = encoded_job.transpose().map_err(Refusal::usage)?;
    let poller = &Poller::new().map_err(broken)?;
    let mut station = Station::new(job, ROOT, poller).map_err(broken)?;
    station.prepare(plan.destinations.files(job))?;
    let mut output = Output::open(&plan.destinations, job, poller)?;
    let report = plan.report.as_ref().map(|path| Report::create(path, job));
    let profile = (plan.profile.as_ref()).map(|path| ProfilePage::create(path, job));
    plan.notices.iter().for_each(|notice| output.say(notice));
    let agents: BTreeSet<u32> = (0..job.tree().agents()).collect();
    let names = Names::new(&plan.settings, &job.name);
    station.node.pmi.keep_names_in(names.for_job(0));
    let mut front = Front {
        plan,
        spawned: Spawned::default(),
        names,
        job,
        poller,
        report: report.transpose()?,
        profile: profile.transpose()?,
        signals: Signals::take_over().map_err(broken)?,
        station,
        output,
        creditor: Creditor::new(job),
        terminal: None,
        feeder: None,
        verdict: Verdict::new(plan.rules, Instant::now()),
        stuck: Stuck::default(),
        started: BTreeMap::new(),
        running: agents.clone(),
        draining: agents.clone(),
        reachable: agents,
        ended_ranks: BTreeSet::new(),
        desk: Desk::open(caller.as_ref().map_or_else(Pid::this, |it| it.pid), poller),
        stand_ins: None,
        caller,
    };
    front
        .start(&encoded_job.unwrap_or_default())
        .map_err(broken)?;
    if plan.has_stand_ins {
        front.start_stand_ins();
    }
    let status = front.run().map_err(broken)?;
    let written = front.report.map_or(Ok(()), |report| report.write(status));
    let shown = front.profile.map_or(Ok(()), |page| page.finish(status));
    written.and(shown).map(|()| status)
}

struct Front<'a> {
    plan: &'a Plan,
    spawned: Spawned,
    names: Names,
    job: &'a JobPlan,
    poller: &'a Poller,
    signals: Signals,
    station: Station<'a>,
    output: Output<'a>,
    creditor: Creditor,
    terminal: Option<TerminalInput<'a>>,
    feeder: Option<Feeder<'a>>,
    verdict: Verdict,
    stuck: Stuck,
    /// For a debugger, until all ranks have processes.
    started: BTreeMap<u32, Started>,
    report: Option<Report<'a>>,
    profile: Option<ProfilePage<'a>>,
    /// The agents whose ranks have not ended, those whose output has not, and those not lost.
    running: BTreeSet<u32>,
    draining: BTreeSet<u32>,
    reachable: BTreeSet<u32>,
    ended_ranks: BTreeSet<u32>,
    desk: Desk<'a>,
    stand_ins: Option<StandIns<'a>>,
    caller: Option<Caller<'a>>,
}

impl Front<'_> {
    fn start(&mut self, encoded_job: &[u8]) -> io::Result<()> {
        (self.poller).watch(&self.signals, Token::Signals, Interest::Read)?;
        self.station.start_children(encoded_job)?;
        self.greet_caller()?;
        let Some(rank) = self.job.stdin_rank else {
            return Ok(());
        };
        let input;
        (input, self.terminal) = terminal::connect_stdin(self.poller)?;
        match self.job.agent_of(rank) {
            ROOT => self.station.node.give_input(input),
            _ => self.feeder = Some(Feeder::new(input, rank, self.poller)?),
        }
        self.feed(0)
    }

    fn run(&mut self) -> io::Result<u8> {
        loop {
            self.station.node.start_batch();
            let now = Instant::now();
            self.handle_time(now)?;
            self.judge(now)?;
            self.clear_desk(Instant::now())?;
            self.station.node.wind_down(now, &mut self.output);
            self.advance_spawned(now)?;
            self.look_for_deadlock(now);
            self.output.flush(now);
            let has_spawned_work = self.flush_spawned()?;
            let station = &mut self.station;
            let send = |rank, credit: &Message| station.send_towards(rank, credit, &[]);
            self.creditor.pay(&self.output, send);
            station.flush()?;
            let is_busy = station.node.pipes.resume(&mut self.output)? || self.output.has_failure();
            let is_busy = is_busy || has_spawned_work;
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
            Token::Feed => self.feed(0)?,
            Token::Caller | Token::CallerEnd => self.hear_caller(token == Token::CallerEnd)?,
            Token::StandIns => self.hear_stand_ins(),
            Token::Desk(serial) => self.serve_desk(serial)?,
            Token::Spawned(number) => self.serve_spawned(number)?,
            _ => self.station.handle_ready(token, &mut self.output)?,
        }
        Ok(())
    }

    fn pump_terminal(&mut self) -> io::Result<()> {
        if let Some(terminal) = self.terminal.take() {
            self.terminal = terminal.pump()?;
        }
        Ok(())
    }

    fn feed(&mut self, taken: usize) -> io::Result<()> {
        if let Some(feeder) = self.feeder.take() {
            self.feeder = feeder.pump(taken, &mut self.station)?;
        }
        Ok(())
    }

    fn handle_time(&mut self, now: Instant) -> io::Result<()> {
        self.verdict.handle_time(now);
        self.check_caller(now);
        if self.terminal_deadline().is_some_and(|due| due <= now) {
            self.pump_terminal()?;
        }
        self.station.handle_time(now).map(drop)
    }

    /// Shows the verdict what has happened, and does what it says.
    fn judge(&mut self, now: Instant) -> io::Result<()> {
        while let Some((name, error)) = self.output.poll_failure() {
            self.verdict.handle_write_error(&name, &error);
            self.spawned.kill_all();
        }
        self.carry_out_deeds();
        while let Some(Frame { message, bytes }) = self.station.poll_upward(&mut self.output)? {
            match message {
                Message::Output(stream) if bytes.is_empty() => self.output.close(stream),
                Message::Output(stream) => {
                    self.creditor.handle_received(stream, bytes.len());
                    self.output.write(stream, &bytes);
                }
                Message::InputTaken(bytes) => self.feed(bytes)?,
                Message::Tunnel(id) => self.station.handle_tunnel(id, &message, &bytes),
                Message::Event {
                    event: Event::Petition { rank, petition },
                    ..
                } => self.handle_petition((0, rank), petition)?,
                Message::Event { agent, event } => self.handle_event(now, agent, event),
                _ => {}
            }
        }
        Ok(())
    }

    fn handle_event(&mut self, now: Instant, agent: u32, event: Event) {
        self.verdict.handle_event(now, &event);
        self.carry_out_deeds();
        if let Some(report) = &mut self.report {
            report.handle_event(agent, &event);
        }
        match event {
            Event::Notice(text) => self.output.say(&text),
            Event::Exited { rank, status, .. } => {
                if let Some(page) = &mut self.profile {
                    page.handle_exit(rank, status);
                }
                self.handle_rank_end(rank);
            }
            Event::Measured { rank, measurements } => {
                if let Some(page) = &mut self.profile {
                    page.add(rank, *measurements);
                }
            }
            Event::Started(ranks) => self.handle_started(ranks),
            Event::Samples { .. } | Event::Still(_) | Event::Balance(_) => {
                self.handle_testimony((0, agent), event);
            }
            Event::Signalled(signal) => self.handle_signalled(now, agent, signal),
            Event::Ended => self.handle_ended(agent),
            Event::Drained => drop(self.draining.remove(&agent)),
            Event::Lost { .. } => self.handle_lost(agent),
            _ => {}
        }
        self.dismiss_if_drained();
    }

    /// The agents stay for as long as spawned jobs may need their tunnels.
    fn dismiss_if_drained(&mut self) {
        if self.draining.is_empty() && self.spawned.is_empty() && !self.station.is_dismissed() {
            self.station.obey(Order::Dismiss);
            self.reachable = [ROOT].into();
        }
    }

    fn handle_signalled(&mut self, now: Instant, agent: u32, signal: i32) {
        if let (Ok(signal), Some(host), None) = (
            Signal::try_from(signal),
            self.job.host_of_agent(agent),
            self.verdict.told_to_end(),
        ) {
            (self.output).say(&format!("the agent on {} received {signal}", host.name));
            self.verdict.handle_signal(now, signal);
            self.carry_out_deeds();
        }
    }

    fn handle_ended(&mut self, agent: u32) {
        if self.job.stdin_rank.map(|rank| self.job.agent_of(rank)) == Some(agent) {
            (self.terminal, self.feeder) = (None, None);
        }
        if self.running.remove(&agent)
            && self.running.is_empty()
            && let Some(text) = self.verdict.summary()
        {
            self.output.say(&text);
        }
    }

    fn handle_rank_end(&mut self, rank: u32) {
        self.ended_ranks.insert(rank);
        self.stand_ins.iter_mut().for_each(|it| it.retire(rank));
        self.caller
            .iter_mut()
            .for_each(|it| it.has_rank_ended |= rank == 0);
    }

    /// Nothing more will come from this agent, or from any below it.
    fn handle_lost(&mut self, top: u32) {
        self.station.close_tunnels(top);
        let tree = self.job.tree();
        for agent in tree.subtree(top) {
            for rank in tree.ranks_of(agent).iter() {
                self.handle_rank_end(rank);
                for channel in [Channel::Stdout, Channel::Stderr] {
                    self.output.close(Stream { rank, channel });
                }
            }
            self.handle_ended(agent);
            self.draining.remove(&agent);
            self.reachable.remove(&agent);
            self.stop_awaiting((0, agent));
        }
    }

    fn carry_out_deeds(&mut self) {
        while let Some(deed) = self.verdict.poll_deed() {
            match deed {
                Deed::Say { about: None, text } => self.output.say(&text),
                Deed::Say {
                    about: Some(rank),
                    text,
                } => {
                    let host = self.job.host_of(rank);
                    self.output.say(&format!("rank {rank} on {host} {text}"));
                }
                Deed::Survey(text) => self.explain_time_limit(&text),
                Deed::Order(order) => self.order(order),
            }
        }
    }

    fn is_over(&mut self, now: Instant) -> bool {
        if self.station.is_done() && self.output.is_empty() {
            return true;
        }
        let gives_up = self.last_call().is_some_and(|due| due <= now);
        if gives_up {
            self.verdict.handle_cut_short();
        }
        gives_up
    }

    /// When a job that was told to end, and has, stops waiting for its reader.
    fn last_call(&self) -> Option<Instant> {
        let told = self.verdict.told_to_end()?;
        let waits = self.running.is_empty() && self.spawned.have_ended() && !self.output.is_empty();
        waits.then(|| told.max(self.output.last_progress()) + LAST_CALL)
    }

    fn terminal_deadline(&self) -> Option<Instant> {
        self.terminal.as_ref()?.next_deadline()
    }

    fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let deadlines = [
            self.last_call(),
            self.station.next_deadline(now),
            self.spawned.next_deadline(now),
            self.verdict.next_deadline(),
            self.output.next_deadline(),
            self.terminal_deadline(),
            self.desk.next_deadline(),
            self.caller.as_ref().and_then(|caller| caller.next_check),
        ];
        deadlines.into_iter().flatten().min()
    }
}
