//! The jobs that ranks spawn, and how they bear on each other and on the first job, number 0.
//!
//! They share the output, the signals and the exit status. A job is *tied* while any of its ranks is
//! connected to another job, which only Muster's library ever denies. When a tied job is killed for
//! a failure, so are all tied jobs; one that has disconnected neither takes others with it nor goes
//! with them.

mod job;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::process::ExitStatus;
use std::time::Instant;

use muster_pmi_server::Petition;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::Front;
use super::stuck::Agent;
use crate::job::JobPlan;
use crate::node::{Answer, Order};
use crate::plan::Birth;
use crate::refusal::Refusal;
use job::{Job, News};

const FIRST: u32 = 0;

/// What a running rank costs `mpiexec`: two pipes, a socket and a lifeline.
const DESCRIPTORS_PER_RANK: u64 = 5;

/// A job's number, and a rank in it.
type Process = (u32, u32);

/// A rank that waits for the job that it has asked for.
struct Parent {
    process: Process,
    /// What it is told if all goes well.
    codes: String,
    /// Its library does not show the reason for a failure.
    needs_notice: bool,
}

#[derive(Default)]
pub(super) struct Spawned {
    jobs: BTreeMap<u32, Job>,
    parents: BTreeMap<u32, Parent>,
    tied: BTreeSet<Process>,
    count: u32,
}

impl Spawned {
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Whether no rank runs, though output may be left.
    pub fn have_ended(&self) -> bool {
        self.jobs.values().all(Job::has_ended)
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        self.jobs
            .values()
            .filter_map(|job| job.next_deadline(now))
            .min()
    }

    /// Takes note of children that have ended and were no ranks of the first job.
    pub fn handle_exits(&mut self, ended: &[(Pid, ExitStatus)]) -> io::Result<()> {
        for &(pid, status) in ended {
            (self.jobs.values_mut()).try_for_each(|job| job.handle_exit(pid, status))?;
        }
        Ok(())
    }

    pub fn plans(&self) -> impl Iterator<Item = &JobPlan> {
        self.jobs.values().map(Job::plan)
    }

    pub fn running_agents(&self) -> impl Iterator<Item = Agent> {
        self.agents(|job| &job.running)
    }

    pub fn reachable_agents(&self) -> impl Iterator<Item = Agent> {
        self.agents(|job| &job.reachable)
    }

    fn agents(&self, of: fn(&Job) -> &BTreeSet<u32>) -> impl Iterator<Item = Agent> {
        (self.jobs.iter())
            .flat_map(move |(&number, job)| of(job).iter().map(move |&it| (number, it)))
    }

    pub fn kill_all(&mut self) {
        self.jobs.values_mut().for_each(Job::condemn);
    }

    /// What a survey adds to its heading.
    pub fn remark(&self) -> String {
        match self.jobs.len() {
            0 => String::new(),
            1 => ", with a spawned job still running".into(),
            count => format!(", with {count} spawned jobs still running"),
        }
    }

    fn is_tied(&self, job: u32) -> bool {
        self.tied.range((job, 0)..=(job, u32::MAX)).next().is_some()
    }

    fn kill_tied(&mut self) {
        let numbers = self.jobs.keys().copied();
        for number in numbers
            .filter(|&number| self.is_tied(number))
            .collect::<Vec<_>>()
        {
            self.jobs.entry(number).and_modify(Job::condemn);
        }
    }
}

