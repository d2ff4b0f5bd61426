//! How a rank copies its data onto a board.

use std::cell::Cell;

use muster_shm::Copier;

use crate::SendBuffer;

/// Ranks that share CPUs share their caches too, and have no use for a [`Copier`].
pub(super) struct Poster(Option<Cell<Copier>>);

impl Poster {
    pub(super) fn new(is_crowded: bool) -> Self {
        Self((!is_crowded).then(Cell::default))
    }

    #[inline(always)]
    pub(super) fn pack(&self, data: &SendBuffer<'_>, offset: usize, post: &mut [u8]) {
        if post.len() >= Copier::SHORTEST_PIECE
            && let Some(bytes) = data.as_bytes()
        {
            self.copy(&bytes[offset..][..post.len()], post);
        } else {
            data.pack(offset, post);
        }
    }

    #[inline(never)]
    pub(super) fn copy(&self, from: &[u8], post: &mut [u8]) {
        let Some(cell) = &self.0 else {
            return SendBuffer::from_bytes(from).pack(0, post);
        };
        let mut copier = cell.get();
        copier.copy(from, post);
        cell.set(copier);
    }
}
