//! The ranks of one machine: their processes, their pipes and their PMI server.
//!
//! A [`Node`] is given a [`NodePlan`] and then driven from an event loop. It hands output to a
//! [`Consumer`] and tells what happens as [`Event`]s. What they mean for the job is not its concern,
//! and it knows nothing of flags, the terminal or the user.

mod pipes;
mod pmi;
mod processes;
mod variables;

use std::collections::VecDeque;
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitStatus;
use std::time::Instant;

use muster_mapping::CpuSet;
use muster_pmi_server::{Failure, RankSet, Stage};

pub(crate) use pipes::{Channel, Consumer, Pipes, Stream};
pub(crate) use processes::Processes;
pub(crate) use variables::is_from_another_job;

use crate::sys::descriptors::{FileLimit, pipe};
use crate::sys::{Command, Poller, SpawnError, Spawner, Token, reap};
use pmi::Pmi;

/// Between batches the event loop runs, so a large job answers signals while it starts.
const RANKS_PER_BATCH: u32 = 16;

/// One program of a job, ready for `execve`.
#[derive(Debug)]
pub(crate) struct Program {
    pub path: CString,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
}

/// All that a node must know to run its ranks.
#[derive(Debug)]
pub(crate) struct NodePlan {
    pub host: String,
    pub programs: Vec<Program>,
    /// For each rank, the index of its program.
    pub app_nums: Vec<u32>,
    /// For each rank, its CPUs; empty if ranks are not bound.
    pub cpus: Vec<CpuSet>,
    pub merges_stderr: bool,
    pub uses_pmi_port: bool,
    pub sets_open_mpi_variables: bool,
    pub universe_size: Option<u32>,
    pub memory_kinds: Option<String>,
}

impl NodePlan {
    pub fn size(&self) -> u32 {
        self.app_nums.len() as u32
    }

    pub fn program(&self, rank: u32) -> &Program {
        &self.programs[self.app_nums[rank as usize] as usize]
    }
}

/// Something that happened to a rank.
#[derive(Debug)]
pub(crate) enum Event {
    NotStarted {
        rank: u32,
        program: String,
        error: SpawnError,
    },
    Exited {
        rank: u32,
        status: ExitStatus,
        stage: Stage,
    },
    Aborted {
        rank: u32,
        code: i32,
        message: Option<String>,
    },
    PmiFailed(Failure),
    /// It never initialized, in a job whose library waits for every rank where PMI cannot see it.
    Missed {
        rank: u32,
    },
}

/// What a rank is doing, as far as PMI shows.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    Running(Stage),
    WaitingFor(RankSet),
}

pub(crate) struct Node<'a> {
    plan: &'a NodePlan,
    spawner: Spawner,
    /// The rank that reads the job's input, and that input, until the rank has started.
    input: Option<(u32, OwnedFd)>,
    unstarted: std::ops::Range<u32>,
    pmi: Pmi<'a>,
    events: VecDeque<Event>,
    pub processes: Processes,
    pub pipes: Pipes<'a>,
}

impl<'a> Node<'a> {
    /// The descriptors that a rank costs without its lifeline: two pipes and a socket.
    pub const DESCRIPTORS_PER_RANK: u64 = 3;

    pub fn new(
        plan: &'a NodePlan,
        poller: &'a Poller,
        file_limit: FileLimit,
        has_lifelines: bool,
    ) -> io::Result<Self> {
        Ok(Self {
            plan,
            spawner: Spawner::new(plan.app_nums.len(), file_limit)?,
            input: None,
            unstarted: 0..plan.size(),
            pmi: Pmi::new(plan, poller)?,
            events: VecDeque::new(),
            processes: Processes::new(has_lifelines),
            pipes: Pipes::new(poller),
        })
    }

    /// Makes `input` the standard input of `rank`. The others find theirs empty.
    pub fn give_input(&mut self, rank: u32, input: OwnedFd) {
        self.input = Some((rank, input));
    }

