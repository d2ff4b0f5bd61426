//! What ranks say of their parcels when a plan is made.

use crate::collective::words::{Words, as_words};

/// What one rank has for one node, which may be its own.
#[derive(Clone, Debug)]
pub(crate) struct Parcel {
    pub node: usize,
    pub len: usize,
    /// By how much it may grow, if it is elastic.
    pub spare: usize,
    /// Given to the parcel's readers when the relay opens.
    pub label: Vec<u64>,
}

/// One rank's part in an exchange.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wishes {
    /// At most one for each node, and some rank there must read it.
    pub parcels: Vec<Parcel>,
    /// The ranks whose parcels for this node it reads.
    pub sources: Vec<usize>,
}

/// A parcel as its target node learns of it.
#[derive(Clone)]
pub(super) struct Item {
    pub source: usize,
    pub len: usize,
    pub spare: usize,
    pub label: Vec<u64>,
}

as_words! {
    Parcel { node, len, spare, label }
    Wishes { parcels, sources }
    Item { source, len, spare, label }
}
