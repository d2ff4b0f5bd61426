//! On a board of two ranks with a CPU each, long posts go back and forth in the same buffers.
//!
//! Whoever has just read a buffer has its lines, and can write them without asking the other cache.
//! That saves about a quarter of an exchange. So a *shuttle* belongs to the rank that read it last.
//! A rank that has none, such as the root of many broadcasts, uses its own stages.

use std::cell::Cell;

use super::layout::SHUTTLES;

/// The shuttles of one rank.
#[derive(Default)]
pub(super) struct Shuttles {
    /// A stack of their numbers plus one, a byte each, with the latest at the bottom of the word.
    held: Cell<u64>,
    /// The one that is being read in this round.
    incoming: Cell<Option<u8>>,
}

const _: () = assert!(SHUTTLES <= size_of::<u64>());

impl Shuttles {
    /// Half of them.
    pub fn of_rank(rank: usize) -> Self {
        let all = Self::default();
        (rank..SHUTTLES)
            .step_by(2)
            .for_each(|number| all.keep(number as u8));
        all
    }

    /// Gives up the one that was read last.
    #[inline]
    pub fn take(&self) -> Option<u8> {
        (self.held.replace(self.held.get() >> 8) as u8).checked_sub(1)
    }

    #[inline]
    pub fn note_arrival(&self, number: u8) {
        self.incoming.set(Some(number));
    }

    #[inline]
    pub fn end_round(&self) {
        if let Some(number) = self.incoming.take() {
            self.keep(number);
        }
    }

    fn keep(&self, number: u8) {
        self.held.set(self.held.get() << 8 | u64::from(number + 1));
    }
}
