//! The ranks of one machine: their processes, their pipes and their PMI server.
//!
//! A [`Node`] finds its share of a [`JobPlan`] and is then driven from an event loop. It obeys
//! [`Order`]s, hands output to a [`Consumer`] and tells what happens as [`Event`]s. What they mean
//! for the job is not its concern, and it knows nothing of flags, the terminal or the user.

mod adopted;
mod event;
mod library;
pub(crate) mod note;
mod pipes;
mod pmi;
mod pmix;
mod processes;
mod program;
mod recorder;
mod sample;
mod sampling;
mod share;
mod variables;
mod watch;
mod wire_forms;

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

pub(crate) use event::{Answer, Event, Order, Started};
use note::Note;
pub(crate) use pipes::{Channel, Consumer, Pipes, Stream, chunk_bytes};
pub(crate) use program::search;
pub(crate) use sample::{Purpose, Sample, Samples};
pub(crate) use share::topology;

use crate::job::{JobPlan, ROOT};
use crate::refusal::Refusal;
use crate::sys::descriptors::{FileLimit, pipe};
use crate::sys::{Command, Poller, SpawnError, Spawner, Token};
use crate::use_mpi::Choice;
use pmi::Pmi;
use pmix::Pmix;
use processes::Processes;
use recorder::Recorder;
use share::Share;
use watch::Watch;

/// Between batches the event loop runs, so a large job answers signals while it starts.
const RANKS_PER_BATCH: usize = 16;
/// How long, after the last rank, something that a rank started may keep its output open.
const LINGER: Duration = Duration::from_secs(2);

/// How far a node has come towards its end.
#[derive(Clone, Copy)]
enum Ending {
    RanksAlive,
    /// The ranks have ended, and their pipes may stay open until then.
    Lingering {
        until: Instant,
    },
    /// Only what the pipes hold remains.
    Sealed,
    Drained,
}

pub(crate) struct Node<'a> {
    job: &'a JobPlan,
    share: Share<'a>,
    choice: Choice<'a>,
    file_limit: FileLimit,
    spawner: Spawner,
    /// The job's input, until the rank that reads it has started.
    input: Option<OwnedFd>,
    /// Indices into the share's ranks.
    unstarted: Range<usize>,
    events: VecDeque<Event>,
    processes: Processes,
    recorder: Option<Recorder>,
    /// The ranks that have been started and not yet told of.
    started: Vec<Started>,
    watch: Watch,
    /// A round of the search for a deadlock that is to begin.
    due_round: Option<u64>,
    /// The id by which notes name the job, once a rank that has told it has ended.
    world: Option<u64>,
    has_killed: bool,
    ending: Ending,
    pmix: Pmix<'a>,
    pub pmi: Pmi<'a>,
    pub pipes: Pipes<'a>,
}

impl<'a> Node<'a> {
    /// It serves PMI at once, and starts no rank until it has been prepared.
    pub fn new(
        job: &'a JobPlan,
        agent: u32,
        poller: &'a Poller,
        file_limit: FileLimit,
    ) -> io::Result<Self> {
        let share = Share::new(job, agent);
        Ok(Self {
            job,
            choice: Choice::new(job),
            file_limit,
            spawner: Spawner::new(share.ranks.len(), file_limit)?,
            input: None,
            unstarted: 0..0,
            events: VecDeque::new(),
            processes: Processes::new(false),
            recorder: None,
            started: Vec::new(),
            watch: Watch::new(&share.ranks),
            due_round: None,
            world: None,
            has_killed: false,
            ending: Ending::RanksAlive,
            pmix: Pmix::new(poller),
            pmi: Pmi::new(job, agent, &share.ranks, poller)?,
            pipes: Pipes::new(poller, (agent != ROOT).then(|| chunk_bytes(job))),
            share,
        })
    }

    /// Finds the ranks' programs and CPUs, and checks that descriptors suffice if the caller needs
    /// `other_descriptors`.
    pub fn prepare(&mut self, other_descriptors: u64) -> Result<(), Refusal> {
        self.share.prepare()?;
        if self.job.wants_profile {
            self.prepare_recorder()?;
        }
        let shortage = (self.share).check_descriptors(other_descriptors, self.file_limit)?;
        self.processes = Processes::new(shortage.is_none());
        let notices = self.share.bindings().chain(shortage);
        self.events.extend(notices.map(Event::Notice));
        self.examine_programs()?;
        self.pmix.open(&self.share, self.choice.may_need_pmix());
        self.unstarted = 0..self.share.ranks.len();
        Ok(())
    }

