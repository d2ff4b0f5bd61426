//! A shared library that stays loaded.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Error, Result};

pub(super) struct Library(*mut c_void);

// SAFETY: the handle is only given to `dlsym`, which any thread may call.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes()).expect("a path holds no NUL");
        // SAFETY: the name ends with a NUL, and an MPI library's constructors are sound.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        if handle.is_null() {
            // SAFETY: after a failed `dlopen`, `dlerror` gives a string.
            let cause = unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
            return Err(Error::Failure(format!("cannot load MPI: {cause}")));
        }
        Ok(Self(handle))
    }

    /// # Safety
    /// `F` is a pointer to a function of the symbol's type.
    pub(super) unsafe fn find<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is never closed, and the name ends with a NUL.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        // SAFETY: by the caller's contract, the address is an `F`.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }

    /// # Safety
    /// As for [`Library::find`].
    pub(super) unsafe fn require<F: Copy>(&self, name: &CStr) -> Result<F> {
        // SAFETY: the contract is the same.
        let function = unsafe { self.find(name) };
        function.ok_or_else(|| Error::Failure(format!("the MPI library lacks {name:?}")))
    }
}
