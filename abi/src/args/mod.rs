//! Turns the arguments of a C call into safe values. The crate's front page lists the conversions.

mod array;
mod buffer;
mod number;
mod out;
mod status;
mod string;

use muster::{Error, ErrorClass, Result};

pub use array::{Array, Integers, OutArray};
pub use buffer::Buffer;
pub use out::{Out, OutCount};
pub use status::OutStatus;
pub use string::OutString;

/// A type that a hand-written function can ask for in place of the C argument `Raw`.
pub trait FromC<Raw>: Sized {
    /// # Safety
    /// `raw` is as the standard requires of this argument, or is wrong in a way that shows without
    /// reading memory. The result is used no longer than the standard lets the library use `raw`.
    unsafe fn from_c(raw: Raw, label: Label) -> Result<Self>;
}

impl<T> FromC<T> for T {
    #[inline(always)]
    unsafe fn from_c(raw: T, _: Label) -> Result<T> {
        Ok(raw)
    }
}

/// A callback that must not be null.
impl<F> FromC<Option<F>> for F {
    unsafe fn from_c(raw: Option<F>, label: Label) -> Result<F> {
        raw.ok_or_else(|| label.null())
    }
}

/// What an error says about an argument.
#[derive(Clone, Copy)]
pub struct Label {
    name: &'static str,
    class: ErrorClass,
}

impl Label {
    #[inline(always)]
    pub const fn new(name: &'static str, class: ErrorClass) -> Self {
        Self { name, class }
    }

    // These pass the fields on one by one, so that a label need not be built before it is needed.

    #[inline(always)]
    fn null(self) -> Error {
        null(self.name)
    }

    #[inline(always)]
    fn not_negative(self, value: i64) -> Result<usize> {
        usize::try_from(value).map_err(|_| negative(self.name, self.class, value))
    }
}

#[cold]
#[inline(never)]
fn null(name: &str) -> Error {
    Error::new(ErrorClass::Arg, format!("`{name}` is a null pointer"))
}

#[cold]
#[inline(never)]
fn negative(name: &str, class: ErrorClass, value: i64) -> Error {
    Error::new(
        class,
        format!("`{name}` must not be negative, but is {value}"),
    )
}
