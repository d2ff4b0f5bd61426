//! The symbols of the MPIR Process Acquisition Interface, which a debugger reads and writes.
//!
//! A debugger may attach at any time, and then the launcher runs no code. So the table is always
//! filled.

#![allow(non_upper_case_globals, non_snake_case)]

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr};

const MPIR_DEBUG_SPAWNED: c_int = 1;

/// `MPIR_PROCDESC`.
#[repr(C)]
struct Descriptor {
    host_name: *const c_char,
    executable_name: *const c_char,
    pid: c_int,
}

#[used]
#[unsafe(no_mangle)]
static MPIR_being_debugged: AtomicI32 = AtomicI32::new(0);
#[used]
#[unsafe(no_mangle)]
static MPIR_proctable: AtomicPtr<Descriptor> = AtomicPtr::new(ptr::null_mut());
#[used]
#[unsafe(no_mangle)]
static MPIR_proctable_size: AtomicI32 = AtomicI32::new(0);
#[used]
#[unsafe(no_mangle)]
static MPIR_debug_state: AtomicI32 = AtomicI32::new(0);
/// It only has to exist: this process is no rank.
#[used]
#[unsafe(no_mangle)]
static MPIR_i_am_starter: AtomicI32 = AtomicI32::new(1);
/// Likewise: the launcher releases the ranks, so the debugger need not attach to all.
#[used]
#[unsafe(no_mangle)]
static MPIR_partial_attach_ok: AtomicI32 = AtomicI32::new(1);

/// The load keeps the compiler from dropping the call, or merging this with another function.
#[inline(never)]
#[unsafe(no_mangle)]
extern "C" fn MPIR_Breakpoint() {
    std::hint::black_box(MPIR_debug_state.load(SeqCst));
}

pub(crate) fn is_being_debugged() -> bool {
    MPIR_being_debugged.load(SeqCst) != 0
}

/// Fills the table with the host, executable and process id of each rank, for good. Returns when a
/// debugger that has asked to be told lets this process go on.
pub(crate) fn publish<'a>(ranks: impl Iterator<Item = (&'a str, CString, c_int)>) {
    // Debuggers read each name once if equal names have one address.
    let mut names = HashMap::<CString, *const c_char>::new();
    let mut keep = |name: CString| {
        *(names.entry(name)).or_insert_with_key(|name| name.clone().into_raw().cast_const())
    };
    let table = Vec::from_iter(ranks.map(|(host, executable, pid)| Descriptor {
        host_name: keep(CString::new(host).unwrap_or_default()),
        executable_name: keep(executable),
        pid,
    }));
    let size = table.len() as c_int;
    MPIR_proctable.store(table.leak().as_mut_ptr(), SeqCst);
    MPIR_proctable_size.store(size, SeqCst);
    MPIR_debug_state.store(MPIR_DEBUG_SPAWNED, SeqCst);
    if is_being_debugged() {
        MPIR_Breakpoint();
    }
}
