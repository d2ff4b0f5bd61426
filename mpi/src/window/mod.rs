//! One-sided communication (MPI-5.0 chapter 12).
//!
//! An origin reaches a target's memory in the best of three ways, which `create` finds out:
//!
//! - *mapped*: by loads, stores and atomic instructions, if the memory is shared;
//! - *foreign*: by the kernel's copies between processes, for private memory on the same node;
//! - *by letter*: `remote` sends batches of operations, which the target carries out.
//!
//! The kernel is slow at data in many short runs, so in an active epoch that goes by letter too.
//! The first two finish within the call (`access`). Locks and signals (`sync`) lie in a segment that
//! the ranks of a node share, where a target also acts for origins on other nodes. So all three ways
//! meet at the same lock, and their accumulates (`update`) are atomic with respect to each other.

mod access;
mod card;
mod create;
mod dynamic;
mod gather;
mod hints;
mod node;
mod place;
mod remote;
mod route;
mod site;
mod sync;
mod target;
mod update;

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::sync::{Arc, Mutex};

use muster_shm::Segment;
pub use muster_shm::window::LockKind;

use crate::collective::Collective;
use crate::{
    Attributes, Blamable, Communicator, ErrorHandler, Exclusive, Group, HasErrorHandler, Info,
    PROC_NULL, Result, Session, error, lock, name,
};
use hints::Hints;
use site::{Site, wake};
pub use sync::Assertions;
pub use target::Target;

/// Where a window's memory comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// The program gave it.
    Create,
    /// The library allocated it.
    Allocate,
    /// The program attaches and detaches it.
    Dynamic,
    /// The library allocated it so that all ranks can load and store.
    Shared,
}

/// A rank's part of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Its address in this process.
    pub base: usize,
    /// Its length in bytes.
    pub size: usize,
    /// The bytes in one unit of displacement.
    pub unit: i32,
}

/// Memory of a group of processes, which each of them can read and write on its own.
#[derive(Clone)]
pub struct Window(Arc<State>);

struct State {
    peers: Box<[Peer]>,
    /// Whether a fence or `lock_all` has opened an epoch to every rank.
    is_open_to_all: AtomicBool,
    /// Since the last synchronisation.
    long_put_bytes: std::sync::atomic::AtomicUsize,
    /// Counts the calls that a program may spin on, between two polls.
    effort: AtomicU32,
    effort_per_call: u32,
    /// Whether any two ranks may exchange letters.
    uses_letters: bool,
    /// Whether some have no other way, so that letters come in passive epochs too.
    depends_on_letters: bool,
    /// Whether this active epoch has preferred a letter to the kernel. Later operations then do too,
    /// so that none overtakes.
    prefers_letters: AtomicBool,
    epochs: Exclusive<sync::Epochs>,
    site: Arc<Site>,
    /// The window's own, for barriers.
    comm: Communicator,
    flavour: Flavour,
    own: Part,
    attributes: Attributes<Window>,
    settings: Mutex<Settings>,
    error_handler: Mutex<ErrorHandler>,
}

/// How this process reaches one rank.
struct Peer {
    /// The address of its memory here, and how much of that is mapped: all or nothing.
    mapped: Range<usize>,
    unit: usize,
    /// The [`sync::Access`] that this process has to it alone.
    access: AtomicU8,
    /// Its memory, by its own addresses.
    memory: Range<usize>,
    /// Its seat, if it is on this node.
    seat: Option<usize>,
    /// Its process, if the kernel lets this one copy to and from it.
    pid: Option<u32>,
    /// Keeps `mapped` valid, if that is special memory.
    _chunk: Option<Arc<Segment>>,
    /// For a dynamic window on this node.
    chunks: dynamic::Chunks,
}

struct Settings {
    name: OsString,
    hints: Hints,
    /// Where regions of no bytes are attached, which no origin needs to know.
    empty_regions: Vec<usize>,
}

impl Window {
    /// Where its memory comes from.
    pub fn flavour(&self) -> Flavour {
        self.0.flavour
    }

    /// This rank's part, which is empty in a dynamic window. The address of the result is fixed.
    pub fn own_part(&self) -> &Part {
        &self.0.own
    }

    /// The part of `rank`, which is empty unless this process can load from it and store to it.
    /// [`PROC_NULL`] stands for the first rank that has memory, whether or not that is mapped here.
    pub fn shared_part(&self, rank: i32) -> Result<Part> {
        if self.flavour() == Flavour::Dynamic {
            return Err(error!(RmaFlavor, "a dynamic window has no fixed memory"));
        }
        let peers = &self.0.peers;
        let peer = match self.peer(rank)? {
            Some(peer) => peer,
            None => (peers.iter().find(|peer| !peer.memory.is_empty())).unwrap_or(&peers[0]),
        };
        Ok(Part {
            base: peer.mapped.start,
            size: peer.mapped.len(),
            unit: peer.unit as i32,
        })
    }

    /// The rank's entry, or none for [`PROC_NULL`].
    #[inline(always)]
    fn peer(&self, rank: i32) -> Result<Option<&Peer>> {
        match self.0.peers.get(rank as usize) {
            None if rank != PROC_NULL => Err(error!(
                Rank,
                "the rank is {rank}, but the window's ranks are 0 to {}",
                self.0.peers.len() - 1
            )),
            found => Ok(found),
        }
    }

    /// Its processes.
    pub fn group(&self) -> &Group {
        self.0.comm.group()
    }

    /// The session that it came from.
    pub fn session(&self) -> &Session {
        self.0.comm.session()
    }

    /// A number that its clones share and no other live window has.
    #[doc(hidden)]
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The values that the program has cached on it.
    pub fn attributes(&self) -> &Attributes<Self> {
        &self.0.attributes
    }

    /// Its name, which is empty until one is set.
    pub fn name(&self) -> OsString {
        lock(&self.0.settings).name.clone()
    }

    /// Sets its name.
    pub fn set_name(&self, name: impl AsRef<OsStr>) {
        lock(&self.0.settings).name = name::kept(name.as_ref());
    }

    /// The hints in force.
    pub fn info(&self) -> Info {
        lock(&self.0.settings).hints.to_info(self.session())
    }

    /// Applies the hints of `info` that Muster knows, and leaves the others as they were.
    pub fn set_info(&self, info: &Info) -> Result<()> {
        let mut settings = lock(&self.0.settings);
        settings.hints.update(info);
        if self.0.depends_on_letters && settings.hints.allows_locks() {
            remote::serve_in_background(self.id())?;
        }
        Ok(())
    }

    /// What `MPI_Win_free` does before the window is dropped: deletes its attributes, and waits
    /// until no rank can touch this one's memory. Every rank calls it.
    pub fn free(&self) -> Result<()> {
        self.check_no_epoch("free the window")?;
        // After a failure up to here, the call can be made again.
        self.complete_letters(None)?;
        self.attributes().clear(self)?;
        self.fence(Assertions::NO_SUCCEED)?;
        if self.0.uses_letters {
            remote::close(self.id());
        }
        Ok(())
    }

    /// What letters call the window.
    fn id(&self) -> u64 {
        self.0.comm.channel().id().to_bits()
    }

    fn barrier(&self) -> Result<()> {
        self.0.comm.team().run(Collective::Barrier)
    }
}

impl Blamable for Window {
    const NOUN: &str = "window";
}

impl HasErrorHandler for Window {
    fn handler_slot(&self) -> &Mutex<ErrorHandler> {
        &self.0.error_handler
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.uses_letters {
            remote::close(self.comm.channel().id().to_bits());
        }
    }
}
