//! Buffers as plain bytes, copied only where their datatype scatters them.

use std::borrow::Cow;

use crate::{Result, SendBuffer, error};

/// Temporary memory, whose size the program decides.
pub(super) fn zeroed(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes
        .try_reserve_exact(len)
        .map_err(|_| error!(NoMem, "cannot allocate {len} bytes for a collective"))?;
    bytes.resize(len, 0);
    Ok(bytes)
}

pub(super) fn packed<'a>(buffer: &'a SendBuffer<'_>) -> Result<Cow<'a, [u8]>> {
    match buffer.as_bytes() {
        Some(bytes) => Ok(bytes.into()),
        None => buffer.to_vec().map(Cow::from),
    }
}
