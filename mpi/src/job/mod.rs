//! This process's place in its job: the launcher's connection, and where the other ranks are.

mod abort;
mod adoption;
mod cache;
mod card;
mod crowding;
mod directory;
mod launcher;
mod socket;
pub(crate) mod terms;

use std::fmt::Display;
use std::os::fd::OwnedFd;
use std::sync::{Mutex, OnceLock};

use muster_pmi_client::{Client, NodeMap};
use muster_settings::CHECK;
use muster_shm::{Address, Bell, Crowding, Doorbell};

use crate::{ContextId, Error, ErrorClass, ProcessId, Result, WorldId, acquaintances, error};
pub use abort::abort;
pub(crate) use abort::flush_output;
pub(crate) use cache::outgrows_cache;
pub(crate) use crowding::affinity;
pub(crate) use directory::Records;
pub(crate) use launcher::{Launcher, Progress};
use terms::Terms;

/// Set on a simulated node, to the number of ranks of all such nodes together.
const SIMULATED_RANKS: &str = "PMI_SIMULATED_RANKS";

static JOB: OnceLock<Job> = OnceLock::new();

/// Made by the first session, and kept until the process ends.
#[derive(Debug)]
pub(crate) struct Job {
    /// Empty while a process that was started alone has needed none.
    launcher: OnceLock<Launcher>,
    me: ProcessId,
    address: Address,
    /// Whether the checking mode is on.
    is_checking: bool,
    doorbell: Doorbell,
    crowding: crowding::Estimate,
    place: OnceLock<card::Place>,
    directory: Mutex<directory::Directory>,
    /// A copy of the transport's, to sleep on outside the engine.
    network_descriptor: OnceLock<OwnedFd>,
}

pub(crate) fn launcher_error(cause: impl Display) -> Error {
    error!(Other, "{cause}")
}

fn address_key(rank: u32) -> String {
    format!("muster-inbox-{rank}")
}

fn publish_inbox(launcher: &Launcher, address: Address, is_checking: bool) -> Result<()> {
    let terms = Terms {
        is_checking,
        transport: "",
    };
    let text = terms.before(&address.to_string());
    launcher.publish(&address_key(launcher.rank()), &text)
}

fn world_named(name: &str) -> WorldId {
    WorldId(ContextId::from_bits(0).derive(name).to_bits())
}

/// The name of the world of a process that was started alone, which a launcher can take on later.
fn lone_name(address: &Address) -> String {
    format!("muster_alone_{:x}", Bell::of(address).to_bits())
}

