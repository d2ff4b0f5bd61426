//! The port on which Open MPI's ranks call for PMIx. Nothing runs behind it until one does.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;
use std::{env, io, path};

use muster_pmix_host::{
    self as host, Brief, LONGEST_END, Lobby, PARENT_PORT, Report, Reports, Shape,
};

use super::Event;
use super::pmi::Pmi;
use super::share::Share;
use crate::inherited::STOP_OPEN_MPI;
use crate::job::JobPlan;
use crate::refusal::Refusal;
use crate::sys::{Interest, Poller, Token, cpus};

/// Open MPI 4 asks these who has started it, and they answer that nobody has.
const NO_DETECTIVES: (&str, &str) = ("OMPI_MCA_schizo", "^orte,slurm,flux,jsm,alps,singularity");

/// MPICH 5 will not choose between PMI and PMIx. Its other spellings of this override it.
const KEEP_TO_PMI: (&str, &str) = ("MPICH_PMI_VERSION", "1");

const NO_LOOPBACK: &str = "mpiexec_needs_the_loopback_interface";
const UNEXPECTED: &str = "mpiexec_needs_--use-mpi=own_for_this_job";

/// Open MPI names its shared memory after the machine, so simulated nodes need a place each.
const SEGMENT_PLACES: [&str; 2] = [
    "OMPI_MCA_btl_sm_backing_directory",
    "OMPI_MCA_btl_vader_backing_directory",
];

pub(super) struct Pmix<'a> {
    poller: &'a Poller,
    /// It stays open behind a gate that has died, so that ranks wait until they are killed.
    lobby: Option<Lobby>,
    /// Whether the lobby is this process's to look after.
    takes_calls: bool,
    variables: Vec<(&'static str, String)>,
    directory: Option<String>,
    gate: Option<Reports>,
    /// When a gate that has been dismissed is no longer waited for.
    deadline: Option<Instant>,
}

impl<'a> Pmix<'a> {
    pub fn new(poller: &'a Poller) -> Self {
        Self {
            poller,
            lobby: None,
            takes_calls: false,
            variables: Vec::new(),
            directory: None,
            gate: None,
            deadline: None,
        }
    }

