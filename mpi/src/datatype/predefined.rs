//! The table of predefined datatypes, MPI-5.0 sections 3.2.2 and 6.9.4.
//!
//! It holds no pointer, so it needs no relocation and every rank shares its pages.

use super::Datatype;
use std::ffi::{c_char, c_long};

/// The standard ABI's value of `MPI_DATATYPE_NULL`. The predefined types follow it.
const FIRST_CODE: usize = 0x200;
/// Every predefined type's code is below this.
pub(super) const CODE_LIMIT: usize = 0x300;
const SLOTS: usize = CODE_LIMIT - FIRST_CODE;

/// The groups by which section 6.9.2 says what can be reduced how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    CInteger,
    FortranInteger,
    Floating,
    Complex,
    Logical,
    Byte,
    Pair,
    /// No predefined operation applies.
    Opaque,
}

/// How a value, or each half of a complex one, is represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Signed,
    Unsigned,
    /// An IEEE 754 binary format.
    Ieee,
    /// C's `long double`.
    LongDouble,
    /// A value and an index, as codes of two other predefined types.
    Pair(u16, u16),
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predefined {
    pub family: Family,
    pub format: Format,
    pub size: u8,
    /// The size in the `external32` representation.
    pub external_size: u8,
}

const CHAR: Format = if c_char::MIN == 0 {
    Format::Unsigned
} else {
    Format::Signed
};
const LONG: u8 = size_of::<c_long>() as u8;

const fn pair(value: Datatype, index: Datatype) -> Format {
    Format::Pair(value.into_code(), index.into_code())
}

macro_rules! predefined_types {
    ($($name:ident $(as $spelling:literal)? = $code:literal, $family:ident, $format:expr, $size:expr, $external:literal;)*) => {
        impl Datatype {
            $(
                #[doc = concat!("`MPI_", predefined_types!(@spell $name $($spelling)?), "`.")]
                pub const $name: Datatype = Datatype::with_code($code);
            )*
        }

        const ROWS: [Option<Predefined>; SLOTS] = {
            use Format::*;
            let mut rows = [None; SLOTS];
            $(rows[$code - FIRST_CODE] = Some(Predefined {
                family: Family::$family,
                format: $format,
                size: $size,
                external_size: $external,
            });)*
            rows
        };

        /// Each type's code in hexadecimal and its name. One string needs no table of pointers.
        const NAMES: &str = concat!($(
            stringify!($code), " MPI_", predefined_types!(@spell $name $($spelling)?), "\n",
        )*);
    };
    (@spell $name:ident) => { stringify!($name) };
    (@spell $name:ident $spelling:literal) => { $spelling };
}

