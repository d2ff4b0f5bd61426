//! The launcher's connection, in either protocol. What only PMI offers is behind [`Launcher::pmi`].

mod pmix;

use std::os::fd::{AsFd, AsRawFd};

use muster_pmi_client::{Client, NodeMap};

use super::launcher_error;
use super::socket::peer_of;
use crate::Result;
pub(crate) use pmix::{Pmix, Progress};

#[derive(Debug)]
pub(crate) enum Launcher {
    Pmi(Client),
    Pmix(Pmix),
}

impl Launcher {
    /// Connects to the launcher that this process's variables name, if there is one.
    pub fn from_env() -> Result<Option<Self>> {
        if muster_pmi_client::has_only_pmix() {
            return Ok(Some(Self::Pmix(Pmix::connect()?)));
        }
        Ok(Client::from_env().map_err(launcher_error)?.map(Self::Pmi))
    }

    pub fn pmi(&self) -> Option<&Client> {
        match self {
            Self::Pmi(client) => Some(client),
            Self::Pmix(_) => None,
        }
    }

    pub fn world_name(&self) -> &str {
        match self {
            Self::Pmi(client) => client.kvs_name(),
            Self::Pmix(pmix) => pmix.namespace(),
        }
    }

    pub fn rank(&self) -> u32 {
        match self {
            Self::Pmi(client) => client.rank(),
            Self::Pmix(pmix) => pmix.rank(),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Self::Pmi(client) => client.size(),
            Self::Pmix(pmix) => pmix.size,
        }
    }

    pub fn node_map(&self) -> Option<&NodeMap> {
        match self {
            Self::Pmi(client) => client.node_map(),
            Self::Pmix(pmix) => pmix.node_map.as_ref(),
        }
    }

    pub fn appnum(&self) -> Option<u32> {
        match self {
            Self::Pmi(client) => client.appnum(),
            Self::Pmix(pmix) => pmix.appnum(),
        }
    }

    pub fn universe_size(&self) -> Option<u32> {
        match self {
            Self::Pmi(client) => client.universe_size().ok()?,
            Self::Pmix(pmix) => pmix.universe_size(),
        }
    }

    /// The process that has started this node's ranks.
    pub fn pid(&self) -> Option<u32> {
        match self {
            Self::Pmi(client) => peer_of(client.as_fd().as_raw_fd()),
            Self::Pmix(pmix) => Some(pmix.launcher_pid),
        }
    }

    /// Others can look it up once this rank has entered a meeting.
    pub fn publish(&self, key: &str, value: &str) -> Result<()> {
        match self {
            Self::Pmi(client) => client.put_unlisted(key, value).map_err(launcher_error),
            Self::Pmix(pmix) => pmix.publish(key, value),
        }
    }

    pub fn look_up(&self, owner: u32, key: &str) -> Result<Option<String>> {
        match self {
            Self::Pmi(client) => client.get_from(owner, key).map_err(launcher_error),
            Self::Pmix(pmix) => pmix.look_up(owner, key),
        }
    }

    pub fn shows_abort_messages(&self) -> bool {
        self.pmi().is_some_and(Client::shows_abort_messages)
    }

    /// Asks for the end of the job.
    pub fn abort(&self, code: i32, message: &str) -> Result<()> {
        match self {
            Self::Pmi(client) => client.abort(code, message).map_err(launcher_error),
            Self::Pmix(pmix) => pmix.abort(code, message),
        }
    }

    /// The connection, if it can be taken up again after [`Launcher::finalize`].
    pub fn restartable(&self) -> Option<&Client> {
        self.pmi().filter(|client| client.can_restart())
    }

    /// Says that this rank may now exit.
    pub fn finalize(&self) -> Result<()> {
        match self {
            Self::Pmi(client) => client.finalize().map_err(launcher_error),
            Self::Pmix(pmix) => pmix.finalize(),
        }
    }
}
