//! Types for Fortran's kinds, MPI-5.0 section 19.1.9. The kinds are those of IEEE 754.

use super::{Constructor, CountWidth, Datatype};
use crate::{Result, error, lock};
use std::sync::Mutex;

/// A class of Fortran types that differ only in size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// `INTEGER`.
    Integer,
    /// `REAL`.
    Real,
    /// `COMPLEX`.
    Complex,
}

/// The decimal precision, decimal exponent range and size of each real kind.
const REAL_KINDS: [(i32, i32, usize); 3] = [(6, 37, 4), (15, 307, 8), (33, 4931, 16)];
/// The decimal range and size of each integer kind.
const INTEGER_KINDS: [(i32, usize); 5] = [(2, 1), (4, 2), (9, 4), (18, 8), (38, 16)];

/// Equal arguments must give the same type, which is never freed.
static KIND_TYPES: Mutex<Vec<(Kind, Datatype)>> = Mutex::new(Vec::new());

/// A class, a precision and a range.
type Kind = (TypeClass, Option<i32>, Option<i32>);

impl Datatype {
    /// The named Fortran type of this class that has `size` bytes.
    pub fn match_size(class: TypeClass, size: usize) -> Result<Datatype> {
        Ok(match (class, size) {
            (TypeClass::Integer, 1) => Self::INTEGER1,
            (TypeClass::Integer, 2) => Self::INTEGER2,
            (TypeClass::Integer, 4) => Self::INTEGER4,
            (TypeClass::Integer, 8) => Self::INTEGER8,
            (TypeClass::Integer, 16) => Self::INTEGER16,
            (TypeClass::Real, 2) => Self::REAL2,
            (TypeClass::Real, 4) => Self::REAL4,
            (TypeClass::Real, 8) => Self::REAL8,
            (TypeClass::Real, 16) => Self::REAL16,
            (TypeClass::Complex, 4) => Self::COMPLEX4,
            (TypeClass::Complex, 8) => Self::COMPLEX8,
            (TypeClass::Complex, 16) => Self::COMPLEX16,
            (TypeClass::Complex, 32) => Self::COMPLEX32,
            _ => return Err(error!(Arg, "no type of class {class:?} has {size} bytes")),
        })
    }
}

fn kind_of(constructor: &Constructor) -> Kind {
    match *constructor {
        Constructor::F90Real { precision, range } => (TypeClass::Real, precision, range),
        Constructor::F90Complex { precision, range } => (TypeClass::Complex, precision, range),
        Constructor::F90Integer { range } => (TypeClass::Integer, None, Some(range)),
        _ => unreachable!("the caller has checked for a Fortran kind"),
    }
}

/// The one type for the kind that `constructor` selects.
pub(super) fn kind_type(constructor: Constructor) -> Result<Datatype> {
    let kind = kind_of(&constructor);
    let mut known = lock(&KIND_TYPES);
    if let Some((_, datatype)) = known.iter().find(|(other, _)| *other == kind) {
        return Ok(datatype.clone());
    }
    let datatype = Datatype::derive(constructor, CountWidth::Int)?;
    datatype.commit();
    known.push((kind, datatype.clone()));
    Ok(datatype)
}

/// The named type with the representation of the kind that `constructor` selects.
pub(super) fn named_equivalent(constructor: &Constructor) -> Result<Datatype> {
    let (class, precision, range) = kind_of(constructor);
    if precision.is_none() && range.is_none() {
        return Err(error!(
            Arg,
            "the precision and the range are both MPI_UNDEFINED; give at least one"
        ));
    }
    let (precision, range) = (precision.unwrap_or(0), range.unwrap_or(0));
    if class == TypeClass::Integer {
        let Some(&(_, size)) = INTEGER_KINDS.iter().find(|kind| range <= kind.0) else {
            return Err(error!(
                Arg,
                "no integer kind has {range} decimal digits; the most is 38"
            ));
        };
        return Datatype::match_size(class, size);
    }
    let Some(&(_, _, size)) = REAL_KINDS
        .iter()
        .find(|kind| precision <= kind.0 && range <= kind.1)
    else {
        return Err(error!(
            Arg,
            "no real kind has precision {precision} and range {range}; the most are 33 and 4931"
        ));
    };
    Datatype::match_size(
        class,
        if class == TypeClass::Complex {
            2 * size
        } else {
            size
        },
    )
}
