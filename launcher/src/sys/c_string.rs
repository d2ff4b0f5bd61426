//! Text as `execve` takes it.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;

pub(crate) fn c_string(parts: &[&OsStr]) -> CString {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
    parts.iter().for_each(|part| bytes.extend(part.as_bytes()));
    CString::new(bytes).expect("arguments, variables and checked text files hold no NUL")
}
