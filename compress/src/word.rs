//! `float` and `double` as integers of the same size, so that each codec is written once.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Neg, Not, Shl, Shr, Sub};

pub(crate) type Float = Wrapping<i32>;
pub type Double = Wrapping<i64>;

/// A signed integer that wraps. It holds the bits of an element, or a number derived from some.
pub trait Word:
    Copy
    + Ord
    + Add<Output = Self>
    + Sub<Output = Self>
    + Neg<Output = Self>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: usize;
    const BYTES: usize = Self::BITS / 8;
    /// The bits of an element's significand that are stored.
    const FRACTION: usize;
    const EXPONENT_BITS: usize = Self::BITS - 1 - Self::FRACTION;
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;
    const ZERO: Self;
    const SIGN: Self;

    /// The low bits of `value`.
    fn new(value: i64) -> Self;
    fn unsigned(self) -> u64;
    /// Shifts zeros in. `count` is below [`Self::BITS`].
    fn shift_down(self, count: Self) -> Self;
    /// Reads [`Self::BYTES`] bytes.
    fn load(bytes: &[u8]) -> Self;
    fn store(self, bytes: &mut [u8]);

    fn float_add(self, other: Self) -> Self;
    fn float_sub(self, other: Self) -> Self;
    /// The element nearest to this integer, times the element `scale`.
    fn scaled(self, scale: Self) -> Self;

    /// The absolute value of an element. Such values are ordered as integers too.
    #[inline(always)]
    fn magnitude(self) -> Self {
        self & !Self::SIGN
    }

    /// This integer, negated if `sign` is negative.
    #[inline(always)]
    fn with_sign_of(self, sign: Self) -> Self {
        let ones = sign >> (Self::BITS - 1);
        (self ^ ones) - ones
    }

    /// The element `2^exponent`, or 0 if that is too small. It must not be too large.
    #[inline(always)]
    fn power_of_two(exponent: i32) -> Self {
        let biased = i64::from(exponent + Self::BIAS);
        if biased > 0 {
            Self::new(biased) << Self::FRACTION
        } else {
            let count = Self::new((1 - biased).min(Self::BITS as i64 - 1));
            Self::new(1 << Self::FRACTION).shift_down(count)
        }
    }
}

macro_rules! word {
    ($signed:ty, $unsigned:ty, $float:ty) => {
        impl Word for Wrapping<$signed> {
            const BITS: usize = <$signed>::BITS as usize;
            const FRACTION: usize = <$float>::MANTISSA_DIGITS as usize - 1;
            const ZERO: Self = Wrapping(0);
            const SIGN: Self = Wrapping(<$signed>::MIN);

            #[inline(always)]
            fn new(value: i64) -> Self {
                Wrapping(value as $signed)
            }

            #[inline(always)]
            fn unsigned(self) -> u64 {
                self.0 as $unsigned as u64
            }

            #[inline(always)]
            fn shift_down(self, count: Self) -> Self {
                Wrapping((self.0 as $unsigned).wrapping_shr(count.0 as u32) as $signed)
            }

            #[inline(always)]
            fn load(bytes: &[u8]) -> Self {
                Wrapping(<$signed>::from_le_bytes(bytes.try_into().unwrap()))
            }

            #[inline(always)]
            fn store(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.0.to_le_bytes());
            }

            #[inline(always)]
            fn float_add(self, other: Self) -> Self {
                let sum = <$float>::from_bits(self.0 as _) + <$float>::from_bits(other.0 as _);
                Wrapping(sum.to_bits() as _)
            }

            #[inline(always)]
            fn float_sub(self, other: Self) -> Self {
                let rest = <$float>::from_bits(self.0 as _) - <$float>::from_bits(other.0 as _);
                Wrapping(rest.to_bits() as _)
            }

            #[inline(always)]
            fn scaled(self, scale: Self) -> Self {
                Wrapping((self.0 as $float * <$float>::from_bits(scale.0 as _)).to_bits() as _)
            }
        }
    };
}

word!(i32, u32, f32);
word!(i64, u64, f64);
