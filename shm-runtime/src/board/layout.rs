//! What a board's segment holds. All zeros is its initial state.
//!
//! ```text
//! | a seat for each rank, then for each node of the tree | sleepers | briefs | staging for each seat | shuttles |
//!
//! seat:  | progress | arrivals | note 0 | ... | note 15 |     128 bytes each
//! note:  | stamp, total, 48 bytes of payload | 64 more |             two cache lines
//! ```
//!
//! A post that is too long for a brief says in its note where it lies.
//! Fields with different writers are 128 bytes apart, because processors fetch lines in pairs.

use std::cell::UnsafeCell;
use std::ops::Range;

use crate::sync::{AtomicU32, AtomicU64};

/// The posts that a seat holds before it reuses a note.
pub(super) const NOTES: usize = if cfg!(loom) { 2 } else { 16 };
/// The longest post that fits a note.
pub(super) const NOTE_LEN: usize = 112;
/// The most longer posts that a seat holds.
pub(super) const STAGES: usize = NOTES;
/// The longest post.
pub(super) const STAGE_LEN: usize = if cfg!(loom) { 256 } else { 128 << 10 };
/// The longest post that lies beside those of the other seats, so that reading all takes few pages.
pub(super) const BRIEF_LEN: usize = if cfg!(loom) { 120 } else { 512 };
/// The buffers that two ranks hand back and forth.
pub(super) const SHUTTLES: usize = if cfg!(loom) { 2 } else { 8 };
/// The most seats that meet at one node of the tree, or that every rank reads. A power of two, so
/// that reducing node by node keeps the order of the binomial tree.
pub(super) const FAN_IN: usize = if cfg!(loom) { 2 } else { 8 };

/// See [`Room::Spare`].
pub(super) const SPARES: usize = 2;

/// Where a long post lies, which its note says in one byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    /// The stage of its round.
    Stage,
    /// One of two stages that a crowded board has to spare. Where every round is a meeting, two
    /// are enough, and more would leave the cache.
    Spare,
    Shuttle(u8),
}

impl Room {
    #[inline]
    pub(super) fn to_byte(self) -> u8 {
        match self {
            Self::Stage => 0,
            Self::Spare => 1,
            Self::Shuttle(number) => number + 2,
        }
    }

    #[inline]
    pub(super) fn from_byte(byte: u8) -> Self {
        match byte {
            0 => Self::Stage,
            1 => Self::Spare,
            _ => Self::Shuttle(byte - 2),
        }
    }
}

/// Bytes that one process writes and others then read.
#[repr(C, align(16))]
pub(super) struct Payload<const LEN: usize> {
    bytes: UnsafeCell<[u8; LEN]>,
    #[cfg(loom)]
    accesses: loom::cell::UnsafeCell<()>,
}

// SAFETY: the bytes are reached only through unsafe methods, whose callers rule out races.
unsafe impl<const LEN: usize> Sync for Payload<LEN> {}

impl<const LEN: usize> Payload<LEN> {
    /// # Safety
    /// Nobody writes the payload while the result lives.
    #[inline]
    pub(super) unsafe fn read(&self, part: Range<usize>) -> &[u8] {
        #[cfg(loom)]
        self.accesses.with(|_| ());
        // SAFETY: the caller rules out writers.
        let bytes = unsafe { &*self.bytes.get() };
        &bytes[part]
    }

    /// # Safety
    /// Nobody else uses the payload during the call.
    #[inline]
    pub(super) unsafe fn write(&self, part: Range<usize>) -> *mut [u8] {
        #[cfg(loom)]
        self.accesses.with_mut(|_| ());
        // SAFETY: the caller rules out other users.
        let bytes = unsafe { &mut *self.bytes.get() };
        &raw mut bytes[part]
    }
}

#[repr(C, align(128))]
#[cfg_attr(loom, derive(Default))]
pub(super) struct Note {
    /// One more than the round of the post.
    pub stamp: AtomicU64,
    /// The length that the poster gave to the whole collective.
    pub total: AtomicU64,
    pub payload: Payload<NOTE_LEN>,
}

#[repr(C, align(128))]
#[cfg_attr(loom, derive(Default))]
pub(super) struct Progress {
    /// The rounds of which this rank will read nothing more.
    pub done: AtomicU64,
    /// How many ranks may be asleep until this seat changes.
    pub watchers: AtomicU32,
    /// On a crowded board: one more than the last round in which this rank has had to wait.
    pub waits_in: AtomicU64,
}

#[repr(C)]
#[cfg_attr(loom, derive(Default))]
pub(super) struct Seat {
    pub(crate) progress: Progress,
    /// At a node of the tree: how many of its children have posted.
    pub(crate) arrivals: AtomicU32,
    pub(crate) notes: [Note; NOTES],
}

