//! This process's place in its job: the launcher's connection, and where the other ranks are.

mod crowding;

use std::fmt::Display;
use std::os::fd::AsFd;
use std::sync::OnceLock;

use muster_pmi_client::Client;
use muster_shm::{Address, Bell, Crowding, Doorbell};

use crate::{ContextId, Error, ProcessId, Result, WorldId, error};

static JOB: OnceLock<Job> = OnceLock::new();

/// Made by the first session, and kept until the process ends.
#[derive(Debug)]
pub(crate) struct Job {
    /// `None` for a process that was started alone.
    launcher: Option<Client>,
    me: ProcessId,
    address: Address,
    doorbell: Doorbell,
    crowding: OnceLock<Crowding>,
}

pub(crate) fn launcher_error(cause: impl Display) -> Error {
    error!(Other, "{cause}")
}

fn address_key(rank: u32) -> String {
    format!("muster-inbox-{rank}")
}

impl Job {
    /// Joins the job and publishes `address`, this rank's inbox. It waits for no other rank.
    pub fn join(address: Address) -> Result<&'static Self> {
        let doorbell = Doorbell::new(Bell::of(&address))
            .map_err(|cause| error!(Other, "cannot make a Unix socket to sleep on: {cause}"))?;
        let launcher = Client::from_env().map_err(launcher_error)?;
        let (world, rank) = match &launcher {
            Some(client) => (
                ContextId::from_bits(0).derive(client.kvs_name()),
                client.rank(),
            ),
            None => (ContextId::unique(), 0),
        };
        if let Some(client) = &launcher {
            let published = client.put(&address_key(rank), &address.to_string());
            published.map_err(launcher_error)?;
        }
        let world = WorldId(world.to_bits());
        Ok(JOB.get_or_init(|| Self {
            launcher,
            me: ProcessId { world, rank },
            address,
            doorbell,
            crowding: OnceLock::new(),
        }))
    }

    #[inline]
    pub fn current() -> Option<&'static Self> {
        JOB.get()
    }

    pub fn launcher(&self) -> Option<&Client> {
        self.launcher.as_ref()
    }

    pub fn me(&self) -> ProcessId {
        self.me
    }

    pub fn size(&self) -> u32 {
        self.launcher().map_or(1, Client::size)
    }

    pub fn doorbell(&self) -> &Doorbell {
        &self.doorbell
    }

    /// A launcher that gives no map is taken to have used one machine.
    pub fn shares_node(&self, process: ProcessId) -> bool {
        let map = self.launcher().and_then(Client::node_map);
        process.world == self.me.world
            && map.is_none_or(|map| map.node_of(process.rank) == map.node_of(self.me.rank))
    }

    /// Worked out on first need, so that a job that never waits reads no file.
    #[inline]
    pub fn crowding(&self) -> Crowding {
        *self.crowding.get_or_init(|| {
            let launcher = self.launcher().map(Client::as_fd);
            crowding::assess(self.size() as usize, launcher)
        })
    }

    /// The inbox of a process that has met this one, or met one that has.
    pub fn address_of(&self, process: ProcessId) -> Result<Address> {
        let rank = process.rank;
        let client = match self.launcher() {
            _ if process == self.me => return Ok(self.address),
            Some(client) if self.shares_node(process) => client,
            _ => {
                return Err(error!(
                    UnsupportedOperation,
                    "rank {rank} runs on another machine, and Muster has no network transport; \
                     start all ranks on one machine"
                ));
            }
        };
        let text = client.get(&address_key(rank)).map_err(launcher_error)?;
        text.and_then(|text| Address::parse(&text)).ok_or_else(|| {
            error!(
                Other,
                "rank {rank} has published no address; link every program of the job with Muster"
            )
        })
    }
}
