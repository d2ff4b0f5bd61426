//! The time of day.

/// Appends the local time, as `Thu Jan  1 00:00:00 1970`.
pub(crate) fn append_local_time(text: &mut Vec<u8>) {
    let mut buffer = [0_u8; 64];
    // SAFETY: `tm` is plain data, for which zeros are valid. Every pointer is to a live local, and
    // `strftime` writes at most the length that it is given.
    let length = unsafe {
        let mut fields: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut fields);
        let format = c"%a %b %e %H:%M:%S %Y".as_ptr();
        libc::strftime(buffer.as_mut_ptr().cast(), buffer.len(), format, &fields)
    };
    text.extend_from_slice(&buffer[..length]);
}
