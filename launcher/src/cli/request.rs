//! What the command line asks for, before it is checked against the machine.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use muster_mapping::{CpuSet, Hosts, MapBy, Spread};
use muster_pmi_server::RankSet;
use muster_settings::Setting;

use crate::destinations::Destinations;
use crate::job::{BYTES_OF_AN_ITEM, variable_bytes};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Query {
    Help,
    Version,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Universe {
    Size(u32),
    /// As many as there are slots.
    Slots,
}

/// Changes to the environment that ranks inherit.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Environment {
    /// `Some(None)` inherits every variable, and `Some(Some(names))` only those.
    pub inherits: Option<Option<BTreeSet<OsString>>>,
    pub set: BTreeMap<OsString, OsString>,
}

/// One program, with the flags between it and the previous `:`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Block {
    pub command: Vec<OsString>,
    pub ranks: Option<u32>,
    /// The sizes that `-soft` allows, as first, last and step.
    pub soft_sizes: Vec<(u32, u32, u32)>,
    pub hosts: Hosts,
    pub directory: Option<PathBuf>,
    pub search_path: Option<OsString>,
    pub environment: Environment,
}

impl Block {
    /// What its flags count towards the limit on a job's bytes.
    pub(super) fn bytes(&self) -> usize {
        let Environment { inherits, set } = &self.environment;
        let names = inherits.iter().flatten().flatten();
        let names = names.map(|name| name.len() + BYTES_OF_AN_ITEM);
        let others = [
            (self.directory.as_ref()).map_or(0, |it| it.as_os_str().len()),
            self.search_path.as_ref().map_or(0, |it| it.len()),
            self.soft_sizes.len() * BYTES_OF_AN_ITEM,
        ];
        let variables = set.iter().map(variable_bytes);
        variables.chain(names).chain(others).sum()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub query: Option<Query>,
    pub blocks: Vec<Block>,
    /// The block whose flags are being read.
    pub(super) block: Block,
    /// How many hosts the blocks have in lists of their own.
    pub(super) listed_hosts: usize,
    /// The sum of their [bytes](Block::bytes).
    pub(super) bytes_of_blocks: usize,
    pub(super) config_file: Option<PathBuf>,
    pub settings: Vec<(&'static Setting, String)>,
    pub environment: Environment,

    pub map_by: MapBy,
    pub per_node: Option<u32>,
    pub rank_by: Option<Spread>,
    pub fills_domains: bool,
    pub cpu_set: Option<CpuSet>,
    pub universe: Option<Universe>,
    pub purpose: Purpose,
    /// The program was started by itself, so the variables alone shape the job.
    pub is_launcherless: bool,

    /// For the remote shell, from Open MPI's parameters.
    pub shell_arguments: Vec<OsString>,

    pub destinations: Destinations,
    pub merges_stderr: bool,
    /// `Some(None)` gives the input to no rank.
    pub stdin_rank: Option<Option<u32>>,

    /// The program is running already as a world of one, whatever the hosts and variables say.
    pub is_lone: bool,
    pub keeps_going: bool,
    pub lists_statuses: bool,
    pub uses_pmi_port: bool,
    pub memory_kinds: Option<String>,
    pub process_sets: Vec<(String, RankSet)>,
    pub(super) process_set_names: BTreeSet<String>,
    pub profile: Option<PathBuf>,
    pub report: Option<PathBuf>,
    pub is_dry_run: bool,
    pub shows_map: bool,
    pub shows_bindings: bool,
    pub is_quiet: bool,
    /// What was accepted and will have no effect, though the user may expect one.
    pub ignored: Vec<String>,
}

impl Request {
    /// For a program that is not named, and is shaped by the variables alone.
    pub fn of_no_flags() -> Self {
        Self {
            blocks: vec![Block::default()],
            is_launcherless: true,
            ..Self::default()
        }
    }
}

/// Why a map is being made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Start,
    /// For the following, `NO_OVER` goes without saying.
    Reserve,
    /// Whether it could be reserved if every node were up and idle.
    Imagine,
}
