//! The loops of predefined operations.
//!
//! One generic loop is compiled for each instruction set. Lanes are independent and nothing is
//! fused or reordered, so every instruction set gives the same numbers.

use super::scalar::Combine;
use super::{Kind, Op, Operator};

/// The loop over `left`, `right` and `out`, which each have the given number of bytes.
pub(super) type Loop = unsafe extern "C" fn(*const u8, *const u8, *mut u8, usize, Vectors);

/// The vector instructions that a loop may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(super) enum Vectors {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

impl Vectors {
    #[inline]
    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let has_avx512 =
                is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq");
            return if has_avx512 { Self::Avx512 } else { Self::Avx2 };
        }
        Self::Baseline
    }
}

/// A predefined operation on one datatype, for packed elements at any alignment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    pub(super) function: Loop,
    pub(super) element_size: u8,
    pub(super) operator: Operator,
    /// Never wider than [`Vectors::widest`].
    pub(super) vectors: Vectors,
}

impl Kernel {
    /// The operation that it carries out.
    pub(crate) fn op(&self) -> Op {
        Op(Kind::Predefined(self.operator))
    }

    /// The packed size of one element. Work can be cut at any multiple of it.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element_size.into()
    }

    /// Sets `out[i]` to `left[i] OP right[i]`.
    ///
    /// # Safety
    /// All three are valid for `bytes`, a multiple of the element size. `out` may be the same as
    /// `left` or `right`, but overlaps them in no other way.
    #[inline]
    pub unsafe fn run(&self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        debug_assert!(bytes.is_multiple_of(self.element_size()));
        // SAFETY: the caller's contract is the loop's, and the processor has `vectors`.
        unsafe { (self.function)(left, right, out, bytes, self.vectors) }
    }

    /// Sets `inout[i]` to `input[i] OP inout[i]`. Panics unless both are the same whole elements.
    #[inline]
    pub fn apply(&self, input: &[u8], inout: &mut [u8]) {
        assert!(input.len() == inout.len() && input.len().is_multiple_of(self.element_size()));
        let out = inout.as_mut_ptr();
        // SAFETY: the lengths were just checked, and `inout` is exclusive.
        unsafe { self.run(input.as_ptr(), out, out, input.len()) }
    }
}

/// A [`Loop`] that takes one element at a time.
pub(super) unsafe extern "C" fn plain<T: Copy, O: Combine<T>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
    _: Vectors,
) {
    // SAFETY: the caller's contract is that of `Kernel::run`.
    unsafe { groups::<T, O, 1>(left, right, out, bytes) }
}

/// A [`Loop`] that takes `LANES` elements at a time, and then the rest one by one.
pub(super) unsafe extern "C" fn vectorised<T: Copy, O: Combine<T>, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
    vectors: Vectors,
) {
    let rest = bytes % size_of::<[T; LANES]>();
    let bulk = bytes - rest;
    // SAFETY: the two parts make up the caller's bytes, and the processor has `vectors`.
    unsafe {
        groups::<T, O, 1>(left.add(bulk), right.add(bulk), out.add(bulk), rest);
        match vectors {
            _ if bulk == 0 => {}
            Vectors::Baseline => groups::<T, O, LANES>(left, right, out, bulk),
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2 => avx2::<T, O, LANES>(left, right, out, bulk),
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 => avx512::<T, O, LANES>(left, right, out, bulk),
        }
    }
}

macro_rules! compiled_for {
    ($name:ident, $features:literal) => {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = $features)]
        unsafe fn $name<T: Copy, O: Combine<T>, const LANES: usize>(
            left: *const u8,
            right: *const u8,
            out: *mut u8,
            bytes: usize,
        ) {
            // SAFETY: the caller's contract is that of `groups`.
            unsafe { groups::<T, O, LANES>(left, right, out, bytes) }
        }
    };
}

compiled_for!(avx2, "avx2");
compiled_for!(avx512, "avx512bw,avx512dq");

/// Reads a whole group before it writes any of it. The compiler can then use vectors although
/// `out` may be an operand, which its own test for overlap would refuse.
///
/// # Safety
/// As for [`Kernel::run`], and every bit pattern is a `T`.
#[inline(always)]
unsafe fn groups<T: Copy, O: Combine<T>, const LANES: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
) {
    for group in 0..bytes / size_of::<[T; LANES]>() {
        // Keeps the compiler from vectorising across groups too, which takes gathers and much code.
        // SAFETY: it does nothing.
        unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
        // SAFETY: the group lies within `bytes`.
        unsafe {
            let left = left.cast::<[T; LANES]>().add(group).read_unaligned();
            let mut values = right.cast::<[T; LANES]>().add(group).read_unaligned();
            for lane in 0..LANES {
                values[lane] = O::combine(left[lane], values[lane]);
            }
            out.cast::<[T; LANES]>().add(group).write_unaligned(values);
        }
    }
}
