//! The description of a job that every node gets, and the tree in which its agents stand.
//!
//! It names programs and policies, not files and CPUs: those are looked up on each node.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path;
use std::sync::Arc;
use std::time::Duration;

use muster_mapping::{Binding, CpuSet, Host, MAX_RANKS};
use muster_pmi_server::Layout;
use muster_pmi_wire::{NodeMap, PARENT_PORT_KEY};
use muster_settings::{Settings, USE_MPI};
use serde::{Deserialize, Serialize};

use crate::load::Tenant;
use crate::remote_shell::RemoteShell;

/// The agent that is `mpiexec` itself.
pub(crate) const ROOT: u32 = 0;

/// Each has its own copy of the variables, here and on every node.
pub(crate) const MOST_PROGRAMS: usize = 1 << 16;

pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// What a variable counts towards the limit on a job's bytes. Even the shortest takes memory.
pub(crate) fn variable_bytes((name, value): (&OsString, &OsString)) -> usize {
    name.len() + value.len() + BYTES_OF_AN_ITEM
}

/// What an item of a list counts, beside its text.
pub(crate) const BYTES_OF_AN_ITEM: usize = 32;

/// One program, as the user named it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ProgramPlan {
    pub command: Vec<OsString>,
    /// The file to run, if that is not the command's first word.
    pub executable: Option<OsString>,
    pub variables: Variables,
    pub directory: Option<OsString>,
    /// The directories of `-path`.
    pub search_path: Option<OsString>,
}

impl ProgramPlan {
    /// What it counts towards the limit on a job's bytes.
    pub fn bytes(&self) -> usize {
        self.command.iter().map(|it| it.len()).sum::<usize>() + self.inherited_bytes()
    }

    /// Those of them that each program which it spawns starts with.
    pub fn inherited_bytes(&self) -> usize {
        let paths = self.directory.iter().chain(&self.search_path);
        let variables = self.variables.iter().map(variable_bytes);
        paths.map(|it| it.len()).chain(variables).sum()
    }
}

/// How the other nodes are reached.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reach {
    pub shell: RemoteShell,
    /// The most agents that one starts.
    pub fan_out: u32,
    /// How long a link may be silent.
    pub timeout: Option<Duration>,
    /// The working directory of `mpiexec`.
    pub directory: OsString,
}

/// What sets a spawned job apart.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Counts the spawns of one `mpiexec` from 1.
    pub number: u32,
    /// What its PMI store starts with.
    pub presets: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct JobPlan {
    /// The name of its PMI store.
    pub name: String,
    /// One for each node.
    pub hosts: Vec<Host>,
    /// The node whose ranks `mpiexec` runs itself.
    pub own_node: Option<u32>,
    /// `None` if that is the only node.
    pub reach: Option<Reach>,
    pub programs: Vec<ProgramPlan>,
    /// For each rank, the index of its host and that of its program.
    pub node_of: Vec<u32>,
    pub app_nums: Vec<u32>,
    pub binding: Binding,
    pub cpu_set: Option<CpuSet>,
    pub tenant: Tenant,
    pub stdin_rank: Option<u32>,
    pub merges_stderr: bool,
    pub shows_bindings: bool,
    pub uses_pmi_port: bool,
    /// What keeps strangers from the PMIx port.
    pub pmix_secret: u64,
    pub pmix_library: Option<OsString>,
    pub sets_open_mpi_variables: bool,
    pub wants_profile: bool,
    pub wants_report: bool,
    /// A debugger has started `mpiexec`, so ranks get no answer from PMI until they are released.
    pub is_debugged: bool,
    /// Its program started the launcher, and not the reverse.
    pub is_launcherless: bool,
    pub universe_size: Option<u32>,
    pub memory_kinds: Option<String>,
    /// The name and ranks of each `--pset`.
    pub process_sets: Vec<(String, String)>,
    pub origin: Option<Origin>,
    pub use_mpi: UseMpi,
    /// At `mpiexec`, whether `auto` has moved the job to Muster.
    #[serde(skip)]
    pub has_adapted: Cell<bool>,
    #[serde(skip)]
    pub tree: OnceCell<Arc<Layout>>,
}

impl JobPlan {
    pub fn size(&self) -> u32 {
        self.app_nums.len() as u32
    }

    /// Whether it has ranks, and its indices lead somewhere.
    pub fn is_consistent(&self) -> bool {
        let ends_at = |indices: &[u32]| indices.iter().max().map(|&last| last as usize + 1);
        self.node_of.len() == self.app_nums.len()
            && self.node_of.len() <= MAX_RANKS as usize
            && ends_at(&self.node_of) == Some(self.hosts.len())
            && ends_at(&self.app_nums) <= Some(self.programs.len())
            && (self.own_node).is_none_or(|node| (node as usize) < self.hosts.len())
    }

    /// 0, unless it was spawned.
    pub fn number(&self) -> u32 {
        self.origin.as_ref().map_or(0, |origin| origin.number)
    }

    /// Whether an MPI program has spawned it, and so waits for every rank to initialize MPI.
    pub fn has_mpi_parent(&self) -> bool {
        let mut presets = self.origin.iter().flat_map(|origin| &origin.presets);
        presets.any(|(key, _)| key == PARENT_PORT_KEY)
    }

    pub fn tree(&self) -> &Arc<Layout> {
        self.tree.get_or_init(|| {
            let nodes = NodeMap::from_nodes(&self.node_of).expect("a job has ranks");
            let fan_out = self.reach.as_ref().map_or(u32::MAX, |reach| reach.fan_out);
            Arc::new(Layout::new(nodes, fan_out, self.own_node))
        })
    }

    pub fn agent_of(&self, rank: u32) -> u32 {
        self.tree().agent_of(self.node_of[rank as usize])
    }

    pub fn host_of(&self, rank: u32) -> &str {
        &self.hosts[self.node_of[rank as usize] as usize].name
    }

    /// `None` for an `mpiexec` that runs no ranks.
    pub fn host_of_agent(&self, agent: u32) -> Option<&Host> {
        let node = self.tree().node_of(agent)?;
        Some(&self.hosts[node as usize])
    }

    pub fn simulates_nodes(&self) -> bool {
        (self.reach.as_ref()).is_some_and(|reach| reach.shell.simulates_nodes())
    }
}

/// What `--use-mpi` asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum UseMpi {
    Auto,
    Own,
    Muster,
    /// The absolute path of its `mpicc`.
    Other(OsString),
}

impl UseMpi {
    /// A program that has started its own launcher is on Muster already, whatever is set.
    pub fn of(settings: &Settings, is_launcherless: bool) -> Self {
        match settings.text(&USE_MPI).unwrap_or_default() {
            "own" => Self::Own,
            "muster" => Self::Muster,
            mpicc if mpicc != "auto" && !is_launcherless => {
                Self::Other(path::absolute(mpicc).map_or(mpicc.into(), Into::into))
            }
            _ => Self::Auto,
        }
    }

    /// For a job that `parent` spawns, and must be able to talk to.
    pub fn after(parent: &JobPlan) -> Self {
        match parent.has_adapted.get() {
            true => Self::Muster,
            false => parent.use_mpi.clone(),
        }
    }
}
