//! One inbox per rank, which all its peers write. Memory grows with ranks, not their square.
//!
//! ```text
//! segment   | owner | tail | head | freed | waiters | 512 slots | 1 MiB of payload | shuttles |
//! slot      | stamp 4 | length 2 | kind 2 | context 8 | source 4 | tag 4 | payload 40 |
//! ```
//!
//! A packet of up to 40 bytes is one cache line. A longer payload lies in the byte ring, where
//! it may run past the end instead of wrapping, or else in one of the `shuttles`.
//! A sender keeps nothing of a packet, so a
//! receiver that stalls holds up only the traffic addressed to it.

mod outlet;
mod ring;
mod shuttles;

use std::cell::UnsafeCell;
use std::io;
use std::slice;

use crate::address::Address;
use crate::doorbell::{Bell, Doorbell};
use crate::segment::Segment;
use crate::sync::{AtomicU64, Ordering};
pub use outlet::Outlet;
use ring::{LINE, Position, Ring};
use shuttles::{Berths, Harbour, Waybill};

/// The longest payload that shares a cache line with its header.
pub const INLINE_BYTES: usize = 40;

/// The most that one [`Outlet::write`] takes.
pub const MAX_BURST_BYTES: usize = 64 << 10;

/// A burst is cut into packets of this size, so that the receiver copies one out while the
/// sender copies the next one in.
const MAX_PACKET_BYTES: usize = 16 << 10;
const SLOTS: usize = 512;
/// More than an L2 cache keeps, so that a sender need not take each line back from the receiver.
const RING_BYTES: u32 = 1 << 20;

/// What a packet says besides its payload. The meaning is the caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// What sort of packet this is.
    pub kind: u8,
    /// Whom in the receiving process it concerns.
    pub context: u64,
    /// The sender's rank in that context.
    pub source: u32,
    /// The message's tag.
    pub tag: i32,
}

/// The number of a packet in its inbox, known to both ends.
pub type Ticket = u32;

/// A packet, read in place.
#[derive(Debug)]
pub struct Packet<'a> {
    /// The header of the burst that it belongs to.
    pub header: Header,
    /// Its number.
    pub ticket: Ticket,
    /// Whether the next packet continues the same burst.
    pub continues: bool,
    /// Its part of the burst.
    pub payload: &'a [u8],
}

#[repr(C, packed(4))]
struct Body {
    length: u16,
    kind: u8,
    flags: u8,
    context: u64,
    source: u32,
    tag: i32,
    inline: [u8; INLINE_BYTES],
}

const CONTINUES: u8 = 1;
/// Only a packet that is too long to be inline has it.
const IN_SHUTTLE: u8 = 2;

/// Lets a peer prove that a pid is the owner's, by finding [`Inbox::witness`] there.
#[repr(C)]
struct Owner {
    witness_address: AtomicU64,
}

#[repr(C, align(4096))]
struct Payloads(UnsafeCell<[u8; RING_BYTES as usize + MAX_PACKET_BYTES]>);

#[repr(C)]
struct Layout {
    owner: Owner,
    ring: Ring<UnsafeCell<Body>, SLOTS, RING_BYTES>,
    payloads: Payloads,
    harbour: Harbour,
}

#[cfg(not(loom))]
const _: () = assert!(size_of::<ring::Slot<Body>>() == LINE as usize);
const _: () = assert!(MAX_BURST_BYTES <= RING_BYTES as usize / 2);

impl Layout {
    /// # Safety
    /// The segment is at least as long as a `Layout`.
    #[inline]
    unsafe fn of(segment: &Segment) -> &Self {
        // SAFETY: the mapping is long enough and page-aligned, any bytes are a valid `Layout`,
        // and every field is an atomic or a cell.
        unsafe { &*segment.as_ptr().cast() }
    }

    /// Where the payload of the packet at `position` lies, valid for `length` bytes up to
    /// [`MAX_PACKET_BYTES`].
    #[inline]
    fn payload(&self, position: Position, length: usize) -> *mut u8 {
        if length <= INLINE_BYTES {
            let body = self.ring.slot(position.slot).body.get().cast::<u8>();
            body.wrapping_add(std::mem::offset_of!(Body, inline))
        } else {
            let start = self.payloads.0.get().cast::<u8>();
            start.wrapping_add((position.byte % RING_BYTES) as usize)
        }
    }
}

/// How much of the byte ring a payload takes.
#[inline]
fn ring_bytes(length: usize) -> u32 {
    if length <= INLINE_BYTES {
        0
    } else {
        (length as u32).next_multiple_of(LINE)
    }
}

/// Tells a thread that does not hold the [`Inbox`] whether it is worth taking.
#[derive(Debug)]
pub struct Lookout(*const Layout);

// SAFETY: it only loads atomics.
unsafe impl Send for Lookout {}
// SAFETY: as above.
unsafe impl Sync for Lookout {}

impl Lookout {
    /// Whether the inbox had a packet a moment ago.
    #[inline]
    pub fn sees_packet(&self) -> bool {
        // SAFETY: by the contract of `Inbox::lookout` the segment is still mapped.
        unsafe { (*self.0).ring.seems_readable() }
    }
}

