//! The communication calls (MPI-5.0 section 12.3): checks each, and sends it on its way.
//!
//! A buffer must be left alone until a synchronisation has completed its operation. As nothing tells
//! the compiler when that is, the calls take buffers that live for ever.

use std::ops::Range;
use std::ptr;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::Ordering::Relaxed;

use muster_shm::{copy, copy_past_cache};

use super::remote;
use super::route::Route;
use super::target::Target;
use super::update::{Action, Comparand, Operands, Update};
use super::{Flavour, Peer, Window};
use crate::job::outgrows_cache;
use crate::{Op, RecvBuffer, Request, Result, SendBuffer, Status, error};

/// Shorter puts always go through the cache.
const LONG_PUT: usize = 16 << 10;

impl Window {
    /// `MPI_Put`.
    #[inline(always)]
    pub fn put(&self, from: SendBuffer<'static>, target: Target) -> Result<()> {
        if let Some(start) = from.contiguous()
            && let Some(place) = self.plain_place(&target, from.len())
        {
            // SAFETY: the buffer is readable, and the place is as many bytes of the window.
            unsafe {
                match from.len() {
                    len @ ..LONG_PUT => copy(start, place, len),
                    len => self.put_long(start, place, len),
                }
            }
            return Ok(());
        }
        self.put_slowly(&from.clone(), &target.clone())
    }

    /// Once the puts since the last synchronisation have half filled this rank's cache with their
    /// two sides, more would only push those out.
    ///
    /// # Safety
    /// As for [`copy`].
    #[inline(never)]
    unsafe fn put_long(&self, from: *const u8, into: *mut u8, len: usize) {
        let total = self.0.long_put_bytes.fetch_add(len, Relaxed) + len;
        let is_apart = from.addr().abs_diff(into.addr()) >= len;
        // SAFETY: both are valid for `len` bytes, and become slices only if they do not overlap.
        unsafe {
            if is_apart && outgrows_cache(total.saturating_mul(4)) {
                copy_past_cache(from_raw_parts(from, len), from_raw_parts_mut(into, len));
            } else {
                copy(from, into, len);
            }
        }
    }

    /// `MPI_Get`.
    #[inline(always)]
    pub fn get(&self, into: RecvBuffer<'static>, target: Target) -> Result<()> {
        if let Some(start) = into.contiguous()
            && let Some(place) = self.plain_place(&target, into.len())
        {
            // SAFETY: the buffer is writable, and the place is as many bytes of the window.
            unsafe { copy(place, start, into.len()) };
            return Ok(());
        }
        // SAFETY: the memory lives for ever, and `into` is not used again.
        self.get_slowly(unsafe { into.alias() }, &target.clone())
    }

    /// `MPI_Accumulate`.
    #[inline]
    pub fn accumulate(&self, from: SendBuffer<'static>, target: Target, op: &Op) -> Result<()> {
        if op.code() == Op::NO_OP.code() {
            return Err(error!(Op, "MPI_NO_OP is only for calls that fetch"));
        }
        self.update(Some(&from), None, &target, || {
            Update::new(op, &target.datatype)
        })
    }

    /// `MPI_Get_accumulate` and `MPI_Fetch_and_op`. `from` may be absent if `op` is `NO_OP`.
    #[inline]
    pub fn get_accumulate(
        &self,
        from: Option<SendBuffer<'static>>,
        mut result: RecvBuffer<'static>,
        target: Target,
        op: &Op,
    ) -> Result<()> {
        let from = from.filter(|_| op.code() != Op::NO_OP.code());
        self.update(from.as_ref(), Some(&mut result), &target, || {
            Update::new(op, &target.datatype)
        })
    }

    /// `MPI_Compare_and_swap`. The buffers and the target are one element each.
    #[inline]
    pub fn compare_and_swap(
        &self,
        from: SendBuffer<'static>,
        expected: &SendBuffer<'_>,
        mut result: RecvBuffer<'static>,
        target: Target,
    ) -> Result<()> {
        if target.count != 1 {
            return Err(error!(
                Count,
                "one element is compared and swapped at a time"
            ));
        }
        let mut comparand = Comparand::default();
        let len = expected.len().min(comparand.len());
        expected.pack(0, &mut comparand[..len]);
        let update = Update::compare_and_swap(&target.datatype, comparand)?;
        self.update(Some(&from), Some(&mut result), &target, || Ok(update))
    }

    /// A request that completes when the operations on `rank` so far are done with their buffers.
    /// After one of the calls above, it makes that `MPI_Rput` or the like.
    #[inline]
    pub fn local_completion(&self, rank: i32) -> Request {
        let pending = (self.0.uses_letters && rank >= 0)
            .then(|| remote::local_completion(self.id(), rank as usize));
        (pending.flatten()).unwrap_or_else(|| Request::completed(Status::empty()))
    }

    #[inline(always)]
    fn may_access(&self, peer: &Peer) -> bool {
        self.0.is_open_to_all.load(Relaxed) || peer.access.load(Relaxed) != 0
    }

