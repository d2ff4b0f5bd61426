//! Packs and unpacks any range of a layout's bytes.
//!
//! A walk keeps no state between calls. It finds its first byte by a division or a binary search
//! at each level, and then copies in order. Addresses are plain numbers, because with `MPI_BOTTOM`
//! one buffer may span many allocations.

use super::layout::{Entry, Layout, Pattern};
use super::{Datatype, Kind};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

/// Which way bytes move between a typed buffer and their packed form.
pub(crate) trait Direction {
    const PACKS: bool;
}

pub(crate) enum Pack {}
pub(crate) enum Unpack {}

impl Direction for Pack {
    const PACKS: bool = true;
}

impl Direction for Unpack {
    const PACKS: bool = false;
}

/// Moves packed bytes `skip..skip + len` of an array of `datatype` at `origin`.
///
/// # Safety
/// The array has that many bytes, and `len` is not 0. Its data and the `len` bytes at `packed` do
/// not overlap; the source is readable and the target writable.
pub(crate) unsafe fn transfer<D: Direction>(
    datatype: &Datatype,
    origin: usize,
    skip: usize,
    packed: *mut u8,
    len: usize,
) {
    let predefined;
    let layout = match datatype.kind() {
        Kind::Derived(derived) => &derived.layout,
        Kind::Predefined(row) => {
            predefined = Layout::of_predefined(row);
            &predefined
        }
    };
    let cursor = Cursor::<D>(packed, PhantomData);
    // SAFETY: the caller's contract is the cursor's.
    unsafe { cursor.array(layout, datatype.extent(), origin, skip, len) };
}

/// The place in the packed bytes. Each method moves some bytes and returns the place after them.
///
/// All methods share one contract: the typed bytes that their arguments select, and as many packed
/// bytes, are valid for the direction `D`.
struct Cursor<D>(*mut u8, PhantomData<D>);

impl<D: Direction> Cursor<D> {
    /// Bytes `skip..skip + len` of one `layout`.
    unsafe fn part(self, layout: &Layout, origin: usize, skip: usize, len: usize) -> Self {
        let origin = origin.wrapping_add_signed(layout.offset);
        // SAFETY: each arm selects the bytes that the caller selected.
        unsafe {
            match &layout.pattern {
                Pattern::Dense => self.block(origin + skip, len),
                Pattern::Strided { stride, inner } => self.array(inner, *stride, origin, skip, len),
                Pattern::Blocks(blocks) => {
                    self.list(blocks, skip, len, |cursor, &offset, skip, len| {
                        cursor.block(origin.wrapping_add_signed(offset) + skip, len)
                    })
                }
                Pattern::Parts(parts) => self.list(parts, skip, len, |cursor, part, skip, len| {
                    cursor.part(part, origin, skip, len)
                }),
            }
        }
    }

    /// Calls `visit` for each entry that has some of the bytes `skip..skip + len`.
    #[inline(always)]
    fn list<T>(
        mut self,
        entries: &[Entry<T>],
        skip: usize,
        len: usize,
        visit: impl Fn(Self, &T, usize, usize) -> Self,
    ) -> Self {
        let first = if skip == 0 {
            0
        } else {
            entries.partition_point(|entry| entry.end <= skip)
        };
        let mut inside = skip - first.checked_sub(1).map_or(0, |before| entries[before].end);
        let (mut position, end) = (skip, skip + len);
        for entry in &entries[first..] {
            self = visit(self, &entry.item, inside, entry.end.min(end) - position);
            if entry.end >= end {
                break;
            }
            (position, inside) = (entry.end, 0);
        }
        self
    }

    /// Bytes `skip..skip + len` of copies of `element` that lie `stride` apart.
    unsafe fn array(
        mut self,
        element: &Layout,
        stride: isize,
        mut origin: usize,
        skip: usize,
        mut len: usize,
    ) -> Self {
        let size = element.size;
        let step =
            |origin: usize, count: usize| origin.wrapping_add(count.wrapping_mul(stride as usize));
        // SAFETY: the rest of a first element, whole ones, and the start of a last one are
        // together the bytes that the caller selected.
        unsafe {
            if skip != 0 {
                origin = step(origin, skip / size);
                let inside = skip % size;
                if inside != 0 {
                    let head = len.min(size - inside);
                    self = self.part(element, origin, inside, head);
                    (origin, len) = (step(origin, 1), len - head);
                }
            }
            let (whole, tail) = (len / size, len % size);
            self = self.whole_elements(element, stride, origin, whole);
            if tail != 0 {
                self = self.part(element, step(origin, whole), 0, tail);
            }
        }
        self
    }