#[repr(C)]
#[cfg_attr(loom, derive(Default))]
pub(super) struct Sleeper {
    pub bell: AtomicU64,
    /// One more than the seat that this rank watches, or 0.
    pub watching: AtomicU64,
    /// On a crowded board: one more than the CPU on which this rank last waited, or 0.
    pub cpu: AtomicU32,
}

pub(super) type Staging = [Payload<STAGE_LEN>; STAGES];

#[cfg(not(loom))]
const _: () = assert!(size_of::<Note>() == 128 && size_of::<Seat>() == (2 + NOTES) * 128);

/// The seats of the ranks, and of each level of the tree until one is narrow enough to read.
fn seat_count(ranks: usize) -> usize {
    let above = |&width: &usize| (width > FAN_IN).then(|| width.div_ceil(FAN_IN));
    std::iter::successors(Some(ranks), above).sum()
}

/// The parts of a segment. The references end with the table, and never leave it as `'static`.
#[cfg_attr(loom, derive(Clone))]
pub(super) struct Table {
    seats: &'static [Seat],
    sleepers: &'static [Sleeper],
    /// By stage, then by seat.
    briefs: &'static [Payload<BRIEF_LEN>],
    staging: &'static [Staging],
    #[cfg(not(loom))]
    segment: crate::Segment,
}

impl Table {
    #[inline]
    pub(super) fn seat(&self, seat: usize) -> &Seat {
        &self.seats[seat]
    }

    /// One for each rank.
    #[inline]
    pub(super) fn sleepers(&self) -> &[Sleeper] {
        self.sleepers
    }

    #[inline]
    pub(super) fn brief(&self, seat: usize, stage: usize) -> &Payload<BRIEF_LEN> {
        &self.briefs[stage * self.seats.len() + seat]
    }

    #[inline]
    pub(super) fn shuttle(&self, number: u8) -> &Payload<STAGE_LEN> {
        &self.staging[self.seats.len()][usize::from(number)]
    }

    #[inline]
    pub(super) fn staging(&self, seat: usize) -> &Staging {
        &self.staging[seat]
    }
}

#[cfg(not(loom))]
impl Table {
    fn staging_offset(ranks: usize) -> usize {
        Self::briefs_offset(ranks) + STAGES * seat_count(ranks) * BRIEF_LEN
    }

    fn briefs_offset(ranks: usize) -> usize {
        let used = seat_count(ranks) * size_of::<Seat>() + ranks * size_of::<Sleeper>();
        used.next_multiple_of(4096)
    }

    pub(super) fn len(ranks: usize) -> usize {
        Self::staging_offset(ranks) + (seat_count(ranks) + 1) * size_of::<Staging>()
    }

    /// # Safety
    /// The segment began as zeros, and is used only as a table for this many ranks.
    pub(super) unsafe fn new(segment: crate::Segment, ranks: usize) -> Option<Self> {
        use std::slice::from_raw_parts;

        if segment.len() < Self::len(ranks) {
            return None;
        }
        let (base, seats) = (segment.as_ptr(), seat_count(ranks));
        // SAFETY: the four parts lie apart within the mapping, which is page-aligned and lives as
        // long as the table. Any bits are valid in them, and all that changes is in a cell.
        Some(unsafe {
            Self {
                seats: from_raw_parts(base.cast(), seats),
                sleepers: from_raw_parts(base.add(seats * size_of::<Seat>()).cast(), ranks),
                briefs: from_raw_parts(base.add(Self::briefs_offset(ranks)).cast(), STAGES * seats),
                staging: from_raw_parts(base.add(Self::staging_offset(ranks)).cast(), seats + 1),
                segment,
            }
        })
    }

    pub(super) fn segment_mut(&mut self) -> &mut crate::Segment {
        &mut self.segment
    }
}

#[cfg(loom)]
impl<const LEN: usize> Default for Payload<LEN> {
    fn default() -> Self {
        Self {
            bytes: UnsafeCell::new([0; LEN]),
            accesses: loom::cell::UnsafeCell::new(()),
        }
    }
}

#[cfg(all(test, loom))]
impl Table {
    /// Runs `body` with a table on the heap, for loom's atomics cannot be made from zeros.
    ///
    /// # Safety
    /// No copy of the table outlives the call.
    pub(super) unsafe fn modelled(ranks: usize, body: impl FnOnce(Self)) {
        fn many<T: Default>(count: usize) -> Vec<T> {
            (0..count).map(|_| T::default()).collect()
        }
        let seats = seat_count(ranks);
        let briefs = many(STAGES * seats);
        let (seats, sleepers, staging) = (many(seats), many(ranks), many(seats + 1));
        // SAFETY: the vectors outlive the call, and so every copy of the table.
        body(unsafe {
            Self {
                seats: &*std::ptr::from_ref(seats.as_slice()),
                sleepers: &*std::ptr::from_ref(sleepers.as_slice()),
                briefs: &*std::ptr::from_ref(briefs.as_slice()),
                staging: &*std::ptr::from_ref(staging.as_slice()),
            }
        });
    }
}
