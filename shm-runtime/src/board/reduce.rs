//! Reductions, always in the order of the binomial tree over the ranks.
//!
//! Short data is reduced whole by everyone who needs it, in one round. Long data takes two rounds
//! for each piece: every rank reduces one slice straight from the others' posts, and posts that.
//! Two ranks would move as much that way, and so reduce data of any length whole.

use std::ops::Range;

use super::layout::{FAN_IN, NOTE_LEN};
use super::rounds::Rounds;
use super::{Board, Mismatch, pieces};

/// One rank's data and operation. Offsets and slices cover whole elements of packed data.
pub trait Reduction {
    /// The bytes of one element, at most [`Board::LONGEST_ELEMENT`].
    fn element_len(&self) -> usize;
    /// This rank's operand, if it lies in memory just as it is packed.
    fn operand(&self) -> Option<&[u8]>;
    /// Copies from this rank's operand.
    fn read(&self, offset: usize, into: &mut [u8]);
    /// Copies a part of the result to where the others will read it.
    fn pass_on(&self, from: &[u8], post: &mut [u8]) {
        post.copy_from_slice(from);
    }
    /// Stores a part of the result. That part of the operand is not read again.
    fn write(&mut self, offset: usize, from: &[u8]);
    /// Stores a part of the result of two ranks straight from the `other` one's operand, if it can.
    fn join(&mut self, _offset: usize, _other: &[u8], _is_other_left: bool) -> bool {
        false
    }
    /// Sets `result` to `left` OP `right`. Without `right`, it holds the right operand itself.
    fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]);
}

/// Long data is reduced in blocks, whose partial results stay in the L1 cache.
const BLOCK_LEN: usize = 8 << 10;
const CACHE_LINE: usize = 64;

impl Board {
    /// The most bytes that one element of a reduction may have.
    pub const LONGEST_ELEMENT: usize = BLOCK_LEN;

    /// Reduces `len` bytes of every rank, for every rank.
    #[inline]
    pub fn allreduce(&mut self, len: usize, data: &mut impl Reduction) -> Result<(), Mismatch> {
        if self.shape.ranks == 2 {
            return self.reduce_at(None, len, data);
        }
        self.reduce_together(len, true, data)
    }

    /// The most bytes that [`Board::swap`] takes.
    pub const LONGEST_SWAP: usize = NOTE_LEN;

    /// The allreduce of two ranks, stripped for latency: `fill` posts this rank's operand, and
    /// `take` gets the other's. That rank may call [`Board::allreduce`] instead.
    #[inline(always)]
    pub fn swap(
        &mut self,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
        take: impl FnOnce(&[u8]),
    ) -> Result<(), Mismatch> {
        let rounds = &self.rounds;
        assert!(rounds.ranks() == 2 && len <= Self::LONGEST_SWAP);
        rounds.post(len, len, fill);
        rounds.meet(len)?;
        take(rounds.posted(rounds.me() ^ 1, len));
        rounds.finish();
        Ok(())
    }

    /// Reduces `len` bytes of every rank, for `root`.
    #[inline]
    pub fn reduce(
        &mut self,
        root: usize,
        len: usize,
        data: &mut impl Reduction,
    ) -> Result<(), Mismatch> {
        if self.shape.ranks == 2 || len <= NOTE_LEN || self.is_short(len * self.shape.ranks) {
            self.reduce_at(Some(root), len, data)
        } else {
            self.reduce_together(len, self.rounds.me() == root, data)
        }
    }

    /// Whether reducing operands of so many bytes in all is quicker than a second round.
    #[inline]
    fn is_short(&self, operands_len: usize) -> bool {
        operands_len <= self.shape.piece_len() / 4
    }

    #[inline]
    fn reduce_together(
        &mut self,
        len: usize,
        wanted: bool,
        data: &mut impl Reduction,
    ) -> Result<(), Mismatch> {
        if !self.is_short(len * self.shape.ranks.min(FAN_IN)) {
            return self.reduce_in_slices(len, wanted, data);
        }
        let rounds = &self.rounds;
        rounds.post(len, len, |post| data.read(0, post));
        let (result, spare) = work_space(&mut self.scratch, rounds, len).split_at_mut(len);
        let operands = Operands::new(rounds, data, 0..len);
        let top = rounds.meet_merging(len, len, |seats, merged| {
            operands.fold(seats, 0, merged, spare);
        })?;
        if wanted {
            operands.fold(top, 0, result, spare);
            data.write(0, result);
        }
        rounds.finish();
        Ok(())
    }

