//! An allocator whose memory other processes can map.
//!
//! It takes best fits from a few segments, each twice as long as the one before, so that any amount
//! of memory costs a handful of descriptors. Its books are kept apart from the memory, whose pages
//! are therefore touched by their users alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::address::Address;
use crate::segment::{Segment, page_size};

/// Blocks start and end at multiples of this.
const GRAIN: usize = 64;
const FIRST_CHUNK: usize = 64 << 20;
/// Pages go back to the system when this much less is in use than at the peak.
const MOST_IDLE: usize = 64 << 20;

/// One of an arena's segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// Where the owner has mapped it.
    pub start: usize,
    /// Where others find it.
    pub address: Address,
}

impl Chunk {
    /// Whether all of `bytes`, which are the owner's addresses, lie in it.
    #[inline]
    pub fn holds(&self, bytes: &Range<usize>) -> bool {
        self.start <= bytes.start && bytes.end <= self.start + self.address.segment_len()
    }
}

/// The allocator. Blocks are named by their addresses.
#[derive(Debug, Default)]
pub struct Arena {
    segments: Vec<Segment>,
    /// The length of each gap, by its start.
    gaps: BTreeMap<usize, usize>,
    gaps_by_len: BTreeSet<(usize, usize)>,
    blocks: BTreeMap<usize, usize>,
    in_use: usize,
    peak: usize,
}

impl Arena {
    /// An arena has at most this many chunks.
    pub const MOST_CHUNKS: usize = 20;

    /// An arena that has no memory yet.
    pub const fn new() -> Self {
        Self {
            segments: Vec::new(),
            gaps: BTreeMap::new(),
            gaps_by_len: BTreeSet::new(),
            blocks: BTreeMap::new(),
            in_use: 0,
            peak: 0,
        }
    }

    /// A block of `len` bytes at a multiple of `alignment`, unless no segment can be made for it.
    pub fn allocate(&mut self, len: usize, alignment: usize) -> Option<usize> {
        let len = len.max(1).checked_next_multiple_of(GRAIN)?;
        let needed = len.checked_add(alignment.saturating_sub(GRAIN))?;
        let (room, gap) = match self.gaps_by_len.range((needed, 0)..).next() {
            Some(&found) => found,
            None => self.grow(needed)?,
        };
        let start = gap.next_multiple_of(alignment);
        self.remove_gap(gap, room);
        self.add_gap(gap, start - gap);
        self.add_gap(start + len, gap + room - (start + len));
        self.blocks.insert(start, len);
        self.in_use += len;
        self.peak = self.peak.max(self.in_use);
        Some(start)
    }

    /// Takes back the block at `start`, and says whether there was one.
    ///
    /// # Safety
    /// The block is used no more.
    pub unsafe fn free(&mut self, mut start: usize) -> bool {
        let Some(mut len) = self.blocks.remove(&start) else {
            return false;
        };
        self.in_use -= len;
        if let Some(&after) = self.gaps.get(&(start + len)) {
            self.remove_gap(start + len, after);
            len += after;
        }
        if let Some((&before, &room)) = self.gaps.range(..start).next_back()
            && before + room == start
        {
            self.remove_gap(before, room);
            (start, len) = (before, len + room);
        }
        self.add_gap(start, len);
        if self.peak - self.in_use > MOST_IDLE {
            self.trim();
        }
        true
    }

    /// Its chunks, oldest first. They are never taken away.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk> {
        self.segments.iter().map(|segment| Chunk {
            start: segment.as_ptr().expose_provenance(),
            address: segment.address(),
        })
    }

    /// Adds a chunk, and gives the length and start of its gap.
    fn grow(&mut self, needed: usize) -> Option<(usize, usize)> {
        if self.segments.len() == Self::MOST_CHUNKS {
            return None;
        }
        let doubled = (self.segments.last()).map_or(FIRST_CHUNK, |last| 2 * last.len());
        let len = needed.checked_add(GRAIN)?.max(doubled);
        let segment = Segment::create(len.checked_next_multiple_of(page_size())?).ok()?;
        // The last grain is left out, so that the gaps of neighbouring chunks never join.
        let (room, start) = (segment.len() - GRAIN, segment.as_ptr().expose_provenance());
        self.add_gap(start, room);
        self.segments.push(segment);
        Some((room, start))
    }

    fn add_gap(&mut self, start: usize, len: usize) {
        if len > 0 {
            self.gaps.insert(start, len);
            self.gaps_by_len.insert((len, start));
        }
    }

    fn remove_gap(&mut self, start: usize, len: usize) {
        self.gaps.remove(&start);
        self.gaps_by_len.remove(&(len, start));
    }

    fn trim(&mut self) {
        let page = page_size();
        for &(len, start) in self.gaps_by_len.range((page, 0)..) {
            let (first, end) = (start.next_multiple_of(page), (start + len) / page * page);
            if first < end {
                let place = std::ptr::with_exposed_provenance_mut(first);
                // SAFETY: the pages lie within a gap, so nobody needs their contents.
                unsafe { libc::madvise(place, end - first, libc::MADV_REMOVE) };
            }
        }
        self.peak = self.in_use;
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_apart_and_their_room_joins_again() {
        let (mut arena, mut live) = (Arena::new(), Vec::<Range<usize>>::new());
        let mut seed = 1_usize;
        let mut random = |limit: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            (seed >> 33) % limit
        };
        for _ in 0..2000 {
            if live.len() > 200 {
                let block = live.swap_remove(random(live.len()));
                // SAFETY: the test never touches the blocks.
                assert!(unsafe { arena.free(block.start) && !arena.free(block.start) });
            }
            let (most, alignment) = (2 << random(23), 1 << random(16));
            let len = 1 + random(most);
            let start = arena.allocate(len, alignment).unwrap();
            let block = start..start + len;
            assert_eq!(start % alignment.max(GRAIN), 0);
            assert!(arena.chunks().any(|chunk| chunk.holds(&block)));
            assert!(
                live.iter()
                    .all(|it| it.end <= start || block.end <= it.start)
            );
            live.push(block);
        }
        // SAFETY: as above.
        assert!(live.iter().all(|block| unsafe { arena.free(block.start) }));
        assert!(arena.segments.len() > 1);
        assert_eq!(arena.gaps.len(), arena.segments.len());
    }
}
