//! The port on which the job that has spawned this one waits, and which must be answered once.

use std::sync::atomic::{AtomicBool, Ordering};

use muster_pmi_client::{Client, PARENT_PORT_KEY};

use crate::Result;
use crate::job::{Job, launcher_error};

static HAS_ANSWERED_PARENT: AtomicBool = AtomicBool::new(false);

/// The launcher of a spawned process whose parent still waits.
fn take_turn_to_answer() -> Option<&'static Client> {
    let client = Job::current()?.pmi()?;
    let is_spawned = std::env::var_os("PMI_SPAWNED").is_some_and(|flag| flag == "1");
    (is_spawned && !HAS_ANSWERED_PARENT.swap(true, Ordering::Relaxed)).then_some(client)
}

/// The port's name, if a parent waits there. The caller must then connect.
pub(crate) fn take_port() -> Result<Option<String>> {
    let Some(client) = take_turn_to_answer() else {
        return Ok(None);
    };
    // A plain PMI program can spawn too, and waits for nobody.
    client.get(PARENT_PORT_KEY).map_err(launcher_error)
}

/// For a process that exits: keeps the parent from waiting for a job that has only used sessions.
pub(crate) fn decline() {
    if let Some(client) = take_turn_to_answer().filter(|client| client.rank() == 0)
        && let Ok(Some(name)) = client.get(PARENT_PORT_KEY)
    {
        super::decline(&name);
    }
}
