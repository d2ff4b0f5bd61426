//! Reading another process's private memory, which needs no help from that process.

/// Fills `into` from `address` in process `pid`. False if the kernel forbids it, or the range is
/// not mapped there; `into` may then be partly written.
pub(crate) fn read(pid: u32, address: u64, into: &mut [u8]) -> bool {
    let local = libc::iovec {
        iov_base: into.as_mut_ptr().cast(),
        iov_len: into.len(),
    };
    let remote = libc::iovec {
        iov_base: std::ptr::without_provenance_mut(address as usize),
        iov_len: into.len(),
    };
    // SAFETY: the kernel writes only into `into`, and checks the remote range itself.
    let copied = unsafe { libc::process_vm_readv(pid.cast_signed(), &local, 1, &remote, 1, 0) };
    usize::try_from(copied) == Ok(into.len())
}
