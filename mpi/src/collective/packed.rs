//! Buffers as plain bytes, copied only where their datatype scatters them.

use std::borrow::Cow;
use std::slice;

use crate::{RecvBuffer, Result, SendBuffer, error};

/// Temporary memory, whose size the program decides.
pub(super) fn zeroed(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(len)
        .map_err(|_| error!(NoMem, "cannot allocate {len} bytes for a collective"))?;
    bytes.resize(len, 0);
    Ok(bytes)
}

/// The buffer's own memory, if that is its packed form.
#[inline]
pub(super) fn bytes_of<'a>(buffer: &'a SendBuffer<'_>) -> Option<&'a [u8]> {
    // SAFETY: a contiguous buffer is `len` readable bytes, at an address that is never null.
    Some(unsafe { slice::from_raw_parts(buffer.contiguous()?, buffer.len()) })
}

/// Like [`bytes_of`], for writing.
pub(super) fn bytes_of_mut<'a>(buffer: &'a mut RecvBuffer<'_>) -> Option<&'a mut [u8]> {
    // SAFETY: as in `bytes_of`; a receive buffer is exclusive.
    Some(unsafe { slice::from_raw_parts_mut(buffer.contiguous()?, buffer.len()) })
}

pub(super) fn packed<'a>(buffer: &'a SendBuffer<'_>) -> Result<Cow<'a, [u8]>> {
    match bytes_of(buffer) {
        Some(bytes) => Ok(bytes.into()),
        None => buffer.to_vec().map(Cow::from),
    }
}
