//! Locking for state off the fast path.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. No code that can panic runs halfway through a change, so poison means nothing.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
