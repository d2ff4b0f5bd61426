//! Floating-point numbers that Rust has no type for. `wide.c` does their arithmetic.

use super::Operator;
use super::kernel::Loop;
use crate::datatype::predefined::{Family, Format, Predefined};

/// `enum number` of `wide.c`.
#[repr(C)]
enum Number {
    Half,
    LongDouble,
    Quad,
}

/// `enum operation` of `wide.c`.
#[repr(C)]
enum Operation {
    Sum,
    Prod,
    ComplexProd,
    Min,
    Max,
    MinLoc,
    MaxLoc,
}

unsafe extern "C" {
    safe fn muster_wide_loop(number: Number, operation: Operation) -> Option<Loop>;
}

/// The loop for the numbers of `row`, unless the C compiler lacked their type.
pub(super) fn function(operator: Operator, row: &Predefined) -> Option<Loop> {
    let number = match (row.format, row.scalar_size()) {
        (Format::LongDouble, _) => Number::LongDouble,
        (Format::Ieee, 2) => Number::Half,
        (Format::Ieee, 16) => Number::Quad,
        _ => return None,
    };
    let operation = match operator {
        Operator::Sum => Operation::Sum,
        Operator::Prod if row.family == Family::Complex => Operation::ComplexProd,
        Operator::Prod => Operation::Prod,
        Operator::Min => Operation::Min,
        Operator::Max => Operation::Max,
        Operator::MinLoc => Operation::MinLoc,
        Operator::MaxLoc => Operation::MaxLoc,
        _ => return None,
    };
    muster_wide_loop(number, operation)
}
