//! The protocol of an inbox: many producers, one consumer, and who wakes whom.
//!
//! An inbox is two rings that advance together: slots, and bytes for payloads that do not fit
//! in a slot. This module moves only positions and stamps, so loom can check it as it is.
//!
//! 1. A producer reserves slots and bytes with one compare-and-swap on `tail`, fills them, and
//!    stamps each slot. The consumer watches the stamp of the next slot, and nothing else.
//! 2. To sleep, the consumer sets [`ASLEEP`] in `tail`, provided that nothing is reserved. The
//!    next reservation clears the bit and so learns, at no extra cost, that it must ring.
//! 3. A producer that finds no room may leave its bell in `waiters` and sleep. The consumer frees
//!    room and looks there every quarter of either ring, so at least once while it empties a
//!    full inbox.

use crate::sync::{AtomicU32, AtomicU64, Ordering, fence};

/// Payloads start on their own cache line.
pub(crate) const LINE: u32 = 64;

/// A spare bit of `tail`: byte positions are multiples of [`LINE`].
const ASLEEP: u64 = 1;

const WAITERS: usize = if cfg!(loom) { 1 } else { 127 };

/// A place in both rings. Each count wraps at 2^32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub slot: u32,
    pub byte: u32,
}

impl Position {
    #[inline]
    pub fn after(self, slots: u32, bytes: u32) -> Self {
        Self {
            slot: self.slot.wrapping_add(slots),
            byte: self.byte.wrapping_add(bytes),
        }
    }

    #[inline]
    fn pack(self) -> u64 {
        u64::from(self.slot) << 32 | u64::from(self.byte)
    }

    #[inline]
    fn unpack(word: u64) -> Self {
        Self {
            slot: (word >> 32) as u32,
            byte: (word & !ASLEEP) as u32,
        }
    }
}

/// Two cache lines, because processors fetch them in pairs.
#[repr(C, align(128))]
#[cfg_attr(loom, derive(Default))]
struct Apart<T>(T);

#[repr(C)]
#[cfg_attr(loom, derive(Default))]
struct Producers {
    tail: AtomicU64,
    /// An old value of `freed`, so that producers rarely take the consumer's cache line. It is
    /// shared, not private, because a private copy could lag by a whole wrap of the counts.
    known_head: AtomicU64,
    /// The consumer's wish to be sent no more than it asks for. The ring only carries it.
    is_swamped: AtomicU32,
}

#[repr(C)]
#[cfg_attr(loom, derive(Default))]
struct Waiters {
    any: AtomicU64,
    bells: [AtomicU64; WAITERS],
}

#[repr(C, align(64))]
#[cfg_attr(loom, derive(Default))]
pub(crate) struct Slot<Body> {
    /// One more than the slot's position, once the body is written.
    stamp: AtomicU32,
    pub body: Body,
}

/// The shared state. All zeros is an empty ring. Both sizes are powers of two.
#[repr(C)]
pub(crate) struct Ring<Body, const SLOTS: usize, const BYTES: u32> {
    producers: Apart<Producers>,
    head: Apart<AtomicU64>,
    /// `head`, as of its last quarter. A producer that watched `head` itself for room would take
    /// that line from the consumer at every packet.
    freed: Apart<AtomicU64>,
    waiters: Apart<Waiters>,
    slots: [Slot<Body>; SLOTS],
}

/// Room that one producer alone may fill.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reservation {
    pub start: Position,
    /// The consumer sleeps, and this producer must ring it.
    pub must_ring: bool,
}

impl<Body, const SLOTS: usize, const BYTES: u32> Ring<Body, SLOTS, BYTES> {
    /// The bits of a packed position that change once per quarter of either ring.
    const QUARTERS: u64 =
        (!((SLOTS as u32).div_ceil(4) - 1) as u64) << 32 | !(BYTES / 4 - 1) as u64;

    #[inline]
    pub fn slot(&self, position: u32) -> &Slot<Body> {
        &self.slots[position as usize % SLOTS]
    }

    #[inline]
    fn fits(end: Position, head: u64) -> bool {
        let head = Position::unpack(head);
        end.slot.wrapping_sub(head.slot) <= SLOTS as u32
            && end.byte.wrapping_sub(head.byte) <= BYTES
    }

    /// Takes consecutive room, all or none: at most three quarters of the bytes.
    #[inline(always)]
    pub fn reserve(&self, slots: u32, bytes: u32) -> Option<Reservation> {
        let Producers {
            tail, known_head, ..
        } = &self.producers.0;
        loop {
            let word = tail.load(Ordering::Relaxed);
            let start = Position::unpack(word);
            let end = start.after(slots, bytes);
            // Acquire: pairs with `has_room`, which passes on the consumer's release of the room.
            if !Self::fits(end, known_head.load(Ordering::Acquire)) {
                if self.has_room(slots, bytes) {
                    continue;
                }
                return None;
            }
            let swap =
                tail.compare_exchange(word, end.pack(), Ordering::Relaxed, Ordering::Relaxed);
            if swap.is_ok() {
                let must_ring = word & ASLEEP != 0;
                return Some(Reservation { start, must_ring });
            }
        }
    }

