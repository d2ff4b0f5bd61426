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
mod storage;
mod transfer;
mod two_phase;
mod view;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

pub use access::{Data, Place, Split};
pub use datarep::{Datarep, Extents, ReadConversion, Registered, WriteConversion};
pub use mode::Mode;
pub use pointers::Whence;
pub use view::View;

use crate::{
    Communicator, Datatype, ErrorHandler, Info, Request, Result, error, lock, memory_kinds,
    progress,
};
use counter::Counter;
use crew::{Crew, Turn};
use hints::{Choice, Hints, Switch};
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

/// What only collective calls change. All but the view is the same on every rank.
#[derive(Clone)]
struct Settings {
    view: Arc<View>,
    hints: Hints,
    is_atomic: bool,
    /// Whether the file system keeps nodes consistent only under locks.
    needs_locks: bool,
    /// Whether a write may put back the bytes between its pieces. Then every write takes a lock.
    sieves_writes: bool,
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

    /// The hints in force.
    pub fn info(&self) -> Info {
        let hints = self.settings().hints;
        let hints = hints
            .pairs()
            .map(|(key, value)| (key, OsString::from(value)));
        // The private communicator keeps the hints that files have in common with its kind.
        let shared = self.communicator().info();
        let kinds = [memory_kinds::KEY, memory_kinds::ASSERTION_KEY];
        let kinds = kinds
            .into_iter()
            .filter_map(|key| Some((key, shared.get(key)?.into())));
        Info::of(
            hints
                .chain(kinds)
                .chain([("filename", self.0.name.clone())]),
        )
    }

    /// Collective. Applies those of rank 0's hints that Muster knows.
    pub fn set_info(&self, info: &Info) -> Result<()> {
        self.configure(&self.quiet_turn(), Ok(self.view()), info)
    }

    /// Collective. With no displacement, the view begins at the shared pointer. If it fails on one
    /// rank, it changes nothing on any.
    pub fn set_view(
        &self,
        displacement: Option<i64>,
        types: Result<[Datatype; 2]>,
        datarep: &OsStr,
        info: &Info,
    ) -> Result<()> {
        let (turn, old) = (self.quiet_turn(), self.view());
        let mut start = match (displacement, self.0.mode.has(Mode::SEQUENTIAL)) {
            (Some(bytes), false) => not_negative("disp", bytes),
            (None, true) => Ok(0),
            _ => Err(error!(
                Arg,
                "`disp` must be MPI_DISPLACEMENT_CURRENT with MPI_MODE_SEQUENTIAL, and only then"
            )),
        };
        if self.0.mode.has(Mode::SEQUENTIAL) {
            turn.settle(start.map(|_| []))?;
            let [shared] = turn.lead(|| Ok([self.0.shared_pointer.add(0)?]))?;
            start = old.offset_of(shared);
        }
        let view = types.and_then(|[etype, filetype]| {
            let (datarep, is_written) = (Datarep::named(datarep)?, self.0.mode.writes());
            View::new(start?, etype, filetype, datarep, is_written)
        });
        self.configure(&turn, view.map(Arc::new), info)?;
        *lock(&self.0.own_pointer) = 0;
        self.move_shared_pointer(&turn, || Ok(0))
    }

    /// Agrees on the hints, and on what follows from them and the views.
    fn configure(&self, turn: &Turn, view: Result<Arc<View>>, info: &Info) -> Result<()> {
        let (old, storage) = (self.settings(), &self.0.storage);
        let mut words = [0; Hints::COUNT + 1];
        if turn.rank() == 0 {
            words[1..].copy_from_slice(&old.hints.updated(info, turn.size()).0);
        }
        words[0] = view.as_ref().is_ok_and(|view| view.has_holes()).into();
        let [holes, hints @ ..] =
            turn.settle(view.as_ref().map(|_| words).map_err(Clone::clone))?;
        self.communicator().keep_assertions(info);
        let hints = Hints(hints);
        let mut sieves_writes = holes != 0
            && self.0.mode.writes()
            && match hints.choice(Choice::SieveWrites) {
                Switch::Automatic => self.0.mode.has(Mode::UNIQUE_OPEN) && !self.0.spans_nodes,
                switch => switch == Switch::Enable,
            };
        if sieves_writes {
            let cannot = !storage.is_readable() || storage.check_locks().is_err();
            sieves_writes = turn.settle(Ok([cannot.into()]))? == [0];
        }
        *lock(&self.0.settings) = Arc::new(Settings {
            view: view?,
            hints,
            sieves_writes,
            ..*old
        });
        Ok(())
    }

    /// Whether accesses that overlap take effect one after the other.
    pub fn is_atomic(&self) -> bool {
        self.settings().is_atomic
    }

    /// Collective.
    pub fn set_atomic(&self, is_atomic: bool) -> Result<()> {
        let turn = self.quiet_turn();
        let check = if is_atomic {
            self.0.storage.check_locks()
        } else {
            Ok(())
        };
        turn.check_same("flag", check.map(|()| is_atomic.into()))?;
        Arc::make_mut(&mut lock(&self.0.settings)).is_atomic = is_atomic;
        Ok(())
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
