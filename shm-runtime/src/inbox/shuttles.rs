//! Buffers in which two processes that take turns send their bursts back and forth.
//!
//! Whoever has just read a buffer has its lines, and can write them without asking the other cache.
//! That saves over a quarter of the time of a reply. So a *shuttle* belongs to the process that
//! read it last, and carries that one's next burst to the other. One that has none uses the ring.
//!
//! An inbox has a few shuttles, which its first senders claim for good. A process knows those that
//! it has to do with by their *berths*: first its own, then those that it has claimed.

use std::cell::{Cell, UnsafeCell};
use std::ptr;

use super::{Body, MAX_BURST_BYTES, MAX_PACKET_BYTES};
use crate::sync::{AtomicU32, Ordering};

/// How many an inbox has, and a process claims. More would not stay in an L2 cache.
const SHUTTLES: usize = 4;

/// The part of an inbox's segment.
#[repr(C, align(4096))]
pub(super) struct Harbour {
    shuttles: [UnsafeCell<[u8; MAX_BURST_BYTES]>; SHUTTLES],
    claims: AtomicU32,
}

/// What a packet in a shuttle has in place of an inline payload.
#[derive(Clone, Copy)]
pub(super) struct Waybill {
    /// The nonce of the sender's inbox.
    sender: u64,
    senders_berth: u8,
    receivers_berth: u8,
    pub piece: u8,
}

impl Waybill {
    pub fn of(body: &Body) -> Self {
        let [sender @ .., senders_berth, receivers_berth, piece]: [u8; 11] =
            *body.inline.first_chunk().expect("a slot has more");
        let sender = u64::from_ne_bytes(sender);
        Self {
            sender,
            senders_berth,
            receivers_berth,
            piece,
        }
    }

    pub fn attach(self, body: &mut Body) {
        body.inline[..8].copy_from_slice(&self.sender.to_ne_bytes());
        body.inline[8..11].copy_from_slice(&[self.senders_berth, self.receivers_berth, self.piece]);
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Berth {
    /// The shuttle's address in this process, or 0.
    start: usize,
    /// If this process holds it: the nonce of the other's inbox, and the berth there.
    bound_for: Option<(u64, u8)>,
}

/// One process's shuttles. Their mappings must last as long as it does.
#[derive(Debug)]
pub(super) struct Berths {
    own_nonce: u64,
    all: [Cell<Berth>; 2 * SHUTTLES],
}

impl Berths {
    pub fn new(own_nonce: u64, harbour: &Harbour) -> Self {
        let all: [Cell<Berth>; _] = Default::default();
        for (berth, shuttle) in all.iter().zip(&harbour.shuttles) {
            let (start, bound_for) = (shuttle.get().expose_provenance(), None);
            berth.set(Berth { start, bound_for });
        }
        Self { own_nonce, all }
    }

    /// Claims a shuttle in the inbox with this nonce, and says whether one was to be had.
    pub fn claim(&self, nonce: u64, harbour: &Harbour) -> bool {
        let free = self.all.iter().find(|berth| berth.get().start == 0);
        let Some(berth) = free.filter(|_| nonce != self.own_nonce) else {
            return false;
        };
        let number = harbour.claims.fetch_add(1, Ordering::Relaxed);
        let shuttle = harbour.shuttles.get(number as usize);
        shuttle
            .inspect(|shuttle| {
                berth.set(Berth {
                    start: shuttle.get().expose_provenance(),
                    bound_for: Some((nonce, number as u8)),
                });
            })
            .is_some()
    }

    /// A shuttle that this process holds for the inbox with this nonce.
    pub fn held_for(&self, nonce: u64) -> Option<Waybill> {
        self.all.iter().enumerate().find_map(|(number, berth)| {
            let (_, receivers_berth) = berth.get().bound_for.filter(|to| to.0 == nonce)?;
            Some(Waybill {
                sender: self.own_nonce,
                senders_berth: number as u8,
                receivers_berth,
                piece: 0,
            })
        })
    }

    /// Gives up a held shuttle. Its place is writable until the last packet is committed.
    pub fn cast_off(&self, waybill: Waybill) -> *mut u8 {
        let berth = &self.all[usize::from(waybill.senders_berth)];
        berth.update(|it| Berth {
            bound_for: None,
            ..it
        });
        ptr::with_exposed_provenance_mut(berth.get().start)
    }

    /// Where the payload of a packet that has come lies, valid for [`MAX_PACKET_BYTES`].
    pub fn payload(&self, waybill: Waybill) -> *mut u8 {
        let start = self.all[usize::from(waybill.receivers_berth)].get().start;
        let offset = usize::from(waybill.piece) * MAX_PACKET_BYTES;
        assert!(start != 0 && offset < MAX_BURST_BYTES, "no such shuttle");
        ptr::with_exposed_provenance_mut(start + offset)
    }

    /// Takes over the shuttle of a burst that has been read to its end.
    pub fn moor(&self, waybill: Waybill) {
        let bound_for = Some((waybill.sender, waybill.senders_berth));
        self.all[usize::from(waybill.receivers_berth)].update(|it| Berth { bound_for, ..it });
    }
}
