//! The relay, for exchanges that make up their own parcels.

use std::sync::OnceLock;

use super::mode::Wanted;
use super::{Load, Mode, Relay, Steps, Wishes, opening, survey};
use crate::collective::nodes::Nodes;
use crate::collective::schedule::Route;
use crate::{Channel, Result};

/// One rank's means to open one relay. Its asynchronous methods are collective.
pub(crate) struct Site {
    route: Route<Channel>,
    mode: Mode,
}

impl Site {
    /// Gives `None` if no two ranks share a node.
    pub(in crate::collective) fn new(route: Route<Channel>, wanted: Wanted) -> Option<Self> {
        route.levels.is_some().then(|| Self {
            route,
            mode: wanted.mode(),
        })
    }

    fn nodes(&self) -> &Nodes {
        &self.route.levels.as_ref().expect("a site has levels").nodes
    }

    pub fn node_of(&self, rank: usize) -> usize {
        self.nodes().locate(rank).0
    }

    /// An empty load, to which this rank adds what it sends.
    pub fn load(&self) -> Load {
        let home = self.node_of(self.route.local.0.rank());
        Load::new(self.nodes().count(), home)
    }

    /// Longer parts should be sent directly.
    pub fn longest_part(&self) -> usize {
        self.mode.longest_part()
    }

    /// The way that all ranks are to take; `None` is the direct one. Fails on all if their modes differ.
    pub async fn choose(&self, load: &Load) -> Result<Option<Steps>> {
        survey::choose(&self.route.own_group(&OnceLock::new()), self.mode, load).await
    }

    /// Gives a relay and the label of each source, or `None` on all ranks if any cannot share memory.
    pub async fn open(
        &self,
        steps: Steps,
        wishes: Wishes,
    ) -> Result<Option<(Relay, Vec<Vec<u64>>)>> {
        opening::open(&self.route.own_group(&OnceLock::new()), steps, None, wishes).await
    }
}
