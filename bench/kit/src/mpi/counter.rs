//! Counters of the tool interface.

use std::ffi::CString;
use std::ptr::null_mut;

use super::{c, calls};

/// A performance variable that is one growing integer of the whole process.
pub struct Counter {
    session: c::MPI_T_pvar_session,
    handle: c::MPI_T_pvar_handle,
}

impl Counter {
    /// `None` if the library has none of this name. Only differences of its values count.
    pub fn find(name: &str) -> Option<Self> {
        let (name, calls) = (CString::new(name).ok()?, calls());
        let succeeded = |code| (code == c::MPI_SUCCESS).then_some(());
        let (mut index, mut count) = (0, 0);
        let classes = [c::MPI_T_PVAR_CLASS_COUNTER, c::MPI_T_PVAR_CLASS_AGGREGATE];
        // SAFETY: the name ends with a NUL, and each result is writable.
        unsafe {
            succeeded((calls.T_init_thread)(c::MPI_THREAD_SINGLE, &mut 0))?;
            let mut counter = Self {
                session: c::MPI_T_PVAR_SESSION_NULL,
                handle: c::MPI_T_PVAR_HANDLE_NULL,
            };
            let look_up = |class| (calls.T_pvar_get_index)(name.as_ptr(), class, &mut index);
            classes.into_iter().map(look_up).find_map(succeeded)?;
            succeeded((calls.T_pvar_session_create)(&mut counter.session))?;
            let (session, handle) = (counter.session, &mut counter.handle);
            succeeded((calls.T_pvar_handle_alloc)(
                session,
                index,
                null_mut(),
                handle,
                &mut count,
            ))?;
            // One that always runs refuses this.
            (calls.T_pvar_start)(session, *handle);
            (count == 1).then_some(counter)
        }
    }

    pub fn read(&self) -> u64 {
        let mut value = 0u64;
        // SAFETY: the handle is live, and its one value is an unsigned integer of at most 64 bits.
        unsafe {
            call!(T_pvar_read(
                self.session,
                self.handle,
                (&raw mut value).cast()
            ))
        };
        value
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        // SAFETY: this owns the session, which frees its handle, and one initialization.
        unsafe {
            if self.session != c::MPI_T_PVAR_SESSION_NULL {
                (calls().T_pvar_session_free)(&mut self.session);
            }
            (calls().T_finalize)();
        }
    }
}
