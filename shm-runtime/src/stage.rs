//! Memory in which the ranks of a node put messages together and take them apart.
//!
//! ```text
//! | spoilt? | counter 0 | counter 1 | ... | the bytes of side 0 | the bytes of side 1 |
//! ```
//!
//! Exchanges use the two sides in turn, so that one can begin while the last is still being read.
//! A counter has a cache line, with a word for each side. Nothing here waits or rings a bell.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use crate::Segment;

const LINE: usize = 64;

/// What all ranks of a stage must agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// How many counters there are.
    pub counters: usize,
    /// The bytes of one side.
    pub side_len: usize,
}

impl Size {
    /// The length of the segment.
    pub fn segment_len(self) -> usize {
        self.start_of(2)
    }

    fn start_of(self, side: usize) -> usize {
        (1 + self.counters) * LINE + side * self.side_len.next_multiple_of(LINE)
    }
}

/// One rank's mapping of a stage.
pub struct Stage {
    segment: Segment,
    size: Size,
}

impl Stage {
    /// Gives `None` if the segment does not have the right length.
    pub fn new(segment: Segment, size: Size) -> Option<Self> {
        (segment.len() == size.segment_len()).then_some(Self { segment, size })
    }

    /// For its creator, once all have opened it.
    pub fn close_descriptor(&mut self) {
        self.segment.close_descriptor();
    }

    /// The side of the exchange with this number.
    pub fn side(&self, exchange: u64) -> Side<'_> {
        Side {
            stage: self,
            index: (exchange % 2) as usize,
        }
    }

    /// Declares that its bytes are not what they should be. An [arrival](Side::arrive) passes this on.
    pub fn spoil(&self) {
        self.word(0, 0).store(1, Relaxed);
    }

    /// Whether any rank has spoilt it.
    pub fn is_spoilt(&self) -> bool {
        self.word(0, 0).load(Relaxed) != 0
    }

    fn word(&self, line: usize, index: usize) -> &AtomicU64 {
        assert!(line <= self.size.counters, "no such counter");
        let place = self.segment.as_ptr().wrapping_add(line * LINE + index * 8);
        // SAFETY: the word is aligned and in the mapping, and is only ever accessed atomically.
        unsafe { AtomicU64::from_ptr(place.cast()) }
    }
}

/// The counters and bytes of one exchange.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    stage: &'a Stage,
    index: usize,
}

impl<'a> Side<'a> {
    /// Counts one of the `expected` ranks, and says whether it is the last. That one sees what all
    /// the others have written before they arrived. The counter is then ready to be used again.
    pub fn arrive(self, counter: usize, expected: usize) -> bool {
        (self.counter(counter).fetch_add(1, AcqRel) + 1).is_multiple_of(expected as u64)
    }

    /// Adds `len` to a counter of bytes, and gives what it was.
    pub fn reserve(self, counter: usize, len: usize) -> usize {
        self.counter(counter).fetch_add(len as u64, Relaxed) as usize
    }

    /// Gives a counter of bytes, and sets it to 0.
    pub fn take_reserved(self, counter: usize) -> usize {
        self.counter(counter).swap(0, Relaxed) as usize
    }

    /// Lends bytes for reading. Panics if the side does not have them.
    ///
    /// # Safety
    /// Nobody, in any process, writes them while the result is in use.
    pub unsafe fn bytes(self, range: Range<usize>) -> &'a [u8] {
        // SAFETY: the range is in the mapping, and the caller rules out writers.
        unsafe { std::slice::from_raw_parts(self.start_of(&range), range.len()) }
    }

    /// Lends bytes for writing. Panics if the side does not have them.
    ///
    /// # Safety
    /// Nobody else, in any process, uses them while the result is in use.
    pub unsafe fn bytes_mut(self, range: Range<usize>) -> &'a mut [u8] {
        // SAFETY: the range is in the mapping, and the caller rules out other users.
        unsafe { std::slice::from_raw_parts_mut(self.start_of(&range), range.len()) }
    }

    fn counter(self, counter: usize) -> &'a AtomicU64 {
        self.stage.word(1 + counter, self.index)
    }

    fn start_of(self, range: &Range<usize>) -> *mut u8 {
        let Stage { segment, size } = self.stage;
        assert!(
            range.start <= range.end && range.end <= size.side_len,
            "the bytes lie outside the stage"
        );
        (segment.as_ptr()).wrapping_add(size.start_of(self.index) + range.start)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const SIZE: Size = Size {
        counters: 2,
        side_len: 100,
    };

    fn two_mappings() -> [Stage; 2] {
        let created = Segment::create(SIZE.segment_len()).unwrap();
        let opened = Segment::open(&created.address()).unwrap();
        [created, opened].map(|segment| Stage::new(segment, SIZE).unwrap())
    }

    #[test]
    fn an_early_rank_does_not_count_for_the_exchange_before() {
        let [fast, slow] = two_mappings();
        for exchange in [0, 2] {
            assert!(!fast.side(exchange).arrive(1, 2));
            assert!(!fast.side(exchange + 1).arrive(1, 2));
            assert!(slow.side(exchange).arrive(1, 2));
            assert!(slow.side(exchange + 1).arrive(1, 2));
        }
    }

    #[test]
    fn the_sides_and_the_counters_lie_apart() {
        let [writer, reader] = two_mappings();
        // SAFETY: this thread alone uses the stage, one slice at a time.
        unsafe {
            writer.side(0).bytes_mut(0..100).fill(1);
            writer.side(1).bytes_mut(0..100).fill(2);
            assert_eq!(reader.side(2).bytes(0..100), [1; 100]);
            assert_eq!(reader.side(3).bytes(0..100), [2; 100]);
        }
        assert_eq!(writer.side(1).reserve(1, 7), 0);
        assert_eq!(reader.side(1).take_reserved(1), 7);
        assert_eq!(writer.side(1).reserve(1, 7), 0);
        assert!(!reader.is_spoilt());
    }
}
