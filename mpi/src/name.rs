//! The names that a program gives to objects, MPI-5.0 section 7.8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// `MPI_MAX_OBJECT_NAME` without the null byte.
const MAX_LEN: usize = 127;

/// What is kept of a name: as many whole characters as fit, without trailing spaces.
pub(crate) fn kept(name: &OsStr) -> OsString {
    let len = match name.to_str() {
        Some(text) => text.floor_char_boundary(MAX_LEN),
        None => name.len().min(MAX_LEN),
    };
    OsStr::from_bytes(name.as_bytes()[..len].trim_ascii_end()).into()
}
