//! What each predefined operation makes of two values.

/// An operation on values of type `T`.
pub(super) trait Combine<T> {
    fn combine(left: T, right: T) -> T;
}

/// A real and an imaginary part.
pub(super) type Complex<T> = [T; 2];

/// A value and its index, as they are packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Located<V, I>(V, I);

macro_rules! operations {
    ($($name:ident { $($($type:ty),+ => |$left:pat_param, $right:pat_param| $result:expr;)+ })*) => {$(
        pub(super) enum $name {}
        $($(impl Combine<$type> for $name {
            #[inline(always)]
            fn combine($left: $type, $right: $type) -> $type {
                $result
            }
        })+)+
    )*};
}

// Signed integers use the unsigned forms: in two's complement the bits are the same.
operations! {
    Sum {
        u8, u16, u32, u64, u128 => |a, b| a.wrapping_add(b);
        f32, f64 => |a, b| a + b;
    }
    Prod {
        u8, u16, u32, u64, u128 => |a, b| a.wrapping_mul(b);
        f32, f64 => |a, b| a * b;
        Complex<f32>, Complex<f64> => |[a, b], [c, d]| [a * c - b * d, a * d + b * c];
    }
    And { u8, u16, u32, u64, u128 => |a, b| ((a != 0) & (b != 0)).into(); }
    Or { u8, u16, u32, u64, u128 => |a, b| (a | b != 0).into(); }
    Xor { u8, u16, u32, u64, u128 => |a, b| ((a != 0) ^ (b != 0)).into(); }
    BitAnd { u8 => |a, b| a & b; }
    BitOr { u8 => |a, b| a | b; }
    BitXor { u8 => |a, b| a ^ b; }
}

macro_rules! extremes {
    ($($name:ident, $located:ident, $beats:tt;)*) => {$(
        pub(super) enum $name {}

        impl<T: PartialOrd> Combine<T> for $name {
            #[inline(always)]
            fn combine(left: T, right: T) -> T {
                if left $beats right { left } else { right }
            }
        }

        pub(super) enum $located {}

        impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Combine<Located<V, I>> for $located {
            #[inline(always)]
            fn combine(left: Located<V, I>, right: Located<V, I>) -> Located<V, I> {
                let (Located(a, i), Located(b, j)) = (left, right);
                if a $beats b || a == b && i < j { left } else { right }
            }
        }
    )*};
}

extremes! {
    Min, MinLoc, <;
    Max, MaxLoc, >;
}