/// The receiving end.
#[derive(Debug)]
pub struct Inbox {
    segment: Segment,
    head: Position,
    berths: Berths,
    /// The complement of the nonce, in private memory. In another PID namespace the owner's pid may
    /// be that of a peer, which has the inbox and the nonce itself too.
    witness: Box<u64>,
}

impl Inbox {
    /// Makes an empty inbox.
    pub fn new() -> io::Result<Self> {
        let segment = crate::with_descriptor(|| Segment::create(size_of::<Layout>()))?;
        // SAFETY: it has just been made that long.
        let harbour = unsafe { &Layout::of(&segment).harbour };
        let inbox = Self {
            berths: Berths::new(segment.address().nonce, harbour),
            witness: Box::new(!segment.address().nonce),
            segment,
            head: Position::default(),
        };
        let owner = &inbox.layout().owner;
        let address = (&raw const *inbox.witness).expose_provenance() as u64;
        owner.witness_address.store(address, Ordering::Relaxed);
        Ok(inbox)
    }

    #[inline]
    fn layout(&self) -> &Layout {
        // SAFETY: `new` made the segment that long.
        unsafe { Layout::of(&self.segment) }
    }

    /// What a peer needs for [`Outlet::open`].
    pub fn address(&self) -> Address {
        self.segment.address()
    }

    /// Replies to a peer that [asked](Doorbell::ask) for this inbox.
    pub fn offer(&self, doorbell: &Doorbell, asker: Bell) -> io::Result<()> {
        self.segment.offer(doorbell, asker)
    }

    /// Whether [`Inbox::peek`] has a packet.
    #[inline]
    pub fn has_packet(&self) -> bool {
        self.layout().ring.is_committed(self.head)
    }

    /// The oldest packet, which stays in the inbox.
    #[inline(always)]
    pub fn peek(&self) -> Option<Packet<'_>> {
        if !self.has_packet() {
            return None;
        }
        let layout = self.layout();
        // SAFETY: the slot is committed, so no producer writes it or its payload until `pop`,
        // which the borrow of `self` holds off.
        let body = unsafe { &*layout.ring.slot(self.head.slot).body.get() };
        let length = usize::from(body.length).min(MAX_PACKET_BYTES);
        let payload = match length > INLINE_BYTES && body.flags & IN_SHUTTLE != 0 {
            true => self.berths.payload(Waybill::of(body)),
            false => layout.payload(self.head, length),
        };
        Some(Packet {
            header: Header {
                kind: body.kind,
                context: body.context,
                source: body.source,
                tag: body.tag,
            },
            ticket: self.head.slot,
            continues: body.flags & CONTINUES != 0,
            // SAFETY: as above, and the length is within what `payload` allows.
            payload: unsafe { slice::from_raw_parts(payload, length) },
        })
    }

    /// Removes the oldest packet, and wakes senders that wait for room.
    #[inline(always)]
    pub fn pop(&mut self, doorbell: &Doorbell) {
        let Some(packet) = self.peek() else { return };
        self.pop_known(packet.payload.len(), doorbell);
    }

    /// Shows `take` the oldest packet, and removes it unless the answer is `None`.
    #[inline(always)]
    pub fn pop_if<R>(
        &mut self,
        doorbell: &Doorbell,
        take: impl FnOnce(Packet<'_>) -> Option<R>,
    ) -> Option<R> {
        let packet = self.peek()?;
        let length = packet.payload.len();
        let taken = take(packet)?;
        self.pop_known(length, doorbell);
        Some(taken)
    }

    #[inline(always)]
    fn pop_known(&mut self, length: usize, doorbell: &Doorbell) {
        // SAFETY: as in `peek`, which has just given this packet.
        let body = unsafe { &*self.layout().ring.slot(self.head.slot).body.get() };
        if length > INLINE_BYTES && body.flags == IN_SHUTTLE {
            self.berths.moor(Waybill::of(body));
        }
        let next = self.head.after(1, ring_bytes(length));
        self.layout().ring.release(self.head, next, |bell| {
            doorbell.ring(Bell::from_bits(bell));
        });
        self.head = next;
    }

    /// The ticket after that of the last packet which a sender has so much as begun.
    pub fn end(&self) -> Ticket {
        self.layout().ring.tail().slot
    }

    /// The ticket of the next packet to be removed.
    #[inline]
    pub fn front(&self) -> Ticket {
        self.head.slot
    }

    /// Lets other threads watch for packets.
    ///
    /// # Safety
    /// The inbox outlives every use of the result.
    pub unsafe fn lookout(&self) -> Lookout {
        Lookout(self.layout())
    }

    /// Whether all packets before `ticket` have been removed.
    pub fn has_passed(&self, ticket: Ticket) -> bool {
        self.head.slot.wrapping_sub(ticket).cast_signed() >= 0
    }

    /// Sets what senders see in [`Outlet::is_swamped`].
    pub fn set_swamped(&self, is_swamped: bool) {
        self.layout().ring.set_swamped(is_swamped);
    }

    /// Has the next sender ring the doorbell. False, and no ring comes, if a packet is on its way.
    pub fn announce_sleep(&self) -> bool {
        self.layout().ring.announce_sleep(self.head)
    }

    /// Takes [`Inbox::announce_sleep`] back.
    pub fn announce_waking(&self) {
        self.layout().ring.announce_waking();
    }
}

#[cfg(all(test, not(loom)))]
mod tests;
