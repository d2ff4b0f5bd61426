//! Loom models of the ring. A lost wake-up shows as a deadlock, and a missing ordering as a race
//! on a cell.

use loom::cell::UnsafeCell;
use loom::sync::{Arc, Condvar, Mutex};
use loom::thread;

use super::*;

const BYTES: u32 = 4 * LINE;
const CONSUMER: u64 = 0;

/// Behaves as a doorbell does: a ring that comes early is kept.
#[derive(Default)]
struct FakeBell(Mutex<bool>, Condvar);

impl FakeBell {
    fn ring(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn sleep(&self) {
        let mut rung = self.0.lock().unwrap();
        while !*rung {
            rung = self.1.wait(rung).unwrap();
        }
        *rung = false;
    }
}

struct Model<const SLOTS: usize> {
    ring: Ring<UnsafeCell<u32>, SLOTS, BYTES>,
    lines: [UnsafeCell<u32>; 4],
    bells: [FakeBell; 3],
    payload_bytes: u32,
}

impl<const SLOTS: usize> Model<SLOTS> {
    fn new(payload_bytes: u32) -> Arc<Self> {
        Arc::new(Self {
            ring: Ring {
                producers: Apart::default(),
                head: Apart::default(),
                freed: Apart::default(),
                waiters: Apart::default(),
                slots: std::array::from_fn(|_| Slot::default()),
            },
            lines: Default::default(),
            bells: Default::default(),
            payload_bytes,
        })
    }

    fn cells(&self, at: Position) -> impl Iterator<Item = &UnsafeCell<u32>> {
        let lines = (0..self.payload_bytes / LINE).map(move |line| (at.byte / LINE + line) % 4);
        let lines = lines.map(|line| &self.lines[line as usize]);
        lines.chain([&self.ring.slot(at.slot).body])
    }

    fn send(&self, me: u64, value: u32) {
        let reservation = loop {
            if self.payload_bytes == 0
                && let Some(slot) = self.ring.reserve_at_once()
            {
                let (start, must_ring) = (Position { slot, byte: 0 }, false);
                break Reservation { start, must_ring };
            }
            if let Some(reservation) = self.ring.reserve(1, self.payload_bytes) {
                break reservation;
            }
            let listed = self.ring.request_ring(me);
            match self.ring.reserve(1, self.payload_bytes) {
                Some(reservation) => break reservation,
                None if listed => self.bells[me as usize].sleep(),
                None => thread::yield_now(),
            }
        };
        for cell in self.cells(reservation.start) {
            // SAFETY: loom checks that the protocol makes this access exclusive.
            cell.with_mut(|place| unsafe { *place = value });
        }
        self.ring.commit(reservation.start.slot);
        if reservation.must_ring {
            self.bells[CONSUMER as usize].ring();
        }
    }

    fn receive(&self, count: usize) -> Vec<u32> {
        let mut head = Position::default();
        let mut values = Vec::new();
        while values.len() < count {
            if self.ring.is_committed(head) {
                // SAFETY: loom checks that no write races with this read.
                let read = |cell: &UnsafeCell<u32>| cell.with(|place| unsafe { *place });
                let copies: Vec<u32> = self.cells(head).map(read).collect();
                assert!(copies.iter().all(|copy| *copy == copies[0]));
                values.push(copies[0]);
                let next = head.after(1, self.payload_bytes);
                let ring = |bell: u64| self.bells[bell as usize].ring();
                self.ring.release(head, next, ring);
                head = next;
            } else if self.ring.announce_sleep(head) {
                self.bells[CONSUMER as usize].sleep();
                self.ring.announce_waking();
            } else {
                thread::yield_now();
            }
        }
        values
    }
}

fn check<const SLOTS: usize>(payload_bytes: u32, messages: &'static [&'static [u32]]) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(if messages.len() == 1 { 3 } else { 2 });
    builder.check(move || {
        let model = Model::<SLOTS>::new(payload_bytes);
        for (me, values) in (1..).zip(messages) {
            let model = model.clone();
            thread::spawn(move || values.iter().for_each(|value| model.send(me, *value)));
        }
        let received = model.receive(messages.concat().len());
        for values in messages {
            let own = received.iter().filter(|value| values.contains(value));
            assert!(own.eq(*values));
        }
    });
}

#[test]
fn two_producers_reach_a_consumer_that_sleeps() {
    check::<2>(LINE, &[&[1], &[2]]);
}

#[test]
fn a_producer_out_of_slots_sleeps_and_is_rung() {
    check::<2>(0, &[&[1, 2, 3]]);
}

#[test]
fn a_producer_out_of_bytes_sleeps_and_is_rung() {
    check::<8>(3 * LINE, &[&[1, 2]]);
}

#[test]
fn a_slot_passes_safely_from_one_producer_to_another() {
    check::<1>(0, &[&[1], &[2]]);
}
