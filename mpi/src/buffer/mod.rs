//! Message buffers: an address, a count and a datatype, MPI-5.0 section 3.2.2.
//!
//! A buffer is checked when it is made. After that it is a sequence of packed bytes, any range of
//! which can be read or written; whoever moves them need not know about datatypes.

mod packing;
mod region;
mod scratch;

pub use scratch::Scratch;
pub(crate) use scratch::filled;

use crate::{Datatype, Result, error};
use region::Region;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

/// Bytes that go from one scattered buffer to another pass through this much of the stack.
const STAGE_BYTES: usize = 8192;

/// Stores that bypass the cache end with a fence, which fewer bytes do not pay for.
const SHORTEST_BYPASS: usize = 4096;

/// Typed memory to read from.
#[derive(Clone, Debug)]
pub struct SendBuffer<'a>(Region, PhantomData<&'a [u8]>);

/// Typed memory to write to.
#[derive(Debug)]
pub struct RecvBuffer<'a>(Region, PhantomData<&'a mut [u8]>);

macro_rules! shared_methods {
    ($buffer:ident, $pointer:ty) => {
        impl<'a> $buffer<'a> {
            /// `count` elements of `datatype` at `address`, which may be null for `MPI_BOTTOM`.
            ///
            /// # Safety
            /// For `'a`, the data must be valid as if it were borrowed: shared for a
            /// [`SendBuffer`], exclusively for a [`RecvBuffer`]. Gaps are never touched.
            #[inline(always)]
            pub unsafe fn from_raw(
                address: $pointer,
                count: usize,
                datatype: Datatype,
            ) -> Result<Self> {
                Ok(Self(
                    Region::new(address.expose_provenance(), count, datatype)?,
                    PhantomData,
                ))
            }

            /// Like [`from_raw`](Self::from_raw) for the predefined type with this code, with no
            /// call. It gives `None` for a type with gaps, and where that would fail.
            ///
            /// # Safety
            /// As for [`from_raw`](Self::from_raw).
            #[inline(always)]
            pub unsafe fn plain(address: $pointer, count: usize, code: usize) -> Option<Self> {
                let region = Region::plain(address.expose_provenance(), count, code)?;
                Some(Self(region, PhantomData))
            }

            /// The same memory with no lifetime.
            ///
            /// # Safety
            /// The memory must outlive every use of the result, and no write may race with a use.
            #[inline]
            pub unsafe fn alias(&self) -> $buffer<'static> {
                $buffer(self.0.clone(), PhantomData)
            }

            /// `count` elements of the same type, beginning `displacement` extents from the origin.
            ///
            /// # Safety
            /// As for [`from_raw`](Self::from_raw): the result need not lie within `self`.
            #[inline]
            pub unsafe fn elements(&self, displacement: isize, count: usize) -> Result<Self> {
                Ok(Self(self.0.elements(displacement, count)?, PhantomData))
            }

            /// `count` elements of `datatype`, beginning `bytes` from the origin.
            ///
            /// # Safety
            /// As for [`from_raw`](Self::from_raw): the result need not lie within `self`.
            #[inline]
            pub unsafe fn displaced(
                &self,
                bytes: isize,
                count: usize,
                datatype: Datatype,
            ) -> Result<Self> {
                Ok(Self(self.0.displaced(bytes, count, datatype)?, PhantomData))
            }

            /// The number of packed bytes.
            #[inline]
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Whether there is no data.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.0.len() == 0
            }

            /// The number of elements.
            #[inline]
            pub fn count(&self) -> usize {
                self.0.count()
            }

            /// The type of each element.
            #[inline]
            pub fn datatype(&self) -> &Datatype {
                self.0.datatype()
            }

            /// The address from which the datatype's displacements count.
            #[inline]
            pub fn origin(&self) -> $pointer {
                ptr::with_exposed_provenance_mut::<u8>(self.0.origin())
            }

            /// The first byte, if the data lies in memory just as it is packed. It is never null.
            #[inline]
            pub fn contiguous(&self) -> Option<$pointer> {
                self.0.contiguous().map(|start| start as $pointer)
            }
        }
    };
}

shared_methods!(SendBuffer, *const u8);
shared_methods!(RecvBuffer, *mut u8);

