//! Which predefined operation applies to which type, MPI-5.0 section 6.9.2, and with which loop.

use super::kernel::{Kernel, Loop, Vectors, plain, vectorised};
use super::scalar::*;
use super::{Operator, wide};
use crate::datatype::predefined::{Family, Format, Predefined};

/// The loops take 64 bytes at a time: a cache line, and the widest vector.
macro_rules! vectorised {
    ($type:ty, $operation:ty) => {
        vectorised::<$type, $operation, { 64 / size_of::<$type>() }>
    };
}

/// The loop for integers of `$size` bytes, among the five types given.
macro_rules! by_size {
    ($operation:ty, $size:expr) => {
        by_size!($operation, $size, u8 u16 u32 u64 u128)
    };
    ($operation:ty, $size:expr, $one:ident $two:ident $four:ident $eight:ident $sixteen:ident) => {
        match $size {
            1 => vectorised!($one, $operation),
            2 => vectorised!($two, $operation),
            4 => vectorised!($four, $operation),
            8 => vectorised!($eight, $operation),
            _ => plain::<$sixteen, $operation>,
        }
    };
}

pub(super) fn kernel(operator: Operator, row: &Predefined) -> Option<Kernel> {
    if !is_allowed(operator, row.family) {
        return None;
    }
    let function = match (row.format, row.scalar_size()) {
        (Format::Signed | Format::Unsigned, _) => integer(operator, row),
        (Format::Ieee, 4) => floating::<f32, 16>(operator, row.family),
        (Format::Ieee, 8) => floating::<f64, 8>(operator, row.family),
        (Format::Ieee | Format::LongDouble, _) => wide::function(operator, row),
        (Format::Pair(..), _) if operator == Operator::MinLoc => located::<MinLoc>(operator, row),
        (Format::Pair(..), _) => located::<MaxLoc>(operator, row),
    }?;
    Some(Kernel {
        function,
        element_size: row.size,
        operator,
        vectors: Vectors::widest(),
    })
}

fn is_allowed(operator: Operator, family: Family) -> bool {
    use Family::*;
    match operator {
        Operator::Min | Operator::Max => matches!(family, CInteger | FortranInteger | Floating),
        Operator::Sum | Operator::Prod => {
            matches!(family, CInteger | FortranInteger | Floating | Complex)
        }
        Operator::And | Operator::Or | Operator::Xor => matches!(family, CInteger | Logical),
        Operator::BitAnd | Operator::BitOr | Operator::BitXor => {
            matches!(family, CInteger | FortranInteger | Byte)
        }
        Operator::MinLoc | Operator::MaxLoc => family == Pair,
        Operator::Replace | Operator::NoOp => false,
    }
}

fn integer(operator: Operator, row: &Predefined) -> Option<Loop> {
    let is_signed = row.format == Format::Signed;
    Some(match operator {
        Operator::Sum => by_size!(Sum, row.size),
        Operator::Prod => by_size!(Prod, row.size),
        Operator::Min if is_signed => by_size!(Min, row.size, i8 i16 i32 i64 i128),
        Operator::Max if is_signed => by_size!(Max, row.size, i8 i16 i32 i64 i128),
        Operator::Min => by_size!(Min, row.size),
        Operator::Max => by_size!(Max, row.size),
        Operator::And => by_size!(And, row.size),
        Operator::Or => by_size!(Or, row.size),
        Operator::Xor => by_size!(Xor, row.size),
        Operator::BitAnd => vectorised!(u8, BitAnd),
        Operator::BitOr => vectorised!(u8, BitOr),
        Operator::BitXor => vectorised!(u8, BitXor),
        _ => return None,
    })
}

fn floating<T: Copy + PartialOrd, const LANES: usize>(
    operator: Operator,
    family: Family,
) -> Option<Loop>
where
    Sum: Combine<T>,
    Prod: Combine<T> + Combine<Complex<T>>,
{
    Some(match operator {
        // The halves of complex numbers add up like real ones.
        Operator::Sum => vectorised::<T, Sum, LANES>,
        Operator::Prod if family == Family::Complex => vectorised::<Complex<T>, Prod, 4>,
        Operator::Prod => vectorised::<T, Prod, LANES>,
        Operator::Min => vectorised::<T, Min, LANES>,
        Operator::Max => vectorised::<T, Max, LANES>,
        _ => return None,
    })
}

fn located<O>(operator: Operator, pair: &Predefined) -> Option<Loop>
where
    O: Combine<Located<i16, i32>> + Combine<Located<i32, i32>> + Combine<Located<i64, i32>>,
    O: Combine<Located<f32, i32>> + Combine<Located<f64, i32>>,
    O: Combine<Located<f32, f32>> + Combine<Located<f64, f64>>,
{
    let [value, index] = pair.members()?;
    let (value, index) = (value.row()?, index.row()?);
    Some(match (value.format, value.size, index.format) {
        (Format::Signed, 2, _) => plain::<Located<i16, i32>, O>,
        (Format::Signed, 4, _) => plain::<Located<i32, i32>, O>,
        (Format::Signed, 8, _) => plain::<Located<i64, i32>, O>,
        (Format::Ieee, 4, Format::Signed) => plain::<Located<f32, i32>, O>,
        (Format::Ieee, 8, Format::Signed) => plain::<Located<f64, i32>, O>,
        (Format::Ieee, 4, Format::Ieee) => plain::<Located<f32, f32>, O>,
        (Format::Ieee, 8, Format::Ieee) => plain::<Located<f64, f64>, O>,
        _ => return wide::function(operator, value),
    })
}
