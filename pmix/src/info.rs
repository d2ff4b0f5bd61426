//! Lists of keys with values, which nearly every call takes.

use std::ptr;

use crate::sys::pmix_info_t;
use crate::value::entry;
use crate::{OwnedValue, Value};

/// An array of `pmix_info_t`, to pass as `as_ptr()` and `len()`.
#[derive(Default)]
pub struct Infos(Vec<pmix_info_t>);

// SAFETY: the pointers lead to memory from `malloc` that only this list owns.
unsafe impl Send for Infos {}

impl Infos {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Null if there are none, as libpmix wants it.
    pub fn as_ptr(&self) -> *const pmix_info_t {
        match self.is_empty() {
            true => ptr::null(),
            false => self.0.as_ptr(),
        }
    }

    pub fn as_mut_ptr(&mut self) -> *mut pmix_info_t {
        match self.is_empty() {
            true => ptr::null_mut(),
            false => self.0.as_mut_ptr(),
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K: AsRef<str>> FromIterator<(K, Value)> for Infos {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(pairs: I) -> Self {
        let entries = pairs.into_iter();
        Self((entries.map(|(key, value)| entry(key.as_ref(), &value))).collect())
    }
}

impl Drop for Infos {
    fn drop(&mut self) {
        for info in &mut self.0 {
            // SAFETY: `entry` made the value, and gave its parts to this list.
            drop(unsafe { OwnedValue::take(&mut info.value) });
        }
    }
}
