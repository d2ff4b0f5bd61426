//! Strings that end in a null byte.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use muster::{Result, error};

use super::{FromC, Label};

impl FromC<*const c_char> for &CStr {
    unsafe fn from_c(raw: *const c_char, label: Label) -> Result<Self> {
        if raw.is_null() {
            return Err(label.null());
        }
        // SAFETY: it is not null, so by this function's contract it is a C string.
        Ok(unsafe { CStr::from_ptr(raw) })
    }
}

impl FromC<*const c_char> for &OsStr {
    unsafe fn from_c(raw: *const c_char, label: Label) -> Result<Self> {
        // SAFETY: the contract is the same.
        let text: &CStr = unsafe { FromC::from_c(raw, label) }?;
        Ok(OsStr::from_bytes(text.to_bytes()))
    }
}

impl FromC<*const c_char> for &str {
    unsafe fn from_c(raw: *const c_char, label: Label) -> Result<Self> {
        // SAFETY: the contract is the same.
        let text: &CStr = unsafe { FromC::from_c(raw, label) }?;
        (text.to_str()).map_err(|_| error!(Arg, "`{}` is not UTF-8: {text:?}", label.name))
    }
}

/// Room for a string. It may be null as long as nothing is written.
#[derive(Clone, Copy)]
pub struct OutString {
    start: *mut c_char,
    label: Label,
}

impl FromC<*mut c_char> for OutString {
    unsafe fn from_c(start: *mut c_char, label: Label) -> Result<Self> {
        Ok(Self { start, label })
    }
}

impl OutString {
    /// Writes as much of the text as fits, and gives the length of that. `capacity` must be the
    /// room that the standard promises, the null byte included; if it is 0, nothing is written.
    pub fn set(self, text: impl AsRef<[u8]>, capacity: i32) -> Result<i32> {
        if capacity <= 0 {
            return Ok(0);
        }
        if self.start.is_null() {
            return Err(self.label.null());
        }
        let text = text.as_ref();
        let len = text.len().min(capacity as usize - 1);
        // SAFETY: by `from_c`'s contract there is room for `capacity` bytes, and `len` is less.
        unsafe {
            self.start.copy_from(text.as_ptr().cast(), len);
            self.start.add(len).write(0);
        }
        Ok(len as i32)
    }
}