// Beyond the standard, but as in other MPIs, `CHAR`, `AINT`, `COUNT` and `OFFSET` are C integers.
//
// name = code, family, format, size, size in external32
predefined_types! {
    AINT = 0x201, CInteger, Signed, 8, 8;
    COUNT = 0x202, CInteger, Signed, 8, 8;
    OFFSET = 0x203, CInteger, Signed, 8, 8;
    PACKED = 0x207, Opaque, Unsigned, 1, 1;
    SHORT = 0x208, CInteger, Signed, 2, 2;
    INT = 0x209, CInteger, Signed, 4, 4;
    LONG = 0x20a, CInteger, Signed, LONG, 4;
    LONG_LONG as "LONG_LONG_INT" = 0x20b, CInteger, Signed, 8, 8;
    UNSIGNED_SHORT = 0x20c, CInteger, Unsigned, 2, 2;
    UNSIGNED = 0x20d, CInteger, Unsigned, 4, 4;
    UNSIGNED_LONG = 0x20e, CInteger, Unsigned, LONG, 4;
    UNSIGNED_LONG_LONG = 0x20f, CInteger, Unsigned, 8, 8;
    FLOAT = 0x210, Floating, Ieee, 4, 4;
    C_FLOAT_COMPLEX as "C_COMPLEX" = 0x212, Complex, Ieee, 8, 8;
    CXX_FLOAT_COMPLEX = 0x213, Complex, Ieee, 8, 8;
    DOUBLE = 0x214, Floating, Ieee, 8, 8;
    C_DOUBLE_COMPLEX = 0x216, Complex, Ieee, 16, 16;
    CXX_DOUBLE_COMPLEX = 0x217, Complex, Ieee, 16, 16;
    LOGICAL = 0x218, Logical, Signed, 4, 4;
    INTEGER = 0x219, FortranInteger, Signed, 4, 4;
    REAL = 0x21a, Floating, Ieee, 4, 4;
    COMPLEX = 0x21b, Complex, Ieee, 8, 8;
    DOUBLE_PRECISION = 0x21c, Floating, Ieee, 8, 8;
    DOUBLE_COMPLEX = 0x21d, Complex, Ieee, 16, 16;
    CHARACTER = 0x21e, Opaque, Unsigned, 1, 1;
    LONG_DOUBLE = 0x220, Floating, LongDouble, 16, 16;
    C_LONG_DOUBLE_COMPLEX = 0x224, Complex, LongDouble, 32, 32;
    CXX_LONG_DOUBLE_COMPLEX = 0x225, Complex, LongDouble, 32, 32;
    FLOAT_INT = 0x228, Pair, pair(Datatype::FLOAT, Datatype::INT), 8, 8;
    DOUBLE_INT = 0x229, Pair, pair(Datatype::DOUBLE, Datatype::INT), 12, 12;
    LONG_INT = 0x22a, Pair, pair(Datatype::LONG, Datatype::INT), LONG + 4, 8;
    TWO_INT as "2INT" = 0x22b, Pair, pair(Datatype::INT, Datatype::INT), 8, 8;
    SHORT_INT = 0x22c, Pair, pair(Datatype::SHORT, Datatype::INT), 6, 6;
    LONG_DOUBLE_INT = 0x22d, Pair, pair(Datatype::LONG_DOUBLE, Datatype::INT), 20, 20;
    TWO_REAL as "2REAL" = 0x230, Pair, pair(Datatype::REAL, Datatype::REAL), 8, 8;
    TWO_DOUBLE_PRECISION as "2DOUBLE_PRECISION" = 0x231, Pair,
        pair(Datatype::DOUBLE_PRECISION, Datatype::DOUBLE_PRECISION), 16, 16;
    TWO_INTEGER as "2INTEGER" = 0x232, Pair, pair(Datatype::INTEGER, Datatype::INTEGER), 8, 8;
    C_BOOL = 0x238, Logical, Unsigned, 1, 1;
    CXX_BOOL = 0x239, Logical, Unsigned, 1, 1;
    WCHAR = 0x23c, Opaque, Unsigned, 4, 2;
    INT8_T = 0x240, CInteger, Signed, 1, 1;
    UINT8_T = 0x241, CInteger, Unsigned, 1, 1;
    CHAR = 0x243, CInteger, CHAR, 1, 1;
    SIGNED_CHAR = 0x244, CInteger, Signed, 1, 1;
    UNSIGNED_CHAR = 0x245, CInteger, Unsigned, 1, 1;
    BYTE = 0x247, Byte, Unsigned, 1, 1;
    INT16_T = 0x248, CInteger, Signed, 2, 2;
    UINT16_T = 0x249, CInteger, Unsigned, 2, 2;
    INT32_T = 0x250, CInteger, Signed, 4, 4;
    UINT32_T = 0x251, CInteger, Unsigned, 4, 4;
    INT64_T = 0x258, CInteger, Signed, 8, 8;
    UINT64_T = 0x259, CInteger, Unsigned, 8, 8;
    LOGICAL1 = 0x2c0, Logical, Signed, 1, 1;
    INTEGER1 = 0x2c1, FortranInteger, Signed, 1, 1;
    LOGICAL2 = 0x2c8, Logical, Signed, 2, 2;
    INTEGER2 = 0x2c9, FortranInteger, Signed, 2, 2;
    REAL2 = 0x2ca, Floating, Ieee, 2, 2;
    LOGICAL4 = 0x2d0, Logical, Signed, 4, 4;
    INTEGER4 = 0x2d1, FortranInteger, Signed, 4, 4;
    REAL4 = 0x2d2, Floating, Ieee, 4, 4;
    COMPLEX4 = 0x2d3, Complex, Ieee, 4, 4;
    LOGICAL8 = 0x2d8, Logical, Signed, 8, 8;
    INTEGER8 = 0x2d9, FortranInteger, Signed, 8, 8;
    REAL8 = 0x2da, Floating, Ieee, 8, 8;
    COMPLEX8 = 0x2db, Complex, Ieee, 8, 8;
    LOGICAL16 = 0x2e0, Logical, Signed, 16, 16;
    INTEGER16 = 0x2e1, FortranInteger, Signed, 16, 16;
    REAL16 = 0x2e2, Floating, Ieee, 16, 16;
    COMPLEX16 = 0x2e3, Complex, Ieee, 16, 16;
    COMPLEX32 = 0x2eb, Complex, Ieee, 32, 32;
}

