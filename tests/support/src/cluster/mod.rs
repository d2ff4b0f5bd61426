//! A cluster inside this machine: `head`, and `node1`, `node2`... with a real `sshd` each.
//!
//! Every machine is a set of unnamed namespaces that lasts as long as the [`Cluster`]. One more,
//! the switch, holds a bridge for each network and the services that nodes share. Nothing joins
//! them to the real machine's network. They see its files, with the peers' programs laid over
//! `/usr` and the cluster's own configuration over `/etc`.

mod machine;
mod network;
mod slurm;
mod ssh;

use std::path::PathBuf;
use std::process::Command;

pub use machine::{Machine, Process};

use crate::{Job, Scratch, peer};
use machine::Image;

/// The most nodes that the plan of addresses has room for.
pub const MAX_NODES: usize = 200;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub nodes: usize,
    /// Network `N` is interface `ethN`, where `node1` is called `node1-ethN`. Plain names are on
    /// network 0.
    pub networks: usize,
    pub ipv6_only: bool,
    /// Gives every machine the same address on a first interface that leads nowhere.
    pub container_bridge: bool,
    /// Runs Slurm, with 4 CPUs on each node.
    pub slurm: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nodes: 2,
            networks: 1,
            ipv6_only: false,
            container_bridge: false,
            slurm: false,
        }
    }
}

impl Options {
    /// What this machine lacks to run such a cluster.
    pub fn obstacle(&self) -> Option<String> {
        if let Some(name) = self.peers().find(|name| peer(name).is_none()) {
            let fix = format!("run `scripts/install-peers {name}`");
            return Some(format!("{name} is missing: {fix}"));
        }
        let trial = ["--net", "--uts", "--mount", "true"];
        let trial = Command::new("unshare").args(trial).output();
        let may_unshare = trial.is_ok_and(|output| output.status.success());
        (!may_unshare).then(|| "the test cluster needs root, to make namespaces".into())
    }

    fn peers(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once("test-hosts").chain(self.slurm.then_some("slurm"))
    }

    /// The head and the nodes, each with the last part of its addresses.
    fn members(&self) -> impl Iterator<Item = (String, usize)> {
        let nodes = (1..=self.nodes).map(|number| (format!("node{number}"), number));
        std::iter::once(("head".into(), MAX_NODES + 1)).chain(nodes)
    }
}

/// Dropping it ends every process on it.
pub struct Cluster {
    options: Options,
    /// The head, then the nodes.
    machines: Vec<Machine>,
    switch: Machine,
    files: Scratch,
}

impl Cluster {
    /// Returns when every service answers. Panics if there is an [obstacle](Options::obstacle).
    pub fn start(options: Options) -> Self {
        if let Some(obstacle) = options.obstacle() {
            panic!("{obstacle}");
        }
        assert!(options.nodes <= MAX_NODES, "at most {MAX_NODES} nodes");
        let files = Scratch::new();
        network::write_names(&files, &options);
        ssh::write_accounts(&files);
        if options.slurm {
            slurm::write_configuration(&files, &options);
        }
        let programs = options.peers().filter_map(peer);
        let image = Image {
            usr: programs.map(|prefix| prefix.join("usr")).collect(),
            etc: files.join("etc"),
            home: files.join("home"),
        };
        // The head shares process ids with the test, which so can signal and watch `mpiexec`.
        let boot = |(name, number): (String, usize)| {
            let has_own_pids = name != "head";
            Machine::boot(name, number, &image, has_own_pids)
        };
        let cluster = Self {
            switch: boot(("switch".into(), network::SWITCH)),
            machines: options.members().map(boot).collect(),
            options,
            files,
        };
        cluster.lay_cables();
        cluster.start_ssh();
        if options.slurm {
            cluster.start_slurm();
        }
        cluster
    }

    pub fn head(&self) -> &Machine {
        &self.machines[0]
    }

    pub fn nodes(&self) -> &[Machine] {
        &self.machines[1..]
    }

    /// `node(1)` is `node1`.
    pub fn node(&self, number: usize) -> &Machine {
        &self.nodes()[number - 1]
    }

    /// The `mpiexec` under test, on the head.
    pub fn mpiexec(&self) -> Job {
        self.head().host(crate::mpiexec())
    }

    /// The user's home on every machine. Its `.ssh` holds `id_ed25519` and `known_hosts`.
    pub fn home(&self) -> PathBuf {
        self.files.join("home")
    }
}
