//! The elements that travel exactly, beside ZFP's stream: those that it cannot hold, and those that
//! it would put outside the accuracy.
//!
//! ```text
//! block:u32  places:u16  repeats:u16  an element for each place that is not a repeat
//! ```
//!
//! A repeat is equal to the last element that was patched, as in a region that is filled with NaN.

use super::BLOCK;
use crate::word::Word;

const HEAD_BYTES: usize = 8;

pub(crate) struct Patches<'a, W> {
    bytes: &'a mut Vec<u8>,
    last: W,
}

impl<'a, W: Word> Patches<'a, W> {
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        bytes.clear();
        Self {
            bytes,
            last: W::ZERO,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// Patches these places of each block of `elements`, whose first block has the number `first`.
    #[cold]
    pub fn add(&mut self, first: usize, places: &[u16], elements: &[u8]) {
        let blocks = elements.chunks(BLOCK * W::BYTES).zip(places).enumerate();
        for (index, (block, &places)) in blocks.filter(|(_, (_, places))| **places != 0) {
            let places = places & u16::MAX >> (BLOCK - block.len() / W::BYTES);
            let head_at = self.bytes.len();
            self.bytes.extend([0; HEAD_BYTES]);
            let mut repeats = 0;
            for place in ones(places) {
                let bytes = &block[place * W::BYTES..][..W::BYTES];
                if W::load(bytes) == self.last {
                    repeats |= 1 << place;
                } else {
                    self.last = W::load(bytes);
                    self.bytes.extend_from_slice(bytes);
                }
            }
            let head = (first + index) as u64 | u64::from(places) << 32 | repeats << 48;
            self.bytes[head_at..][..HEAD_BYTES].copy_from_slice(&head.to_le_bytes());
        }
    }
}

pub(crate) fn apply<W: Word>(mut patches: &[u8], out: &mut [u8]) -> Option<()> {
    let mut last = W::ZERO;
    while !patches.is_empty() {
        let head = u64::from_le_bytes(patches.split_off(..HEAD_BYTES)?.try_into().ok()?);
        let (block, places, repeats) = (head as u32 as usize, (head >> 32) as u16, head >> 48);
        for place in ones(places) {
            if repeats >> place & 1 == 0 {
                last = W::load(patches.split_off(..W::BYTES)?);
            }
            let at = (block * BLOCK + place) * W::BYTES;
            last.store(out.get_mut(at..at + W::BYTES)?);
        }
    }
    Some(())
}

fn ones(mut places: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = places.trailing_zeros() as usize;
        places &= places.checked_sub(1)?;
        Some(place)
    })
}
