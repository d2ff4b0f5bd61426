//! Blocking collectives among the ranks of one node, through one shared segment.
//!
//! A collective is a series of *rounds*, which all ranks count alike. In a round a rank may post
//! bytes at its own *seat* and read what others have posted at theirs. A small post shares a cache
//! line with the stamp that announces it, so two ranks finish a small collective with one exchange
//! of lines. Large data takes a round for each piece. A seat holds its last few posts, so no
//! collective ends with a barrier, and the root of a broadcast runs ahead of its readers.
//!
//! `layout` draws the segment, `rounds` is the protocol, and `transfer` and `reduce` are the
//! collectives. They see packed bytes only, and choose their steps from lengths and the [`Shape`],
//! which all ranks share.

#[cfg(test)]
mod fixture;
mod layout;
#[cfg(all(test, loom))]
mod model;
mod reduce;
mod rounds;
mod shuttles;
#[cfg(all(test, not(loom)))]
mod tests;
mod transfer;
#[cfg(not(loom))]
mod turns;

use std::ops::Range;

use crate::Bell;
pub use reduce::Reduction;
use rounds::Rounds;

/// What all ranks of a board must agree on.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// How many ranks take part.
    pub ranks: usize,
    /// Whether they outnumber the CPUs, so that each round costs every rank a context switch.
    pub crowded: bool,
}

impl Shape {
    /// How many long posts a seat holds; a power of two. With a CPU each, they should outlast the
    /// readers' L2 caches, or the poster must take every line back. Ranks that share CPUs share
    /// caches too, and do better with few.
    #[inline]
    fn stages(self) -> usize {
        if self.crowded {
            layout::STAGES.min(4)
        } else {
            layout::STAGES
        }
    }

    /// For the same reason, posts of some KiB move on through their stage with each `lap`.
    #[inline]
    fn start_in_stage(self, lap: usize, len: usize) -> usize {
        if self.crowded || len < layout::STAGE_LEN / 16 {
            return 0;
        }
        lap.wrapping_mul(len.next_power_of_two()) % (layout::STAGE_LEN / 2)
    }

    /// The bytes that a rank posts in one round of a large collective. Shorter pieces overlap
    /// better, unless saving rounds matters more.
    fn piece_len(self) -> usize {
        if self.crowded {
            layout::STAGE_LEN
        } else {
            layout::STAGE_LEN / 2
        }
    }

    /// The same where `len` bytes flow one way. With a CPU each, the readers take one piece while
    /// the next is posted. Shorter ones would spend more on stamps than they gain.
    #[inline]
    fn one_way_piece_len(self, len: usize) -> usize {
        const SHORTEST: usize = 16 << 10;
        let longest = self.piece_len();
        if self.crowded {
            return longest;
        }
        let eighth = (len / 8).next_multiple_of(SHORTEST);
        eighth.max(SHORTEST).min(longest)
    }
}

/// How a rank waits for others, and wakes them.
pub trait Waiter: Send {
    /// Returns once `ready` does so with `true`. Before each sleep it must give its bell to
    /// `before_sleep`, issue a sequentially consistent fence and ask `ready` again. It waits for
    /// the rank at `seat`, or for several if that is past the last rank.
    fn wait(
        &self,
        seat: usize,
        ready: &mut dyn FnMut() -> bool,
        before_sleep: &mut dyn FnMut(Bell),
    );

    /// Whether the board's ranks have their CPUs to themselves.
    fn is_alone(&self) -> bool;

    /// Ends the sleep that the bell's owner is in, or else its next one.
    fn ring(&self, bell: Bell);
}

/// The ranks gave one collective different lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch;

/// One rank's handle on a board.
pub struct Board {
    rounds: Rounds,
    shape: Shape,
    /// Partial results of reductions. It only grows, so later calls allocate nothing.
    scratch: Vec<u8>,
}

impl Board {
    /// The length of the segment for so many ranks. Small collectives touch about 2 KiB a rank.
    #[cfg(not(loom))]
    pub fn segment_len(ranks: usize) -> usize {
        layout::Table::len(ranks)
    }

    /// Takes the seat of `rank`, or gives `None` if the segment does not have the right length.
    ///
    /// # Safety
    /// The segment was new, and its only users are one board for each rank, all of this shape.
    /// They call the same collectives in the same order.
    #[cfg(not(loom))]
    pub unsafe fn new(
        segment: crate::Segment,
        shape: Shape,
        rank: usize,
        waiter: Box<dyn Waiter>,
    ) -> Option<Self> {
        // SAFETY: by our caller's promise the segment began as zeros and serves nothing else.
        let table = unsafe { layout::Table::new(segment, shape.ranks) }?;
        Some(Self::at(table, shape, rank, waiter))
    }

    fn at(table: layout::Table, shape: Shape, rank: usize, waiter: Box<dyn Waiter>) -> Self {
        Self {
            rounds: Rounds::new(table, shape, rank, waiter),
            shape,
            scratch: Vec::new(),
        }
    }

    /// The segment that holds the board.
    #[cfg(not(loom))]
    pub fn segment_mut(&mut self) -> &mut crate::Segment {
        self.rounds.table.segment_mut()
    }
}

/// Cuts `0..len` into pieces. There is always one, so that an empty collective has its round too.
#[inline]
fn pieces(len: usize, piece_len: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(Some(0..len.min(piece_len)), move |last| {
        (last.end < len).then(|| last.end..len.min(last.end + piece_len))
    })
}
