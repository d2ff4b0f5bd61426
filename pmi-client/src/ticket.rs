//! What a rank holds of the barriers that it is in.

use std::collections::BTreeMap;
use std::sync::Mutex;

use muster_pmi_wire::RankSet;

use crate::link::BarrierSlot;

/// A barrier that this rank has entered. Dropping the ticket does not take the rank out of it.
#[derive(Debug)]
#[must_use]
pub struct Ticket(pub(crate) BarrierSlot);

impl Ticket {
    /// Once a [numbered barrier](crate::Client::start_numbered_barrier) is over: a number that all its
    /// members have got, and that they get for no other. Only Muster's server gives one, and only
    /// to members that share a node.
    pub fn round(&self) -> Option<u64> {
        self.0.get().copied()?.ok()?
    }
}

/// Fences that timed out here, and that another server still counts this rank in.
#[derive(Debug, Default)]
pub(crate) struct Unfinished(pub(crate) Mutex<BTreeMap<RankSet, Ticket>>);
