//! Copies chosen elements, so that they follow each other at their destination.

use std::ops::Range;

/// Below this mean length of a run, in elements, a loop over the elements beats a call for each run.
const SHORTEST_MEAN_RUN: usize = 8;

pub(super) enum Picks {
    /// Ranges of bytes.
    Runs(Vec<Range<usize>>),
    /// The places of elements of a size that [`Picks::copy`] has a loop for.
    Scattered { size: usize, places: Vec<u32> },
}

impl Picks {
    /// Takes the places of elements of `size` bytes.
    pub fn of(places: &[usize], size: usize) -> Self {
        let runs = || places.chunk_by(|place, next| place + 1 == *next);
        if matches!(size, 4 | 8 | 16)
            && places.len() < SHORTEST_MEAN_RUN * runs().count()
            && let Ok(places) = places.iter().map(|&it| u32::try_from(it)).collect()
        {
            return Self::Scattered { size, places };
        }
        let bytes = |run: &[usize]| run[0] * size..(run[0] + run.len()) * size;
        Self::Runs(runs().map(bytes).collect())
    }

    /// Shows `action` the ranges of bytes, in order.
    pub fn for_each_run(&self, action: impl FnMut(Range<usize>)) {
        match self {
            Self::Runs(runs) => runs.iter().cloned().for_each(action),
            Self::Scattered { size, places } => {
                let starts = places.iter().map(|&place| place as usize * size);
                starts.map(|start| start..start + size).for_each(action);
            }
        }
    }

    /// Gives the number of bytes.
    pub fn copy(&self, from: &[u8], into: &mut [u8]) -> usize {
        match self {
            Self::Scattered { size: 4, places } => gather::<4>(places, from, into),
            Self::Scattered { size: 8, places } => gather::<8>(places, from, into),
            Self::Scattered { size: 16, places } => gather::<16>(places, from, into),
            _ => {
                let mut at = 0;
                self.for_each_run(|run| {
                    into[at..][..run.len()].copy_from_slice(&from[run.clone()]);
                    at += run.len();
                });
                at
            }
        }
    }
}

fn gather<const SIZE: usize>(places: &[u32], from: &[u8], into: &mut [u8]) -> usize {
    let (from, into) = (from.as_chunks::<SIZE>().0, into.as_chunks_mut().0);
    for (element, &place) in into[..places.len()].iter_mut().zip(places) {
        *element = from[place as usize];
    }
    places.len() * SIZE
}
