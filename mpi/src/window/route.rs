//! Finds where an operation's data lies in its target's window, and the best way there.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::place::Foreign;
use super::remote::Far;
use super::target::unattached;
use super::{Flavour, Peer, Target, Window};
use crate::{Error, RecvBuffer, Result, error};

/// The way to a target's data.
pub(super) enum Route<'a> {
    /// With the target's seat.
    Mapped(RecvBuffer<'static>, usize),
    Foreign(Foreign<'a>, usize),
    Letter(Far<'a>),
}

impl Window {
    /// Checks that the target's data, which is not empty, lies in the window.
    #[inline(always)]
    pub(super) fn route<'a>(&'a self, peer: &Peer, target: &'a Target) -> Result<Route<'a>> {
        let (datatype, rank) = (&target.datatype, target.rank as usize);
        let (origin, span) = peer.locate(target).ok_or_else(|| outside(peer, target))?;
        let shift = if self.0.flavour == Flavour::Dynamic {
            self.shift_of_attached(peer, target, origin, span)?
        } else if span.start < peer.memory.start || span.end > peer.memory.end {
            return Err(outside(peer, target));
        } else {
            let shift = peer.mapped.start.wrapping_sub(peer.memory.start);
            (!peer.mapped.is_empty()).then_some(shift)
        };
        Ok(match (peer.seat, shift, peer.pid) {
            (Some(seat), Some(shift), _) => {
                let origin = ptr::with_exposed_provenance_mut(origin.wrapping_add(shift));
                // SAFETY: the data lies in the window, and the program's epochs rule out conflicts.
                let place = unsafe { RecvBuffer::from_raw(origin, target.count, datatype.clone()) };
                Route::Mapped(place?, seat)
            }
            (Some(seat), None, Some(pid)) if !self.prefers_letters(target) => {
                let place = Foreign {
                    pid,
                    origin,
                    datatype,
                };
                Route::Foreign(place, seat)
            }
            _ => Route::Letter(Far {
                window: self.id(),
                site: &self.0.site,
                rank,
                is_off_node: peer.seat.is_none(),
                origin,
                datatype,
                count: target.count,
            }),
        })
    }

    /// Whether a letter is better than the kernel. Only in an active epoch is the target sure to
    /// call MPI, and so to read it.
    #[inline(never)]
    fn prefers_letters(&self, target: &Target) -> bool {
        let state = &self.0;
        let is_better = state.prefers_letters.load(Relaxed)
            || Foreign::is_slow_at(target.count, &target.datatype);
        let prefers = is_better && !self.is_passive();
        if prefers {
            state.prefers_letters.store(true, Relaxed);
        }
        prefers
    }

    /// For a dynamic window: what to add to the target's addresses to get this process's, if its data
    /// is mapped. A target on another node checks the range itself.
    #[inline(never)]
    fn shift_of_attached(
        &self,
        peer: &Peer,
        target: &Target,
        origin: usize,
        span: Range<usize>,
    ) -> Result<Option<usize>> {
        let (seats, Some(seat)) = (&self.0.site.seats, peer.seat) else {
            return Ok(None);
        };
        let regions = seats.regions(seat);
        if !regions.covers(&span) {
            // The gaps of a datatype need not be attached.
            let (mut is_covered, bytes) = (true, 0..target.count * target.datatype.size());
            target.datatype.for_each_stripe(origin, bytes, &mut |it| {
                is_covered = is_covered && it.runs().all(|run| regions.covers(&run));
            });
            if !is_covered {
                return Err(unattached(target.rank as usize, Some(span)));
            }
        }
        if seat == seats.own_index() {
            return Ok(Some(0));
        }
        Ok(peer.chunks.shift(regions, &span))
    }
}

impl Peer {
    /// The origin of the target's data and the bytes that it spans, by the rank's own addresses.
    #[inline(always)]
    fn locate(&self, target: &Target) -> Option<(usize, Range<usize>)> {
        let offset = target.displacement.checked_mul(self.unit as isize)?;
        let origin = (self.memory.start as isize).checked_add(offset)? as usize;
        let data = match target.datatype.gapless_size() {
            Some(size) => 0..isize::try_from(size * target.count).ok()?,
            None => target.datatype.data_range(target.count)?,
        };
        let address = |offset| usize::try_from((origin as isize).checked_add(offset)?).ok();
        Some((origin, address(data.start)?..address(data.end)?))
    }
}

#[cold]
fn outside(peer: &Peer, target: &Target) -> Error {
    let (rank, count, datatype) = (target.rank, target.count, &target.datatype);
    error!(
        RmaRange,
        "{count} of {datatype:?} at displacement {}, in units of {} bytes, \
         do not lie within the {} bytes of rank {rank}",
        target.displacement,
        peer.unit,
        peer.memory.len()
    )
}
