//! Arrays. Where the table gives an array's length, the raw argument is a pair of the two.

use std::slice;

use muster::{Result, error};

use super::number::Integer;
use super::{FromC, Label};

/// An input array, of which nothing is read or checked until its length is known.
#[derive(Clone, Copy)]
pub struct Array<T> {
    start: *const T,
    label: Label,
}

impl<T> FromC<*const T> for Array<T> {
    #[inline]
    unsafe fn from_c(start: *const T, label: Label) -> Result<Self> {
        Ok(Self { start, label })
    }
}

impl<T> Array<T> {
    /// For comparing with a special address, such as `MPI_UNWEIGHTED`.
    pub fn address(&self) -> usize {
        self.start.addr()
    }

    /// The elements. `len` must be the length that the standard gives this array.
    #[inline]
    pub fn read<'call>(&self, len: usize) -> Result<&'call [T]> {
        if len == 0 {
            return Ok(&[]);
        }
        check_address(self.start.addr(), self.label)?;
        // SAFETY: the address is a real one, so by `from_c`'s contract the array is there.
        Ok(unsafe { slice::from_raw_parts(self.start, len) })
    }
}

/// Refuses null, and the special addresses, which all lie in the first page.
#[inline]
fn check_address(address: usize, label: Label) -> Result<()> {
    match address {
        0 => Err(label.null()),
        1..4096 => Err(error!(Arg, "`{}` must be an array here", { label.name })),
        _ => Ok(()),
    }
}

impl<T> FromC<(*const T, usize)> for &[T] {
    #[inline]
    unsafe fn from_c((start, len): (*const T, usize), label: Label) -> Result<Self> {
        Array { start, label }.read(len)
    }
}

/// An [`Array`] of integers whose width depends on the form of the call.
#[derive(Clone, Copy)]
pub enum Integers {
    Int(Array<i32>),
    Large(Array<i64>),
}

impl<T: Integer> FromC<*const T> for Integers {
    #[inline]
    unsafe fn from_c(raw: *const T, label: Label) -> Result<Self> {
        Ok(match size_of::<T>() {
            4 => Self::Int(Array {
                start: raw.cast(),
                label,
            }),
            _ => Self::Large(Array {
                start: raw.cast(),
                label,
            }),
        })
    }
}

impl Integers {
    /// The elements, which must not be negative. `len` is as for [`Array::read`].
    pub fn counts(self, len: usize) -> Result<Vec<usize>> {
        self.convert(len, Label::not_negative)
    }

    /// The elements. `len` is as for [`Array::read`].
    pub fn signed(self, len: usize) -> Result<Vec<isize>> {
        self.convert(len, |_, value| Ok(value as isize))
    }

    fn convert<T>(self, len: usize, each: impl Fn(Label, i64) -> Result<T>) -> Result<Vec<T>> {
        match self {
            Self::Int(array) => array.convert(len, each),
            Self::Large(array) => array.convert(len, each),
        }
    }
}

impl<T: Integer> Array<T> {
    fn convert<U>(self, len: usize, each: impl Fn(Label, i64) -> Result<U>) -> Result<Vec<U>> {
        let elements = self.read(len)?;
        let mut converted = Vec::new();
        converted.try_reserve_exact(len).map_err(|_| {
            muster::error!(
                NoMem,
                "cannot copy an array of {len} elements; check its count"
            )
        })?;
        for element in elements {
            converted.push(each(self.label, element.widen())?);
        }
        Ok(converted)
    }
}

macro_rules! vectors {
    ($($element:ty: $each:expr;)*) => {$(
        impl<T: Integer> FromC<(*const T, usize)> for Vec<$element> {
            unsafe fn from_c((start, len): (*const T, usize), label: Label) -> Result<Self> {
                Array { start, label }.convert(len, $each)
            }
        }
    )*};
}

vectors! {
    usize: Label::not_negative;
    isize: |_, value| Ok(value as isize);
    i64: |_, value| Ok(value);
    bool: |_, value| Ok(value != 0);
}

/// An output or in-out array, of a length that the caller gave.
#[derive(Clone, Copy)]
pub struct OutArray<T> {
    start: *mut T,
    len: usize,
}

impl<T> FromC<(*mut T, usize)> for OutArray<T> {
    #[inline]
    unsafe fn from_c((start, len): (*mut T, usize), label: Label) -> Result<Self> {
        if len > 0 {
            check_address(start.addr(), label)?;
        }
        Ok(Self { start, len })
    }
}

/// An array that the caller may decline with a special address, such as `MPI_UNWEIGHTED`.
impl<T> FromC<(*mut T, usize)> for Option<OutArray<T>> {
    #[inline]
    unsafe fn from_c((start, len): (*mut T, usize), _: Label) -> Result<Self> {
        Ok((start.addr() >= 4096).then_some(OutArray { start, len }))
    }
}

impl<T: Copy> OutArray<T> {
    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    /// # Panics
    /// If the index is out of bounds.
    #[inline]
    pub fn at(self, index: usize) -> super::Out<T> {
        assert!(index < self.len);
        // SAFETY: `from_c` has checked the address, and the index is within the array.
        unsafe { super::Out::new(self.start.add(index)) }
    }

    /// Writes the values from the start, as many as fit.
    pub fn fill(self, values: impl IntoIterator<Item = impl Into<T>>) {
        for (index, value) in (0..self.len).zip(values) {
            self.at(index).set(value);
        }
    }
}
