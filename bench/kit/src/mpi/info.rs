//! Info objects.

use std::ffi::CString;

use super::c;

pub struct Info(c::MPI_Info);

fn c_string(text: &str) -> CString {
    CString::new(text).expect("a hint holds no NUL")
}

impl Info {
    pub fn new(hints: &[(&str, &str)]) -> Self {
        let mut handle = c::MPI_INFO_NULL;
        // SAFETY: the handle is writable.
        unsafe { call!(Info_create(&mut handle)) };
        for (key, value) in hints {
            let (key, value) = (c_string(key), c_string(value));
            // SAFETY: the handle is live, and both strings end with a NUL.
            unsafe { call!(Info_set(handle, key.as_ptr(), value.as_ptr())) };
        }
        Self(handle)
    }

    pub fn raw(&self) -> c::MPI_Info {
        self.0
    }
}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and this is its only owner.
        unsafe { call!(Info_free(&mut self.0)) };
    }
}