    pub fn start_batch(&mut self) {
        for _ in 0..RANKS_PER_BATCH {
            let Some(rank) = self.unstarted.next() else {
                return;
            };
            if let Err(error) = self.start(rank) {
                let program = self.plan.program(rank).path.to_string_lossy().into_owned();
                self.events.push_back(Event::NotStarted {
                    rank,
                    program,
                    error,
                });
                return self.stop_starting();
            }
        }
    }

    fn start(&mut self, rank: u32) -> Result<(), SpawnError> {
        let input = self.input.take_if(|(reader, _)| *reader == rank);
        let stdout = self.open_pipe(rank, Channel::Stdout)?;
        let stderr = match self.plan.merges_stderr {
            true => None,
            false => Some(self.open_pipe(rank, Channel::Stderr)?),
        };
        let contact = self.pmi.contact(rank)?;
        let own = variables::of_rank(self.plan, rank, &contact, self.spawner.socket_number());
        let program = self.plan.program(rank);
        let pid = self.spawner.spawn(&Command {
            path: &program.path,
            arguments: &program.arguments,
            environment: [&program.environment, &own],
            directory: program.directory.as_deref(),
            cpus: self.plan.cpus.get(rank as usize),
            stdin: input.as_ref().map(|(_, input)| input.as_fd()),
            stdout: stdout.as_fd(),
            stderr: stderr.as_ref().unwrap_or(&stdout).as_fd(),
            socket: contact.socket(),
        })?;
        Ok(self.processes.add(rank, pid)?)
    }

    /// Returns the rank's end.
    fn open_pipe(&mut self, rank: u32, channel: Channel) -> io::Result<File> {
        let (reader, writer) = pipe()?;
        self.pipes.add(Stream { rank, channel }, reader)?;
        Ok(writer)
    }

    pub fn is_starting(&self) -> bool {
        !self.unstarted.is_empty()
    }

    pub fn stop_starting(&mut self) {
        self.unstarted = 0..0;
    }

    /// Whether every rank has come and gone.
    pub fn is_finished(&self) -> bool {
        !self.is_starting() && self.processes.is_empty()
    }

    /// Serves one of the node's own descriptors.
    pub fn handle_ready(&mut self, token: Token, consumer: &mut impl Consumer) -> io::Result<()> {
        match token {
            Token::Pipe(index) => self.pipes.handle_ready(index, consumer),
            Token::Pmi(index) => self.pmi.handle_ready(index, &mut self.events),
            Token::PmiListener => self.pmi.accept(),
            Token::Signals | Token::Input | Token::Sink(_) => Ok(()),
        }
    }

    /// Collects the ranks that have ended. Call it on SIGCHLD.
    pub fn reap(&mut self) -> io::Result<()> {
        while let Some((pid, status)) = reap() {
            if let Some(rank) = self.processes.remove(pid) {
                self.pmi.handle_exit(rank, status, &mut self.events)?;
            }
        }
        Ok(())
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let at_once = self.is_starting().then_some(now);
        at_once.or_else(|| self.pmi.server.next_deadline())
    }

    pub fn handle_time(&mut self, now: Instant) -> io::Result<()> {
        if self
            .pmi
            .server
            .next_deadline()
            .is_some_and(|due| due <= now)
        {
            self.pmi.server.handle_timeout(now);
        }
        self.pmi.act(&mut self.events)
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// The ranks that are alive, in order.
    pub fn activities(&self) -> impl Iterator<Item = (u32, Activity)> {
        let server = &self.pmi.server;
        let waits = muster_pmi_server::Waits::parse(&server.waits()).unwrap_or_default();
        self.processes.ranks().into_iter().map(move |rank| {
            let waiting = waits.waiting_for(rank).map(Activity::WaitingFor);
            (
                rank,
                waiting.unwrap_or(Activity::Running(server.stage(rank))),
            )
        })
    }

    /// Whether any rank has called on PMI, which shows that the ranks depend on each other.
    pub fn is_mpi_job(&self) -> bool {
        (0..self.plan.size()).any(|rank| self.pmi.server.stage(rank) != Stage::Uninitialized)
    }
}
