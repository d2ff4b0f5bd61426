//! What a rank on Muster's library says of its long waits. `mpi/src/stall` writes it, as JSON.

use serde::{Deserialize, Serialize};

use crate::roster::NeedKind;

/// Pairs of a world's id and a set of its ranks, such as `0-3,7`.
pub(crate) type Processes = Vec<(u64, String)>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    /// The id by which other notes name the sender's job.
    pub world: u64,
    /// The packets that the rank has sent over the network, less those that it has received.
    pub balance: i64,
    /// Every thread waits, and only another rank of this launcher can change that.
    pub is_settled: bool,
    /// It does not wait, but asks again and again.
    pub is_polling: bool,
    /// The threads that may call MPI, and are not waiting in it.
    pub other_threads: u32,
    /// Those whom its unfinished sends go to.
    pub receivers: Processes,
    /// One for each waiting thread.
    pub waits: Vec<Wait>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Wait {
    pub(crate) call: Option<String>,
    /// It waits for the launcher, or on a port.
    pub(crate) is_for_input: bool,
    pub(crate) needs: Vec<Need>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Need {
    pub(crate) kind: NeedKind,
    pub(crate) peers: Processes,
    pub(crate) is_any: bool,
    pub(crate) tag: Option<i32>,
    pub(crate) communicator: Option<Communicator>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Communicator {
    pub id: u64,
    pub name: String,
    /// The remote group, if it has one.
    pub members: Processes,
}
