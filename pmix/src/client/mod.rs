//! A rank's side of PMIx: its calls, as safe methods.

mod pending;
mod search;

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::Mutex;
use std::{fmt, ptr};

use crate::name::pmix_key_t;
use crate::sys::{self, pmix_info_t, pmix_op_cbfunc_t, pmix_value_t};
use crate::{Infos, Library, LoadError, OwnedValue, Proc, Status, Value};
pub use pending::Pending;
pub use search::Ancestor;

type InfoList = *const pmix_info_t;

/// The functions of `<pmix.h>` that a rank needs.
#[derive(Debug)]
struct Calls {
    init: unsafe extern "C" fn(*mut Proc, InfoList, usize) -> Status,
    finalize: unsafe extern "C" fn(InfoList, usize) -> Status,
    abort: unsafe extern "C" fn(c_int, *const c_char, *const Proc, usize) -> Status,
    put: unsafe extern "C" fn(u8, *const c_char, *mut pmix_value_t) -> Status,
    commit: unsafe extern "C" fn() -> Status,
    get: Get,
    start_get: StartGet,
    fence: StartFence,
}

type Get = unsafe extern "C" fn(
    *const Proc,
    *const c_char,
    InfoList,
    usize,
    *mut *mut pmix_value_t,
) -> Status;
type StartGet = unsafe extern "C" fn(
    *const Proc,
    *const c_char,
    InfoList,
    usize,
    OnValue,
    *mut c_void,
) -> Status;
type OnValue = unsafe extern "C" fn(Status, *mut pmix_value_t, *mut c_void);
type StartFence = unsafe extern "C" fn(
    *const Proc,
    usize,
    InfoList,
    usize,
    pmix_op_cbfunc_t,
    *mut c_void,
) -> Status;

impl Calls {
    fn of(library: &Library) -> Result<Self, LoadError> {
        // SAFETY: each field has the type of the function that it is given.
        unsafe {
            Ok(Self {
                init: library.function(c"PMIx_Init")?,
                finalize: library.function(c"PMIx_Finalize")?,
                abort: library.function(c"PMIx_Abort")?,
                put: library.function(c"PMIx_Put")?,
                commit: library.function(c"PMIx_Commit")?,
                get: library.function(c"PMIx_Get")?,
                start_get: library.function(c"PMIx_Get_nb")?,
                fence: library.function(c"PMIx_Fence_nb")?,
            })
        }
    }
}

/// Why a rank has no connection.
#[derive(Clone, Debug)]
pub enum ConnectError {
    /// The library lacks a function.
    Load(LoadError),
    /// `PMIx_Init` failed.
    Init(Status),
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(cause) => cause.fmt(f),
            Self::Init(status) => write!(f, "PMIx_Init gave {status}"),
        }
    }
}

impl std::error::Error for ConnectError {}

/// A rank's connection to the server that its variables name. Any thread may call any method.
#[derive(Debug)]
pub struct Client {
    calls: Calls,
    me: Proc,
    has_uncommitted_puts: Mutex<bool>,
}

fn key_of(key: &str) -> Result<pmix_key_t, Status> {
    pmix_key_t::new(key).ok_or(Status::ERR_BAD_PARAM)
}

impl Client {
    /// It waits for no other rank. libpmix starts a thread, which inherits the caller's signal mask.
    pub fn connect(library: &Library) -> Result<Self, ConnectError> {
        let calls = Calls::of(library).map_err(ConnectError::Load)?;
        let mut me = Proc::UNDEFINED;
        // SAFETY: `me` is writable, and the list is empty.
        let status = unsafe { (calls.init)(&mut me, ptr::null(), 0) };
        status.check().map_err(ConnectError::Init)?;
        Ok(Self {
            calls,
            me,
            has_uncommitted_puts: Mutex::new(false),
        })
    }

    pub fn me(&self) -> &Proc {
        &self.me
    }

    /// Stores a value for the other ranks. It leaves this process with its next [`Pending`] call.
    pub fn put(&self, key: &str, value: &Value) -> Result<(), Status> {
        let (key, mut value) = (key_of(key)?, value.to_c());
        let mut is_due = lock(&self.has_uncommitted_puts);
        *is_due = true;
        // SAFETY: both pointers are live, and libpmix copies what they lead to.
        unsafe { (self.calls.put)(sys::SCOPE_GLOBAL, key.as_ptr(), value.as_mut_ptr()) }.check()
    }

    fn commit(&self) -> Result<(), Status> {
        let mut is_due = lock(&self.has_uncommitted_puts);
        if std::mem::take(&mut *is_due) {
            // SAFETY: the call has no arguments.
            unsafe { (self.calls.commit)() }.check()?;
        }
        Ok(())
    }

    /// What `rank` has put. Unless a fence has brought it, the server asks that rank's node.
    pub fn get(&self, rank: u32, key: &str) -> Result<Option<Value>, Status> {
        self.fetch(rank, key, &Infos::new())
    }

    /// What the launcher has said of `rank`, or of the job for [`crate::RANK_WILDCARD`]. It never
    /// waits for a key that is missing.
    pub fn fact(&self, rank: u32, key: &str) -> Option<Value> {
        let at_hand = Infos::from_iter([("pmix.optional", Value::Bool(true))]);
        self.fetch(rank, key, &at_hand).ok()?
    }

    fn fetch(&self, rank: u32, key: &str, how: &Infos) -> Result<Option<Value>, Status> {
        let (owner, key, mut found) = (self.me.with_rank(rank), key_of(key)?, ptr::null_mut());
        // SAFETY: every pointer is live for the call, and the list has the given length.
        match unsafe { (self.calls.get)(&owner, key.as_ptr(), how.as_ptr(), how.len(), &mut found) }
        {
            Status::ERR_NOT_FOUND => return Ok(None),
            status => status.check()?,
        }
        // SAFETY: the result is null, or a whole value from `malloc` that is now ours.
        unsafe {
            let value = found.as_mut().map(|value| OwnedValue::take(value).read());
            libc::free(found.cast());
            Ok(value)
        }
    }

    /// Asks the launcher to kill the job and exit with `code`. The caller should then exit too.
    pub fn abort(&self, code: i32, message: &str) -> Result<(), Status> {
        let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
        // SAFETY: the message is a C string, and the list is empty.
        unsafe { (self.calls.abort)(code, message.as_ptr(), ptr::null(), 0) }.check()
    }

    /// Tells the launcher that this rank may now exit. Later calls fail.
    pub fn finalize(&self) -> Result<(), Status> {
        // SAFETY: the list is empty.
        unsafe { (self.calls.finalize)(ptr::null(), 0) }.check()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
}
