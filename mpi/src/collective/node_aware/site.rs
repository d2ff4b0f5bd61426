//! The relay, for exchanges that make up their own parcels.

use std::sync::OnceLock;

use super::model::LONGEST_PART;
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
    pub(in crate::collective) fn new(route: Route<Channel>, mode: Mode) -> Option<Self> {
        route.levels.is_some().then_some(Self { route, mode })
    }

    fn nodes(&self) -> &Nodes {
        &self.route.levels.as_ref().expect("a site has levels").nodes
    }

    pub fn node_of(&self, rank: usize) -> usize {
        self.nodes().locate(rank).0
    }

    fn home(&self) -> usize {
        self.node_of(self.route.local.0.rank())
    }

    /// Whether this rank has asked for the direct exchange.
    pub fn is_off(&self) -> bool {
        self.mode == Mode::Off
    }

    /// An empty load, to which this rank adds what it sends.
    pub fn load(&self) -> Load {
        Load::new(self.nodes().count(), self.home())
    }

    /// Longer parts for `node` should be sent directly.
    pub fn longest_part(&self, node: usize) -> usize {
        match node == self.home() {
            true => LONGEST_PART,
            false => self.mode.longest_part(),
        }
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
        opening::open(
            &self.route.own_group(&OnceLock::new()),
            steps,
            false,
            wishes,
        )
        .await
    }
}