    fn prepare_recorder(&mut self) -> Result<(), Refusal> {
        let recorder = Recorder::new(self.job.size(), self.share.ranks.len());
        let refuse = |error| Refusal::system("--profile: cannot make the ranks' records", &error);
        let recorder = recorder.map_err(|error| self.share.with_host(refuse(error)))?;
        (self.share.programs_mut()).for_each(|program| recorder.equip(program));
        self.recorder = Some(recorder);
        Ok(())
    }

    /// Gives the rank that reads standard input its input. The others find theirs empty.
    pub fn give_input(&mut self, input: OwnedFd) {
        self.input = Some(input);
    }

    pub fn start_batch(&mut self) {
        if !self.choose_library() {
            return;
        }
        for _ in 0..RANKS_PER_BATCH {
            let Some(index) = self.unstarted.next() else {
                return;
            };
            if let Err(error) = self.start(index) {
                let refusal = self.share.explain(index, &error);
                self.events.push_back(refusal.into());
                self.unstarted = 0..0;
            } else if self.unstarted.is_empty()
                && self.job.origin.is_some()
                && !self.job.has_mpi_parent()
            {
                self.events.push_back(Event::Ready);
            }
        }
    }

    /// Ends the wait of a rank that has made a petition.
    pub fn answer(&mut self, rank: u32, answer: &Answer) -> io::Result<()> {
        self.pmi.answer(rank, answer, &mut self.events)
    }

    fn start(&mut self, index: usize) -> Result<(), SpawnError> {
        let rank = self.share.ranks[index];
        let input = self.input.take_if(|_| self.job.stdin_rank == Some(rank));
        let stdout = self.open_pipe(rank, Channel::Stdout)?;
        let stderr = match self.job.merges_stderr {
            true => None,
            false => Some(self.open_pipe(rank, Channel::Stderr)?),
        };
        let contact = self.pmi.contact(index)?;
        if index + 1 == self.share.ranks.len() {
            self.pmix.take_calls()?;
        }
        let socket_number = self.spawner.socket_number();
        let mut own = variables::of_rank(&self.share, index, &contact, &self.pmix, socket_number);
        own.extend(self.recorder.as_mut().map(|recorder| recorder.begin(index)));
        let program = self.share.program(index);
        let pid = self.spawner.spawn(&Command {
            path: &program.path,
            arguments: &program.arguments,
            environment: [&program.environment, &own],
            directory: program.directory.as_deref(),
            cpus: self.share.cpus.get(index),
            stdin: input.as_ref().map(AsFd::as_fd),
            stdout: stdout.as_fd(),
            stderr: stderr.as_ref().unwrap_or(&stdout).as_fd(),
            socket: contact.socket(),
            ignored_signals: &[],
        })?;
        self.note_start(index, pid);
        Ok(self.processes.add(rank, pid)?)
    }

    fn note_start(&mut self, index: usize, pid: Pid) {
        self.started.push(Started {
            rank: self.share.ranks[index],
            pid: pid.as_raw(),
            executable: self.share.program(index).absolute_path(),
        });
        if self.started.len() == self.share.ranks.len() {
            let started = std::mem::take(&mut self.started);
            self.events.push_back(Event::Started(started));
        }
    }

    /// Returns the rank's end.
    fn open_pipe(&mut self, rank: u32, channel: Channel) -> io::Result<File> {
        let (reader, writer) = pipe()?;
        self.pipes.add(Stream { rank, channel }, reader)?;
        Ok(writer)
    }

    pub fn obey(&mut self, order: Order) {
        let pass_on = |signal| self.processes.signal(signal);
        match order {
            Order::Signal(signal) => pass_on(signal),
            Order::End(signal) => {
                pass_on(signal);
                // A stopped rank could not act on it.
                pass_on(libc::SIGCONT);
                if !std::mem::take(&mut self.unstarted).is_empty() {
                    self.events.push_back(Event::CutShort);
                }
            }
            Order::KillRank(rank) => self.processes.kill_rank(rank),
            Order::SignalRank { rank, signal } => self.processes.signal_rank(rank, signal),
            Order::Sample(purpose) => self.order_samples(purpose),
            Order::Kill => {
                self.unstarted = 0..0;
                self.has_killed = true;
                self.processes.kill();
            }
            Order::Release => self.pmi.release(),
            Order::Library(ruling) => self.choice.handle_ruling(ruling),
            Order::Dismiss => self.events.push_back(self.pmi.traffic()),
        }
    }

