//! Temporary memory of a size that others decide: plain, or laid out like a caller's buffer for the
//! caller's own operations.

use super::region::{Region, too_large};
use super::{RecvBuffer, SendBuffer};
use crate::{Datatype, Error, Result, error};
use std::alloc::{Layout, alloc_zeroed};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// The origin is aligned for any predefined type, whatever the datatype says of its data.
const ALIGNMENT: usize = 16;
/// An operation may assign whole C structures, padding and all. So memory is provided up to the
/// type's bounds, unless they are so far from the data that they cannot be a structure's.
const MOST_PADDING: isize = 1 << 16;

/// `len` copies of `value`, unless memory cannot hold so many.
#[inline]
pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Option<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).ok()?;
    items.resize(len, value);
    Some(items)
}

/// Owns zeroed memory for `count` elements of a datatype.
#[derive(Debug)]
pub struct Scratch {
    region: Region,
    /// Reached only through `region`.
    _memory: Vec<u8>,
}

impl Scratch {
    /// Allocates the memory, gaps included.
    pub fn new(count: usize, datatype: Datatype) -> Result<Self> {
        let data = datatype
            .data_range(count)
            .ok_or_else(|| too_large(count, &datatype))?;
        let padding = |bytes: isize| {
            if (0..=MOST_PADDING).contains(&bytes) {
                bytes as usize
            } else {
                0
            }
        };
        let (bound, true_bound) = (datatype.lower_bound(), datatype.true_lower_bound());
        let before = padding(true_bound.saturating_sub(bound));
        let after = padding(
            (bound + datatype.extent()).saturating_sub(true_bound + datatype.true_extent()),
        );
        let len = data
            .end
            .abs_diff(data.start)
            .saturating_add(before + after + ALIGNMENT);
        let mut memory = zeroed(len).ok_or_else(|| no_memory(len))?;
        let lowest = memory.as_mut_ptr().expose_provenance() + before;
        let origin = lowest
            .wrapping_sub(data.start as usize)
            .wrapping_add(ALIGNMENT - 1)
            & !(ALIGNMENT - 1);
        Ok(Self {
            region: Region::new(origin, count, datatype)?,
            _memory: memory,
        })
    }

    /// Lends the memory for reading.
    pub fn as_send(&self) -> SendBuffer<'_> {
        SendBuffer(self.region.clone(), PhantomData)
    }

    /// Lends the memory for writing.
    pub fn as_recv(&mut self) -> RecvBuffer<'_> {
        RecvBuffer(self.region.clone(), PhantomData)
    }
}

/// Fresh pages are not touched, so wide gaps cost no memory.
fn zeroed(len: usize) -> Option<Vec<u8>> {
    let layout = Layout::array::<u8>(len.max(1)).ok()?;
    // SAFETY: the layout is not empty.
    let start = NonNull::new(unsafe { alloc_zeroed(layout) })?;
    // SAFETY: the global allocator gave these bytes for an array of `u8`, and they are initialised.
    Some(unsafe { Vec::from_raw_parts(start.as_ptr(), len, layout.size()) })
}

pub(super) fn no_memory(len: usize) -> Error {
    error!(
        NoMem,
        "cannot allocate {len} bytes for a temporary copy of a buffer"
    )
}
