//! Which values go into a rank's parcel for a node, and the copies into and out of parcels.
//!
//! A parcel holds each index once, in the order of first mention. Its first edge is therefore one
//! stretch, and each further edge adds only what is new.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::super::{RecvParts, SendParts};
use super::pattern::{Accepted, IndexedSide};
use super::picks::Picks;

/// What this rank has for one node.
pub(super) struct Packing {
    pub node: usize,
    /// In bytes.
    pub len: usize,
    /// The bytes by which its parts together are longer.
    pub saved: usize,
    /// Each part that goes in it, with its elements' places in the parcel.
    pub slots: Vec<(usize, Vec<usize>)>,
    /// What is taken from each of those parts.
    picks: Vec<(usize, Picks)>,
}

impl Packing {
    /// One for each node that is sent anything. A part that is longer than its node's `longest` is
    /// left out, unless the parcel then saves at least a quarter of the bytes.
    pub fn all(
        send: &IndexedSide,
        node_of: impl Fn(usize) -> usize,
        longest: impl Fn(usize) -> usize,
    ) -> Vec<Self> {
        let mut parts_for = BTreeMap::<_, Vec<_>>::new();
        for part in 0..send.edges.len() {
            if let Some((rank, _)) = send.busy(part) {
                parts_for.entry(node_of(rank)).or_default().push(part);
            }
        }
        let len = |part: &usize| send.edges[*part].indices.len() * send.element_size;
        let packing = |(node, mut parts): (usize, Vec<usize>)| {
            let (whole, longest) = (Self::new(send, node, &parts), longest(node));
            if 3 * whole.saved >= whole.len || parts.iter().all(|part| len(part) <= longest) {
                return Some(whole);
            }
            parts.retain(|part| len(part) <= longest);
            (!parts.is_empty()).then(|| Self::new(send, node, &parts))
        };
        parts_for.into_iter().filter_map(packing).collect()
    }

    fn new(send: &IndexedSide, node: usize, parts: &[usize]) -> Self {
        let mut slot_of = FxHashMap::default();
        let (mut slots, mut picks) = (Vec::new(), Vec::new());
        for &part in parts {
            let mut fresh = Vec::new();
            let slot = |(element, &index): (usize, &i64)| {
                let next = slot_of.len();
                *slot_of.entry(index).or_insert_with(|| {
                    fresh.push(element);
                    next
                })
            };
            slots.push((
                part,
                send.edges[part]
                    .indices
                    .iter()
                    .enumerate()
                    .map(slot)
                    .collect(),
            ));
            if !fresh.is_empty() {
                picks.push((part, Picks::of(&fresh, send.element_size)));
            }
        }
        let elements: usize = parts.iter().map(|&it| send.edges[it].indices.len()).sum();
        Self {
            node,
            len: slot_of.len() * send.element_size,
            saved: (elements - slot_of.len()) * send.element_size,
            slots,
            picks,
        }
    }

    pub fn fill(&self, send: &SendParts<'_>, parcel: &mut [u8]) {
        let mut at = 0;
        for (part, picks) in &self.picks {
            let part = send.part(*part);
            if let Some(bytes) = part.as_bytes() {
                at += picks.copy(bytes, &mut parcel[at..]);
                continue;
            }
            picks.for_each_run(|run| {
                part.pack(run.start, &mut parcel[at..][..run.len()]);
                at += run.len();
            });
        }
    }
}

/// What this rank takes from the parcel that one source has for its node.
pub(super) struct Unpacking {
    pub source: usize,
    picks: Vec<(usize, Picks)>,
}

impl Unpacking {
    /// One for each source of these edges that puts any in a parcel.
    pub fn all(edges: &[Accepted], element_size: usize) -> Vec<Self> {
        let mut picks_from = BTreeMap::<_, Vec<_>>::new();
        for edge in edges.iter().filter(|edge| !edge.slots.is_empty()) {
            let picks = Picks::of(&edge.slots, element_size);
            (picks_from.entry(edge.source).or_default()).push((edge.part, picks));
        }
        let unpacking = |(source, picks)| Self { source, picks };
        picks_from.into_iter().map(unpacking).collect()
    }

    pub fn empty(&self, parcel: &[u8], recv: &RecvParts<'_>) {
        for (part, picks) in &self.picks {
            let mut part = recv.part(*part);
            if let Some(bytes) = part.as_bytes_mut() {
                picks.copy(parcel, bytes);
                continue;
            }
            let mut at = 0;
            picks.for_each_run(|run| {
                part.unpack(at, &parcel[run.clone()]);
                at += run.len();
            });
        }
    }
}
