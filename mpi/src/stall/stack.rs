//! Finds on the stack which MPI call a thread is in, so that no entry point has to record its name.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;

/// An address, and the call that the function there belongs to.
pub type Continuation = (usize, &'static str);

static CONTINUATIONS: OnceLock<fn() -> Vec<Continuation>> = OnceLock::new();

/// Names the unexported functions to which entry points jump, leaving no frame of their own.
pub fn name_continuations(list: fn() -> Vec<Continuation>) {
    CONTINUATIONS.get_or_init(|| list);
}

/// The innermost call of the C interface, which Fortran and the adapters go through too.
pub fn current_call() -> Option<String> {
    type Visit = extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    // The C library's `backtrace` would load a second unwinder.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, found: *mut c_void) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }
    extern "C" fn visit(frame: *mut c_void, found: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live frame, and the pointer that it was given below.
        let (start, found) = unsafe {
            let found = &mut *found.cast::<Option<String>>();
            (_Unwind_GetRegionStart(frame), found)
        };
        *found = call_at(start);
        // Anything but 0 ends the walk.
        found.is_some().into()
    }
    let mut found = None::<String>;
    // SAFETY: `visit` is called only meanwhile, and takes the pointer for what it is.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}

fn call_at(start: usize) -> Option<String> {
    let mut continuations = CONTINUATIONS.get().into_iter().flat_map(|list| list());
    if let Some((_, call)) = continuations.find(|&(address, _)| address == start) {
        return Some(call.into());
    }
    // SAFETY: `Dl_info` is all pointers, which may be null. `dladdr` takes any address, and gives
    // either no name or a C string that lasts as long as the library that it is in.
    let symbol = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(std::ptr::without_provenance(start), &mut found);
        (!found.dli_sname.is_null()).then(|| CStr::from_ptr(found.dli_sname))?
    };
    let name = symbol.to_str().ok()?.trim_start_matches('P');
    (name.starts_with("MPI_") || name.starts_with("MPIX_")).then(|| name.to_owned())
}
