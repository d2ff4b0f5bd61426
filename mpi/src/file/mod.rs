//! I/O, MPI-5.0 chapter 14.
//!
//! A [`File`] is a descriptor in each rank (`storage`) and the ranks' private communicator (`crew`).
//! A read or write (`access`) finds its place through the `view` and a file pointer, and converts its
//! data by the `datarep`. A rank then does it alone (`independent`), or, if the call is collective
//! and the `plan` says that this pays, hands its pieces to others (`two_phase`).
//!
//! Nothing is cached between calls: what a call has written, the kernel has.

mod access;
mod background;
mod counter;
mod crew;
mod data;
mod datarep;
mod handler;
mod hints;
mod independent;
mod mode;
mod open;
mod parcel;
mod pieces;
mod plan;
mod pointers;
mod settings;
mod storage;
mod transfer;
mod two_phase;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

pub use access::{Place, Split};
pub use data::Data;
pub use datarep::{Datarep, Extents, ReadConversion, Registered, WriteConversion};
pub use mode::Mode;
pub use pointers::Whence;
pub use view::View;

use crate::{Communicator, Datatype, ErrorHandler, Request, Result, error, lock, progress};
use counter::Counter;
use crew::{Crew, Turn};
use settings::Settings;
use storage::Storage;

/// A file that the ranks of a communicator have opened together.
///
/// A collective method takes an argument as a `Result` where the caller may have failed to make
/// it. That rank still takes part, so that the others do not wait for it.
#[derive(Clone)]
pub struct File(Arc<State>);

struct State {
    storage: Storage,
    crew: Arc<Crew>,
    mode: Mode,
    name: OsString,
    /// What rank 0 deletes on closing, whatever its directory is by then.
    doomed: Option<PathBuf>,
    /// The ranks in the order in which they become aggregators: one of each node in turn.
    seats: Vec<u32>,
    spans_nodes: bool,
    settings: Mutex<Arc<Settings>>,
    /// Both pointers count etypes.
    own_pointer: Mutex<u64>,
    shared_pointer: Counter,
    split: Mutex<Option<(Split, Request)>>,
    buffers: Mutex<two_phase::Buffers>,
    /// How many nonblocking accesses have a thread.
    in_background: AtomicUsize,
    error_handler: Mutex<ErrorHandler>,
}

impl File {
    fn settings(&self) -> Arc<Settings> {
        Arc::clone(&lock(&self.0.settings))
    }

    /// Begins a collective call that must follow all of this rank's accesses.
    fn quiet_turn(&self) -> Turn {
        let turn = self.0.crew.turn();
        progress::wait_until(|| !background::is_busy(&self.0.in_background));
        turn
    }

    /// A number that its clones share and no other live file has.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// A communicator with the group and the session of the one that opened it.
    pub fn communicator(&self) -> &Communicator {
        self.0.crew.comm()
    }

    /// How it was opened.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// This rank's view.
    pub fn view(&self) -> Arc<View> {
        Arc::clone(&self.settings().view)
    }

    /// The extent of `datatype` in the view's representation.
    pub fn extent_of(&self, datatype: &Datatype) -> Result<isize> {
        Ok(self.view().datarep().in_file(datatype)?.extent())
    }

    /// The size in bytes.
    pub fn size(&self) -> Result<u64> {
        self.0.storage.size()
    }

    /// Collective. Cuts or extends the file; no file pointer moves.
    pub fn set_size(&self, size: i64) -> Result<()> {
        self.change_size(size, Storage::resize)
    }

    /// Collective. Reserves room on the device for the first `size` bytes, and cuts nothing.
    pub fn preallocate(&self, size: i64) -> Result<()> {
        self.change_size(size, |storage, size| match size {
            0 => Ok(()),
            _ => storage.allocate(size),
        })
    }

    fn change_size(&self, size: i64, change: fn(&Storage, u64) -> Result<()>) -> Result<()> {
        let turn = self.quiet_turn();
        let allowed = self.check_direction(true).and(self.check_random_access());
        let size = turn.check_same("size", allowed.and(not_negative("size", size)))?;
        turn.lead(|| change(&self.0.storage, size).map(|()| []))?;
        self.refresh()
    }

    /// Collective. Sends all that has been written to the device.
    pub fn sync(&self) -> Result<()> {
        // Another rank may have written this one's data, so a failure concerns all.
        let turn = self.quiet_turn();
        turn.settle(self.0.storage.flush().map(|()| []))?;
        self.refresh()
    }

    /// Has a client of NFS forget what it knows of the file, as taking any lock does.
    fn refresh(&self) -> Result<()> {
        match self.settings().needs_locks {
            true => self.0.storage.lock(0..1, self.0.mode.writes()).map(drop),
            false => Ok(()),
        }
    }

    fn check_direction(&self, is_write: bool) -> Result<()> {
        let (mode, path) = (self.0.mode, self.0.storage.path());
        match is_write {
            true if !mode.writes() => {
                Err(error!(ReadOnly, "{path:?} is open with MPI_MODE_RDONLY"))
            }
            false if !mode.reads() => Err(error!(Access, "{path:?} is open with MPI_MODE_WRONLY")),
            _ => Ok(()),
        }
    }

    fn check_random_access(&self) -> Result<()> {
        if !self.0.mode.has(Mode::SEQUENTIAL) {
            return Ok(());
        }
        Err(error!(
            UnsupportedOperation,
            "{:?} is open with MPI_MODE_SEQUENTIAL, which allows only shared and ordered access",
            self.0.storage.path()
        ))
    }
}

fn not_negative(name: &str, value: i64) -> Result<u64> {
    u64::try_from(value).map_err(|_| error!(Arg, "`{name}` must not be negative, but is {value}"))
}
