//! C's pointers as types whose methods are safe.
//!
//! Rust code cannot make one of these: each arrives as an argument, under the crate's contract.

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;

use crate::status::{Code, Failure, Result};

fn null(name: &str) -> Failure {
    Code::InvalidArg.because(format!("{name} is NULL"))
}

/// A count or a rank.
pub(crate) fn not_negative(number: c_int, name: &str) -> Result<u32> {
    number
        .try_into()
        .map_err(|_| Code::InvalidArg.because(format!("{name} is negative: {number}")))
}

/// `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub(crate) fn optional(self) -> Option<&'a CStr> {
        // SAFETY: the pointer is not null, so by the contract it is a string that outlasts the call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub(crate) fn get(self, name: &str) -> Result<&'a str> {
        let text = self.optional().ok_or_else(|| null(name))?;
        text.to_str()
            .map_err(|_| Code::InvalidArg.because(format!("{name} is not UTF-8")))
    }
}

/// `const T[]`.
#[repr(transparent)]
pub(crate) struct Array<'a, T>(*const T, PhantomData<&'a [T]>);

impl<'a, T> Array<'a, T> {
    pub(crate) fn address(&self) -> usize {
        self.0.addr()
    }

    /// # Safety
    /// `count` is the length that `pmi.h` gives this array.
    pub(crate) unsafe fn get(&self, count: c_int, name: &str) -> Result<&'a [T]> {
        match not_negative(count, &format!("the length of {name}"))? {
            0 => Ok(&[]),
            _ if self.0.is_null() => Err(null(name)),
            // SAFETY: the pointer is not null, so by the contract it has `count` elements.
            count => Ok(unsafe { std::slice::from_raw_parts(self.0, count as usize) }),
        }
    }
}

/// `const char **`, ending with NULL. A null list is empty.
#[repr(transparent)]
pub(crate) struct TextList<'a>(*const Text<'a>);

impl<'a> TextList<'a> {
    pub(crate) fn get(&self, name: &str) -> Result<Vec<&'a str>> {
        if self.0.is_null() {
            return Ok(Vec::new());
        }
        // SAFETY: by the contract the list is readable up to its NULL, where `take_while` stops.
        let texts = (0..).map(|index| unsafe { self.0.add(index).read() });
        texts
            .take_while(|text| !text.0.is_null())
            .map(|text| text.get(name))
            .collect()
    }
}

/// `T *`, to memory that may be uninitialised.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn set(&self, value: T) -> Result {
        // SAFETY: every output of `pmi.h` that this is called on has room for one element.
        unsafe { self.set_all(&[value]) }
    }

    /// # Safety
    /// `pmi.h` gives this output room for `values`.
    pub(crate) unsafe fn set_all(&self, values: &[T]) -> Result {
        if self.is_null() {
            return Err(null("the pointer for the result"));
        }
        // SAFETY: the pointer is not null, so by the contract it has that room.
        unsafe {
            self.0
                .copy_from_nonoverlapping(values.as_ptr(), values.len())
        };
        Ok(())
    }
}

impl Out<u8> {
    /// Writes a string, or nothing if it does not fit.
    ///
    /// # Safety
    /// `room` is the length that `pmi.h` gives this buffer.
    pub(crate) unsafe fn set_text(&self, text: &str, room: c_int) -> Result {
        let bytes = [text.as_bytes(), b"\0"].concat();
        if usize::try_from(room).unwrap_or(0) < bytes.len() {
            let problem = format!(
                "the result needs {} bytes, and the buffer has {room}",
                bytes.len()
            );
            return Err(Code::InvalidLength.because(problem));
        }
        // SAFETY: the bytes fit the room that the caller vouches for.
        unsafe { self.set_all(&bytes) }
    }
}
