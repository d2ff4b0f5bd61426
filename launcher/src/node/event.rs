//! What a node is told, and what it tells. Both travel between machines.

use std::ffi::CString;

use muster_abi_profile::Measurements;
use muster_pmi_server::{Petition, Stage};
use serde::{Deserialize, Serialize};

use super::wire_forms::{PetitionOnTheWire, StageOnTheWire};
use super::{Purpose, Samples};
use crate::use_mpi::{Finding, Ruling};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Pass this signal on.
    Signal(i32),
    /// Start no more ranks, and ask the others to end with this signal.
    End(i32),
    KillRank(u32),
    /// Signal one process, as `kill` would.
    SignalRank {
        rank: u32,
        signal: i32,
    },
    /// Answer with [`Event::Samples`].
    Sample(Purpose),
    Kill,
    /// A debugger has attached: serve the ranks.
    Release,
    /// The job is over: answer with [`Event::Traffic`], and go.
    Dismiss,
    /// The answer to every node's [`Event::Library`].
    Library(Ruling),
}

/// The reply to a petition: what a spawn has started, or why it has failed.
pub(crate) type Answer = Result<String, String>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    /// A line for the user.
    Notice(String),
    /// Some or all of the ranks cannot be started.
    Refused {
        status: u8,
        message: String,
    },
    /// Some ranks were not started, because the job was told to end.
    CutShort,
    /// A rank has called on PMI, which shows that the ranks depend on each other.
    UsesPmi,
    /// The job's library waits for every rank where PMI cannot see it.
    ExpectsEveryRank,
    Exited {
        rank: u32,
        /// As `waitpid` gives it.
        status: i32,
        #[serde(with = "StageOnTheWire")]
        stage: Stage,
    },
    Aborted {
        rank: u32,
        code: i32,
        message: Option<String>,
    },
    /// A rank waits for `mpiexec` to answer this.
    Petition {
        rank: u32,
        #[serde(with = "PetitionOnTheWire")]
        petition: Petition,
    },
    /// All of a spawned job's ranks here have come as far as their parent waits for.
    Ready,
    /// A rank broke the rules of PMI.
    Breach {
        rank: u32,
        cause: String,
    },
    /// What a rank's library has to say in `--report`.
    Record {
        rank: u32,
        json: String,
    },
    /// What `--profile` shows of a rank that has ended.
    Measured {
        rank: u32,
        measurements: Box<Measurements>,
    },
    /// These ranks have processes now.
    Started(Vec<Started>),
    Samples {
        purpose: Purpose,
        samples: Samples,
    },
    /// Whether every rank that is left waits for another.
    Still(bool),
    /// A rank that has ended had sent so many more packets over the network than it had received.
    Balance(i64),
    /// Every rank has gone, with all that it started.
    Ended,
    /// And all their output has been handed on.
    Drained,
    /// The counters of the PMI server.
    Traffic(Vec<(String, u64)>),
    /// The agent itself was asked to end, as a scheduler asks every process of a job.
    Signalled(i32),
    /// The agent's parent has given it up, with all below it. No cause means that it was called
    /// off before it had started anything.
    Lost {
        cause: Option<String>,
    },
    /// What the node knows of its programs' MPI library.
    Library(Finding),
}

impl Event {
    /// The rank that it is about.
    pub fn rank(&self) -> Option<u32> {
        match *self {
            Self::Exited { rank, .. }
            | Self::Aborted { rank, .. }
            | Self::Breach { rank, .. }
            | Self::Petition { rank, .. }
            | Self::Measured { rank, .. }
            | Self::Record { rank, .. } => Some(rank),
            _ => None,
        }
    }

    /// The rank that a message may blame for it.
    pub(super) fn suspect(&self) -> Option<u32> {
        match *self {
            Self::Exited {
                status: 0, stage, ..
            } if stage != Stage::Initialized => None,
            Self::Record { .. } | Self::Measured { .. } | Self::Petition { .. } => None,
            _ => self.rank(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Started {
    pub rank: u32,
    pub pid: i32,
    pub executable: CString,
}