    /// The root does all the arithmetic, and the others do not wait for it. Without a root, each does.
    fn reduce_at(
        &mut self,
        root: Option<usize>,
        len: usize,
        data: &mut impl Reduction,
    ) -> Result<(), Mismatch> {
        let (rounds, me) = (&self.rounds, self.rounds.me());
        let (piece_len, block_len) = if len <= BLOCK_LEN {
            (len, len)
        } else {
            let whole = |len| len - len % data.element_len();
            let longest = root.map_or(self.shape.piece_len(), |_| {
                self.shape.one_way_piece_len(len)
            });
            (whole(longest), whole(BLOCK_LEN))
        };
        let mut agreed = true;
        for piece in pieces(len, piece_len) {
            let fill = |post: &mut [u8]| data.read(piece.start, post);
            if data.operand().is_none() {
                rounds.post(len, piece.len(), fill);
            } else if root != Some(me) {
                rounds.hand_over(len, piece.len(), fill);
            }
            match root {
                None => rounds.meet(len)?,
                Some(root) if root == me => {
                    let mut others = (0..rounds.ranks()).filter(|&rank| rank != root);
                    agreed = agreed && others.all(|rank| rounds.await_post(rank) == len);
                }
                Some(_) => {
                    rounds.finish();
                    continue;
                }
            }
            let is_joined = agreed
                && rounds.ranks() == 2
                && data.join(piece.start, rounds.posted(me ^ 1, piece.len()), me == 1);
            if agreed && !is_joined {
                let space = work_space(&mut self.scratch, rounds, block_len);
                for block in pieces(piece.len(), block_len) {
                    let (result, spare) = space.split_at_mut(block.len());
                    let operands = Operands::new(rounds, data, piece.clone());
                    operands.fold(0..rounds.ranks(), block.start, result, spare);
                    data.write(piece.start + block.start, result);
                }
            }
            rounds.finish();
        }
        if agreed { Ok(()) } else { Err(Mismatch) }
    }

    #[inline(never)]
    pub(super) fn reduce_in_slices(
        &mut self,
        len: usize,
        wanted: bool,
        data: &mut impl Reduction,
    ) -> Result<(), Mismatch> {
        let rounds = &self.rounds;
        let (me, ranks, element_len) = (rounds.me(), rounds.ranks(), data.element_len());
        let whole = |len| len - len % element_len;
        let block_len = whole(BLOCK_LEN);
        let grain = whole(CACHE_LINE.max(element_len));
        let is_crowded = self.shape.crowded;
        let (own, spare) = work_space(&mut self.scratch, rounds, block_len).split_at_mut(block_len);
        for piece in pieces(len, whole(self.shape.piece_len())) {
            let slice_len = piece.len().div_ceil(ranks).next_multiple_of(grain);
            let start = |rank: usize| piece.len().min(rank * slice_len);
            let mine = start(me)..start(me + 1);
            rounds.post(len, piece.len(), |post| {
                let unread = data.operand().map_or(0..0, |_| mine.clone());
                data.read(piece.start, &mut post[..unread.start]);
                data.read(piece.start + unread.end, &mut post[unread.end..]);
            });
            rounds.meet(len)?;
            rounds.post_ahead(len, mine.len(), |post| {
                for (index, block) in post.chunks_mut(block_len).enumerate() {
                    let offset = mine.start + index * block_len;
                    let operands = Operands::new(rounds, data, piece.clone());
                    let result = if is_crowded {
                        operands.fold(0..ranks, offset, block, spare);
                        &*block
                    } else {
                        let result = &mut own[..block.len()];
                        operands.fold(0..ranks, offset, result, spare);
                        data.pass_on(result, block);
                        &*result
                    };
                    if wanted {
                        data.write(piece.start + offset, result);
                    }
                }
            });
            rounds.finish();
            if wanted {
                for rank in (me + 1..ranks).chain(0..me) {
                    rounds.await_post(rank);
                    let slice = rounds.posted(rank, start(rank + 1) - start(rank));
                    data.write(piece.start + start(rank), slice);
                }
            }
            rounds.finish();
        }
        Ok(())
    }
}

/// Aligned room for a result of `len` bytes, and for a partial result on each level of the tree.
#[inline]
fn work_space<'a>(scratch: &'a mut Vec<u8>, rounds: &Rounds, len: usize) -> &'a mut [u8] {
    let needed = (rounds.ranks().ilog2() as usize + 2) * len + CACHE_LINE;
    if scratch.len() < needed {
        scratch.resize(needed, 0);
    }
    let start = scratch.as_ptr().addr().wrapping_neg() % CACHE_LINE;
    &mut scratch[start..]
}

/// The posts of this round, each a `piece` of the data.
struct Operands<'a, R> {
    rounds: &'a Rounds,
    data: &'a R,
    piece: Range<usize>,
}

impl<'a, R: Reduction> Operands<'a, R> {
    #[inline]
    fn new(rounds: &'a Rounds, data: &'a R, piece: Range<usize>) -> Self {
        Self {
            rounds,
            data,
            piece,
        }
    }

    /// This rank's own comes from its buffer if it can, as readers may have taken the post's lines.
    #[inline(always)]
    fn at(&self, seat: usize, offset: usize, len: usize) -> &'a [u8] {
        let piece = match self.data.operand() {
            Some(operand) if seat == self.rounds.me() => &operand[self.piece.start..],
            _ => self.rounds.posted(seat, self.piece.len()),
        };
        &piece[offset..offset + len]
    }

    /// Fills `result` with the reduction of the posts at `seats`, from `offset` on.
    #[inline(always)]
    fn fold(&self, seats: Range<usize>, offset: usize, result: &mut [u8], spare: &mut [u8]) {
        let len = result.len();
        let operand = |index| self.at(seats.start + index, offset, len);
        match seats.len() {
            1 => result.copy_from_slice(operand(0)),
            2 => self.data.combine(operand(0), Some(operand(1)), result),
            _ => self.fold_halves(seats, offset, result, spare),
        }
    }

    #[inline(never)]
    fn fold_halves(&self, seats: Range<usize>, offset: usize, result: &mut [u8], spare: &mut [u8]) {
        let middle = seats.start + (1 << (seats.len() - 1).ilog2());
        self.fold(middle..seats.end, offset, result, spare);
        let (left, spare) = spare.split_at_mut(result.len());
        self.fold(seats.start..middle, offset, left, spare);
        self.data.combine(left, None, result);
    }
}