    #[inline(always)]
    unsafe fn whole_elements(
        mut self,
        element: &Layout,
        stride: isize,
        origin: usize,
        count: usize,
    ) -> Self {
        let first = origin.wrapping_add_signed(element.offset);
        let starts = |start: usize| {
            (0..count).map(move |index| start.wrapping_add(index.wrapping_mul(stride as usize)))
        };
        // SAFETY: each arm moves `count` whole elements, as the caller asked.
        unsafe {
            match &element.pattern {
                Pattern::Dense => return self.strided_blocks(first, stride, element.size, count),
                Pattern::Blocks(blocks) => {
                    for start in starts(first) {
                        let mut position = 0;
                        for block in blocks.iter() {
                            self = self
                                .block(start.wrapping_add_signed(block.item), block.end - position);
                            position = block.end;
                        }
                    }
                }
                Pattern::Strided { .. } | Pattern::Parts(_) => {
                    for origin in starts(origin) {
                        self = self.part(element, origin, 0, element.size);
                    }
                }
            }
        }
        self
    }

    /// Not inlined, to keep the frames of the recursion small.
    #[inline(never)]
    unsafe fn strided_blocks(self, first: usize, stride: isize, size: usize, count: usize) -> Self {
        macro_rules! with_constant_size {
            ($($size:literal)*) => {
                match size {
                    $($size => self.each(first, stride, count, |cursor, at| cursor.fixed::<$size>(at)),)*
                    _ => self.each(first, stride, count, |cursor, at| cursor.block(at, size)),
                }
            };
        }
        // SAFETY: every arm moves `count` blocks of `size` bytes, as the caller asked.
        unsafe { with_constant_size!(1 2 4 8 12 16 24 32 48 64) }
    }

    #[inline(always)]
    fn each(
        mut self,
        mut address: usize,
        stride: isize,
        count: usize,
        copy: impl Fn(Self, usize) -> Self,
    ) -> Self {
        for _ in 0..count {
            self = copy(self, address);
            address = address.wrapping_add_signed(stride);
        }
        self
    }

    #[inline(always)]
    unsafe fn fixed<const SIZE: usize>(self, address: usize) -> Self {
        let (from, to) = self.ends(address);
        // SAFETY: both places have `SIZE` bytes by the contract.
        unsafe { copy_fixed::<SIZE>(from, to) };
        Self(self.0.wrapping_add(SIZE), PhantomData)
    }

    /// One run of bytes. A short one is two overlapping moves, which beat a call to `memcpy`.
    #[inline(always)]
    unsafe fn block(self, address: usize, len: usize) -> Self {
        let (from, to) = self.ends(address);
        // SAFETY: both places have `len` bytes by the contract, and no move is wider than `len`.
        unsafe {
            match len {
                4..=8 => copy_ends::<4>(from, to, len),
                9..=16 => copy_ends::<8>(from, to, len),
                17..=32 => copy_ends::<16>(from, to, len),
                33..=64 => copy_ends::<32>(from, to, len),
                2..=3 => copy_ends::<2>(from, to, len),
                1 => copy_fixed::<1>(from, to),
                _ => ptr::copy(from, to, len),
            }
        }
        Self(self.0.wrapping_add(len), PhantomData)
    }

    /// The source and the target.
    #[inline(always)]
    fn ends(&self, address: usize) -> (*const u8, *mut u8) {
        let typed = ptr::with_exposed_provenance_mut(address);
        if D::PACKS {
            (typed, self.0)
        } else {
            (self.0, typed)
        }
    }
}

/// # Safety
/// Both pointers are valid for `SIZE` bytes.
#[inline(always)]
unsafe fn copy_fixed<const SIZE: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: by the contract; an array of bytes needs no alignment, and these need no value.
    unsafe { *to.cast::<MaybeUninit<[u8; SIZE]>>() = *from.cast() };
}

/// # Safety
/// Both pointers are valid for `len` bytes, which is in `SIZE..=2 * SIZE`.
#[inline(always)]
unsafe fn copy_ends<const SIZE: usize>(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the first and the last `SIZE` bytes are within `len`.
    unsafe {
        copy_fixed::<SIZE>(from, to);
        copy_fixed::<SIZE>(from.add(len - SIZE), to.add(len - SIZE));
    }
}
