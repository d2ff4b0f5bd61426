//! The samples of all nodes, as they come in.

use std::collections::BTreeSet;

use super::Picture;
use crate::node::Samples;

/// The number of a job, and of one of its agents.
pub(crate) type Agent = (u32, u32);

pub(crate) struct Survey {
    awaited: BTreeSet<Agent>,
    /// With the number of their job.
    answers: Vec<(u32, Samples)>,
}

impl Survey {
    pub fn new(awaited: BTreeSet<Agent>) -> Self {
        let answers = Vec::new();
        Self { awaited, answers }
    }

    pub fn add(&mut self, from: Agent, samples: Samples) {
        self.excuse(from);
        self.answers.push((from.0, samples));
    }

    pub fn excuse(&mut self, agent: Agent) {
        self.awaited.remove(&agent);
    }

    pub fn is_complete(&self) -> bool {
        self.awaited.is_empty()
    }

    pub fn into_picture(self) -> Picture {
        Picture::new(self.answers)
    }
}
