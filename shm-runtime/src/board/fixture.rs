//! What the tests and the loom models share: a waiter, and operands that show their order.

use std::ops::Range;
use std::sync::Arc;
#[cfg(not(loom))]
use std::sync::{Condvar, Mutex};
use std::time::Duration;

#[cfg(loom)]
use loom::sync::{Condvar, Mutex};

use super::{Reduction, Waiter};
use crate::Bell;
use crate::sync::{Ordering, fence};

/// Sleeps at once, so that a lost wake-up stops the test.
pub(super) struct Sleepy {
    rank: usize,
    bells: Arc<[(Mutex<bool>, Condvar)]>,
}

impl Sleepy {
    pub(super) fn team(ranks: usize) -> impl Iterator<Item = Box<dyn Waiter>> {
        let bells: Arc<[_]> = (0..ranks).map(|_| Default::default()).collect();
        (0..ranks).map(move |rank| {
            let bells = bells.clone();
            Box::new(Self { rank, bells }) as _
        })
    }
}

impl Waiter for Sleepy {
    fn wait(&self, _: usize, ready: &mut dyn FnMut() -> bool, before_sleep: &mut dyn FnMut(Bell)) {
        let (rung, bell) = &self.bells[self.rank];
        loop {
            before_sleep(Bell::from_bits(self.rank as u64 + 1));
            fence(Ordering::SeqCst);
            if ready() {
                return;
            }
            let mut rung = rung.lock().unwrap();
            while !std::mem::take(&mut *rung) {
                let (guard, outcome) = bell.wait_timeout(rung, Duration::from_secs(60)).unwrap();
                assert!(!outcome.timed_out(), "nobody rang");
                rung = guard;
            }
        }
    }

    fn is_alone(&self) -> bool {
        self.rank.is_multiple_of(2)
    }

    fn ring(&self, bell: Bell) {
        let (rung, bell) = &self.bells[bell.to_bits() as usize - 1];
        *rung.lock().unwrap() = true;
        bell.notify_one();
    }
}

/// Neither commutative nor associative.
fn mix(left: u8, right: u8) -> u8 {
    (left.rotate_left(3) ^ 0x5b).wrapping_add(right.wrapping_mul(5))
}

/// Bytes that differ with the seed, and have no short period.
pub(super) fn pattern(seed: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    let mut state = (seed as u32).wrapping_mul(0x9e37_79b9);
    for byte in &mut bytes {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *byte = (state >> 24) as u8;
    }
    bytes
}

/// The patterns of `seeds`, reduced by pairing neighbours until one is left.
pub(super) fn reduced(seeds: Range<usize>, len: usize) -> Vec<u8> {
    let mut level: Vec<_> = seeds.map(|seed| pattern(seed, len)).collect();
    while level.len() > 1 {
        let pair = |pair: &[Vec<u8>]| match pair {
            [left, right] => left.iter().zip(right).map(|(&l, &r)| mix(l, r)).collect(),
            _ => pair[0].clone(),
        };
        level = level.chunks(2).map(pair).collect();
    }
    level.remove(0)
}

/// A buffer that is both operand and result.
pub(super) struct InPlace {
    pub bytes: Vec<u8>,
    pub element_len: usize,
    pub is_packed: bool,
}

impl Reduction for InPlace {
    fn element_len(&self) -> usize {
        self.element_len
    }

    fn operand(&self) -> Option<&[u8]> {
        self.is_packed.then_some(&self.bytes)
    }

    fn read(&self, offset: usize, into: &mut [u8]) {
        assert_eq!(offset % self.element_len, 0);
        into.copy_from_slice(&self.bytes[offset..][..into.len()]);
    }

    fn write(&mut self, offset: usize, from: &[u8]) {
        self.bytes[offset..][..from.len()].copy_from_slice(from);
    }

    fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]) {
        assert_eq!(left.len() % self.element_len, 0);
        for at in 0..result.len() {
            result[at] = mix(left[at], right.unwrap_or(result)[at]);
        }
    }
}