    /// The target's data, if that is just `len` mapped bytes of a named type, and all is in order.
    #[inline(always)]
    fn plain_place(&self, target: &Target, len: usize) -> Option<*mut u8> {
        let peer = self.0.peers.get(target.rank as usize)?;
        let start = (target.displacement as usize).checked_mul(peer.unit)?;
        let room = (peer.mapped.end - peer.mapped.start).checked_sub(start)?;
        let size = target.datatype.gapless_size()?.checked_mul(target.count)?;
        (size == len && (1..=room).contains(&len) && self.may_access(peer))
            .then(|| ptr::with_exposed_provenance_mut(peer.mapped.start + start))
    }

    #[inline(never)]
    fn put_slowly(&self, from: &SendBuffer<'static>, target: &Target) -> Result<()> {
        let Some((peer, len)) = self.check(target)? else {
            return Ok(());
        };
        check_fit(("origin", from.len()), ("target", len))?;
        if from.is_empty() {
            return Ok(());
        }
        match self.route(peer, target)? {
            Route::Mapped(mut place, _) => place.copy_from(from),
            Route::Foreign(mut place, _) => place.put(from),
            Route::Letter(far) => far.put(from),
        }
    }

    #[inline(never)]
    fn get_slowly(&self, mut into: RecvBuffer<'static>, target: &Target) -> Result<()> {
        let Some((peer, len @ 1..)) = self.check(target)? else {
            return Ok(());
        };
        check_fit(("target", len), ("origin", into.len()))?;
        match self.route(peer, target)? {
            Route::Mapped(place, _) => into.copy_from(&place.as_send()),
            Route::Foreign(mut place, _) => place.get(&mut into, len),
            Route::Letter(far) => far.get(into, len),
        }
    }

    #[inline(always)]
    fn update(
        &self,
        input: Option<&SendBuffer<'static>>,
        mut result: Option<&mut RecvBuffer<'static>>,
        target: &Target,
        describe: impl FnOnce() -> Result<Update>,
    ) -> Result<()> {
        let Some((peer, len)) = self.check(target)? else {
            return Ok(());
        };
        let given = input.map_or(0, SendBuffer::len);
        check_fit(("origin", given), ("target", len))?;
        if len == 0 {
            return Ok(());
        }
        let mut update = describe()?;
        if let Some(input) = input.filter(|_| given > 0) {
            update.check_type(input.datatype())?;
        }
        if let Some(result) = &result {
            check_fit(("target", len), ("result", result.len()))?;
            update.check_type(result.datatype())?;
        }
        let mut route = self.route(peer, target)?;
        if given > 0 {
            let result = result.as_deref_mut();
            self.apply(&update, &mut route, 0..given, Operands { input, result })?;
        }
        // What the origin has no data for is only fetched.
        if given < len && result.is_some() {
            let operands = Operands {
                input: None,
                result,
            };
            (update.action, update.op) = (Action::Read, Op::NO_OP.code().unwrap_or(0) as u8);
            self.apply(&update, &mut route, given..len, operands)?;
        }
        match route {
            // A later update may be mapped, and must not overtake this one.
            Route::Letter(far) if peer.seat.is_some() && self.flavour() == Flavour::Dynamic => {
                self.complete_letters(Some(far.rank))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn apply(
        &self,
        update: &Update,
        route: &mut Route<'_>,
        bytes: Range<usize>,
        operands: Operands<'_, 'static>,
    ) -> Result<()> {
        let seats = &self.0.site.seats;
        match route {
            Route::Mapped(place, seat) => update.apply((seats, *seat), place, bytes, operands),
            Route::Foreign(place, seat) => update.apply((seats, *seat), place, bytes, operands),
            Route::Letter(far) => far.update(update, bytes, operands),
        }
    }

    /// The target's rank and the packed size of its data, unless the rank is `PROC_NULL`.
    #[inline(always)]
    fn check(&self, target: &Target) -> Result<Option<(&Peer, usize)>> {
        let (rank, count) = (target.rank, target.count);
        if !target.datatype.is_committed() {
            return Err(error!(
                Type,
                "the target's datatype is not committed; call MPI_Type_commit first"
            ));
        }
        let Some(peer) = self.peer(rank)? else {
            return Ok(None);
        };
        if !self.may_access(peer) {
            return Err(error!(
                RmaSync,
                "no epoch is open to rank {rank}; \
                 call MPI_Win_fence, MPI_Win_start, MPI_Win_lock or MPI_Win_lock_all first"
            ));
        }
        let len = count.checked_mul(target.datatype.size());
        let len = len.ok_or_else(|| error!(Count, "the target's count of {count} is too large"))?;
        Ok(Some((peer, len)))
    }
}

#[inline(always)]
fn check_fit((from, len): (&str, usize), (into, room): (&str, usize)) -> Result<()> {
    if len > room {
        return Err(error!(
            Truncate,
            "the {from} has {len} bytes of data, but the {into} has room for {room}"
        ));
    }
    Ok(())
}
