//! Ends the job when the library panics, with a message that names the MPI call.
//!
//! The call is found on the stack afterwards, so that no entry point has to record its name.

use std::ffi::{CStr, c_void};
use std::panic::PanicHookInfo;
use std::{mem, ptr};

use muster::{ErrorClass, runtime};

/// The library has its own copy of `std`, so this leaves the hook of a Rust program alone.
pub fn end_job_on_panic() {
    std::panic::set_hook(Box::new(report));
}

fn report(panic: &PanicHookInfo<'_>) {
    let call = innermost_call().unwrap_or_else(|| "MPI".to_owned());
    let cause = panic.payload_as_str().unwrap_or("a panic");
    let place = panic
        .location()
        .map(ToString::to_string)
        .unwrap_or_default();
    let message = format!("{call}: a bug in Muster, please report it: {cause} ({place})");
    runtime::abort(ErrorClass::Intern as i32, &message);
}

fn innermost_call() -> Option<String> {
    let mut frames = [ptr::null_mut(); 128];
    // SAFETY: it writes at most as many addresses as it is told there is room for.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    frames[..depth as usize]
        .iter()
        .find_map(|&address| call_at(address))
}

/// A return address may lie just past the end of its function, so this looks one byte earlier.
fn call_at(address: *mut c_void) -> Option<String> {
    // SAFETY: `Dl_info` is all pointers, which may be null. `dladdr` takes any address, and gives
    // either no name or a C string that lasts as long as the library that it is in.
    let symbol = unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr(address.wrapping_byte_sub(1), &mut found);
        (!found.dli_sname.is_null()).then(|| CStr::from_ptr(found.dli_sname))?
    };
    let name = symbol.to_str().ok()?.trim_start_matches('P');
    name.starts_with("MPI_").then(|| name.to_owned())
}
