//! Requests and messages by handle.
//!
//! These are made and ended by every nonblocking call, and each has one owner. So they lie in one
//! vector, whose empty slots are linked in a list: once it has grown, nothing is allocated.

use muster::{Communicator, Result};

use crate::c::{MPI_Comm, MPI_File};
use crate::handle::{Handle, Kind};

/// The communicator whose handler takes the errors of a request or message.
#[derive(Clone)]
pub enum Origin {
    /// A handle costs nothing to keep. It is null if there is no communicator.
    Handle(MPI_Comm),
    /// The program has freed the handle since.
    Freed(Communicator),
    /// A file takes them instead.
    File(MPI_File),
    /// A handler has had the error already.
    Raised,
}

impl Origin {
    pub const NONE: Self = Self::Handle(MPI_Comm::NULL);
}

pub struct Slab<K, T> {
    slots: Vec<Slot<K, T>>,
    /// The first empty slot; out of bounds if there is none.
    vacant: u32,
}

struct Slot<K, T> {
    /// The handle of the entry, or of the next one if there is none.
    handle: Handle<K>,
    next_vacant: u32,
    entry: Option<(T, Origin)>,
}

impl<K: Kind, T> Slab<K, T> {
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            vacant: 0,
        }
    }

    /// Makes sure that there is room for one more.
    #[inline(always)]
    fn vacant_slot(&mut self) -> Result<&mut Slot<K, T>> {
        if self.vacant as usize >= self.slots.len() {
            self.grow()?;
        }
        Ok(&mut self.slots[self.vacant as usize])
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        self.slots.push(Slot {
            handle: Handle::first_at(self.slots.len())?,
            next_vacant: self.slots.len() as u32 + 1,
            entry: None,
        });
        Ok(())
    }

    #[inline(always)]
    pub fn insert(&mut self, value: T, origin: Origin) -> Result<Handle<K>> {
        let slot = match self.vacant_slot() {
            Ok(slot) => slot,
            Err(error) => {
                // Dropping a copy keeps the value itself in registers on the usual path. Moving it
                // there from the stack would stall on the stores that have just made it.
                drop(std::hint::black_box((value, origin)));
                return Err(error);
            }
        };
        // The slot is empty, which the compiler cannot know.
        std::mem::forget(slot.entry.replace((value, origin)));
        let handle = slot.handle;
        self.vacant = slot.next_vacant;
        Ok(handle)
    }

    /// Inserts what `make` gives, which is not asked if the slab would have to grow.
    #[inline(always)]
    pub fn insert_at_once(
        &mut self,
        make: impl FnOnce() -> Option<(T, Origin)>,
    ) -> Option<Handle<K>> {
        let slot = self.slots.get_mut(self.vacant as usize)?;
        std::mem::forget(slot.entry.replace(make()?));
        self.vacant = slot.next_vacant;
        Some(slot.handle)
    }

    #[inline(always)]
    pub fn get(&mut self, handle: Handle<K>) -> Result<&mut (T, Origin)> {
        let slot = (self.slots.get_mut(handle.index())).filter(|slot| slot.handle == handle);
        let entry = slot.and_then(|slot| slot.entry.as_mut());
        entry.ok_or_else(|| handle.invalid())
    }

    /// Ends the handle if `empty` empties its entry, which it can do without moving it.
    #[inline(always)]
    pub fn remove_if(
        &mut self,
        handle: Handle<K>,
        empty: impl FnOnce(&mut Option<(T, Origin)>),
    ) -> bool {
        let Some(slot) = self.slots.get_mut(handle.index()) else {
            return false;
        };
        if slot.handle != handle || slot.entry.is_none() {
            return false;
        }
        empty(&mut slot.entry);
        if slot.entry.is_some() {
            return false;
        }
        slot.handle = handle.successor();
        slot.next_vacant = std::mem::replace(&mut self.vacant, handle.index() as u32);
        true
    }

    pub fn remove(&mut self, handle: Handle<K>) -> Result<(T, Origin)> {
        let mut removed = None;
        self.remove_if(handle, |entry| removed = entry.take());
        removed.ok_or_else(|| handle.invalid())
    }

    /// Lets the entries of a communicator keep it, because its handle is about to end.
    pub fn keep_origin(&mut self, handle: MPI_Comm, comm: &Communicator) {
        for (_, origin) in self.slots.iter_mut().filter_map(|slot| slot.entry.as_mut()) {
            if matches!(origin, Origin::Handle(own) if *own == handle) {
                *origin = Origin::Freed(comm.clone());
            }
        }
    }
}
