//! Answers `muster ps` and `muster kill`. Until one calls, it is one socket that nobody uses.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::Front;
use super::stuck::{self, Agent, Picture, Survey};
use crate::job::JobPlan;
use crate::node::{Order, Purpose, Samples};
use crate::roster::{self, Answer, NODE_PATIENCE, Question, State, Usage};
use crate::sys::{Interest, Outlet, Poller, Token};

/// The index in the listener's token. Visitors count from 1.
const LISTENER: usize = 0;
/// More wait in the listener's queue.
const MOST_VISITORS: usize = 8;
const MOST_QUESTION_BYTES: u64 = 4 << 10;
/// How long a visitor may take to ask, or to read its answer.
const VISITOR_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Desk<'a> {
    poller: &'a Poller,
    id: Pid,
    listener: Option<UnixListener>,
    is_listening: bool,
    visitors: BTreeMap<usize, Visitor<'a>>,
    arrivals: usize,
}

struct Visitor<'a> {
    deadline: Instant,
    stage: Stage<'a>,
}

enum Stage<'a> {
    Asking(UnixStream, Vec<u8>),
    Sampling(UnixStream, Survey),
    Leaving(Outlet<'a>),
}

impl<'a> Desk<'a> {
    /// Where a sandbox forbids the socket, the job runs unlisted.
    pub fn open(id: Pid, poller: &'a Poller) -> Self {
        let mut desk = Self {
            poller,
            id,
            listener: roster::enlist(id).ok(),
            is_listening: false,
            visitors: BTreeMap::new(),
            arrivals: LISTENER,
        };
        desk.listen();
        desk
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.visitors.values().map(|visitor| visitor.deadline).min()
    }

    fn listen(&mut self) {
        if let Some(listener) = self.listener.as_ref().filter(|_| !self.is_listening) {
            let token = Token::Desk(LISTENER);
            self.is_listening = self.poller.watch(listener, token, Interest::Read).is_ok();
        }
    }

    fn admit(&mut self) -> io::Result<()> {
        let Some(listener) = &self.listener else {
            return Ok(());
        };
        match (self.visitors.len() < MOST_VISITORS).then(|| listener.accept()) {
            Some(Ok((socket, _))) if roster::trusted_peer(&socket).is_some() => {
                self.arrivals += 1;
                socket.set_nonblocking(true)?;
                (self.poller).watch(&socket, Token::Desk(self.arrivals), Interest::Read)?;
                let stage = Stage::Asking(socket, Vec::new());
                self.keep(self.arrivals, stage, VISITOR_PATIENCE);
            }
            Some(Ok(_)) => {}
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            // There is no room, or no descriptor, until something else has happened.
            Some(Err(_)) | None => {
                self.poller.forget(listener);
                self.is_listening = false;
            }
        }
        Ok(())
    }

    fn keep(&mut self, serial: usize, stage: Stage<'a>, patience: Duration) {
        let deadline = Instant::now() + patience;
        self.visitors.insert(serial, Visitor { deadline, stage });
    }

    fn dismiss(&mut self, serial: usize) -> Option<Stage<'a>> {
        let stage = self.visitors.remove(&serial)?.stage;
        if let Stage::Asking(socket, _) = &stage {
            self.poller.forget(socket);
        }
        self.listen();
        Some(stage)
    }

    fn reply(&mut self, serial: usize, socket: UnixStream, answer: &Answer) -> io::Result<()> {
        let file = File::from(OwnedFd::from(socket));
        let mut outlet = Outlet::new(file, self.poller, Token::Desk(serial))?;
        outlet.push(&serde_json::to_vec(answer)?);
        outlet.flush()?;
        if !outlet.is_empty() {
            self.keep(serial, Stage::Leaving(outlet), VISITOR_PATIENCE);
        }
        Ok(())
    }

    /// Moves bytes, and returns a question once it is whole.
    fn serve(&mut self, serial: usize) -> io::Result<Option<(UnixStream, Vec<u8>)>> {
        let is_done = match self.visitors.get_mut(&serial).map(|it| &mut it.stage) {
            Some(Stage::Asking(socket, bytes)) => {
                let room = MOST_QUESTION_BYTES - bytes.len() as u64;
                let outcome = socket.take(room).read_to_end(bytes);
                !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            }
            Some(Stage::Leaving(outlet)) => outlet.flush().map(|_| outlet.is_empty())?,
            _ => false,
        };
        Ok(match is_done.then(|| self.dismiss(serial)).flatten() {
            Some(Stage::Asking(socket, bytes)) => Some((socket, bytes)),
            _ => None,
        })
    }

    pub fn add_samples(&mut self, serial: usize, from: Agent, samples: Samples) {
        if let Some(Visitor { deadline, stage }) = self.visitors.get_mut(&serial)
            && let Stage::Sampling(_, survey) = stage
        {
            survey.add(from, samples);
            if survey.is_complete() {
                *deadline = Instant::now();
            }
        }
    }
}

