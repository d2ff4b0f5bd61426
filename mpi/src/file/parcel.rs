//! What ranks tell aggregators in a round of a two-phase access.

use std::ops::Range;

use super::pieces::split_front;
use super::view::Selection;
use crate::datatype::runs::Run;
use crate::{Error, Result, error};

/// A run travels as four 32-bit numbers, with its start counted from that of its parcel.
const RUN_BYTES: usize = 16;

/// What one rank has in one window.
#[derive(Clone, Default)]
pub(super) struct Parcel {
    pub span: Range<u64>,
    pub len: usize,
    runs: usize,
    /// The bitwise or of all starts, lengths and strides.
    pub grain: u64,
    /// Where it begins among the selected bytes; only its owner knows.
    pub first: usize,
}

impl Parcel {
    pub fn of(all: Selection<'_>, bytes: Range<usize>) -> Self {
        let part = all.part(bytes.clone());
        let (mut runs, mut grain) = (0, 0);
        part.for_each_run(|run| {
            runs += 1;
            grain |= run.start | run.len as u64 | run.stride;
        });
        Self {
            span: part.span(),
            len: part.len,
            runs,
            grain,
            first: bytes.start,
        }
    }

    pub fn bytes(&self) -> Range<usize> {
        self.first..self.first + self.len
    }

    pub fn notice(&self, next: u64) -> [u64; 6] {
        let Range { start, end } = self.span;
        [
            start,
            end,
            self.len as u64,
            self.runs as u64,
            self.grain,
            next,
        ]
    }

    /// `window` is the part of the file that this rank serves in the round.
    pub fn of_notice(notice: &[u64; 6], window: &Range<u64>) -> Result<Self> {
        let &[start, end, len, runs, grain, _] = notice;
        let is_inside = window.start <= start && start < end && end <= window.end;
        let is_sound = match len {
            0 => runs == 0,
            _ => is_inside && len <= end - start && (1..=len).contains(&runs),
        };
        let parcel = Self {
            span: start..end,
            len: len as usize,
            runs: runs as usize,
            grain,
            first: 0,
        };
        is_sound.then_some(parcel).ok_or_else(damaged)
    }

    pub fn room_needed(&self) -> usize {
        self.runs * RUN_BYTES + self.len
    }

    /// Takes room for the runs and for the data.
    pub fn take_room<'a>(&self, arena: &mut &'a mut [u8]) -> (&'a mut [u8], &'a mut [u8]) {
        split_front(arena, self.room_needed()).split_at_mut(self.runs * RUN_BYTES)
    }

    pub fn encode(&self, all: Selection<'_>, mut list: &mut [u8]) {
        all.part(self.bytes()).for_each_run(|run| {
            split_front(&mut list, RUN_BYTES).copy_from_slice(self.encode_run(run).as_flattened());
        });
    }

    fn encode_run(&self, run: Run) -> [[u8; 4]; 4] {
        let start = run.start - self.span.start;
        let numbers = [start, run.len as u64, run.stride, run.count as u64];
        numbers.map(|number| (number as u32).to_le_bytes())
    }

    /// Gives runs that lie within the span, and have the parcel's bytes between them.
    pub fn decode(&self, list: &[u8]) -> Result<impl Iterator<Item = Run>> {
        let (numbers, _) = list.as_chunks();
        let runs = numbers.as_chunks().0.iter().map(|run| {
            let [start, len, stride, count] = run.map(u32::from_le_bytes);
            Run {
                start: self.span.start + u64::from(start),
                len: len as usize,
                stride: stride.into(),
                count: count as usize,
            }
        });
        let take = |left: usize, run: Run| {
            let reach = (run.count as u64).checked_sub(1)? * run.stride + run.len as u64;
            let fits = reach <= self.span.end.checked_sub(run.start)?;
            let is_rising = (1..=run.stride).contains(&(run.len as u64));
            left.checked_sub(run.size()).filter(|_| fits && is_rising)
        };
        match runs.clone().try_fold(self.len, take) {
            Some(0) => Ok(runs),
            _ => Err(damaged()),
        }
    }
}

pub(super) fn damaged() -> Error {
    error!(
        Intern,
        "another rank's account of its part of the file is damaged"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::pieces::{Coverage, gather, scatter};

    /// A notice and its list, which go through all that an aggregator does with them.
    #[test]
    fn fuzz_parcels() {
        let notice = [4100, 4200, 32, 2, 4, 0].map(u64::to_le_bytes);
        let list = [0, 4, 8, 3, 80, 20, 20, 1].map(u32::to_le_bytes);
        let sample = [notice.as_flattened(), list.as_flattened()].concat();
        fuzz::Fuzzer::new([sample]).bytes(|bytes| {
            let (words, _) = bytes.as_chunks();
            let notice = words.first_chunk()?.map(u64::from_le_bytes);
            let parcel = Parcel::of_notice(&notice, &(4096..8192)).ok()?;
            assert_eq!(parcel.notice(notice[5]), notice);
            let mut arena = vec![1; parcel.room_needed()];
            let (list, data) = parcel.take_room(&mut &mut arena[..]);
            list.copy_from_slice(bytes[size_of_val(&notice)..].get(..list.len())?);
            if parcel.len == 0 {
                return Some(());
            }
            let (origin, mut image) = (parcel.span.start, vec![0; parcel.span.clone().count()]);
            let (mut coverage, mut unwritten, mut read) = (Coverage::default(), &*data, 0);
            coverage.reset(image.len(), (parcel.grain | 1 << 30).trailing_zeros());
            let mut copy = vec![0; parcel.len];
            for (run, sent) in parcel.decode(list).ok()?.zip(list.chunks(RUN_BYTES)) {
                assert_eq!(parcel.encode_run(run).as_flattened(), sent);
                scatter(run, &mut unwritten, &mut image, origin);
                coverage.mark(run, origin);
                read += gather(run, &image, origin, &mut copy[read..]);
            }
            assert!(unwritten.is_empty() && copy == *data);
            assert!(coverage.ranges().all(|range| range.end <= image.len()));
            Some(())
        });
    }
}