    pub fn open(&mut self, share: &Share<'_>, may_be_called: bool) {
        let job = share.job;
        let Some(&rank) = share.ranks.first().filter(|_| !job.is_launcherless) else {
            return;
        };
        let mut set =
            |(name, value): (&'static str, &str)| self.variables.push((name, value.into()));
        set(NO_DETECTIVES);
        if !may_be_called {
            return set((STOP_OPEN_MPI, UNEXPECTED));
        }
        let Ok((lobby, number)) = Lobby::open(&namespace(job)) else {
            return set((STOP_OPEN_MPI, NO_LOOPBACK));
        };
        set(KEEP_TO_PMI);
        if is_crowded(share) {
            set(("OMPI_MCA_mpi_oversubscribe", "1"));
        }
        if let Some(size) = job.universe_size {
            set(("OMPI_UNIVERSE_SIZE", &size.to_string()));
        }
        if let Some(port) = parent_port(job) {
            set((PARENT_PORT, port));
        }
        if job.simulates_nodes() {
            let name = format!("muster-pmix-{:x}", RandomState::new().hash_one(rank));
            let path = path::absolute(env::temp_dir().join(name));
            self.directory = path.ok().and_then(|path| path.to_str().map(Into::into));
        }
        if let Some(directory) = &self.directory {
            for name in SEGMENT_PLACES {
                set((name, directory));
            }
        }
        let contact = host::variables(&namespace(job), job.host_of(rank), number);
        self.variables.extend(contact);
        self.lobby = Some(lobby);
    }

    /// Those of a rank, but for any that the user has set.
    pub fn variables(&self, job: &JobPlan, rank: u32) -> impl Iterator<Item = (&str, String)> {
        let given = &job.programs[job.app_nums[rank as usize] as usize].variables;
        let own = (self.lobby.as_ref()).map(|_| ("PMIX_RANK", rank.to_string()));
        let all = self.variables.iter().cloned().chain(own);
        all.filter(|(name, _)| !given.contains_key(OsStr::new(name)))
    }

    /// Call it once every rank has its own PMI socket.
    pub fn take_calls(&mut self) -> io::Result<()> {
        self.takes_calls = true;
        let watch = |file| self.poller.watch(file, Token::Pmix, Interest::Read);
        self.lobby.iter().flat_map(Lobby::files).try_for_each(watch)
    }

    fn leave_calls(&mut self) {
        if std::mem::take(&mut self.takes_calls) {
            let files = self.lobby.iter().flat_map(Lobby::files);
            files.for_each(|file| self.poller.forget(file));
        }
    }

    pub fn handle_ready(
        &mut self,
        share: &Share<'_>,
        pmi: &mut Pmi<'_>,
        events: &mut VecDeque<Event>,
    ) {
        let fail = |refusal| share.with_host(refusal).into();
        let Some(gate) = &mut self.gate else {
            if let Err(error) = self.attend_lobby(share, pmi) {
                events.push_back(fail(Refusal::system("cannot serve PMIx", &error)));
            }
            return;
        };
        let job = share.job;
        events.extend(gate.take().into_iter().map(|report| match report {
            Report::Serving(_) if job.has_mpi_parent() && parent_port(job).is_none() => fail(
                Refusal::usage("an Open MPI program can be spawned only by another"),
            ),
            // Libpmix gathers the ranks of a node by itself.
            Report::Serving(_) => Event::ExpectsEveryRank,
            Report::Failed(text) => fail(Refusal::usage(text)),
            Report::Notice(text) => Event::Notice(text),
        }));
        if gate.has_ended() {
            if self.deadline.is_none() {
                let error = io::ErrorKind::UnexpectedEof.into();
                events.push_back(fail(Refusal::system("the PMIx server has gone", &error)));
            }
            self.forget_gate();
        }
    }

    /// Starts the gate if a rank has called. Nothing is started for anybody else.
    fn attend_lobby(&mut self, share: &Share<'_>, pmi: &mut Pmi<'_>) -> io::Result<()> {
        if !self.takes_calls {
            return Ok(());
        }
        self.leave_calls();
        let (job, Some(lobby)) = (share.job, &mut self.lobby) else {
            return Ok(());
        };
        if !lobby.has_rank(Instant::now())? {
            return self.take_calls();
        }
        let brief = Brief {
            namespace: namespace(job),
            shape: Shape {
                hosts: job.hosts.iter().map(|host| host.name.clone()).collect(),
                node_of: job.node_of.clone(),
                app_nums: job.app_nums.clone(),
            },
            node: job.node_of[share.ranks[0] as usize],
            universe_size: job.universe_size,
            is_crowded: is_crowded(share),
            directory: self.directory.clone().map(Into::into),
            library: job.pmix_library.clone(),
            inheritance: Default::default(),
        };
        let sockets = (0..share.ranks.len()).map(|index| pmi.socket(index).map(Into::into));
        let gate = host::start(brief, lobby, sockets.collect::<io::Result<_>>()?)?;
        self.poller.watch(&gate, Token::Pmix, Interest::Read)?;
        self.gate = Some(gate);
        Ok(())
    }

    fn forget_gate(&mut self) {
        self.gate.take().inspect(|gate| self.poller.forget(gate));
        self.deadline = None;
    }

    /// The ranks have gone. The gate removes their files, and goes too.
    pub fn dismiss(&mut self, now: Instant) {
        self.leave_calls();
        self.lobby = None;
        if let Some(gate) = &self.gate {
            gate.dismiss();
            self.deadline = Some(now + LONGEST_END);
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        match self.takes_calls {
            true => self.lobby.as_ref()?.deadline(),
            false => self.deadline,
        }
    }

    pub fn handle_time(
        &mut self,
        now: Instant,
        share: &Share<'_>,
        pmi: &mut Pmi<'_>,
        events: &mut VecDeque<Event>,
    ) {
        match self.next_deadline().is_some_and(|due| due <= now) {
            true if self.takes_calls => self.handle_ready(share, pmi, events),
            true => self.forget_gate(),
            false => {}
        }
    }

    pub fn is_gone(&self) -> bool {
        self.gate.is_none()
    }
}

/// A spawned job shares its CPUs with ranks that are not counted here.
fn is_crowded(share: &Share<'_>) -> bool {
    let ranks = match share.job.simulates_nodes() {
        true => share.job.size() as usize,
        false => share.ranks.len(),
    };
    share.job.origin.is_some() || cpus::allowed().is_ok_and(|cpus| cpus.iter().count() < ranks)
}

fn namespace(job: &JobPlan) -> String {
    host::namespace(job.pmix_secret, job.number())
}

fn parent_port(job: &JobPlan) -> Option<&str> {
    let mut presets = job.origin.iter().flat_map(|origin| &origin.presets);
    Some(&presets.find(|(key, _)| key == PARENT_PORT)?.1)
}