impl Front<'_> {
    pub(super) fn serve_spawned(&mut self, number: u32) -> io::Result<()> {
        let job = self.spawned.jobs.get_mut(&number);
        job.map_or(Ok(()), |job| job.handle_ready(&mut self.output))
    }

    /// Applies an order for the first job to the others that it concerns.
    pub(super) fn pass_to_spawned(&mut self, order: Order) {
        let spawned = &mut self.spawned;
        match order {
            Order::Signal(signal) => spawned.jobs.values_mut().for_each(|job| job.signal(signal)),
            Order::Sample(purpose) => spawned
                .jobs
                .values_mut()
                .for_each(|job| job.sample(purpose)),
            Order::End(number) if let Ok(signal) = Signal::try_from(number) => {
                let now = Instant::now();
                (spawned.jobs.values_mut()).for_each(|job| job.tell_to_end(now, signal));
            }
            Order::Kill if self.verdict.told_to_end().is_some() => {
                spawned.jobs.values_mut().for_each(Job::cut_short);
            }
            Order::Kill if spawned.is_tied(FIRST) => spawned.kill_tied(),
            _ => {}
        }
    }

    /// The spawned jobs' part of a turn, before output is written.
    pub(super) fn advance_spawned(&mut self, now: Instant) -> io::Result<()> {
        if let Some(warning) = self.names.poll_warning() {
            self.output.say(&warning);
        }
        for number in Vec::from_iter(self.spawned.jobs.keys().copied()) {
            if let Some(job) = self.spawned.jobs.get_mut(&number) {
                job.advance(now, &mut self.output)?;
            }
            while let Some(news) = (self.spawned.jobs.get_mut(&number)).and_then(Job::poll_news) {
                self.handle_news(now, number, news)?;
            }
        }
        for (number, job) in self.spawned.jobs.extract_if(.., |_, job| job.is_over()) {
            job.retire(self.poller, &mut self.output);
            self.spawned.tied.retain(|&(job, _)| job != number);
        }
        self.dismiss_if_drained();
        Ok(())
    }

    /// Their part after it. Says whether there is more to do at once.
    pub(super) fn flush_spawned(&mut self) -> io::Result<bool> {
        let mut jobs = self.spawned.jobs.values_mut();
        jobs.try_fold(false, |is_busy, job| {
            Ok(is_busy | job.flush(&mut self.output)?)
        })
    }

    fn handle_news(&mut self, now: Instant, number: u32, news: News) -> io::Result<()> {
        let is_ending = self.verdict.told_to_end().is_some();
        let concerns_first = self.spawned.is_tied(number) && self.spawned.is_tied(FIRST);
        match news {
            News::Started(outcome) => {
                if let Some(parent) = self.spawned.parents.remove(&number) {
                    self.tell_parent(parent, outcome)?;
                }
            }
            News::Petition(rank, petition) => self.handle_petition((number, rank), petition)?,
            News::Failed { .. } if self.verdict.has_failed() && (is_ending || concerns_first) => {}
            News::Failed { status, text } => {
                self.output.say(&text);
                self.verdict
                    .share_failure(status, is_ending || concerns_first);
            }
            News::Killed if !is_ending && self.spawned.is_tied(number) => {
                self.spawned.kill_tied();
                if concerns_first {
                    self.verdict.kill();
                }
            }
            News::Signalled(signal) if !is_ending => self.verdict.handle_signal(now, signal),
            News::Killed | News::Signalled(_) => {}
            News::Testimony(agent, event) => self.handle_testimony((number, agent), event),
            News::Lost(agent) => self.stop_awaiting((number, agent)),
        }
        self.carry_out_deeds();
        Ok(())
    }

    pub(super) fn handle_petition(&mut self, from: Process, petition: Petition) -> io::Result<()> {
        match petition {
            Petition::Ties(true) => drop(self.spawned.tied.insert(from)),
            Petition::Ties(false) => drop(self.spawned.tied.remove(&from)),
            Petition::Spawn(request) => {
                self.spawned.tied.insert(from);
                let mut parent = Parent {
                    process: from,
                    codes: String::new(),
                    needs_notice: !request.contains(muster_pmi_wire::ESCAPED_INFO_KEY),
                };
                match self.spawn(from, &request) {
                    Err(refusal) => return self.tell_parent(parent, Err(refusal.message)),
                    Ok(codes) => parent.codes = codes,
                }
                self.spawned.parents.insert(self.spawned.count, parent);
                return Ok(());
            }
        }
        self.answer(from, Ok(String::new()))
    }

    /// Starts a job, which gets the next number. Returns the codes of its processes.
    fn spawn(&mut self, (from, rank): Process, request: &str) -> Result<String, Refusal> {
        let spawned = &mut self.spawned;
        let (parent, is_doomed) = match spawned.jobs.get(&from) {
            Some(job) => (job.plan(), job.is_doomed()),
            None => (self.job, self.verdict.is_doomed()),
        };
        if is_doomed || self.verdict.told_to_end().is_some() {
            return Err(Refusal::usage("the job is being ended"));
        }
        let number = spawned.count + 1;
        let running = spawned.jobs.values().map(Job::plan).chain([self.job]);
        let Birth { job, codes } =
            Birth::plan(self.plan, number, (parent, rank), request, running)?;
        let own_ranks = self.job.tree().ranks_of(crate::job::ROOT).len() as u64;
        let own_ranks = own_ranks + spawned.jobs.values().map(Job::own_ranks).sum::<u64>();
        let ranks = (0..job.size()).map(|rank| (number, rank));
        let job = Job::start(
            job,
            (self.plan, &mut self.station),
            (&mut self.output, &self.names),
            own_ranks * DESCRIPTORS_PER_RANK,
        )?;
        let watched = job.watch_with(self.poller);
        watched.map_err(|error| Refusal::system("cannot start the job", &error))?;
        spawned.count = number;
        spawned.tied.extend(ranks);
        spawned.jobs.insert(number, job);
        Ok(codes)
    }

    fn tell_parent(&mut self, parent: Parent, outcome: Result<(), String>) -> io::Result<()> {
        if let (Err(cause), true) = (&outcome, parent.needs_notice) {
            self.output.say(&format!("cannot spawn: {cause}"));
        }
        self.answer(parent.process, outcome.map(|()| parent.codes))
    }

    fn answer(&mut self, (job, rank): Process, answer: Answer) -> io::Result<()> {
        match self.spawned.jobs.get_mut(&job) {
            Some(job) => job.answer(rank, answer),
            None if job == FIRST => self.station.answer(rank, answer),
            None => Ok(()),
        }
    }
}