impl Job {
    /// Joins the job and publishes `address`, this rank's inbox. It waits for no other rank.
    pub fn join(address: Address) -> Result<&'static Self> {
        let doorbell = Doorbell::new(Bell::of(&address))
            .map_err(|cause| error!(Other, "cannot make a Unix socket to sleep on: {cause}"))?;
        let is_checking = crate::settings::checked_text(&CHECK)? == "on";
        let launcher = adoption::find_launcher()?;
        let (world, rank) = match &launcher {
            Some(launcher) => (world_named(launcher.world_name()), launcher.rank()),
            None => (world_named(&lone_name(&address)), 0),
        };
        if let Some(launcher) = &launcher {
            publish_inbox(launcher, address, is_checking)?;
        }
        Ok(JOB.get_or_init(|| Self {
            launcher: launcher.map_or_else(OnceLock::new, OnceLock::from),
            me: ProcessId { world, rank },
            address,
            is_checking,
            doorbell,
            crowding: crowding::Estimate::default(),
            place: OnceLock::new(),
            directory: Mutex::default(),
            network_descriptor: OnceLock::new(),
        }))
    }

    #[inline]
    pub fn current() -> Option<&'static Self> {
        JOB.get()
    }

    /// The job, for a call that names no session.
    pub fn require() -> Result<&'static Self> {
        Self::current().ok_or_else(|| error!(Other, "call MPI_Init or MPI_Session_init first"))
    }

    pub fn launcher(&self) -> Option<&Launcher> {
        self.launcher.get()
    }

    /// The launcher's connection, if it speaks PMI.
    pub fn pmi(&self) -> Option<&Client> {
        self.launcher()?.pmi()
    }

    pub fn node_map(&self) -> Option<&NodeMap> {
        self.launcher()?.node_map()
    }

    /// The launcher. A process that was started alone starts one, and stays the world that it was.
    pub fn launcher_or_adopt(&self) -> Result<&Launcher> {
        static ADOPTING: Mutex<()> = Mutex::new(());
        let _turn = crate::lock(&ADOPTING);
        if let Some(launcher) = self.launcher() {
            return Ok(launcher);
        }
        let launcher = Launcher::Pmi(adoption::join_late(lone_name(&self.address))?);
        publish_inbox(&launcher, self.address, self.is_checking)?;
        self.publish_network_again(&launcher)?;
        Ok(self.launcher.get_or_init(|| launcher))
    }

    pub fn me(&self) -> ProcessId {
        self.me
    }

    pub fn is_checking(&self) -> bool {
        self.is_checking
    }

    fn terms<'a>(&self, transport: &'a str) -> Terms<'a> {
        Terms {
            is_checking: self.is_checking,
            transport,
        }
    }

    pub fn size(&self) -> u32 {
        self.launcher().map_or(1, Launcher::size)
    }

    pub fn doorbell(&self) -> &Doorbell {
        &self.doorbell
    }

    /// A launcher that gives no map is taken to have used one machine.
    pub fn node_of(&self, rank: u32) -> u32 {
        self.node_map().map_or(0, |map| map.node_of(rank))
    }

    pub fn shares_node(&self, process: ProcessId) -> bool {
        match process.world == self.me.world {
            true => self.node_of(process.rank) == self.node_of(self.me.rank),
            false => self.shares_node_with_guest(process),
        }
    }

    pub fn spans_nodes(&self) -> bool {
        self.node_map().is_some_and(|map| !map.is_single_node())
    }

    /// How many ranks compete for this machine's CPUs. Simulated nodes share them.
    fn ranks_on_machine(&self) -> usize {
        let stated = [SIMULATED_RANKS, "MPI_LOCALNRANKS"].iter();
        let mut stated = stated.filter_map(|name| std::env::var(name).ok()?.parse().ok());
        let here = self.node_of(self.me.rank);
        let counted = || {
            (0..self.size())
                .filter(|rank| self.node_of(*rank) == here)
                .count()
        };
        match self.spans_nodes() {
            true => stated.next().unwrap_or_else(counted),
            false => self.size() as usize,
        }
    }

    /// Worked out on first need, so that a job that never waits reads no file.
    #[inline]
    pub fn crowding(&self) -> Crowding {
        self.crowding.get(|guests| {
            let launcher = self.launcher().and_then(Launcher::pid);
            crowding::assess(self.ranks_on_machine() + guests, launcher)
        })
    }

    /// The inbox of a process on this node that has met this one, or met one that has.
    pub fn inbox_of(&self, process: ProcessId) -> Result<Address> {
        if process == self.me {
            return Ok(self.address);
        }
        if let Some(inbox) = acquaintances::with_card(process, |card| card.inbox) {
            return Ok(inbox);
        }
        self.published_inbox(process)
    }

    /// Ends the job if a rank that has been in a barrier with this one has other terms.
    pub fn compare_terms_with(&self, process: ProcessId) -> Result<()> {
        self.published_inbox(process).map(drop)
    }

    fn published_inbox(&self, process: ProcessId) -> Result<Address> {
        let key = address_key(process.rank);
        self.look_up(process, &key, self.terms(""), Address::parse)
    }

    /// Asks the launcher for the address that `process` has published under `key`. If its terms
    /// differ the job ends: it does not know of that, and would wait for ever.
    fn look_up<T>(
        &self,
        process: ProcessId,
        key: &str,
        terms: Terms<'_>,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        if process.world != self.me.world {
            let who = self.describe(process);
            return Err(error!(Other, "{who} has given no address"));
        }
        let answer = self
            .launcher()
            .map(|launcher| launcher.look_up(process.rank, key));
        let text = answer.transpose()?.flatten();
        let rank = process.rank;
        let read = |text: String| match terms.address_in(&text) {
            Ok(address) => parse(address),
            Err(complaint) => abort(
                ErrorClass::Other as i32,
                &format!("rank {rank} {complaint}"),
            ),
        };
        text.and_then(read).ok_or_else(|| {
            error!(
                Other,
                "rank {rank} has published no address; link every program of the job with Muster"
            )
        })
    }
}

/// The name of this machine, with no look-up, or of the simulated node.
pub fn processor_name() -> String {
    if std::env::var_os(SIMULATED_RANKS).is_some()
        && let Ok(name) = std::env::var("PMI_HOSTNAME")
    {
        return name;
    }
    let mut name = [0_u8; 256];
    // SAFETY: the call writes at most the given length, which leaves a final zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// Whether the ranks of this machine cannot all run at once.
pub(crate) fn is_oversubscribed() -> bool {
    Job::current().is_some_and(|job| job.crowding() != Crowding::Roomy)
}

/// Whether so many ranks share this machine's CPUs freely, and with no other rank.
pub(crate) fn has_cpus_to_share(ranks: usize) -> bool {
    let is_so = |job: &Job| job.crowding() == Crowding::Shared && job.ranks_on_machine() == ranks;
    Job::current().is_some_and(is_so)
}

/// Wakes the rank that has published `bell`.
pub(crate) fn ring(bell: Bell) {
    if let Some(job) = Job::current() {
        job.doorbell().ring(bell);
    }
}
