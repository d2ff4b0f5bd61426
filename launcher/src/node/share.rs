//! One node's share of a job: its ranks, and what they need of this machine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::Path;

use muster_mapping::{CpuSet, Topology};
use muster_settings::text::reason;

use super::program::Program;
use crate::job::{JobPlan, ROOT};
use crate::load::{self, Kind, Posted, Space};
use crate::refusal::{Refusal, status};
use crate::sys::descriptors::FileLimit;
use crate::sys::{Lifeline, SpawnError, cpus};
use crate::use_mpi::Start;

/// The launcher's own descriptors, with room for some that it inherits.
const OWN_DESCRIPTORS: u64 = 32;
/// What a rank costs without its lifeline: two pipes and a socket.
const DESCRIPTORS_PER_RANK: u64 = 3;

pub(super) struct Share<'a> {
    pub job: &'a JobPlan,
    agent: u32,
    /// In ascending order. Other methods take an index into it.
    pub ranks: Vec<u32>,
    /// For each rank, its CPUs; empty if ranks are not bound.
    pub cpus: Vec<CpuSet>,
    /// Those that run here, by their number.
    programs: BTreeMap<u32, Program>,
    /// They tell other jobs of this one.
    marks: Vec<Posted>,
}

impl<'a> Share<'a> {
    pub fn new(job: &'a JobPlan, agent: u32) -> Self {
        Self {
            job,
            agent,
            ranks: job.tree().ranks_of(agent).iter().collect(),
            cpus: Vec::new(),
            programs: BTreeMap::new(),
            marks: Vec::new(),
        }
    }

    pub fn prepare(&mut self) -> Result<(), Refusal> {
        let job = self.job;
        if !self.ranks.is_empty() && (job.binding.pins() || job.cpu_set.is_some()) {
            let mut assign = |cpus| {
                let apart = (job.tenant.is_exclusive && job.binding.pins())
                    .then(|| load::assign_apart(&job.binding, &cpus, self.ranks.len()));
                let Some((sets, pins)) = apart.flatten() else {
                    return job.binding.assign(&cpus, self.ranks.len());
                };
                self.marks = pins;
                Ok(sets)
            };
            let cpus = topology(job.cpu_set.as_ref());
            let cpus = cpus.and_then(|cpus| assign(cpus).map_err(Refusal::usage));
            self.cpus = cpus.map_err(|refusal| self.with_host(refusal))?;
        }
        self.post_marks();
        let reach = job.reach.as_ref().filter(|_| self.agent != ROOT);
        let base = reach.map(|reach| Path::new(&reach.directory));
        for &rank in &self.ranks {
            let number = job.app_nums[rank as usize];
            if let Entry::Vacant(entry) = self.programs.entry(number) {
                let program = Program::find(&job.programs[number as usize], base);
                entry.insert(program.map_err(|refusal| blame(job, rank, refusal))?);
            }
        }
        Ok(())
    }

    /// A job that cannot post them still runs, and counts for its running threads.
    fn post_marks(&mut self) {
        let (job, tenant) = (self.job, &self.job.tenant);
        let space = match job.host_of_agent(self.agent) {
            None => return,
            Some(host) if job.simulates_nodes() => Space::simulated(&host.name),
            Some(_) => Space::REAL,
        };
        let cpus = (self.ranks.len() as u32).saturating_mul(tenant.cpus_per_rank);
        let adopted = tenant.adopted.filter(|_| self.agent == ROOT);
        for (pid, cpus) in [(std::process::id(), cpus)]
            .into_iter()
            .chain(adopted.zip(Some(0)))
        {
            self.marks
                .extend(space.post(Kind::Ranks, tenant, pid, cpus));
        }
    }

    pub fn program(&self, index: usize) -> &Program {
        &self.programs[&self.job.app_nums[self.ranks[index] as usize]]
    }

    pub fn programs_mut(&mut self) -> impl Iterator<Item = &mut Program> {
        self.programs.values_mut()
    }

