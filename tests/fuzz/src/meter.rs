//! An allocator that counts for each thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::watchdog;

/// Past this, a measured thread is stopped before it can exhaust the machine.
const CEILING: usize = 2 << 30;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub allocations: usize,
    /// Of all allocations together.
    pub bytes: usize,
    /// The most bytes that were held at once.
    pub peak: usize,
    held: usize,
}

thread_local! {
    static COST: Cell<Option<Cost>> = const { Cell::new(None) };
}

pub(crate) fn measure<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    COST.set(Some(Cost::default()));
    let result = work();
    (result, COST.take().expect("measurements do not nest"))
}

fn count(taken: usize, freed: usize) {
    // Taking it leaves the watchdog's own allocations uncounted.
    let Some(mut cost) = COST.take() else {
        return;
    };
    cost.allocations += usize::from(taken > 0);
    cost.bytes = cost.bytes.saturating_add(taken);
    cost.held = cost.held.saturating_sub(freed).saturating_add(taken);
    cost.peak = cost.peak.max(cost.held);
    if cost.held > CEILING {
        watchdog::abort_this_case(&format!("asks for {} bytes", cost.held));
    }
    COST.set(Some(cost));
}

struct Meter;

#[global_allocator]
static METER: Meter = Meter;

// SAFETY: every call goes unchanged to the system's allocator, and counting never unwinds.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: the memory is the system's, and the caller's contract is the same.
        unsafe { System.realloc(memory, layout, size) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: the memory is the system's, and the caller's contract is the same.
        unsafe { System.dealloc(memory, layout) }
    }
}
