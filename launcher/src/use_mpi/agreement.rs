//! How the nodes of a job come to use one library. It does no I/O.
//!
//! Ranks on two MPIs cannot talk, so with `auto` the whole job moves to Muster if one node lacks a
//! program's library, or if two programs have different MPIs. Every node tells `mpiexec` what it has
//! found, and those that have found another MPI wait for the answer.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::Abi;

/// An MPI that the loader finds for a program.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Found {
    /// `None` for Muster.
    pub(super) foreign_abi: Option<Abi>,
    pub(super) program: String,
    pub(super) library: String,
}

impl Found {
    /// Remembers the `first` MPI. Returns a line for the user if this one is another.
    pub(super) fn clash_with(self, first: &mut Option<Self>) -> Option<String> {
        let Some(first) = first else {
            *first = Some(self);
            return None;
        };
        (first.foreign_abi != self.foreign_abi).then(|| {
            format!(
                "running on Muster: {} needs {}, and {} needs {}; ranks on two MPIs could not talk",
                first.program, first.library, self.program, self.library
            )
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Finding {
    /// Nothing that the node's programs need of an MPI is missing.
    Complete(Option<Found>),
    /// They cannot run on their own libraries, as this line says.
    Unfit(String),
    /// A line for the user, who gets only the first on each topic.
    Remark(Topic, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Topic {
    FixedProgram,
    HiddenProgram,
    LongWait,
    IdleSetting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ruling {
    Keep,
    Adapt,
}

pub(crate) struct Agreement {
    /// The agents that have not told; 0 once there is a ruling.
    awaited: u32,
    first: Option<Found>,
    topics: BTreeSet<Topic>,
}

impl Agreement {
    pub fn new(agents: u32) -> Self {
        Self {
            awaited: agents,
            first: None,
            topics: BTreeSet::new(),
        }
    }

    /// Returns what to order all nodes, and what to tell the user.
    pub fn handle_finding(&mut self, finding: Finding) -> (Option<Ruling>, Option<String>) {
        match finding {
            Finding::Remark(topic, line) => (None, self.topics.insert(topic).then_some(line)),
            _ if self.awaited == 0 => (None, None),
            Finding::Unfit(line) => {
                self.awaited = 0;
                (Some(Ruling::Adapt), Some(line))
            }
            Finding::Complete(found) => {
                if let Some(line) = found.and_then(|it| it.clash_with(&mut self.first)) {
                    return self.handle_finding(Finding::Unfit(line));
                }
                self.awaited -= 1;
                ((self.awaited == 0).then_some(Ruling::Keep), None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_its_library_once_every_node_has_found_it() {
        let mut agreement = Agreement::new(2);
        assert_eq!(
            agreement.handle_finding(Finding::Complete(None)),
            (None, None)
        );
        let last = agreement.handle_finding(Finding::Complete(None));
        assert_eq!(last, (Some(Ruling::Keep), None));
    }

    #[test]
    fn the_first_node_that_lacks_it_decides_and_alone_is_heard() {
        let mut agreement = Agreement::new(4);
        let mut hear = |finding| agreement.handle_finding(finding);
        assert_eq!(hear(Finding::Complete(None)), (None, None));
        let first = hear(Finding::Unfit("b".into()));
        assert_eq!(first, (Some(Ruling::Adapt), Some("b".into())));
        assert_eq!(hear(Finding::Unfit("c".into())), (None, None));
        assert_eq!(hear(Finding::Complete(None)), (None, None));
    }
}