impl Front<'_> {
    pub(super) fn serve_desk(&mut self, serial: usize) -> io::Result<()> {
        if serial == LISTENER {
            return self.desk.admit();
        }
        let Some((socket, question)) = self.desk.serve(serial)? else {
            return Ok(());
        };
        let answer = match serde_json::from_slice(&question) {
            Ok(Question::List) => {
                let stage = Stage::Sampling(socket, self.begin_survey(Purpose::Listing(serial)));
                self.desk.keep(serial, stage, NODE_PATIENCE);
                return Ok(());
            }
            Ok(Question::Signal { rank, signal }) => self.signal_as_asked(rank, signal),
            Err(_) => Answer::Refused("runs under another version of Muster".into()),
        };
        self.desk.reply(serial, socket, &answer)
    }

    fn signal_as_asked(&mut self, rank: Option<u32>, signal: i32) -> Answer {
        match rank {
            Some(rank) if rank >= self.job.size() => {
                let last = self.job.size() - 1;
                return Answer::Refused(format!("has no rank {rank}; the last is {last}"));
            }
            Some(rank) if self.ended_ranks.contains(&rank) => {
                return Answer::Refused(format!("is running, but its rank {rank} has ended"));
            }
            Some(rank) => self.order(Order::SignalRank { rank, signal }),
            None if signal == libc::SIGKILL => self.kill_job("the job was killed".into()),
            None => self.signal_job(signal),
        }
        Answer::Done
    }

    /// Answers those whose samples are complete or overdue, and drops those who dawdle.
    pub(super) fn clear_desk(&mut self, now: Instant) -> io::Result<()> {
        let visitors = self.desk.visitors.iter();
        let due = visitors.filter(|(_, visitor)| visitor.deadline <= now);
        for serial in due.map(|(&serial, _)| serial).collect::<Vec<_>>() {
            if let Some(Stage::Sampling(socket, survey)) = self.desk.dismiss(serial) {
                let answer = Answer::Job(self.listing(&survey.into_picture()));
                self.desk.reply(serial, socket, &answer)?;
            }
        }
        Ok(())
    }

    fn listing(&self, picture: &Picture) -> roster::Job {
        let number = |pid: Pid| pid.as_raw() as u32;
        let caller = self.caller.as_ref().filter(|caller| !caller.is_rank);
        let mut ranks = ranks_of(self.job, picture);
        for roster::Rank {
            rank, stand_in_pid, ..
        } in &mut ranks
        {
            *stand_in_pid = match (caller, &self.stand_ins) {
                (Some(caller), _) if *rank == 0 => Some(number(caller.pid)),
                (_, stand_ins) => stand_ins.as_ref().and_then(|it| it.of(*rank)).map(number),
            };
        }
        let spawned = self.spawned.plans().map(|job| roster::Spawned {
            number: job.number(),
            commands: commands_of(job),
            ranks: ranks_of(job, picture),
        });
        roster::Job {
            id: number(self.desk.id),
            launcher_pid: std::process::id(),
            commands: commands_of(self.job),
            problem: None,
            ranks,
            spawned: spawned.collect(),
            summary: stuck::summary(picture),
            is_deadlocked: self.stuck.is_deadlocked(),
        }
    }
}

fn commands_of(job: &JobPlan) -> Vec<Vec<String>> {
    let commands = job.programs.iter().map(|program| {
        let words = program.command.iter();
        words.map(|word| word.to_string_lossy().into()).collect()
    });
    commands.collect()
}

fn ranks_of(job: &JobPlan, picture: &Picture) -> Vec<roster::Rank> {
    let rank = |rank: u32| {
        let process = (job.number(), rank);
        let usage = picture.samples.get(&process).map(|it| it.usage);
        roster::Rank {
            rank,
            program: job.app_nums[rank as usize],
            node: job.host_of(rank).into(),
            stand_in_pid: None,
            usage: usage.unwrap_or(Usage::without_process(State::Unknown)),
            activity: stuck::activity(picture, process),
            waits: picture.waits.get(&process).cloned().unwrap_or_default(),
        }
    };
    (0..job.size()).map(rank).collect()
}
