//! A lock that costs nothing until a second thread uses MPI.
//!
//! The first thread to enter any [`Exclusive`] becomes the owner of them all, and enters with
//! plain loads and stores. The second thread ends that for good: it publishes [`SHARED`] and has
//! the kernel put a memory barrier in every thread. After that, either the owner sees `SHARED`,
//! or its `busy` flag is visible and is waited for. From then on everybody takes a lock,
//! which costs one atomic instruction and no system call unless its holder is kept waiting.
//! So the library is thread-safe at any thread level, and programs pay only if they use threads.
//!
//! A thread of the library's own takes a [`Loan`] instead, which ends the owner's bias only for a time.

use std::cell::UnsafeCell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, compiler_fence};
use std::time::Duration;

const UNCLAIMED: usize = 0;
const SHARED: usize = 1;
const LENT: usize = 2;

/// A thread that finds the lock taken spins this often, then yields this often, and then naps.
const SPINS: u32 = 32;
const YIELDS: u32 = 1000;
const NAP: Duration = Duration::from_micros(100);

/// The owning thread, or one of the three states above.
static OWNER: AtomicUsize = AtomicUsize::new(UNCLAIMED);

/// The thread that claimed the cells, and the one that has a loan.
static CLAIMANT: AtomicUsize = AtomicUsize::new(UNCLAIMED);
static BORROWER: AtomicUsize = AtomicUsize::new(UNCLAIMED);

/// A value that one thread at a time may change.
#[derive(Debug, Default)]
pub struct Exclusive<T> {
    /// Written by the owner alone.
    busy: AtomicBool,
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time reach the value, as a mutex does.
unsafe impl<T: Send> Sync for Exclusive<T> {}

impl<T> Exclusive<T> {
    /// Wraps `value`.
    pub const fn new(value: T) -> Self {
        Self {
            busy: AtomicBool::new(false),
            is_locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `action` on the value. It must not enter the same cell again.
    #[inline(always)]
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let _entry = Entry(if self.enter_as_owner() {
            &self.busy
        } else {
            self.enter_slowly()
        });
        // SAFETY: the entry keeps every other thread out, and a nested call panics or blocks.
        action(unsafe { &mut *self.value.get() })
    }

    /// Like [`Exclusive::with`], but gives `None` at once where that would take a lock.
    #[inline(always)]
    pub fn if_owned<R>(&self, action: impl FnOnce(&mut T) -> Option<R>) -> Option<R> {
        if !self.enter_as_owner() {
            return None;
        }
        let _entry = Entry(&self.busy);
        // SAFETY: as in `with`.
        action(unsafe { &mut *self.value.get() })
    }

    /// Like [`Exclusive::with`]. Once threads share the cell, `leave` follows the action, and
    /// ends the visit by dropping its argument.
    #[inline(always)]
    pub(crate) fn with_farewell<R>(
        &self,
        action: impl FnOnce(&mut T) -> R,
        leave: fn(Visit<'_, T>),
    ) -> R {
        let is_owner = self.enter_as_owner() || std::ptr::eq(self.enter_slowly(), &self.busy);
        let _exit = Exit {
            cell: self,
            is_owner,
            leave,
        };
        // SAFETY: as in `with`.
        action(unsafe { &mut *self.value.get() })
    }

    /// Whether a thread was inside a moment ago, once threads share the cell.
    #[inline]
    pub(crate) fn seems_taken(&self) -> bool {
        self.is_locked.load(Ordering::Relaxed)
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
        // It acquires what the holder of a loan has changed.
        if OWNER.load(Ordering::Acquire) == me {
            return true;
        }
        self.busy.store(false, Ordering::Release);
        false
    }

    /// Returns the flag that it has set.
    #[cold]
    #[inline(never)]
    fn enter_slowly(&self) -> &AtomicBool {
        static SHARE: Once = Once::new();
        if !SHARE.is_completed() {
            let me = current_thread();
            let claim = OWNER.compare_exchange(UNCLAIMED, me, Ordering::SeqCst, Ordering::SeqCst);
            if claim.is_ok() {
                CLAIMANT.store(me, Ordering::Relaxed);
            }
            if me == CLAIMANT.load(Ordering::Relaxed) {
                let is_inside = self.busy.load(Ordering::Relaxed);
                assert!(!is_inside, "MPI was entered from within itself");
                if self.enter_as_owner() {
                    return &self.busy;
                }
            } else if me != BORROWER.load(Ordering::Relaxed) {
                SHARE.call_once(|| {
                    OWNER.store(SHARED, Ordering::SeqCst);
                    barrier_in_all_threads();
                });
            }
        }
        while self.is_locked.swap(true, Ordering::Acquire) {
            wait_while(&self.is_locked);
        }
        if self.busy.load(Ordering::Acquire) {
            wait_while(&self.busy);
        }
        &self.is_locked
    }
}

/// Pauses grow, so that the holder can make several calls in a row while its cache has the value.
#[inline(never)]
fn wait_while(flag: &AtomicBool) {
    let mut round = 0_u32;
    while flag.load(Ordering::Acquire) {
        if round < SPINS {
            (0..1 << round.min(4)).for_each(|_| std::hint::spin_loop());
        } else if round < SPINS + YIELDS {
            std::thread::yield_now();
        } else {
            std::thread::sleep(NAP);
        }
        round = round.saturating_add(1);
    }
}

/// Clears the flag that keeps other threads out.
struct Entry<'a>(&'a AtomicBool);

impl Drop for Entry<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}

struct Exit<'a, T> {
    cell: &'a Exclusive<T>,
    is_owner: bool,
    leave: fn(Visit<'_, T>),
}

impl<T> Drop for Exit<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_owner {
            self.cell.busy.store(false, Ordering::Release);
        } else {
            (self.leave)(Visit(self.cell));
        }
    }
}

/// A thread's hold on the lock of a shared cell.
pub(crate) struct Visit<'a, T>(&'a Exclusive<T>);

impl<T> Visit<'_, T> {
    #[inline]
    pub fn value(&mut self) -> &mut T {
        // SAFETY: the lock is held, and the action that had the value has returned.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Visit<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.is_locked.store(false, Ordering::Release);
    }
}

/// While it lasts, its thread and the owner both take the lock. There is one loan at a time.
pub(crate) struct Loan {
    lender: Option<usize>,
}

impl Loan {
    pub fn take() -> Self {
        let lend = |owner| (owner > LENT).then_some(LENT);
        let lender = (OWNER.fetch_update(Ordering::SeqCst, Ordering::SeqCst, lend)).ok();
        if lender.is_some() {
            barrier_in_all_threads();
            BORROWER.store(current_thread(), Ordering::Relaxed);
        }
        Self { lender }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        BORROWER.store(UNCLAIMED, Ordering::Relaxed);
        if let Some(lender) = self.lender {
            // This fails if the cells have become shared meanwhile.
            let _ = OWNER.compare_exchange(LENT, lender, Ordering::SeqCst, Ordering::SeqCst);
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
pub(crate) fn current_thread() -> usize {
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
