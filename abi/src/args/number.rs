//! Integers of the three widths that the `int` and `_c` forms use.

use muster::Result;

use super::{FromC, Label};

/// `int`, `MPI_Aint` or `MPI_Count`.
pub trait Integer: Copy {
    fn widen(self) -> i64;
}

macro_rules! integers {
    ($($raw:ty => $($wider:ty),*;)*) => {$(
        impl Integer for $raw {
            #[inline(always)]
            fn widen(self) -> i64 {
                self as i64
            }
        }

        impl FromC<$raw> for usize {
            #[inline(always)]
            unsafe fn from_c(raw: $raw, label: Label) -> Result<Self> {
                label.not_negative(raw.widen())
            }
        }

        $(impl FromC<$raw> for $wider {
            #[inline(always)]
            unsafe fn from_c(raw: $raw, _: Label) -> Result<Self> {
                Ok(raw as Self)
            }
        })*
    )*};
}

const _: () = assert!(size_of::<isize>() == size_of::<i64>());

integers! {
    i32 => isize, i64;
    isize => i64;
    i64 => isize;
}

impl FromC<i32> for bool {
    #[inline(always)]
    unsafe fn from_c(raw: i32, _: Label) -> Result<Self> {
        Ok(raw != 0)
    }
}
