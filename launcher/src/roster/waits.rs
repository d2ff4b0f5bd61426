//! Whom a rank waits for, as `muster ps --json` has it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wait {
    /// Such as `MPI_Recv`.
    pub(crate) call: Option<String>,
    pub(crate) needs: Vec<Need>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Need {
    pub(crate) kind: NeedKind,
    pub(crate) peers: Vec<Peers>,
    /// One of the peers will do.
    pub(crate) is_any: bool,
    pub(crate) tag: Option<i32>,
    pub(crate) communicator: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NeedKind {
    Receive,
    Send,
    Collective,
    /// The post that opens a window's epoch.
    Signal,
    /// One that the launcher holds.
    Barrier,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Peers {
    /// 0, or the number of a spawned job. `None` if this launcher does not run it.
    pub job: Option<u32>,
    /// Such as `0-3,7`.
    pub ranks: String,
}
