//! Reaches the server, and starts one if there is none.

use muster_settings::QUEUE_DIR;

use crate::error::{Error, Result};
use crate::own_program::own_program;
use crate::state::{Job, State};
use crate::store::{Role, Store};

/// Tells the server that something has changed.
pub(crate) fn wake(store: &Store) -> Result<()> {
    match store.locks.ring(Role::Server)? {
        true => Ok(()),
        false => revive(store),
    }
}

/// Starts a server if a job waits and there is none, as after a reboot.
pub(crate) fn revive(store: &Store) -> Result<()> {
    if store.locks.is_taken(Role::Server)? {
        return Ok(());
    }
    for id in store.ids()?.into_iter().rev() {
        if Job::read(store, id)?.is_some_and(|job| job.state() == State::Waiting) {
            let root = store.directory().parent().expect("it is named for a host");
            let mut server = own_program();
            server
                .args(["queue", "serve"])
                .env(QUEUE_DIR.variable, root);
            let started = server.spawn().map(drop);
            return started.map_err(|cause| Error::System("start the queue's server", cause));
        }
    }
    Ok(())
}
