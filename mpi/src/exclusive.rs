//! A lock that costs nothing until a second thread uses MPI.
//!
//! The first thread to enter any [`Exclusive`] becomes the owner of them all, and enters with
//! plain loads and stores. The second thread ends that for good: it publishes [`SHARED`] and has
//! the kernel put a memory barrier in every thread. After that, either the owner sees `SHARED`,
//! or its `busy` flag is visible and is waited for. From then on everybody takes the mutex.
//! So the library is thread-safe at any thread level, and programs pay only if they use threads.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, compiler_fence};
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;

use crate::lock;

const UNCLAIMED: usize = 0;
const SHARED: usize = 1;

/// The owning thread, or one of the two values above.
static OWNER: AtomicUsize = AtomicUsize::new(UNCLAIMED);

/// A value that one thread at a time may change.
#[derive(Debug, Default)]
pub struct Exclusive<T> {
    /// Written by the owner alone.
    busy: AtomicBool,
    mutex: Mutex<()>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time reach the value, as a mutex does.
unsafe impl<T: Send> Sync for Exclusive<T> {}

impl<T> Exclusive<T> {
    /// Wraps `value`.
    pub const fn new(value: T) -> Self {
        Self {
            busy: AtomicBool::new(false),
            mutex: Mutex::new(()),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `action` on the value. It must not enter the same cell again.
    #[inline(always)]
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let _entry = if self.enter_as_owner() {
            Entry::Owner(&self.busy)
        } else {
            self.enter_slowly()
        };
        // SAFETY: the entry keeps every other thread out, and a nested call panics or blocks.
        action(unsafe { &mut *self.value.get() })
    }

    #[inline(always)]
    fn enter_as_owner(&self) -> bool {
        let me = current_thread();
        if OWNER.load(Ordering::Relaxed) != me || self.busy.load(Ordering::Relaxed) {
            return false;
        }
        self.busy.store(true, Ordering::Relaxed);
        // The processor's half of this fence is supplied by `barrier_in_all_threads`.
        compiler_fence(Ordering::SeqCst);
        if OWNER.load(Ordering::Relaxed) == me {
            return true;
        }
        self.busy.store(false, Ordering::Release);
        false
    }

    #[cold]
    #[inline(never)]
    fn enter_slowly(&self) -> Entry<'_> {
        static SHARE: Once = Once::new();
        if !SHARE.is_completed() {
            let me = current_thread();
            let claim = OWNER.compare_exchange(UNCLAIMED, me, Ordering::SeqCst, Ordering::SeqCst);
            assert!(claim != Err(me), "MPI was entered from within itself");
            if claim.is_ok() && self.enter_as_owner() {
                return Entry::Owner(&self.busy);
            }
            SHARE.call_once(|| {
                OWNER.store(SHARED, Ordering::SeqCst);
                barrier_in_all_threads();
            });
        }
        let _guard = lock(&self.mutex);
        while self.busy.load(Ordering::Acquire) {
            std::thread::yield_now();
        }
        Entry::Locked { _guard }
    }
}

enum Entry<'a> {
    Owner(&'a AtomicBool),
    Locked { _guard: MutexGuard<'a, ()> },
}

impl Drop for Entry<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Self::Owner(busy) = self {
            busy.store(false, Ordering::Release);
        }
    }
}

/// Whether a second thread has used MPI.
#[inline]
pub fn is_multithreaded() -> bool {
    OWNER.load(Ordering::Relaxed) == SHARED
}

/// A number that no other living thread has. A thread-local would cost a call in a shared library.
#[inline(always)]
fn current_thread() -> usize {
    let pointer: usize;
    // SAFETY: each form only reads the thread pointer that the platform's ABI defines.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, pure, nomem, preserves_flags));
        #[cfg(not(target_arch = "x86_64"))]
        {
            pointer = libc::pthread_self() as usize;
        }
    }
    pointer
}

fn barrier_in_all_threads() {
    // SAFETY: `membarrier` takes no pointers.
    let call = |command: libc::c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    if call(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0
        || call(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0
    {
        // Where a sandbox denies the call: a store leaves its processor within microseconds.
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_when_more_threads_join() {
        let counter = Exclusive::new(0_u64);
        let count = || {
            for _ in 0..100_000 {
                counter.with(|value| *value = std::hint::black_box(*value) + 1);
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(count);
            scope.spawn(count);
            count();
        });
        assert_eq!(counter.with(|value| *value), 300_000);
        assert!(is_multithreaded());
    }
}
