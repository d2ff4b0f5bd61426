//! CPU affinity masks, of any length: `cpu_set_t` stops at 1,024 CPUs.

use std::io;

use muster_mapping::CpuSet;

const WORD_BITS: u32 = libc::c_ulong::BITS;
const MAX_CPUS: u32 = 1 << 16;

pub(super) fn mask(cpus: &CpuSet) -> Vec<libc::c_ulong> {
    let mut words = Vec::new();
    for cpu in cpus.iter() {
        let word = (cpu / WORD_BITS) as usize;
        words.resize(words.len().max(word + 1), 0);
        words[word] |= 1 << (cpu % WORD_BITS);
    }
    words
}

/// The CPUs that `taskset` and cpusets leave to this process.
pub fn allowed() -> io::Result<CpuSet> {
    allowed_to(0)
}

pub(crate) fn allowed_to(pid: u32) -> io::Result<CpuSet> {
    let mut words: Vec<libc::c_ulong> = vec![0; (MAX_CPUS / WORD_BITS) as usize];
    let (pid, size) = (pid.cast_signed(), size_of_val(&*words));
    // SAFETY: the kernel writes at most the size given, which is that of `words`.
    if unsafe { libc::sched_getaffinity(pid, size, words.as_mut_ptr().cast()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let used = words
        .iter()
        .rposition(|&word| word != 0)
        .map_or(0, |last| last + 1);
    let is_allowed = |cpu: &u32| words[(cpu / WORD_BITS) as usize] >> (cpu % WORD_BITS) & 1 == 1;
    Ok((0..used as u32 * WORD_BITS).filter(is_allowed).collect())
}

/// Binds the first thread of a process that is running already.
pub fn bind(pid: nix::unistd::Pid, cpus: &CpuSet) -> io::Result<()> {
    let mask = mask(cpus);
    // SAFETY: the kernel reads the size given, which is that of `mask`.
    let result =
        unsafe { libc::sched_setaffinity(pid.as_raw(), size_of_val(&*mask), mask.as_ptr().cast()) };
    Ok(nix::errno::Errno::result(result).map(drop)?)
}