    /// How each program will be started.
    pub fn starts(&self) -> Vec<Start<'_>> {
        let programs = self.programs.iter();
        programs
            .map(|(&number, program)| program.start(&self.job.programs[number as usize]))
            .collect()
    }

    /// The lines of `--report-bindings`.
    pub fn bindings(&self) -> impl Iterator<Item = String> {
        let ranks = self.ranks.iter().filter(|_| self.job.shows_bindings);
        ranks.enumerate().map(|(index, &rank)| {
            let host = self.job.host_of(rank);
            match self.cpus.get(index) {
                Some(cpus) => format!("rank {rank} on {host} is bound to CPUs {cpus}"),
                None => format!("rank {rank} on {host} is not bound"),
            }
        })
    }

    /// Refuses ranks for which there are too few descriptors. Returns a notice if there are too few
    /// only for their lifelines.
    pub fn check_descriptors(
        &self,
        others: u64,
        limit: FileLimit,
    ) -> Result<Option<String>, Refusal> {
        let (ranks, hard) = (self.ranks.len() as u64, limit.hard);
        let least = OWN_DESCRIPTORS + others + ranks * DESCRIPTORS_PER_RANK;
        let needed = least + ranks * Lifeline::DESCRIPTORS;
        let shortage = |consequence: &str| {
            let who = match self.job.tree().children(self.agent).count() {
                0 => format!("{ranks} ranks"),
                agents if ranks == 0 => format!("the links to {agents} nodes"),
                agents => format!("{ranks} ranks and the links to {agents} nodes"),
            };
            self.with_host(Refusal::usage(format!(
                "{who} need {needed} open files and the hard limit (ulimit -Hn) is {hard}; \
                 {consequence}"
            )))
        };
        if hard < least {
            return Err(shortage("raise it, or lower -n"));
        }
        let consequence = "until it is raised, processes that ranks start may outlive the job";
        Ok((hard < needed).then(|| shortage(consequence).message))
    }

    pub fn explain(&self, index: usize, error: &SpawnError) -> Refusal {
        let (status, why) = match error {
            // The program itself was there a moment ago.
            SpawnError::Exec(error) if error.kind() == io::ErrorKind::NotFound => {
                let why = "its interpreter or loader is missing; check its #! line, and for DOS \
                           line ends";
                (status::NOT_FOUND, why.into())
            }
            SpawnError::Exec(error) => (status::NOT_EXECUTABLE, reason(error)),
            SpawnError::Setup(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let why =
                    "too many processes; raise ulimit -u or the container's limit, or lower -n";
                (status::FAILED, why.into())
            }
            SpawnError::Setup(error) => (status::FAILED, reason(error)),
        };
        let program = self.program(index).path.to_string_lossy();
        let message = format!("cannot start {program}: {why}");
        blame(self.job, self.ranks[index], Refusal { status, message })
    }

    /// Names the host, if the job has others.
    pub fn with_host(&self, refusal: Refusal) -> Refusal {
        let host = self.job.host_of_agent(self.agent);
        let Some(host) = host.filter(|_| self.job.reach.is_some()) else {
            return refusal;
        };
        let message = format!("on {}, {}", host.name, refusal.message);
        Refusal { message, ..refusal }
    }
}

fn blame(job: &JobPlan, rank: u32, refusal: Refusal) -> Refusal {
    let message = format!("rank {rank} on {} {}", job.host_of(rank), refusal.message);
    Refusal { message, ..refusal }
}

/// The part of this machine that the job may use.
pub(crate) fn topology(cpu_set: Option<&CpuSet>) -> Result<Topology, Refusal> {
    let allowed = cpus::allowed().map_err(|why| Refusal::system("cannot list the CPUs", &why))?;
    let mut topology = Topology::of_this_machine(allowed);
    if let Some(cpus) = cpu_set {
        topology.restrict(cpus.clone()).map_err(Refusal::usage)?;
    }
    Ok(topology)
}
