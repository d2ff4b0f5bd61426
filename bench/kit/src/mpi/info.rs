//! Info objects.

use std::ffi::CString;

use super::{c, text_in};

pub struct Info(pub(super) c::MPI_Info);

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

    pub(super) fn get(&self, key: &str) -> Option<String> {
        const ROOM: usize = c::MPI_MAX_INFO_VAL as usize + 1;
        let (key, mut room) = (c_string(key), [0u8; ROOM]);
        let (mut length, mut is_set) = (super::int(ROOM), 0);
        let value = room.as_mut_ptr().cast();
        // SAFETY: the handle is live, the key ends with a NUL, and the room has that length.
        unsafe {
            call!(Info_get_string(
                self.0,
                key.as_ptr(),
                &mut length,
                value,
                &mut is_set
            ))
        };
        (is_set != 0).then(|| text_in(&room))
    }
}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and this is its only owner.
        unsafe { call!(Info_free(&mut self.0)) };
    }
}
