//! Windows (MPI-5.0 section 12.2), and what hangs on them.

pub(crate) mod access;
pub(crate) mod attribute;
pub(crate) mod sync;

use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use muster::window::Window;
use muster::{Communicator, ErrorHandler, HasErrorHandler, Result};

use super::errhandler::{custom, raised_by_program};
use crate::args::{Out, OutCount, OutString};
use crate::c::{self, MPI_Errhandler, MPI_Group, MPI_Info, MPI_Win, MPI_Win_errhandler_function};
use crate::kinds::{SessionGroup, SharedInfo};

/// Hands out what a constructor made. After a failure the handle is null.
fn deliver(made: Result<Window>, win: Out<MPI_Win>) -> Result<()> {
    (made.and_then(|window| win.create(window))).inspect_err(|_| win.set(c::MPI_WIN_NULL))
}

fn deliver_with_base(
    made: Result<Window>,
    baseptr: Out<*mut c_void>,
    win: Out<MPI_Win>,
) -> Result<()> {
    let base = made.as_ref().map_or(0, |window| window.own_part().base);
    baseptr.set(ptr::with_exposed_provenance_mut(base));
    deliver(made, win)
}

/// # Safety
/// The memory stays valid until the window is freed.
pub(crate) unsafe fn win_create(
    base: *mut c_void,
    size: isize,
    disp_unit: isize,
    info: Option<&SharedInfo>,
    comm: &Communicator,
    win: Out<MPI_Win>,
) -> Result<()> {
    let info = SharedInfo::hints(info);
    // SAFETY: by this function's contract.
    let create = |comm| unsafe { Window::create(comm, base.cast(), size, disp_unit, &info) };
    deliver(comm.checked("MPI_Win_create").and_then(create), win)
}

pub(crate) fn win_allocate(
    size: isize,
    disp_unit: isize,
    info: Option<&SharedInfo>,
    comm: &Communicator,
    baseptr: Out<*mut c_void>,
    win: Out<MPI_Win>,
) -> Result<()> {
    let (comm, info) = (comm.checked("MPI_Win_allocate"), SharedInfo::hints(info));
    let made = comm.and_then(|it| Window::allocate(it, size, disp_unit, &info));
    deliver_with_base(made, baseptr, win)
}

pub(crate) fn win_allocate_shared(
    size: isize,
    disp_unit: isize,
    info: Option<&SharedInfo>,
    comm: &Communicator,
    baseptr: Out<*mut c_void>,
    win: Out<MPI_Win>,
) -> Result<()> {
    let (comm, info) = (
        comm.checked("MPI_Win_allocate_shared"),
        SharedInfo::hints(info),
    );
    let made = comm.and_then(|it| Window::allocate_shared(it, size, disp_unit, &info));
    deliver_with_base(made, baseptr, win)
}

pub(crate) fn win_create_dynamic(
    info: Option<&SharedInfo>,
    comm: &Communicator,
    win: Out<MPI_Win>,
) -> Result<()> {
    let (comm, info) = (
        comm.checked("MPI_Win_create_dynamic"),
        SharedInfo::hints(info),
    );
    deliver(comm.and_then(|it| Window::create_dynamic(it, &info)), win)
}

/// # Safety
/// The memory stays valid until it is detached.
pub(crate) unsafe fn win_attach(win: &Window, base: *mut c_void, size: isize) -> Result<()> {
    // SAFETY: by this function's contract.
    unsafe { win.attach(base.cast(), size) }
}

pub(crate) fn win_detach(win: &Window, base: *const c_void) -> Result<()> {
    win.detach(base.cast())
}

pub(crate) fn win_free(win: Out<MPI_Win>) -> Result<()> {
    win.get().object()?.free()?;
    win.free()
}

pub(crate) fn win_shared_query(
    win: &Window,
    rank: i32,
    size: Out<isize>,
    disp_unit: OutCount,
    baseptr: Out<*mut c_void>,
) -> Result<()> {
    let part = win.shared_part(rank)?;
    size.set(part.size as isize);
    baseptr.set(ptr::with_exposed_provenance_mut(part.base));
    disp_unit.set(part.unit)
}

pub(crate) fn win_get_group(win: &Window, group: Out<MPI_Group>) -> Result<()> {
    group.create(SessionGroup::new(win.group().clone(), win.session()))
}

pub(crate) fn win_set_info(win: &Window, info: Option<&SharedInfo>) -> Result<()> {
    win.set_info(&SharedInfo::hints(info))
}

pub(crate) fn win_get_info(win: &Window, info_used: Out<MPI_Info>) -> Result<()> {
    info_used.create(SharedInfo::new(win.info()))
}

pub(crate) fn win_set_name(win: &Window, win_name: &OsStr) -> Result<()> {
    win.set_name(win_name);
    Ok(())
}

pub(crate) fn win_get_name(
    win: Option<&Window>,
    win_name: OutString,
    resultlen: Out<i32>,
) -> Result<()> {
    let name = win.map_or_else(|| "MPI_WIN_NULL".into(), Window::name);
    resultlen.set(win_name.set(name.as_bytes(), c::MPI_MAX_OBJECT_NAME)?);
    Ok(())
}

pub(crate) fn win_create_errhandler(
    win_errhandler_fn: MPI_Win_errhandler_function,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(custom(win_errhandler_fn))
}

pub(crate) fn win_set_errhandler(win: &Window, errhandler: &ErrorHandler) -> Result<()> {
    win.set_error_handler(errhandler.clone())
}

pub(crate) fn win_get_errhandler(win: &Window, errhandler: Out<MPI_Errhandler>) -> Result<()> {
    errhandler.create(win.error_handler())
}

pub(crate) fn win_call_errhandler(win: &Window, errorcode: i32) -> Result<()> {
    win.raise("MPI_Win_call_errhandler", &raised_by_program(errorcode));
    Ok(())
}
