//! The functions of `<pmix_server.h>`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use muster_pmix::sys::pmix_info_t;
use muster_pmix::{Infos, Library, LoadError, Proc, Status, items, pmix_nspace_t};
use nix::unistd::{getegid, geteuid};
use nix::{NixPath, libc};

/// A `pmix_server_module_t`, with room for those of later versions.
#[repr(C)]
pub(super) struct Module(pub [*const (); 64]);

// SAFETY: it holds only functions.
unsafe impl Sync for Module {}

/// A callback and its argument. Null makes a call block.
type Unused = *const c_void;
const NONE: Unused = ptr::null();

type Receiver = Box<dyn FnOnce(Result<Vec<u8>, Status>) + Send>;
type Respond = unsafe extern "C" fn(Status, *const u8, usize, *mut c_void);

pub(super) struct Api {
    pub library: Library,
    upcalls: &'static Module,
    init: unsafe extern "C" fn(*const Module, *mut pmix_info_t, usize) -> Status,
    finalize: unsafe extern "C" fn() -> Status,
    register_nspace: unsafe extern "C" fn(
        *const c_char,
        c_int,
        *mut pmix_info_t,
        usize,
        Unused,
        Unused,
    ) -> Status,
    register_client: unsafe extern "C" fn(&Proc, u32, u32, Unused, Unused, Unused) -> Status,
    setup_fork: unsafe extern "C" fn(&Proc, *mut *mut *mut c_char) -> Status,
    dmodex_request: unsafe extern "C" fn(&Proc, Respond, *mut c_void) -> Status,
}

impl Api {
    pub fn load(path: &Path, upcalls: &'static Module) -> Result<Self, LoadError> {
        let library = Library::load([path])?;
        // The plug-ins of version 3 expect to find its symbols without naming it.
        let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL;
        // SAFETY: the name is a C string, and nothing is loaded or run.
        let _ = path.with_nix_path(|name| unsafe { libc::dlopen(name.as_ptr(), flags) });
        // SAFETY: each field has the type that the header gives its function.
        unsafe {
            Ok(Self {
                init: library.function(c"PMIx_server_init")?,
                finalize: library.function(c"PMIx_server_finalize")?,
                register_nspace: library.function(c"PMIx_server_register_nspace")?,
                register_client: library.function(c"PMIx_server_register_client")?,
                setup_fork: library.function(c"PMIx_server_setup_fork")?,
                dmodex_request: library.function(c"PMIx_server_dmodex_request")?,
                library,
                upcalls,
            })
        }
    }

    /// Whether it lacks what came with version 4.2.
    pub fn is_old(&self) -> bool {
        // SAFETY: it is never called.
        unsafe { self.library.function::<extern "C" fn()>(c"PMIx_Value_load") }.is_err()
    }

    pub fn init(&self, mut infos: Infos) -> Result<(), Status> {
        // SAFETY: the module lasts, is longer than any libpmix's, and is only read.
        unsafe { (self.init)(self.upcalls, infos.as_mut_ptr(), infos.len()) }.check()
    }

    /// It also removes the files that ranks have registered for that.
    pub fn finalize(&self) {
        // SAFETY: it takes nothing.
        unsafe { (self.finalize)() };
    }

    pub fn register_job(&self, name: &str, locals: usize, mut infos: Infos) -> Result<(), Status> {
        let name = pmix_nspace_t::new(name).ok_or(Status::ERR_BAD_PARAM)?;
        let (first, count) = (infos.as_mut_ptr(), infos.len());
        // SAFETY: the call blocks, and has copied all that it keeps.
        unsafe { (self.register_nspace)(name.as_ptr(), locals as c_int, first, count, NONE, NONE) }
            .check()
    }

    pub fn register_rank(&self, rank: &Proc) -> Result<(), Status> {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        // SAFETY: the call blocks, and has copied all that it keeps.
        unsafe { (self.register_client)(rank, user, group, NONE, NONE, NONE) }.check()
    }

    /// The port that libpmix would have `rank` call.
    pub fn port(&self, rank: &Proc) -> Result<u16, Status> {
        let mut entry = ptr::null_mut();
        // SAFETY: libpmix makes a list of C strings that ends with a null. It is never freed.
        unsafe {
            (self.setup_fork)(rank, &mut entry).check()?;
            while !entry.is_null() && !(*entry).is_null() {
                let text = CStr::from_ptr(*entry).to_string_lossy();
                if text.starts_with("PMIX_SERVER_URI")
                    && let Some((_, port)) = text.split_once("tcp4://127.0.0.1:")
                {
                    return port.parse().map_err(|_| Status::ERR_BAD_PARAM);
                }
                entry = entry.add(1);
            }
        }
        Err(Status::ERR_UNREACH)
    }

    /// Hands over what a local rank has committed, once it has, on libpmix's thread.
    pub fn request_data(
        &self,
        rank: &Proc,
        receive: impl FnOnce(Result<Vec<u8>, Status>) + Send + 'static,
    ) -> Result<(), Status> {
        unsafe extern "C" fn respond(
            status: Status,
            data: *const u8,
            size: usize,
            to: *mut c_void,
        ) {
            // SAFETY: `to` is the box below, which comes back once, with `size` bytes at `data`.
            let (receive, data) =
                unsafe { (Box::from_raw(to.cast::<Receiver>()), copy(data, size)) };
            receive(status.check().map(|()| data));
        }
        let receiver: Box<Receiver> = Box::new(Box::new(receive));
        // SAFETY: libpmix copies the name, and only passes the box on.
        unsafe { (self.dmodex_request)(rank, respond, Box::into_raw(receiver).cast()) }.check()
    }
}

/// # Safety
/// As for [`items`].
pub(super) unsafe fn copy<T: Copy>(first: *const T, count: usize) -> Vec<T> {
    // SAFETY: see above.
    unsafe { items(first, count) }.to_vec()
}
