//! The sending end of a peer's inbox.

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::OwnedFd;
use std::slice;

use super::ring::Position;
use super::shuttles::Waybill;
use super::{Body, CONTINUES, IN_SHUTTLE, Inbox};
use super::{Header, INLINE_BYTES, Layout, MAX_BURST_BYTES, MAX_PACKET_BYTES, Ticket, ring_bytes};
use crate::address::Address;
use crate::doorbell::{Bell, Doorbell};
use crate::remote_memory;
use crate::segment::Segment;
use crate::sync::Ordering;
use crate::{Copier, copy, copy_short};

/// A shorter burst is not worth a shuttle.
const SHORTEST_SHUTTLED: usize = 4 << 10;

/// A mapping of a peer's inbox.
#[derive(Debug)]
pub struct Outlet {
    segment: ManuallyDrop<Segment>,
    /// Whether a shuttle there is this process's; tried on first need. The mapping then stays.
    has_shuttle: Cell<Option<bool>>,
    /// Whether the peer's private memory can be read; tried on first need.
    readable: Option<bool>,
    copier: Cell<Copier>,
}

impl Drop for Outlet {
    fn drop(&mut self) {
        if self.has_shuttle.get() != Some(true) {
            // SAFETY: this is its last use.
            unsafe { ManuallyDrop::drop(&mut self.segment) };
        }
    }
}

impl Outlet {
    /// Maps the inbox through `/proc`. If that is refused, [ask](Doorbell::ask) its owner.
    pub fn open(address: &Address) -> io::Result<Self> {
        Self::new(crate::with_descriptor(|| Segment::open(address))?)
    }

    /// Maps the inbox that its owner has [offered](crate::Caller::Offers).
    pub fn from_offer(descriptor: OwnedFd, address: &Address) -> io::Result<Self> {
        Self::new(Segment::from_descriptor(descriptor, address)?)
    }

