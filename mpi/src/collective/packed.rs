//! Buffers as plain bytes, copied only where their datatype scatters them.

use std::borrow::Cow;

use crate::buffer::filled;
use crate::{Result, SendBuffer, error};

/// Temporary memory, whose size the program decides.
pub(super) fn zeroed(len: usize) -> Result<Vec<u8>> {
    filled(len, 0).ok_or_else(|| error!(NoMem, "cannot allocate {len} bytes for a collective"))
}

pub(super) fn packed<'a>(buffer: &'a SendBuffer<'_>) -> Result<Cow<'a, [u8]>> {
    match buffer.as_bytes() {
        Some(bytes) => Ok(bytes.into()),
        None => buffer.to_vec().map(Cow::from),
    }
}
