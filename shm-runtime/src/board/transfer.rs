//! The collectives that only move data.
//!
//! They reach the caller's buffers through closures: `read` fills a slice from an offset in the
//! packed data to be sent, and `write` stores one at an offset in the data received.

use std::ops::Range;

use super::{Board, Mismatch, pieces};

impl Board {
    /// Returns once all ranks have called it.
    #[inline]
    pub fn barrier(&mut self) -> Result<(), Mismatch> {
        self.rounds.post(0, 0, |_| ());
        self.rounds.meet(0)?;
        self.rounds.finish();
        Ok(())
    }

    /// The root's side of a broadcast. It waits only when it is several rounds ahead.
    #[inline]
    pub fn broadcast(&mut self, len: usize, mut read: impl FnMut(usize, &mut [u8])) {
        for piece in pieces(len, self.shape.one_way_piece_len(len)) {
            let fill = |post: &mut [u8]| read(piece.start, post);
            self.rounds.hand_over(len, piece.len(), fill);
            self.rounds.finish();
        }
    }

    /// The others' side of a broadcast. If `len` is not the root's, nothing is written.
    #[inline]
    pub fn receive_broadcast(
        &mut self,
        root: usize,
        len: usize,
        mut write: impl FnMut(usize, &[u8]),
    ) -> Result<(), Mismatch> {
        let total = self.rounds.await_post(root);
        for piece in pieces(total, self.shape.one_way_piece_len(total)) {
            self.rounds.await_post(root);
            if total == len {
                write(piece.start, self.rounds.posted(root, piece.len()));
            }
            self.rounds.finish();
        }
        if total == len { Ok(()) } else { Err(Mismatch) }
    }

    /// Gives `write` the `len` bytes of each other rank, with that rank.
    #[inline]
    pub fn allgather(
        &mut self,
        len: usize,
        mut read: impl FnMut(usize, &mut [u8]),
        mut write: impl FnMut(usize, usize, &[u8]),
    ) -> Result<(), Mismatch> {
        let rounds = &self.rounds;
        for piece in pieces(len, self.shape.piece_len()) {
            rounds.exchange(len, piece.len(), |post| read(piece.start, post));
            rounds.meet(len)?;
            // Each starts elsewhere, so that no seat serves all readers at once.
            for rank in (rounds.me() + 1..rounds.ranks()).chain(0..rounds.me()) {
                write(rank, piece.start, rounds.posted(rank, piece.len()));
            }
            rounds.finish();
        }
        Ok(())
    }

    /// Exchanges a block of `len` bytes with each other rank. The closures get that rank first.
    ///
    /// A rank posts one stream: its blocks for the ranks 1, 2, 3... after it. The same stretch of
    /// the streams of the ranks 1, 2, 3... before it holds what it is to get.
    #[inline]
    pub fn alltoall(
        &mut self,
        len: usize,
        mut read: impl FnMut(usize, usize, &mut [u8]),
        mut write: impl FnMut(usize, usize, &[u8]),
    ) -> Result<(), Mismatch> {
        let rounds = &self.rounds;
        let (me, ranks) = (rounds.me(), rounds.ranks());
        let wrap = |rank| if rank < ranks { rank } else { rank - ranks };
        for piece in pieces(len * (ranks - 1), self.shape.piece_len()) {
            rounds.exchange(len, piece.len(), |post| {
                for (distance, offset, part) in blocks_in(piece.clone(), len) {
                    read(wrap(me + distance), offset, &mut post[part]);
                }
            });
            rounds.meet(len)?;
            for (distance, offset, part) in blocks_in(piece.clone(), len) {
                let rank = wrap(me + ranks - distance);
                write(rank, offset, &rounds.posted(rank, piece.len())[part]);
            }
            rounds.finish();
        }
        Ok(())
    }
}

/// The blocks that a piece of a stream overlaps: the number of each, counted from 1, where in the
/// block the overlap begins, and where it lies in the piece.
#[inline]
fn blocks_in(
    piece: Range<usize>,
    block_len: usize,
) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    let (mut number, mut offset) = match piece.start {
        0 => (0, 0),
        start => (start / block_len, start % block_len),
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end = piece.len().min(start + block_len - offset);
        number += 1;
        (start < end).then(|| (number, std::mem::take(&mut offset), start..end))
    })
}
