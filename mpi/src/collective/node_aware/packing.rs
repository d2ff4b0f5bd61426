//! How a call's parts lie in its parcels.
//!
//! A parcel's parts follow each other in the order of their receivers. Each has a [`Note`], by which
//! its receiver finds it. Only the sender knows the lengths, since a receive's count may be generous.

use std::ops::Range;

use super::edges::{Edge, Exchange};
use crate::{Error, Result, error};

/// A receiver's position on its node, whether the part goes directly, and where it ends.
#[derive(Clone, Copy)]
pub(super) struct Note(pub u64);

impl Note {
    pub const BYTES: usize = size_of::<u64>();
    const DIRECT: u64 = 1 << 43;
    const POSITION_SHIFT: u32 = 44;

    fn new(position: usize, is_direct: bool, end: usize) -> Self {
        let flag = if is_direct { Self::DIRECT } else { 0 };
        Self((position as u64) << Self::POSITION_SHIFT | flag | end as u64)
    }

    fn position(self) -> usize {
        (self.0 >> Self::POSITION_SHIFT) as usize
    }

    fn is_direct(self) -> bool {
        self.0 & Self::DIRECT != 0
    }

    pub fn end(self) -> usize {
        (self.0 % Self::DIRECT) as usize
    }
}

/// Where the parts for the rank at `position` lie, with `None` for one that comes directly.
pub(super) fn parts_for<T: Copy>(
    position: usize,
    notes: &[T],
    read: impl Fn(T) -> Note,
) -> impl Iterator<Item = Option<Range<usize>>> {
    let (before, rest) =
        notes.split_at(notes.partition_point(|&it| read(it).position() < position));
    let mut start = before.last().map_or(0, |&it| read(it).end());
    rest.iter().map_while(move |&it| {
        let note = Some(read(it)).filter(|note| note.position() == position)?;
        let range = std::mem::replace(&mut start, note.end())..note.end();
        Some((!note.is_direct()).then_some(range))
    })
}

/// The parts for the rank at `position` in a parcel that ends with its notes.
pub(super) fn parts_in(
    position: usize,
    parcel: &[u8],
) -> Result<impl Iterator<Item = Option<Result<&[u8]>>>> {
    let read = |bytes| Note(u64::from_le_bytes(bytes));
    let parts_end = parcel.last_chunk().map_or(0, |&last| read(last).end());
    let (parts, notes) = parcel.split_at_checked(parts_end).ok_or_else(damaged)?;
    let ranges = parts_for(position, notes.as_chunks().0, read);
    Ok(ranges.map(|range| range.map(|range| part_at(parts, range))))
}

/// The bytes that another rank's notes point to.
pub(super) fn part_at(parts: &[u8], range: Range<usize>) -> Result<&[u8]> {
    parts.get(range).ok_or_else(damaged)
}

#[cold]
pub(super) fn damaged() -> Error {
    error!(Intern, "a parcel from another node is damaged")
}

/// What one rank sends.
#[derive(Default)]
pub(super) struct Packing {
    parts: Vec<(Edge, Note)>,
    /// Which of them each parcel has.
    parcels: Vec<Range<usize>>,
    pub direct: Vec<Edge>,
}

impl Packing {
    /// Adds a parcel with `room` for parts of up to `longest` bytes, and gives its length.
    pub fn add_parcel(
        &mut self,
        exchange: &Exchange<'_>,
        edges: &[Edge],
        longest: usize,
        room: usize,
    ) -> usize {
        let (first, mut end) = (self.parts.len(), 0);
        self.parts.reserve(edges.len());
        for &edge in edges {
            let len = exchange.outgoing(edge).len();
            let is_direct = len > longest.min(room - end);
            match is_direct {
                true => self.direct.push(edge),
                false => end += len,
            }
            if exchange.counts(len) {
                (self.parts).push((edge, Note::new(edge.position(), is_direct, end)));
            }
        }
        self.parcels.push(first..self.parts.len());
        end
    }

    pub fn notes(&self, parcel: usize) -> impl ExactSizeIterator<Item = Note> {
        self.parts_of(parcel).iter().map(|&(_, note)| note)
    }

    /// Writes a parcel's parts, and gives the rest of `into`.
    pub fn pack<'a>(
        &self,
        exchange: &Exchange<'_>,
        parcel: usize,
        into: &'a mut [u8],
    ) -> &'a mut [u8] {
        let mut start = 0;
        for &(edge, note) in self.parts_of(parcel) {
            if note.end() > start {
                (exchange.outgoing(edge)).pack(0, &mut into[start..note.end()]);
                start = note.end();
            }
        }
        &mut into[start..]
    }

    fn parts_of(&self, parcel: usize) -> &[(Edge, Note)] {
        &self.parts[self.parcels[parcel].clone()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rank at position 1 gets two parts, of which the first comes directly.
    fn sample() -> Vec<u8> {
        let notes = [(0, false, 3), (1, true, 3), (1, false, 8), (2, false, 16)];
        let notes = notes.map(|(position, is_direct, end)| Note::new(position, is_direct, end));
        let notes = notes.map(|note| note.0.to_le_bytes());
        [b"onethreeand more", notes.as_flattened()].concat()
    }

    #[test]
    fn a_rank_finds_its_own_parts() {
        let parcel = sample();
        let parts = Vec::from_iter(parts_in(1, &parcel).unwrap());
        assert_eq!(parts, [None, Some(Ok(&b"three"[..]))]);
    }

    #[test]
    fn fuzz_parcels() {
        fuzz::Fuzzer::new([sample()]).bytes(|parcel| {
            for position in 0..3 {
                let parts = parts_in(position, parcel).ok()?.flatten();
                let parts = parts.collect::<Result<Vec<_>>>().ok()?;
                assert!(parts.len() <= parcel.len() / Note::BYTES);
            }
            Some(())
        });
    }
}