    /// Takes one slot, if that needs no second attempt, no new look for room and no ring.
    #[inline(always)]
    pub fn reserve_at_once(&self) -> Option<u32> {
        let Producers {
            tail, known_head, ..
        } = &self.producers.0;
        let word = tail.load(Ordering::Relaxed);
        let slot = Position::unpack(word).slot;
        // Acquire: as in `reserve`.
        let head = Position::unpack(known_head.load(Ordering::Acquire));
        if word & ASLEEP != 0 || slot.wrapping_sub(head.slot) >= SLOTS as u32 {
            return None;
        }
        let end = word.wrapping_add(Position::default().after(1, 0).pack());
        let swap = tail.compare_exchange(word, end, Ordering::Relaxed, Ordering::Relaxed);
        swap.is_ok().then_some(slot)
    }

    #[inline(always)]
    pub fn is_swamped(&self) -> bool {
        self.producers.0.is_swamped.load(Ordering::Relaxed) != 0
    }

    pub fn set_swamped(&self, is_swamped: bool) {
        (self.producers.0.is_swamped).store(is_swamped.into(), Ordering::Relaxed);
    }

    #[inline(never)]
    fn has_room(&self, slots: u32, bytes: u32) -> bool {
        let Producers {
            tail, known_head, ..
        } = &self.producers.0;
        // Acquire: pairs with `release`. Reading it first keeps it from being ahead of `tail`.
        let head = self.freed.0.load(Ordering::Acquire);
        let end = Position::unpack(tail.load(Ordering::Relaxed)).after(slots, bytes);
        let fits = Self::fits(end, head);
        if fits {
            known_head.store(head, Ordering::Release);
        }
        fits
    }

    /// Hands a filled slot to the consumer.
    #[inline]
    pub fn commit(&self, position: u32) {
        // Release: pairs with `is_committed`.
        let stamp = &self.slot(position).stamp;
        stamp.store(position.wrapping_add(1), Ordering::Release);
    }

    /// Asks to be rung when room is freed, and then [`Ring::reserve`] must be tried once more.
    /// False if too many producers wait already.
    pub fn request_ring(&self, bell: u64) -> bool {
        let Waiters { any, bells } = &self.waiters.0;
        let listed = bells.iter().any(|place| {
            let swap = place.compare_exchange(0, bell, Ordering::Relaxed, Ordering::Relaxed);
            swap.is_ok() || swap == Err(bell)
        });
        any.swap(1, Ordering::AcqRel);
        // Pairs with the fence in `ring_waiters`: we see the new head, or it sees `any`.
        fence(Ordering::SeqCst);
        listed
    }

    /// Consumer: whether the slot at `head` can be read.
    #[inline]
    pub fn is_committed(&self, head: Position) -> bool {
        self.slot(head.slot).stamp.load(Ordering::Acquire) == head.slot.wrapping_add(1)
    }

    /// Whether the consumer had something to read a moment ago. Anybody may ask.
    #[inline]
    pub fn seems_readable(&self) -> bool {
        self.is_committed(Position::unpack(self.head.0.load(Ordering::Relaxed)))
    }

    /// Consumer: gives back the room from `old` to `new`.
    #[inline]
    pub fn release(&self, old: Position, new: Position, ring: impl FnMut(u64)) {
        self.head.0.store(new.pack(), Ordering::Release);
        if (old.pack() ^ new.pack()) & Self::QUARTERS != 0 {
            self.freed.0.store(new.pack(), Ordering::Release);
            self.ring_waiters(ring);
        }
    }

    #[inline(never)]
    fn ring_waiters(&self, mut ring: impl FnMut(u64)) {
        let Waiters { any, bells } = &self.waiters.0;
        fence(Ordering::SeqCst);
        if any.load(Ordering::Relaxed) == 0 {
            return;
        }
        any.swap(0, Ordering::AcqRel);
        for place in bells {
            if place.load(Ordering::Relaxed) != 0 {
                ring(place.swap(0, Ordering::Relaxed));
            }
        }
    }

    /// Consumer: the end of what is reserved, as of after all earlier reads.
    pub fn tail(&self) -> Position {
        fence(Ordering::SeqCst);
        Position::unpack(self.producers.0.tail.load(Ordering::Relaxed))
    }

    /// Consumer: asks the next producer to ring. False if one has already reserved room.
    pub fn announce_sleep(&self, head: Position) -> bool {
        let asleep = head.pack() | ASLEEP;
        let tail = &self.producers.0.tail;
        let swap = tail.compare_exchange(head.pack(), asleep, Ordering::Relaxed, Ordering::Relaxed);
        swap.is_ok() || swap == Err(asleep)
    }

    /// Consumer: spares the next producer a needless ring.
    pub fn announce_waking(&self) {
        self.producers.0.tail.fetch_and(!ASLEEP, Ordering::Relaxed);
    }
}

#[cfg(all(test, loom))]
#[path = "ring_models.rs"]
mod models;