static TABLE: [Option<Predefined>; SLOTS] = ROWS;

/// The size of each type whose arrays have no gap, and 0 for every other code.
static GAPLESS_SIZES: [u8; SLOTS] = {
    let mut sizes = [0; SLOTS];
    let mut slot = 0;
    while slot < SLOTS {
        if let Some(row) = &ROWS[slot]
            && row.extent() == row.size as usize
        {
            sizes[slot] = row.size;
        }
        slot += 1;
    }
    sizes
};

/// The row of the type with this code.
#[inline]
pub(super) const fn row(code: usize) -> Option<&'static Predefined> {
    let slot = code.wrapping_sub(FIRST_CODE);
    if slot < SLOTS {
        TABLE[slot].as_ref()
    } else {
        None
    }
}

/// The size of the type with this code, if it is predefined and its arrays have no gap.
#[inline]
pub(super) fn gapless_size(code: usize) -> Option<usize> {
    let size = *GAPLESS_SIZES.get(code.wrapping_sub(FIRST_CODE))?;
    (size != 0).then_some(size.into())
}

/// The standard's name for the type with this code.
pub(super) fn name(code: usize) -> Option<&'static str> {
    let prefix = format!("{code:#x} ");
    NAMES.lines().find_map(|line| line.strip_prefix(&prefix))
}

/// Every predefined type.
pub(crate) fn all() -> impl Iterator<Item = Datatype> {
    (FIRST_CODE..CODE_LIMIT).filter_map(Datatype::from_code)
}

impl Predefined {
    /// The size of one number: half of a complex value, or the value of a pair.
    pub const fn scalar_size(&self) -> usize {
        match (self.family, self.format) {
            (Family::Complex, _) => self.size as usize / 2,
            (_, Format::Pair(value, _)) => Self::size_of(value),
            _ => self.size as usize,
        }
    }

    pub const fn alignment(&self) -> usize {
        match self.format {
            Format::Pair(_, index) if Self::size_of(index) > self.scalar_size() => {
                Self::size_of(index)
            }
            _ => self.scalar_size(),
        }
    }

    /// Where the last byte ends. The index of a pair is aligned as in a C structure.
    pub const fn true_extent(&self) -> usize {
        match self.format {
            Format::Pair(_, index) => self.alignment() + Self::size_of(index),
            _ => self.size as usize,
        }
    }

    pub const fn extent(&self) -> usize {
        self.true_extent().next_multiple_of(self.alignment())
    }

    /// The value's and the index's type, if this is a pair.
    pub fn members(&self) -> Option<[Datatype; 2]> {
        let Format::Pair(value, index) = self.format else {
            return None;
        };
        Some([value, index].map(|code| Datatype::with_code(code.into())))
    }

    const fn size_of(code: u16) -> usize {
        row(code as usize)
            .expect("a pair is made of predefined types")
            .size as usize
    }
}
