//! Whom a rank waits for, as `muster ps --json` has it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wait {
    /// Such as `MPI_Recv`.
    pub call: Option<String>,
    pub needs: Vec<Need>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Need {
    pub kind: NeedKind,
    pub peers: Vec<Peers>,
    /// One of the peers will do.
    pub is_any: bool,
    pub tag: Option<i32>,
    pub communicator: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    Receive,
    Send,
    Collective,
    /// The post that opens a window's epoch.
    Signal,
    /// One that the launcher holds.
    Barrier,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Peers {
    /// 0, or the number of a spawned job. `None` if this launcher does not run it.
    pub job: Option<u32>,
    /// Such as `0-3,7`.
    pub ranks: String,
}
