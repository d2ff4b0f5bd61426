//! Inquiries about the implementation, memory, and the clock (MPI-5.0 chapter 9).

use muster::Result;

use crate::args::{Out, OutString};
use crate::c;

pub(crate) fn get_version(version: Out<i32>, subversion: Out<i32>) -> Result<()> {
    version.set(c::MPI_VERSION);
    subversion.set(c::MPI_SUBVERSION);
    Ok(())
}

pub(crate) fn abi_get_version(abi_major: Out<i32>, abi_minor: Out<i32>) -> Result<()> {
    abi_major.set(c::MPI_ABI_VERSION);
    abi_minor.set(c::MPI_ABI_SUBVERSION);
    Ok(())
}

pub(crate) fn get_library_version(version: OutString, resultlen: Out<i32>) -> Result<()> {
    let text = concat!("Muster ", env!("CARGO_PKG_VERSION"));
    resultlen.set(version.set(text, c::MPI_MAX_LIBRARY_VERSION_STRING)?);
    Ok(())
}

pub(crate) fn wtime() -> f64 {
    ask_clock(libc::clock_gettime)
}

pub(crate) fn wtick() -> f64 {
    ask_clock(libc::clock_getres)
}

/// The monotonic clock has one origin for all the ranks of a machine.
fn ask_clock(question: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> i32) -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: both questions only write `time`, and cannot fail for this clock.
    unsafe { question(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The call is there for profilers to intercept; the library itself must do nothing.
pub(crate) fn pcontrol() -> Result<()> {
    Ok(())
}

pub(crate) fn aint_add(base: isize, disp: isize) -> isize {
    base.wrapping_add(disp)
}

pub(crate) fn aint_diff(addr1: isize, addr2: isize) -> isize {
    addr1.wrapping_sub(addr2)
}
