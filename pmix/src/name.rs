//! Keys and namespaces, as C keeps them.
#![allow(non_camel_case_types)]

use std::ffi::{CStr, c_char};

const MAX_NSLEN: usize = 255;
const MAX_KEYLEN: usize = 511;

/// A `pmix_key_t` or a `pmix_nspace_t`: text that is padded with zeros.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Name<const SIZE: usize>([u8; SIZE]);

pub type pmix_key_t = Name<{ MAX_KEYLEN + 1 }>;
pub type pmix_nspace_t = Name<{ MAX_NSLEN + 1 }>;

impl<const SIZE: usize> Name<SIZE> {
    pub const EMPTY: Self = Self([0; SIZE]);

    /// `None` if `text` is too long or holds a zero.
    pub fn new(text: &str) -> Option<Self> {
        let mut name = Self::EMPTY;
        let room = name.0[..SIZE - 1].get_mut(..text.len())?;
        room.copy_from_slice(text.as_bytes());
        (!text.contains('\0')).then_some(name)
    }

    /// Empty if C has left something other than UTF-8 here.
    pub(crate) fn as_str(&self) -> &str {
        let text = CStr::from_bytes_until_nul(&self.0).unwrap_or_default();
        text.to_str().unwrap_or_default()
    }

    pub fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}
