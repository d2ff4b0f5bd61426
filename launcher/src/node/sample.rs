//! What the ranks are doing, for `muster ps`, the time limit and the search for a deadlock.

use muster_pmi_server::Stage;
use serde::{Deserialize, Serialize};

use super::Note;
use crate::roster::Usage;

/// Who wants to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// The visitor with this serial number.
    Listing(usize),
    TimeLimit,
    /// A node answers only once it has stood still throughout this round.
    Deadlock(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Samples {
    /// One for each rank of the node.
    pub ranks: Vec<Sample>,
    /// This server's part of who waits for whom in PMI's barriers.
    pub barriers: Vec<u8>,
    /// The id by which notes name the job, if a rank that has ended has told it.
    pub world: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub rank: u32,
    pub usage: Usage,
    #[serde(with = "super::wire_forms::StageOnTheWire")]
    pub stage: Stage,
    /// `None` unless it runs on Muster's library.
    pub note: Option<Note>,
}
