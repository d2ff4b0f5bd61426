//! The synchronisation calls (MPI-5.0 section 12.5), and the rules on which may follow which.
//!
//! Towards a rank of this node, each works on that rank's seat. Towards any other it is a record in
//! a letter, which keeps its place among the operations.

mod active;
mod passive;

use std::sync::atomic::Ordering::Relaxed;

use super::{Peer, Window, remote};
use crate::{Result, error};
pub(super) use passive::SLOW_CALL;

/// What a program promises about an epoch, with the values of the standard ABI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assertions(i32);

impl Assertions {
    /// Nobody holds or wants a conflicting lock.
    pub(crate) const NO_CHECK: Self = Self(1 << 10);
    /// No operation follows this fence.
    pub(crate) const NO_SUCCEED: Self = Self(1 << 14);
    const KNOWN: i32 = 0b11111 << 10;

    /// The sum of some `MPI_MODE_` constants.
    #[inline]
    pub fn from_bits(bits: i32) -> Result<Self> {
        if bits & !Self::KNOWN != 0 {
            return Err(error!(
                Assert,
                "the assertion {bits:#x} is not made of the MPI_MODE_NO constants"
            ));
        }
        Ok(Self(bits))
    }

    #[inline]
    fn has(self, one: Self) -> bool {
        self.0 & one.0 != 0
    }
}

/// The epoch that this process has to one rank.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Access {
    None,
    Started,
    Shared,
    Exclusive,
    /// A lock that was asserted and not taken.
    Unchecked,
}

impl Peer {
    #[inline]
    fn access(&self) -> Access {
        use Access::*;
        [None, Started, Shared, Exclusive, Unchecked][usize::from(self.access.load(Relaxed))]
    }

    #[inline]
    fn set_access(&self, access: Access) {
        self.access.store(access as u8, Relaxed);
    }
}

/// The open epochs, apart from a fence's: that ends by itself when one of these begins.
#[derive(Default)]
pub(super) struct Epochs {
    /// How many ranks are locked one by one.
    locks: usize,
    lock_all: Option<Assertions>,
    /// The targets of `start`.
    started: Option<Vec<usize>>,
    /// The number of origins of `post`.
    posted: Option<usize>,
}

impl Epochs {
    /// Refuses `action` during an access epoch, not counting single locks if it `allows_locks`.
    #[inline]
    fn check_no_access(&self, action: &str, allows_locks: bool) -> Result<()> {
        let closer = if self.started.is_some() {
            "MPI_Win_complete"
        } else if self.lock_all.is_some() {
            "MPI_Win_unlock_all"
        } else if self.locks > 0 && !allows_locks {
            "MPI_Win_unlock"
        } else {
            return Ok(());
        };
        Err(still_open(action, closer))
    }

    fn check_not_posted(&self, action: &str) -> Result<()> {
        (self.posted).map_or(Ok(()), |_| Err(still_open(action, "MPI_Win_wait")))
    }
}

#[cold]
fn still_open(action: &str, closer: &str) -> crate::Error {
    error!(
        RmaSync,
        "cannot {action} while an epoch is open; call {closer} first"
    )
}

#[cold]
fn not_open(opener: &str) -> crate::Error {
    error!(RmaSync, "no epoch has been opened with {opener}")
}

impl Window {
    pub(super) fn check_no_epoch(&self, action: &str) -> Result<()> {
        self.0.epochs.with(|epochs| {
            epochs.check_no_access(action, false)?;
            epochs.check_not_posted(action)
        })
    }

    #[inline(always)]
    pub(super) fn is_passive(&self) -> bool {
        (self.0.epochs).with(|epochs| epochs.lock_all.is_some() || epochs.locks > 0)
    }

    /// Waits until the letters to `rank`, or to all, have been carried out.
    #[inline]
    pub(super) fn complete_letters(&self, rank: Option<usize>) -> Result<()> {
        self.0.long_put_bytes.store(0, Relaxed);
        if !self.0.uses_letters {
            return Ok(());
        }
        remote::complete(self.id(), &self.0.site, rank)
    }
}
