//! What send and receive buffers have in common: an address, a count and a type, checked once.

use crate::datatype::{Datatype, Pack, Unpack, transfer};
use crate::{Error, Result, error};
use muster_shm::copy;
use std::ptr;

/// No data lies below this address. It catches null, and `MPI_IN_PLACE` where it is not allowed.
const LOWEST_ADDRESS: usize = 4096;
/// Set in `Region::count` unless the data is one run of bytes.
const SCATTERED: usize = 1 << (usize::BITS - 1);
/// Up to this count, the size of an array of a predefined type cannot overflow.
const SAFE_COUNT: usize = isize::MAX as usize >> 8;

#[derive(Clone, Debug)]
pub(super) struct Region {
    /// The caller's address plus the type's true lower bound.
    start: usize,
    len: usize,
    count: usize,
    datatype: Datatype,
}

const _: () = assert!(size_of::<Region>() == 4 * size_of::<usize>());

impl Region {
    #[inline(always)]
    pub fn new(origin: usize, count: usize, datatype: Datatype) -> Result<Self> {
        let (start, len, count) = match datatype.gapless_size() {
            Some(size) if count <= SAFE_COUNT && (origin >= LOWEST_ADDRESS || count == 0) => {
                (origin, count * size, count)
            }
            _ => Self::measure(origin, count, datatype.clone())?,
        };
        Ok(Self {
            start,
            len,
            count,
            datatype,
        })
    }

    /// Like `new`, for the predefined type with this `code`, if its arrays have no gap.
    #[inline(always)]
    pub fn plain(origin: usize, count: usize, code: usize) -> Option<Self> {
        let (datatype, size) = Datatype::gapless(code)?;
        (count <= SAFE_COUNT && (origin >= LOWEST_ADDRESS || count == 0)).then(|| Self {
            start: origin,
            len: count * size,
            count,
            datatype,
        })
    }

    /// The first three fields, for any type. It gives numbers, not a region, so that the region
    /// of the short way can stay in registers.
    #[inline(never)]
    fn measure(origin: usize, count: usize, datatype: Datatype) -> Result<(usize, usize, usize)> {
        if !datatype.is_committed() {
            return Err(error!(
                Type,
                "the datatype is not committed; call MPI_Type_commit first"
            ));
        }
        let data = datatype.data_range(count).filter(|_| count < SCATTERED);
        let data = data.ok_or_else(|| too_large(count, &datatype))?;
        let len = count * datatype.size();
        let lowest = origin.wrapping_add_signed(data.start) as isize;
        if len > 0 && lowest < LOWEST_ADDRESS as isize {
            return Err(error!(
                Buffer,
                "the buffer for {count} of {datatype:?} is at address {origin:#x}; \
                 give a real buffer, or MPI_BOTTOM with a type made of absolute addresses"
            ));
        }
        let start = origin.wrapping_add_signed(datatype.true_lower_bound());
        let scattered = if datatype.is_contiguous(count) {
            0
        } else {
            SCATTERED
        };
        Ok((start, len, count | scattered))
    }

    #[inline]
    pub fn of_bytes(start: usize, len: usize) -> Self {
        Self {
            start,
            len,
            count: len,
            datatype: Datatype::BYTE,
        }
    }

    /// `count` elements, beginning `displacement` extents from this region's origin.
    #[inline]
    pub fn elements(&self, displacement: isize, count: usize) -> Result<Self> {
        match displacement.checked_mul(self.datatype.extent()) {
            Some(bytes) => self.displaced(bytes, count, self.datatype.clone()),
            None if count == 0 => self.displaced(0, 0, self.datatype.clone()),
            None => Err(too_large(displacement.unsigned_abs(), &self.datatype)),
        }
    }

    #[inline]
    pub fn displaced(&self, bytes: isize, count: usize, datatype: Datatype) -> Result<Self> {
        Self::new(self.origin().wrapping_add_signed(bytes), count, datatype)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count & !SCATTERED
    }

    #[inline]
    pub fn datatype(&self) -> &Datatype {
        &self.datatype
    }

    #[inline]
    pub fn origin(&self) -> usize {
        self.start
            .wrapping_sub(self.datatype.true_lower_bound() as usize)
    }

    /// Never null, so that an empty buffer can become an empty slice.
    #[inline]
    pub fn contiguous(&self) -> Option<*mut u8> {
        (self.count < SCATTERED).then(|| ptr::with_exposed_provenance_mut(self.start.max(1)))
    }

    /// # Safety
    /// The region is readable, and `into` is other memory, writable for `len` bytes.
    #[inline(always)]
    pub unsafe fn read(&self, offset: usize, into: *mut u8, len: usize) {
        self.assert_holds(offset, len);
        // SAFETY: the bytes are within the region, and the caller vouches for both sides.
        unsafe {
            match self.contiguous() {
                Some(start) => copy(start.add(offset), into, len),
                None if len == 0 => {}
                None => self.clone().read_scattered(offset, into, len),
            }
        }
    }

    /// # Safety
    /// The region is writable, and `from` is other memory, readable for `len` bytes.
    #[inline(always)]
    pub unsafe fn write(&self, offset: usize, from: *const u8, len: usize) {
        self.assert_holds(offset, len);
        // SAFETY: the bytes are within the region, and the caller vouches for both sides.
        unsafe {
            match self.contiguous() {
                Some(start) => copy(from, start.add(offset), len),
                None if len == 0 => {}
                None => self.clone().write_scattered(offset, from, len),
            }
        }
    }

    /// Takes a clone, so that a caller's contiguous region never needs an address.
    #[inline(never)]
    unsafe fn read_scattered(self, offset: usize, into: *mut u8, len: usize) {
        // SAFETY: the contract is that of `read`.
        unsafe { transfer::<Pack>(&self.datatype, self.origin(), offset, into, len) }
    }

    #[inline(never)]
    unsafe fn write_scattered(self, offset: usize, from: *const u8, len: usize) {
        // SAFETY: the contract is that of `write`. Unpacking only reads through the packed pointer.
        unsafe { transfer::<Unpack>(&self.datatype, self.origin(), offset, from.cast_mut(), len) }
    }

    #[inline]
    fn assert_holds(&self, offset: usize, len: usize) {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "the bytes lie outside the buffer"
        );
    }
}

pub(super) fn too_large(count: usize, datatype: &Datatype) -> Error {
    error!(
        Count,
        "{count} of {datatype:?} would span more than 63 bits of address; check the count"
    )
}
