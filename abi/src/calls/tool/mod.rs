//! The tool interface (MPI-5.0 section 15.3). Its errors are only returned, never handled.

pub(crate) mod category;
pub(crate) mod control;
pub(crate) mod event;
pub(crate) mod performance;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use muster::events::{self, Demand, KINDS};
use muster::tool::STATES;
use muster::{Error, ErrorClass, Result, lock};

use crate::args::{FromC, Label, Out, OutString};
use crate::c::{self, MPI_T_enum};
use crate::panic::end_job_on_panic;

/// Calls of `MPI_T_init_thread` that no `MPI_T_finalize` has answered.
static USERS: AtomicUsize = AtomicUsize::new(0);

/// An output that the caller may decline.
type Wanted<T> = Option<Out<T>>;

/// Runs the body of an entry point and gives its return code.
pub fn enter(needs_user: bool, body: impl FnOnce() -> Result<()>) -> c_int {
    if needs_user && USERS.load(Ordering::Acquire) == 0 {
        return c::MPI_T_ERR_NOT_INITIALIZED;
    }
    match body().map_err(|error| error.code()) {
        Ok(()) => c::MPI_SUCCESS,
        Err(code @ c::MPI_T_ERR_CANNOT_INIT..) => code,
        Err(c::MPI_ERR_NO_MEM) => c::MPI_T_ERR_MEMORY,
        Err(_) => c::MPI_T_ERR_INVALID,
    }
}

fn refusal(code: c_int) -> Error {
    Error::with_code(code, "")
}

/// The objects behind one kind of the interface's handles. No handle is given out twice.
struct Handles<T>(BTreeMap<usize, T>);

impl<T> Handles<T> {
    const fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn fresh() -> usize {
        /// Above the handles of the standard ABI.
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }

    fn add(&mut self, object: T) -> usize {
        let handle = Self::fresh();
        self.0.insert(handle, object);
        handle
    }

    fn get(&mut self, handle: usize) -> Result<&mut T> {
        (self.0.get_mut(&handle)).ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_HANDLE))
    }

    fn remove(&mut self, handle: usize) -> Result<T> {
        (self.0.remove(&handle)).ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_HANDLE))
    }

    /// Drops the objects with no lock held, since that may run a callback.
    fn take_all(handles: &Mutex<Self>) -> impl Iterator<Item = T> {
        std::mem::take(&mut lock(handles).0).into_values()
    }
}

fn tell<T: Copy>(out: Wanted<T>, value: impl Into<T>) {
    if let Some(out) = out {
        out.set(value);
    }
}

/// Returns a string by the convention of MPI-5.0 section 15.3.3.
fn tell_text(text: &str, out: OutString, len: Wanted<i32>) {
    let Some(len) = len else { return };
    let written = (len.get() > 0).then(|| out.set(text, len.get()).ok());
    len.set(written.flatten().unwrap_or(text.len() as i32) + 1);
}

fn nth<T>(items: impl IntoIterator<Item = T>, index: i32) -> Result<T> {
    let found = usize::try_from(index).ok();
    (found.and_then(|index| items.into_iter().nth(index)))
        .ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_INDEX))
}

fn index_of<'a>(mut names: impl Iterator<Item = &'a str>, wanted: &CStr) -> Result<i32> {
    let index = names.position(|name| name.as_bytes() == wanted.to_bytes());
    Ok(index.ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_NAME))? as i32)
}

pub(crate) fn t_init_thread(required: i32, provided: Out<i32>) -> Result<()> {
    super::world::thread_level(required)?;
    end_job_on_panic();
    if required == c::MPI_THREAD_MULTIPLE {
        crate::handle::allow_threads();
    }
    USERS.fetch_add(1, Ordering::AcqRel);
    provided.set(required);
    Ok(())
}

pub(crate) fn t_finalize() -> Result<()> {
    // Callbacks need the interface.
    events::deliver(Demand::None);
    let leave = |users: usize| users.checked_sub(1);
    let before = USERS.fetch_update(Ordering::AcqRel, Ordering::Acquire, leave);
    if before.map_err(|_| refusal(c::MPI_T_ERR_NOT_INITIALIZED))? == 1 {
        control::free_all();
        performance::free_all();
        event::free_all();
    }
    Ok(())
}

/// The enumeration of `muster_state`.
const STATE_ENUM: MPI_T_enum = 0x400;
/// The enumerations that name the fields of each event follow this one.
const FIRST_EVENT_ENUM: MPI_T_enum = STATE_ENUM + 1;

/// Its name, and those of its items, whose values are their indices.
fn enumeration(handle: MPI_T_enum) -> Result<(&'static str, &'static [&'static str])> {
    if handle == STATE_ENUM {
        return Ok(("muster_state", &STATES));
    }
    let event = KINDS.get(handle.wrapping_sub(FIRST_EVENT_ENUM));
    let event = event.ok_or_else(|| refusal(c::MPI_T_ERR_INVALID_HANDLE))?;
    Ok((event.name, event.fields))
}

pub(crate) fn t_enum_get_info(
    enumtype: MPI_T_enum,
    num: Wanted<i32>,
    name: OutString,
    name_len: Wanted<i32>,
) -> Result<()> {
    let (own_name, items) = enumeration(enumtype)?;
    tell(num, items.len() as i32);
    tell_text(own_name, name, name_len);
    Ok(())
}

pub(crate) fn t_enum_get_item(
    enumtype: MPI_T_enum,
    index: i32,
    value: Wanted<i32>,
    name: OutString,
    name_len: Wanted<i32>,
) -> Result<()> {
    tell_text(nth(enumeration(enumtype)?.1, index)?, name, name_len);
    tell(value, index);
    Ok(())
}

/// Converts an argument whose type only the variable or event decides.
///
/// # Safety
/// As for [`FromC::from_c`].
unsafe fn argument<Raw, T: FromC<Raw>>(raw: Raw) -> Result<T> {
    // SAFETY: the contract is the same.
    unsafe { T::from_c(raw, Label::new("buf", ErrorClass::Arg)) }
}