    /// Serves one of the node's own descriptors.
    pub fn handle_ready(&mut self, token: Token, consumer: &mut impl Consumer) -> io::Result<()> {
        match token {
            Token::Pipe(index) => self.pipes.handle_ready(index, consumer),
            Token::Pmi(index) => self.pmi.handle_ready(index, &mut self.events),
            Token::PmiListener => self.pmi.accept(),
            Token::Pmix => {
                (self.pmix).handle_ready(&self.share, &mut self.pmi, &mut self.events);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Takes note of a child that has ended, and says whether it was a rank.
    pub fn handle_exit(&mut self, pid: Pid, status: ExitStatus) -> io::Result<bool> {
        let Some(rank) = self.processes.remove(pid) else {
            return Ok(self.handle_supplier_exit(pid, status));
        };
        if let Some(recorder) = &self.recorder {
            let index = self.share.ranks.partition_point(|&other| other < rank);
            let measurements = Box::new(recorder.end(index)?);
            (self.events).push_back(Event::Measured { rank, measurements });
        }
        self.pmi.handle_exit(rank, status, &mut self.events)?;
        self.stop_watching(rank);
        Ok(true)
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let has_drained = matches!(self.ending, Ending::Sealed) && self.is_empty();
        let can_start = !self.unstarted.is_empty() && self.choice.is_made();
        if can_start || self.has_events() || has_drained || self.due_round.is_some() {
            return Some(now);
        }
        let lingering = match self.ending {
            Ending::Lingering { until } => Some(until),
            _ => None,
        };
        let choosing = self.choice.next_deadline(now);
        let deadlines = [
            lingering,
            choosing,
            self.pmi.next_deadline(),
            self.pmix.next_deadline(),
        ];
        deadlines.into_iter().flatten().min()
    }

    fn is_empty(&self) -> bool {
        self.pipes.are_closed() && self.pmix.is_gone()
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn handle_time(&mut self, now: Instant) -> io::Result<()> {
        (self.pmix).handle_time(now, &self.share, &mut self.pmi, &mut self.events);
        self.choice.handle_time(now);
        self.pass_on_findings();
        self.keep_watch(now)?;
        self.pmi.handle_time(now, &mut self.events)
    }

    /// What a rank wrote before it failed is handed on first, so that a message can follow it.
    pub fn poll_event(&mut self, consumer: &mut impl Consumer) -> io::Result<Option<Event>> {
        let event = self.events.pop_front();
        if let Some(rank) = event.as_ref().and_then(Event::suspect) {
            self.pipes.catch_up(rank, consumer)?;
            self.explain_failure();
        }
        Ok(event)
    }

    /// Once the ranks have ended, sees to it that their pipes end too.
    pub fn wind_down(&mut self, now: Instant, consumer: &mut impl Consumer) {
        let until = match self.ending {
            Ending::RanksAlive if !self.unstarted.is_empty() || !self.processes.is_empty() => {
                return;
            }
            Ending::Lingering { until } if !self.pipes.are_held_back() => until,
            // The wait for a slow reader is not held against the writer.
            Ending::RanksAlive | Ending::Lingering { .. } => now + LINGER,
            Ending::Sealed if self.is_empty() => {
                self.ending = Ending::Drained;
                return self.events.push_back(Event::Drained);
            }
            Ending::Sealed | Ending::Drained => return,
        };
        if let Some(rank) = self.pipes.first_open().filter(|_| !self.has_killed) {
            if now < until {
                self.ending = Ending::Lingering { until };
                return;
            }
            self.events.push_back(Event::Notice(format!(
                "rank {rank} has ended, but left a process that holds its output; not waiting"
            )));
        }
        self.processes.kill();
        self.pmix.dismiss(now);
        self.pipes.seal(consumer);
        self.events.push_back(Event::Ended);
        self.ending = Ending::Sealed;
    }
}

impl From<Refusal> for Event {
    fn from(Refusal { status, message }: Refusal) -> Self {
        Self::Refused { status, message }
    }
}