impl<'a> SendBuffer<'a> {
    /// A buffer of `MPI_BYTE`.
    #[inline]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(
            Region::of_bytes(bytes.as_ptr().expose_provenance(), bytes.len()),
            PhantomData,
        )
    }

    /// Fills `into` with the packed bytes from `offset` on. Panics if there are too few.
    #[inline(always)]
    pub fn pack(&self, offset: usize, into: &mut [u8]) {
        // SAFETY: a send buffer is readable, and `into` is exclusive.
        unsafe { self.0.read(offset, into.as_mut_ptr(), into.len()) }
    }

    /// The data, if it lies in memory just as it is packed.
    #[inline]
    pub(crate) fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: the pointer is not null, and that many bytes there are readable.
        Some(unsafe { std::slice::from_raw_parts(self.contiguous()?, self.len()) })
    }

    /// All the packed bytes.
    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(self.len())
            .map_err(|_| scratch::no_memory(self.len()))?;
        // SAFETY: a send buffer is readable; the vector has room for the bytes and then has them.
        unsafe {
            self.0.read(0, bytes.as_mut_ptr(), self.len());
            bytes.set_len(self.len());
        }
        Ok(bytes)
    }
}

impl<'a> RecvBuffer<'a> {
    /// A buffer of `MPI_BYTE`.
    #[inline]
    pub(crate) fn from_bytes(bytes: &'a mut [u8]) -> Self {
        Self(
            Region::of_bytes(bytes.as_mut_ptr().expose_provenance(), bytes.len()),
            PhantomData,
        )
    }

    /// Lends the buffer.
    #[inline]
    pub(crate) fn reborrow(&mut self) -> RecvBuffer<'_> {
        RecvBuffer(self.0.clone(), PhantomData)
    }

    /// Lends the buffer for reading.
    #[inline]
    pub fn as_send(&self) -> SendBuffer<'_> {
        SendBuffer(self.0.clone(), PhantomData)
    }

    /// Gives up writing, for the rest of the buffer's life.
    #[inline]
    pub fn into_send(self) -> SendBuffer<'a> {
        SendBuffer(self.0, PhantomData)
    }

    /// Stores `from` as the packed bytes from `offset` on. Panics if there is no room for them.
    #[inline(always)]
    pub fn unpack(&mut self, offset: usize, from: &[u8]) {
        // SAFETY: a receive buffer is writable and exclusive, so `from` is other memory.
        unsafe { self.0.write(offset, from.as_ptr(), from.len()) }
    }

    /// Like [`unpack`](Self::unpack), but past the cache if the buffer `is_cold` and that pays.
    #[inline(always)]
    pub(crate) fn store(&mut self, offset: usize, from: &[u8], is_cold: bool) {
        if is_cold
            && from.len() >= SHORTEST_BYPASS
            && let Some(bytes) = self.as_bytes_mut()
        {
            return muster_shm::copy_past_cache(from, &mut bytes[offset..][..from.len()]);
        }
        self.unpack(offset, from);
    }

    /// The data, if it lies in memory just as it is packed.
    #[inline]
    pub(crate) fn as_bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the pointer is not null, and that many bytes there are writable and exclusive.
        Some(unsafe { std::slice::from_raw_parts_mut(self.contiguous()?, self.len()) })
    }

    /// Stores the packed bytes of `range`, which `source` writes, unless it says that it cannot.
    /// Contiguous data may be overwritten even then.
    pub(crate) fn fill(
        &mut self,
        range: Range<usize>,
        source: impl FnOnce(&mut [u8]) -> bool,
    ) -> bool {
        assert!(range.start < range.end && range.end <= self.len());
        if let Some(bytes) = self.as_bytes_mut() {
            return source(&mut bytes[range]);
        }
        let mut stage = vec![0; range.len()];
        let is_filled = source(&mut stage);
        if is_filled {
            self.unpack(range.start, &stage);
        }
        is_filled
    }

    /// Receives `source` as a message: what fits is stored, and any more is an error.
    pub fn copy_from(&mut self, source: &SendBuffer<'_>) -> Result<()> {
        let len = source.len().min(self.len());
        // SAFETY: the source is readable, `self` is writable and exclusive, and both have `len` bytes.
        unsafe {
            match (source.contiguous(), self.contiguous()) {
                (Some(from), _) => self.0.write(0, from, len),
                (None, Some(into)) => source.0.read(0, into, len),
                (None, None) => self.copy_in_stages(source, len),
            }
        }
        if len < source.len() {
            return Err(error!(
                Truncate,
                "{} bytes do not fit in a receive buffer of {len}; raise its count",
                source.len()
            ));
        }
        Ok(())
    }

    #[inline(never)]
    fn copy_in_stages(&mut self, source: &SendBuffer<'_>, len: usize) {
        let mut stage = MaybeUninit::<[u8; STAGE_BYTES]>::uninit();
        for offset in (0..len).step_by(STAGE_BYTES) {
            let piece = STAGE_BYTES.min(len - offset);
            // SAFETY: the source is readable, `self` is writable, and the stage has room.
            unsafe {
                source.0.read(offset, stage.as_mut_ptr().cast(), piece);
                self.0.write(offset, stage.as_ptr().cast(), piece);
            }
        }
    }
}
