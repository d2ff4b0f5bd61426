//! Copies into memory that a peer will read, through the cache or past it, whichever is quicker just now.
//!
//! If sender and receiver share a cache, ordinary stores are best. If they do not, each store must
//! first take its line from the other cache, and stores that go straight to memory are twice as
//! fast. Schedulers and hypervisors move ranks without telling, so both ways are timed now and then.

use std::time::{Duration, Instant};

use crate::copy_past_cache;

/// The first two pieces of every so many are the trial: one for each way.
const PIECES_PER_TRIAL: u32 = 128;

/// So many trials in a row change the choice, so that an interrupt does not.
const CONVICTION: i8 = 2;

/// Remembers which way has been quicker to one destination.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copier {
    pieces: u32,
    /// The trial's time for a KiB through the cache.
    cached_time: Duration,
    /// Above zero, the cache is bypassed.
    verdicts: i8,
}

impl Copier {
    /// Shorter pieces gain nothing from bypassing the cache, and are too quick to time.
    pub const SHORTEST_PIECE: usize = 8 << 10;

    /// Both slices have the same length.
    #[inline]
    pub fn copy(&mut self, from: &[u8], into: &mut [u8]) {
        if from.len() < Self::SHORTEST_PIECE || !cfg!(target_arch = "x86_64") {
            return copy_through_cache(from, into);
        }
        let turn = self.pieces % PIECES_PER_TRIAL;
        self.pieces = self.pieces.wrapping_add(1);
        match turn {
            0 => self.cached_time = timed(from, || copy_through_cache(from, into)),
            1 => self.judge(timed(from, || copy_past_cache(from, into))),
            _ if self.verdicts > 0 => copy_past_cache(from, into),
            _ => copy_through_cache(from, into),
        }
    }

    /// Bypassing must win clearly, because it also makes the receiver read from memory.
    fn judge(&mut self, bypassing_time: Duration) {
        let verdict = if self.cached_time * 2 > bypassing_time * 3 {
            1
        } else {
            -1
        };
        self.verdicts = (self.verdicts + verdict).clamp(1 - CONVICTION, CONVICTION);
    }
}

#[inline]
fn copy_through_cache(from: &[u8], into: &mut [u8]) {
    assert_eq!(from.len(), into.len());
    // SAFETY: both slices have that length.
    unsafe { crate::copy(from.as_ptr(), into.as_mut_ptr(), from.len()) }
}

fn timed(piece: &[u8], copy: impl FnOnce()) -> Duration {
    let start = Instant::now();
    copy();
    start.elapsed() / (piece.len() >> 10) as u32
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn one_odd_trial_does_not_change_the_choice() {
        let mut copier = Copier {
            cached_time: Duration::from_nanos(200),
            ..Copier::default()
        };
        let choices = [80, 80, 900, 80, 190, 190, 190, 80, 80].map(|nanoseconds| {
            copier.judge(Duration::from_nanos(nanoseconds));
            copier.verdicts > 0
        });
        assert_eq!(
            choices,
            [true, true, true, true, true, false, false, false, true]
        );
    }
}
