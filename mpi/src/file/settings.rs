//! A file's view, hints and atomicity, which its ranks change together.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use super::crew::Turn;
use super::hints::{Choice, Hints, Switch};
use super::{Datarep, File, Mode, View, not_negative};
use crate::{Datatype, Info, Result, error, lock, memory_kinds};

/// What only collective calls change. All but the view is the same on every rank.
#[derive(Clone)]
pub(super) struct Settings {
    pub view: Arc<View>,
    pub hints: Hints,
    pub is_atomic: bool,
    /// Whether the file system keeps nodes consistent only under locks.
    pub needs_locks: bool,
    /// Whether a write may put back the bytes between its pieces. Then every write takes a lock.
    pub sieves_writes: bool,
}

impl File {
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
    pub(super) fn configure(
        &self,
        turn: &Turn,
        view: Result<Arc<View>>,
        info: &Info,
    ) -> Result<()> {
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
}
