//! Loading libpmix.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::{fmt, mem};

use crate::sys::{self, pmix_value_t};
use crate::{OwnedValue, Status, Value};

/// The name of versions 2 to 6. As a candidate it stands for the loader's own search.
pub const SONAME: &str = "libpmix.so.2";

/// Why no libpmix can be used, in the loader's words. The caller adds what to do about it.
#[derive(Clone, Debug)]
pub struct LoadError(String);

impl LoadError {
    fn last() -> Self {
        // SAFETY: the result is null or a string that lasts until this thread's next call.
        Self(unsafe { text(libc::dlerror()) })
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LoadError {}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: see above.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into()
}

/// A libpmix in this process. It is never unloaded.
#[derive(Clone, Debug)]
pub struct Library {
    handle: NonNull<c_void>,
    path: PathBuf,
}

// SAFETY: any thread may use a handle from `dlopen`.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// Loads the first of `candidates` that can be loaded: paths, or [`SONAME`].
    pub fn load(candidates: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, LoadError> {
        let mut causes = Vec::new();
        for candidate in candidates {
            match Self::open(candidate.as_ref()) {
                Ok(library) => return Ok(library),
                Err(LoadError(cause)) => causes.push(cause),
            }
        }
        Err(LoadError(causes.join("; ")))
    }

    fn open(path: &Path) -> Result<Self, LoadError> {
        let name = CString::new(path.as_os_str().as_bytes());
        let name = name.map_err(|error| LoadError(error.to_string()))?;
        // SAFETY: the name is a C string. Loading runs the code of a library that the user, or
        // the user's MPI, has chosen.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        let library = Self {
            handle: NonNull::new(handle).ok_or_else(LoadError::last)?,
            path: path.into(),
        };
        library.symbol(c"PMIx_Get_version")?;
        Ok(library)
    }

    /// The candidate that was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn symbol(&self, name: &CStr) -> Result<NonNull<c_void>, LoadError> {
        // SAFETY: the handle is open, and the name is a C string.
        let address = unsafe { libc::dlsym(self.handle.as_ptr(), name.as_ptr()) };
        NonNull::new(address).ok_or_else(LoadError::last)
    }

    /// # Safety
    /// `F` is the type of a pointer to the function `name`.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Result<F, LoadError> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: see above.
        Ok(unsafe { mem::transmute_copy(&self.symbol(name)?) })
    }

    /// The value of `pmix.nmap` for `n0,n1`. It needs `PMIx_server_init`, and version 4.2.
    pub fn node_map(&self, names: &str) -> Result<Value, Status> {
        self.regex(c"PMIx_generate_regex", names)
    }

    /// The value of `pmix.pmap` for `0,1;2,3`. It needs the same.
    pub fn process_map(&self, ranks: &str) -> Result<Value, Status> {
        self.regex(c"PMIx_generate_ppn", ranks)
    }

    fn regex(&self, generator: &CStr, list: &str) -> Result<Value, Status> {
        type Generate = unsafe extern "C" fn(*const c_char, *mut *mut c_char) -> Status;
        type Load = unsafe extern "C" fn(*mut pmix_value_t, *const c_char, u16) -> Status;
        let list = CString::new(list).map_err(|_| Status::ERR_BAD_PARAM)?;
        let missing = |_| Status::ERR_NOT_SUPPORTED;
        let (mut regex, mut value) = (ptr::null_mut(), pmix_value_t::EMPTY);
        // SAFETY: the types are those of the headers. The expression is from `malloc`, and only
        // libpmix knows its length, so libpmix makes the value, which is then ours.
        unsafe {
            let generate: Generate = self.function(generator).map_err(missing)?;
            let load: Load = self.function(c"PMIx_Value_load").map_err(missing)?;
            generate(list.as_ptr(), &mut regex).check()?;
            let loaded = load(&mut value, regex, sys::REGEX);
            libc::free(regex.cast());
            loaded.check()?;
            Ok(OwnedValue::take(&mut value).read())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_says_what_is_wrong_with_each_candidate() {
        let error = Library::load(["/nowhere/libpmix.so.2", "libc.so.6"]).unwrap_err();
        let error = error.to_string();
        assert!(error.contains("/nowhere/libpmix.so.2: "), "{error}");
        assert!(error.contains("PMIx_Get_version"), "{error}");
    }
}
