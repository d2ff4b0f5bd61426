//! Takes the samples of a node's ranks, and passes on what their notes show.

use std::io;
use std::time::Instant;

use super::watch::Finding;
use super::{Event, Node, Purpose, Sample, Samples};
use crate::roster::{State, Usage};
use crate::sys::process::{Status, seconds_since_boot};

impl Node<'_> {
    pub(super) fn order_samples(&mut self, purpose: Purpose) {
        match purpose {
            Purpose::Deadlock(round) => self.due_round = Some(round),
            _ => self.sample(purpose),
        }
    }

    /// Passes on what the ranks' notes show.
    pub(super) fn keep_watch(&mut self, now: Instant) -> io::Result<()> {
        let round = self.due_round.take();
        if round.is_some() {
            self.pmi.drain_all(&mut self.events)?;
        }
        self.read_notes(now);
        if let Some(round) = round {
            self.watch.begin_round(round);
        }
        Ok(())
    }

    pub(super) fn read_notes(&mut self, now: Instant) {
        for (rank, text) in self.pmi.take_notes() {
            self.watch.handle_note(now, rank, text);
        }
        for finding in self.watch.take_findings() {
            match finding {
                Finding::Still => self.events.push_back(Event::Still(true)),
                Finding::Stirred => self.events.push_back(Event::Still(false)),
                Finding::Left(balance) => self.events.push_back(Event::Balance(balance)),
                Finding::Confirmed(round) => self.sample(Purpose::Deadlock(round)),
            }
        }
    }

    /// Follows the serving of all that the rank has sent.
    pub(super) fn stop_watching(&mut self, rank: u32) {
        self.read_notes(Instant::now());
        self.world = self.watch.handle_exit(rank).or(self.world);
        self.read_notes(Instant::now());
    }

    fn sample(&mut self, purpose: Purpose) {
        let (now, uptime) = (Instant::now(), seconds_since_boot().unwrap_or_default());
        let pids = self.processes.by_rank();
        let sample = |(index, &rank): (usize, &u32)| {
            let running = pids
                .get(&rank)
                .and_then(|&pid| Some((pid, Status::of(pid)?)));
            let usage = match running {
                Some((pid, status)) => {
                    let age = (uptime - status.start_seconds).max(0.01);
                    Usage {
                        state: match status.state {
                            'R' => State::Running,
                            'T' | 't' => State::Stopped,
                            'D' => State::Blocked,
                            'Z' | 'X' => State::Ended,
                            _ => State::Sleeping,
                        },
                        pid: Some(pid.as_raw() as u32),
                        cpu_percent: Some((status.cpu_seconds / age * 1000.0).round() / 10.0),
                        cpu_seconds: Some(status.cpu_seconds),
                        memory_bytes: Some(status.resident_bytes),
                    }
                }
                None if self.unstarted.contains(&index) => Usage::without_process(State::Starting),
                None if pids.contains_key(&rank) => Usage::without_process(State::Unknown),
                None => Usage::without_process(State::Ended),
            };
            Sample {
                rank,
                usage,
                stage: self.pmi.stage(rank),
                note: self.watch.note_of(now, rank),
            }
        };
        let samples = Samples {
            ranks: self.share.ranks.iter().enumerate().map(sample).collect(),
            barriers: self.pmi.barriers(),
            world: self.world,
        };
        self.events.push_back(Event::Samples { purpose, samples });
    }
}
