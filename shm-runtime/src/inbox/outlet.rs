//! The sending end of a peer's inbox.

use std::cell::Cell;
use std::io;
use std::os::fd::OwnedFd;
use std::slice;

use super::ring::Position;
use super::{Header, INLINE_BYTES, Layout, MAX_BURST_BYTES, MAX_PACKET_BYTES, Ticket, ring_bytes};
use crate::Copier;
use crate::doorbell::{Bell, Doorbell};
use crate::remote_memory;
use crate::segment::{Address, Segment};
use crate::sync::Ordering;

/// A burst is cut into packets of this size, so that the receiver copies one out while the
/// sender copies the next one in.
const PIECE_BYTES: usize = MAX_PACKET_BYTES;

/// A mapping of a peer's inbox.
#[derive(Debug)]
pub struct Outlet {
    segment: Segment,
    /// Whether the peer's private memory can be read; tried on first need.
    readable: Option<bool>,
    copier: Cell<Copier>,
}

impl Outlet {
    /// Maps the inbox through `/proc`. If that is refused, [ask](Doorbell::ask) its owner.
    pub fn open(address: &Address) -> io::Result<Self> {
        Self::new(Segment::open(address)?)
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
            segment,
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
        // The next reservation waits for this store. Own later slots early, so that in a stream
        // of messages it does not wait for a cache miss each time.
        prefetch_for_write(ring.slot(start.slot.wrapping_add(4)));
        if reservation.must_ring {
            doorbell.ring(self.bell());
        }
        Some(start.slot)
    }

    /// Like [`Outlet::write`], and quicker for long data that lies in one piece.
    #[inline(never)]
    pub fn write_bytes(&self, doorbell: &Doorbell, header: Header, bytes: &[u8]) -> Option<Ticket> {
        let mut copier = self.copier.get();
        let copy =
            |offset: usize, piece: &mut [u8]| copier.copy(&bytes[offset..][..piece.len()], piece);
        let ticket = self.write(doorbell, header, bytes.len(), copy);
        self.copier.set(copier);
        ticket
    }

    #[inline(never)]
    fn write_pieces(
        &self,
        doorbell: &Doorbell,
        header: Header,
        length: usize,
        mut fill: impl FnMut(usize, &mut [u8]),
    ) -> Option<Ticket> {
        assert!(length <= MAX_BURST_BYTES);
        let slots = length.div_ceil(PIECE_BYTES) as u32;
        let rest = length % PIECE_BYTES;
        let bytes = (length - rest) as u32 + ring_bytes(rest);
        let reservation = self.layout().ring.reserve(slots, bytes)?;
        let mut position = reservation.start;
        for offset in (0..length).step_by(PIECE_BYTES) {
            let end = length.min(offset + PIECE_BYTES);
            // SAFETY: the pieces add up to exactly the slots and bytes reserved.
            unsafe { self.write_packet(position, header, offset..end, end < length, &mut fill) };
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
        let layout = self.layout();
        let length = part.end - part.start;
        // SAFETY: the reservation makes both the payload and the body this thread's alone, and
        // the payload's slice is gone before the body is borrowed.
        let body = unsafe {
            let payload = slice::from_raw_parts_mut(layout.payload(position, length), length);
            fill(part.start, payload);
            &mut *layout.ring.slot(position.slot).body.get()
        };
        body.length = length as u16;
        body.kind = header.kind;
        body.continues = continues.into();
        body.context = header.context;
        body.source = header.source;
        body.tag = header.tag;
        layout.ring.commit(position.slot);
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
        let nonce_address = self.layout().owner.nonce_address.load(Ordering::Relaxed);
        let readable = self.readable.get_or_insert_with(|| {
            let mut found = [0; 8];
            remote_memory::read(pid, nonce_address, &mut found) && found == nonce.to_ne_bytes()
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
