//! How the PMI server's types travel between agents. That crate does without serde.

use muster_pmi_server::{Petition, Stage};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stage")]
pub(super) enum StageOnTheWire {
    Uninitialized,
    Initialized,
    Finalized,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Petition")]
pub(super) enum PetitionOnTheWire {
    Spawn(String),
    Ties(bool),
}