    fn new(segment: Segment) -> io::Result<Self> {
        if segment.len() != size_of::<Layout>() {
            let cause = "its inbox was made by another version of the library";
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        Ok(Self {
            segment: ManuallyDrop::new(segment),
            has_shuttle: Cell::new(None),
            readable: None,
            copier: Cell::default(),
        })
    }

    #[inline]
    fn layout(&self) -> &Layout {
        // SAFETY: `new` checked the length.
        unsafe { Layout::of(&self.segment) }
    }

    /// Writes a burst of `length` bytes as consecutive packets, or nothing if there is no room.
    /// `fill` is given each piece with its offset. Returns the first packet's ticket.
    ///
    /// # Panics
    /// If `length` is above [`MAX_BURST_BYTES`].
    #[inline(always)]
    pub fn write(
        &self,
        doorbell: &Doorbell,
        header: Header,
        length: usize,
        fill: impl FnMut(usize, &mut [u8]),
    ) -> Option<Ticket> {
        if length > INLINE_BYTES {
            return self.write_pieces(doorbell, header, length, fill);
        }
        let ring = &self.layout().ring;
        let reservation = ring.reserve(1, 0)?;
        let start = reservation.start;
        // SAFETY: the slot is reserved, and the payload fits in it.
        unsafe { self.write_packet(start, header, 0..length, false, fill) };
        self.claim_slot_after(start.slot);
        if reservation.must_ring {
            doorbell.ring(self.bell());
        }
        Some(start.slot)
    }

    /// Like [`Outlet::write`] for up to [`INLINE_BYTES`], with no call. It also writes nothing if
    /// anything else is unusual, such as an owner that sleeps.
    #[inline(always)]
    pub fn write_at_once(&self, header: Header, bytes: &[u8]) -> Option<Ticket> {
        if bytes.len() > INLINE_BYTES {
            return None;
        }
        let slot = self.layout().ring.reserve_at_once()?;
        // SAFETY: the slot is reserved, and the payload fits in it.
        unsafe {
            self.write_packet(
                Position { slot, byte: 0 },
                header,
                0..bytes.len(),
                false,
                #[inline(always)]
                |_, piece| copy_short(bytes, piece),
            );
        }
        self.claim_slot_after(slot);
        Some(slot)
    }

    /// A reservation waits for the stores to the last slot. With later slots owned early, a stream
    /// of messages does not wait for a cache miss each time.
    #[inline(always)]
    fn claim_slot_after(&self, slot: u32) {
        prefetch_for_write(self.layout().ring.slot(slot.wrapping_add(4)));
    }

    /// Whether the owner has [asked](super::Inbox::set_swamped) its senders to hold data back.
    #[inline(always)]
    pub fn is_swamped(&self) -> bool {
        self.layout().ring.is_swamped()
    }

    /// Like [`Outlet::write`], and quicker for long data that lies in one piece.
    #[inline(never)]
    pub fn write_bytes(&self, doorbell: &Doorbell, header: Header, bytes: &[u8]) -> Option<Ticket> {
        let mut copier = self.copier.get();
        let fill =
            |offset: usize, piece: &mut [u8]| copier.copy(&bytes[offset..][..piece.len()], piece);
        let ticket = self.write(doorbell, header, bytes.len(), fill);
        self.copier.set(copier);
        ticket
    }

    /// Like [`Outlet::write_bytes`], and quicker still in reply to a burst. `own` is the inbox of
    /// this process, and the same in every call.
    #[inline(never)]
    pub fn write_in_turn(
        &self,
        (own, doorbell): (&Inbox, &Doorbell),
        header: Header,
        bytes: &[u8],
    ) -> Option<Ticket> {
        let Some(waybill) = self.shuttle_for(own, bytes.len()) else {
            return self.write_bytes(doorbell, header, bytes);
        };
        let mut start = std::ptr::null_mut();
        self.write_burst(doorbell, bytes.len(), |position, part, continues| {
            if part.start == 0 {
                start = own.berths.cast_off(waybill);
            }
            let mut waybill = waybill;
            waybill.piece = (part.start / MAX_PACKET_BYTES) as u8;
            // SAFETY: the shuttle has room for a burst, and its receiver does not read this part
            // before the commit. The slot is reserved.
            unsafe {
                copy(
                    bytes[part.clone()].as_ptr(),
                    start.add(part.start),
                    part.len(),
                );
                waybill.attach(&mut *self.body(position));
                self.commit(
                    position,
                    header,
                    part.len(),
                    (u8::from(continues) * CONTINUES) | IN_SHUTTLE,
                );
            }
        })
    }

    fn shuttle_for(&self, own: &Inbox, length: usize) -> Option<Waybill> {
        let ends_inline = (1..=INLINE_BYTES).contains(&(length % MAX_PACKET_BYTES));
        if length < SHORTEST_SHUTTLED || ends_inline {
            return None;
        }
        let nonce = self.segment.address().nonce;
        own.berths.held_for(nonce).or_else(|| {
            if self.has_shuttle.get().is_some() {
                return None;
            }
            let is_claimed = own.berths.claim(nonce, &self.layout().harbour);
            self.has_shuttle.set(Some(is_claimed));
            own.berths.held_for(nonce)
        })
    }

    #[inline(never)]
    fn write_pieces(
        &self,
        doorbell: &Doorbell,
        header: Header,
        length: usize,
        mut fill: impl FnMut(usize, &mut [u8]),
    ) -> Option<Ticket> {
        self.write_burst(doorbell, length, |position, part, continues| {
            // SAFETY: `write_burst` has reserved the slot and the bytes.
            unsafe { self.write_packet(position, header, part, continues, &mut fill) };
        })
    }

    /// Reserves a burst. `write` must commit each packet, and is told whether another follows.
    #[inline(always)]
    fn write_burst(
        &self,
        doorbell: &Doorbell,
        length: usize,
        mut write: impl FnMut(Position, std::ops::Range<usize>, bool),
    ) -> Option<Ticket> {
        assert!(length <= MAX_BURST_BYTES);
        let slots = length.div_ceil(MAX_PACKET_BYTES) as u32;
        let rest = length % MAX_PACKET_BYTES;
        let bytes = (length - rest) as u32 + ring_bytes(rest);
        let reservation = self.layout().ring.reserve(slots, bytes)?;
        let mut position = reservation.start;
        for offset in (0..length).step_by(MAX_PACKET_BYTES) {
            let end = length.min(offset + MAX_PACKET_BYTES);
            write(position, offset..end, end < length);
            position = position.after(1, ring_bytes(end - offset));
        }
        if reservation.must_ring {
            doorbell.ring(self.bell());
        }
        Some(reservation.start.slot)
    }

    /// # Safety
    /// The caller has reserved the slot at `position`, and the ring bytes that `part` takes.
    #[inline(always)]
    unsafe fn write_packet(
        &self,
        position: Position,
        header: Header,
        part: std::ops::Range<usize>,
        continues: bool,
        mut fill: impl FnMut(usize, &mut [u8]),
    ) {
        let length = part.end - part.start;
        let payload = self.layout().payload(position, length);
        // SAFETY: the reservation makes both the payload and the slot this thread's alone.
        unsafe {
            fill(part.start, slice::from_raw_parts_mut(payload, length));
            self.commit(position, header, length, u8::from(continues) * CONTINUES);
        }
    }

    /// # Safety
    /// The caller has reserved the slot at `position`, and has no reference into it.
    #[inline(always)]
    unsafe fn commit(&self, position: Position, header: Header, length: usize, flags: u8) {
        // SAFETY: the reservation makes the body this thread's alone.
        let body = unsafe { &mut *self.body(position) };
        body.length = length as u16;
        body.kind = header.kind;
        body.flags = flags;
        body.context = header.context;
        body.source = header.source;
        body.tag = header.tag;
        self.layout().ring.commit(position.slot);
    }

    #[inline(always)]
    fn body(&self, position: Position) -> *mut Body {
        self.layout().ring.slot(position.slot).body.get()
    }

    fn bell(&self) -> Bell {
        Bell::of(&self.segment.address())
    }

    /// Has the owner ring `doorbell` when it frees room. Try to write once more before sleeping.
    /// False if too many senders wait, so that this one must look again by itself.
    pub fn request_ring(&self, doorbell: &Doorbell) -> bool {
        self.layout().ring.request_ring(doorbell.bell().to_bits())
    }

    /// Copies from the owner's private memory at `address`. False where that is forbidden.
    pub fn read_memory(&mut self, address: u64, into: &mut [u8]) -> bool {
        let Address { pid, nonce, .. } = self.segment.address();
        let witness = self.layout().owner.witness_address.load(Ordering::Relaxed);
        let readable = self.readable.get_or_insert_with(|| {
            let mut found = [0; 8];
            remote_memory::read(pid, witness, &mut found) && found == (!nonce).to_ne_bytes()
        });
        *readable && remote_memory::read(pid, address, into)
    }
}

#[inline(always)]
fn prefetch_for_write<T>(place: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no state, and processors without this one ignore it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) place, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = place;
}
