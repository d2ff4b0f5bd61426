//! Puts questions to a `probe` on each of many nodes, all at once.
//!
//! This comes before the job's event loop, and blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use muster_mapping::Host;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;

use super::branch::Branch;
use super::protocol::{self, Fault, Message};
use crate::load::{Answer, Brief, Question};
use crate::remote_shell::RemoteShell;
use crate::sys::descriptors::FileLimit;
use crate::sys::{Poller, Spawner, Token, children};

/// How often a shell that has closed its link is asked for its status.
const EXIT_CHECK: Duration = Duration::from_millis(2);
/// How long probes may take to leave.
const FAREWELL: Duration = Duration::from_secs(1);

/// Nodes go by any number that the caller likes.
pub(crate) struct Canvass<'a> {
    poller: &'a Poller,
    branches: BTreeMap<usize, Branch<'a>>,
    awaited: BTreeSet<usize>,
    answers: Vec<(usize, Answer)>,
    file_limit: FileLimit,
}

impl<'a> Canvass<'a> {
    pub fn new(poller: &'a Poller) -> io::Result<Self> {
        Ok(Self {
            poller,
            branches: BTreeMap::new(),
            awaited: BTreeSet::new(),
            answers: Vec::new(),
            file_limit: FileLimit::raise()?,
        })
    }

    pub fn call<'h>(
        &mut self,
        shell: &'a RemoteShell,
        nodes: impl Iterator<Item = (usize, &'h Host, Brief)>,
    ) -> io::Result<()> {
        let mut spawner = Spawner::new(0, self.file_limit)?;
        for (node, host, brief) in nodes {
            let token = Token::Branch(node as u32);
            match Branch::start(shell, host, &mut spawner, self.poller, token) {
                Ok(mut branch) => {
                    branch.link.send(&Message::Survey(brief), &[]);
                    self.branches.insert(node, branch);
                }
                Err(cause) => self.answers.push((node, Answer::Failed(cause))),
            }
        }
        Ok(())
    }

    /// A node that has failed is not asked again.
    pub fn ask(&mut self, node: usize, question: Question) {
        if let Some(branch) = self.branches.get_mut(&node) {
            branch.link.send(&Message::Ask(question), &[]);
            self.awaited.insert(node);
        }
    }

    /// The answers, and the failures of any node since the last call.
    pub fn collect(&mut self, limit: Duration) -> io::Result<Vec<(usize, Answer)>> {
        let deadline = Instant::now() + limit;
        while !self.awaited.is_empty() {
            let now = Instant::now();
            let is_exiting = self.notice_exits(now);
            for branch in self.branches.values_mut() {
                branch.link.flush()?;
            }
            if now >= deadline || self.awaited.is_empty() {
                break;
            }
            let wake = if is_exiting {
                now + EXIT_CHECK
            } else {
                deadline
            };
            for token in self.poller.wait(Some(wake))? {
                if let Token::Branch(node) = token {
                    self.receive(node as usize);
                }
            }
        }
        while let Some(node) = self.awaited.pop_first() {
            let seconds = limit.as_secs_f64();
            let cause = format!("no answer in {seconds} s (MUSTER_SURVEY_TIMEOUT allows longer)");
            self.give_up(node, self.branches[&node].with_last_words(cause));
        }
        Ok(std::mem::take(&mut self.answers))
    }

    fn receive(&mut self, node: usize) {
        let Some(branch) = self.branches.get_mut(&node) else {
            return;
        };
        branch.receive();
        let cause = loop {
            match (branch.link.decoder.next_frame()).map(|frame| frame.map(|it| it.message)) {
                Ok(None) => return,
                Ok(Some(Message::Tell(Answer::Failed(cause)))) => break cause,
                Ok(Some(Message::Tell(answer))) if self.awaited.remove(&node) => {
                    branch.forget_banner();
                    self.answers.push((node, answer));
                }
                Ok(Some(_)) => break Fault::Garbled.to_string(),
                Err(fault) => break fault.to_string(),
            }
        };
        self.give_up(node, cause);
    }

    /// Says whether a shell has closed its link and not yet exited.
    fn notice_exits(&mut self, now: Instant) -> bool {
        let (mut gone, mut is_exiting) = (Vec::new(), false);
        for (&node, branch) in self.branches.iter_mut().filter(|(_, b)| b.link.has_ended()) {
            if let Some(status) = branch.pid.and_then(children::try_reap) {
                branch.pid = None;
                branch.receive();
                gone.push((node, branch.explain_exit(status)));
            } else if let Some(cause) = branch.overdue(now, Duration::ZERO) {
                gone.push((node, cause));
            } else {
                is_exiting = true;
            }
        }
        for (node, cause) in gone {
            self.give_up(node, cause);
        }
        is_exiting
    }

    fn give_up(&mut self, node: usize, cause: String) {
        self.awaited.remove(&node);
        let shell = self.branches.remove(&node).and_then(|mut it| it.pid.take());
        shell.into_iter().for_each(children::end_group);
        self.answers.push((node, Answer::Failed(cause)));
    }

    /// Dismisses the probes, but for those that hold CPUs.
    pub fn finish(&mut self, holds_cpus: impl Fn(usize) -> bool) -> io::Result<Probes> {
        let mut probes = Probes::default();
        while let Some((node, mut branch)) = self.branches.pop_first() {
            let (reader, writer) = branch.link.detach()?;
            probes.shells.push((branch.pid.take(), reader));
            probes.writers.extend(holds_cpus(node).then_some(writer));
        }
        Ok(probes)
    }
}

impl Drop for Canvass<'_> {
    fn drop(&mut self) {
        drop(self.finish(|_| false));
        self.file_limit.restore();
    }
}

/// The probes of a survey that is over. Dropping it ends them, and with them their claims.
#[derive(Default)]
pub(crate) struct Probes {
    /// Each with its output, whose end shows that the probe has left.
    shells: Vec<(Option<Pid>, Option<File>)>,
    /// The input of those that stay.
    writers: Vec<File>,
}

impl Probes {
    pub fn keep_alive(&self) {
        for mut writer in &self.writers {
            // A probe that has gone needs none.
            let _ = writer.write(&protocol::head(&Message::Heartbeat, 0));
        }
    }
}

impl Drop for Probes {
    fn drop(&mut self) {
        self.writers.clear();
        let deadline = Instant::now() + FAREWELL;
        for (shell, reader) in self.shells.drain(..) {
            let left = deadline.saturating_duration_since(Instant::now());
            if let (Some(reader), Ok(left)) = (reader, PollTimeout::try_from(left)) {
                let _ = poll(&mut [PollFd::new(reader.as_fd(), PollFlags::empty())], left);
            }
            shell.into_iter().for_each(children::end_group);
        }
    }
}
