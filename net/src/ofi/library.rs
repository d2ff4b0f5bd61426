//! Loading libfabric, and asking it what it offers.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;
use std::marker::PhantomData;
use std::mem::{transmute_copy, zeroed};
use std::net::IpAddr;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use super::abi::*;
use crate::interfaces::ip_of;

/// The interface that `abi` describes. Newer libraries keep to it when they are asked for it.
const VERSION: u32 = 1 << 16 | 11;

/// The functions that libfabric exports. It is never unloaded.
#[derive(Clone, Copy)]
pub(super) struct Library {
    dupinfo: unsafe extern "C" fn(*const fi_info) -> *mut fi_info,
    freeinfo: unsafe extern "C" fn(*mut fi_info),
    getinfo: GetInfo,
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    pub fabric:
        unsafe extern "C" fn(*mut fi_fabric_attr, *mut *mut fid_fabric, *mut c_void) -> c_int,
}

type Text = *const c_char;
type GetInfo =
    unsafe extern "C" fn(u32, Text, Text, u64, *const fi_info, *mut *mut fi_info) -> c_int;

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: Text) -> String {
    // SAFETY: see above.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into()
}

fn loader_error() -> io::Error {
    // SAFETY: the result is null or a string that lasts until this thread's next call.
    let cause = unsafe { text(libc::dlerror()) };
    io::Error::other(format!(
        "cannot load libfabric ({cause}); install it, add its directory to LD_LIBRARY_PATH, or \
         set MUSTER_NETWORK=tcp"
    ))
}

/// # Safety
/// `library` is from `dlopen`, and `F` is the type of its function `name`.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> io::Result<F> {
    // SAFETY: see above.
    unsafe {
        match libc::dlsym(library, name.as_ptr()) {
            address if address.is_null() => Err(loader_error()),
            address => Ok(transmute_copy(&address)),
        }
    }
}

impl Library {
    pub fn load() -> io::Result<Self> {
        // SAFETY: the types are those of `<rdma/fabric.h>`.
        unsafe {
            let library = libc::dlopen(c"libfabric.so.1".as_ptr(), libc::RTLD_NOW);
            if library.is_null() {
                return Err(loader_error());
            }
            Ok(Self {
                dupinfo: function(library, c"fi_dupinfo")?,
                freeinfo: function(library, c"fi_freeinfo")?,
                getinfo: function(library, c"fi_getinfo")?,
                strerror: function(library, c"fi_strerror")?,
                fabric: function(library, c"fi_fabric")?,
            })
        }
    }

    /// The error for a call that has failed with `code`, of either sign.
    pub fn error(&self, call: &str, code: isize) -> io::Error {
        // SAFETY: the call takes any number, and returns a lasting string.
        let cause = unsafe { text((self.strerror)(code.abs() as c_int)) };
        io::Error::other(format!("libfabric's {call} failed: {cause}"))
    }

    pub fn check(&self, call: &str, result: c_int) -> io::Result<()> {
        match result {
            0.. => Ok(()),
            code => Err(self.error(call, code as isize)),
        }
    }

    /// The ways to open an endpoint for messages of `longest` bytes, best first. The library
    /// itself heeds `FI_PROVIDER`.
    pub fn offers(self, longest: usize) -> io::Result<Offers> {
        let list = |first| Offers {
            library: self,
            first,
        };
        // SAFETY: given null, the call allocates a zeroed structure with all its parts.
        let hints = list(unsafe { (self.dupinfo)(null()) });
        let mut offers = list(null_mut());
        // SAFETY: the hints are whole, as said, and the library stores a list of its own.
        let result = unsafe {
            let wanted = hints.first.as_mut().ok_or(io::ErrorKind::OutOfMemory)?;
            wanted.caps = FI_MSG | FI_REMOTE_COMM;
            wanted.mode = FI_CONTEXT | FI_CONTEXT2;
            (*wanted.ep_attr).r#type = FI_EP_RDM;
            (*wanted.ep_attr).max_msg_size = longest;
            // A weaker completion may leave the data in a buffer that only this process can empty.
            (*wanted.tx_attr).op_flags = FI_TRANSMIT_COMPLETE;
            (*wanted.tx_attr).msg_order = FI_ORDER_SAS;
            (*wanted.rx_attr).msg_order = FI_ORDER_SAS;
            let domain = &mut *wanted.domain_attr;
            domain.threading = FI_THREAD_DOMAIN;
            domain.control_progress = FI_PROGRESS_MANUAL;
            domain.data_progress = FI_PROGRESS_MANUAL;
            domain.resource_mgmt = FI_RM_ENABLED;
            domain.mr_mode =
                FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
            (self.getinfo)(VERSION, null(), null(), 0, wanted, &mut offers.first)
        };
        if result as isize != -FI_ENODATA {
            self.check("fi_getinfo for version 1.11", result)?;
        }
        Ok(offers)
    }
}

/// A list that the library has allocated.
pub(super) struct Offers {
    library: Library,
    first: *mut fi_info,
}

/// One provider on one device.
pub(super) struct Offer<'a> {
    pub info: *mut fi_info,
    pub provider: String,
    pub device: String,
    pub address_format: u32,
    /// Where it would listen, if the provider goes by IP addresses.
    pub ip: Option<IpAddr>,
    list: PhantomData<&'a Offers>,
}

impl Offers {
    pub fn iter(&self) -> impl Iterator<Item = Offer<'_>> {
        let mut next = self.first;
        // SAFETY: each entry is whole and lasts as long as the list. Its format tells what kind of
        // address it has.
        std::iter::from_fn(move || unsafe {
            let entry = next.as_ref()?;
            let has_ip =
                [FI_SOCKADDR, FI_SOCKADDR_IN, FI_SOCKADDR_IN6].contains(&entry.addr_format);
            Some(Offer {
                provider: text((*entry.fabric_attr).prov_name),
                device: text((*entry.domain_attr).name),
                address_format: entry.addr_format,
                ip: has_ip.then(|| ip_of(entry.src_addr.cast())).flatten(),
                info: std::mem::replace(&mut next, entry.next),
                list: PhantomData,
            })
        })
    }
}

impl Drop for Offers {
    fn drop(&mut self) {
        // SAFETY: the list is the library's, or null, and nothing borrows it.
        unsafe { (self.library.freeinfo)(self.first) }
    }
}

/// Runs `action`, and takes back any signal handler that it has installed. Merely loading some
/// providers does that, and their handlers turn a crash or an interrupt into a plain exit.
pub(super) fn keeping_signal_handlers<T>(action: impl FnOnce() -> T) -> T {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: zeroes are a valid structure, and the call only fills it in.
    let handling = |signal| unsafe {
        let mut current: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut current);
        current
    };
    let before: Vec<_> = (1..=libc::SIGRTMAX()).map(handling).collect();
    let result = action();
    for (signal, earlier) in (1..).zip(before) {
        if handling(signal).sa_sigaction != earlier.sa_sigaction {
            // SAFETY: this is what the program itself had installed.
            unsafe { libc::sigaction(signal, &earlier, null_mut()) };
        }
    }
    result
}
