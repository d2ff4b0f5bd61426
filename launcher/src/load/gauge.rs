//! One node's side of a survey.

use std::time::Duration;
use std::{io, process, thread};

use muster_mapping::CpuSet;
use muster_mapping::beowulf::Reading;
use muster_settings::text::reason;
use serde::{Deserialize, Serialize};

use super::account::{self, Sample};
use super::mark::{Kind, Mark, Posted, Space, Tenant};
use super::threads::Snapshot;
use crate::sys::cpus;

/// The load is the median of so many samples, so far apart.
const SAMPLES: usize = 5;
const SAMPLE_PAUSE: Duration = Duration::from_millis(10);

/// What a node is told first.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub tenant: Tenant,
    pub space: Space,
    pub slots: Option<u32>,
    /// How long a claim outlasts the last word from the master.
    pub patience: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Question {
    /// For the CPUs alone.
    Count,
    Measure,
    /// For so many CPUs, if they are still idle.
    Claim(Kind, u32),
    Release,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Reading(Reading),
    Done,
    Denied,
    Failed(String),
}

/// The CPUs that `taskset`, a cpuset and a quota leave to this process.
pub(crate) fn count_cpus() -> u32 {
    thread::available_parallelism().map_or(1, |cpus| cpus.get() as u32)
}

pub(crate) struct Gauge {
    brief: Brief,
    cpus: u32,
    /// Whether its ancestors are the login that carries the survey, and so no load.
    is_probe: bool,
    samples: Vec<Sample>,
    claim: Option<(Kind, Posted)>,
    /// Keeps this process and its remote shells out of every survey's load.
    _surveying: Option<Posted>,
}

impl Gauge {
    pub fn new(brief: Brief, is_probe: bool) -> Self {
        let surveying = (brief.space).post(Kind::Survey, &brief.tenant, process::id(), 0);
        Self {
            brief,
            cpus: brief.slots.unwrap_or_else(count_cpus),
            is_probe,
            samples: Vec::new(),
            claim: None,
            _surveying: surveying.ok(),
        }
    }

    pub fn answer(&mut self, question: Question) -> Answer {
        let answer = match question {
            Question::Count => Ok(Answer::Reading(Reading::at_rest(self.cpus))),
            Question::Measure => self.measure().map(Answer::Reading),
            Question::Claim(kind, cpus) => self.claim(kind, cpus),
            Question::Release => {
                self.claim = None;
                Ok(Answer::Done)
            }
        };
        answer.unwrap_or_else(|error| Answer::Failed(reason(&error)))
    }

    pub fn into_claim(self) -> Option<Posted> {
        self.claim.map(|(_, posted)| posted)
    }

    /// Whether it holds CPUs only until the job's ranks are here.
    pub fn awaits_ranks(&self) -> bool {
        matches!(self.claim, Some((Kind::Claim, _)))
    }

    pub fn have_ranks_come(&self) -> bool {
        let is_theirs = |mark: &Mark| mark.kind == Kind::Ranks && mark.job == self.brief.tenant.job;
        (self.brief.space.marks()).is_ok_and(|(here, _)| here.iter().any(is_theirs))
    }

    fn measure(&mut self) -> io::Result<Reading> {
        let allowed = cpus::allowed()?;
        self.samples = vec![self.sample(&allowed)?];
        let is_quiet = |sample: &&Sample| sample.others == 0 && sample.of_job.is_empty();
        while self.samples.len() < SAMPLES
            && self.samples.iter().filter(is_quiet).count() <= SAMPLES / 2
        {
            thread::sleep(SAMPLE_PAUSE);
            self.samples.push(self.sample(&allowed)?);
        }
        self.read(&allowed)
    }

    fn sample(&self, allowed: &CpuSet) -> io::Result<Sample> {
        let snapshot = Snapshot::take(allowed)?;
        let mut sample = Sample {
            others: snapshot.hidden,
            ..Sample::default()
        };
        if snapshot.running.is_empty() && snapshot.hidden == 0 {
            return Ok(sample);
        }
        let (here, elsewhere) = self.brief.space.marks()?;
        let login = snapshot.lineage(process::id()).filter(|_| self.is_probe);
        let login: Vec<u32> = login.collect();
        for &pid in snapshot.running.iter().filter(|pid| !login.contains(pid)) {
            // A job's ranks on another simulated node are not load on this one.
            let owner = snapshot.lineage(pid).find_map(|pid| {
                let is_its = |mark: &&Mark| mark.pid == pid;
                let mut own = here.iter().filter(is_its);
                let is_marked = here.iter().chain(&elsewhere).any(|mark| is_its(&mark));
                is_marked.then(|| own.find(|mark| mark.kind != Kind::Survey))
            });
            match owner {
                None => sample.others += 1,
                Some(Some(mark)) => *sample.of_job.entry(mark.job).or_default() += 1,
                Some(None) => {}
            }
        }
        // Concealed threads may well be the ranks of concealed jobs.
        let is_concealed = |mark: &&Mark| mark.kind == Kind::Ranks && !snapshot.shows(mark.pid);
        let concealed = here.iter().filter(is_concealed).map(|mark| mark.cpus);
        sample.others -= concealed.fold(0, u32::saturating_add).min(snapshot.hidden);
        Ok(sample)
    }

    fn read(&self, allowed: &CpuSet) -> io::Result<Reading> {
        let (mut marks, _) = self.brief.space.marks()?;
        // A job in another cpuset is in nobody's way.
        marks.retain(|mark| !cpus::allowed_to(mark.pid).is_ok_and(|its| !its.overlaps(allowed)));
        let tenant = &self.brief.tenant;
        Ok(account::reading(self.cpus, &marks, &self.samples, tenant))
    }

    fn claim(&mut self, kind: Kind, cpus: u32) -> io::Result<Answer> {
        let (Brief { space, tenant, .. }, allowed) = (self.brief, cpus::allowed()?);
        let _lock = space.lock();
        if self.read(&allowed)?.idle() < cpus {
            return Ok(Answer::Denied);
        }
        let posted = space.post(kind, &tenant, process::id(), cpus)?;
        // A rival may have gone ahead without the lock. Then at least one of the two sees the other.
        if self.read(&allowed)?.idle() < cpus {
            return Ok(Answer::Denied);
        }
        self.claim = Some((kind, posted));
        Ok(Answer::Done)
    }
}
