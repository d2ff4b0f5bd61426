//! The communication calls of windows (MPI-5.0 section 12.3).

use std::ffi::c_void;

use muster::window::{Target, Window};
use muster::{Op, RecvBuffer, Result, SendBuffer};

use crate::args::Buffer;
use crate::c::MPI_Datatype;
use crate::request::NewRequest;

#[inline(always)]
fn target(rank: i32, displacement: isize, count: usize, datatype: MPI_Datatype) -> Result<Target> {
    Ok(Target {
        rank,
        displacement,
        count,
        datatype: datatype.object()?,
    })
}

/// The origin's arguments mean nothing to `MPI_NO_OP`.
#[inline(always)]
fn is_needed_by(op: &Op) -> bool {
    op.code() != Op::NO_OP.code()
}

#[inline(always)]
pub(crate) fn put(
    origin_addr: SendBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, target_count, target_datatype)?;
    win.put(origin_addr, target)
}

pub(crate) fn rput(
    origin_addr: SendBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    win: &Window,
    request: NewRequest,
) -> Result<()> {
    put(
        origin_addr,
        target_rank,
        target_disp,
        target_count,
        target_datatype,
        win,
    )?;
    request.set(win.local_completion(target_rank))
}

#[inline(always)]
pub(crate) fn get(
    origin_addr: RecvBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, target_count, target_datatype)?;
    win.get(origin_addr, target)
}

pub(crate) fn rget(
    origin_addr: RecvBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    win: &Window,
    request: NewRequest,
) -> Result<()> {
    get(
        origin_addr,
        target_rank,
        target_disp,
        target_count,
        target_datatype,
        win,
    )?;
    request.set(win.local_completion(target_rank))
}

#[inline(always)]
pub(crate) fn accumulate(
    origin_addr: SendBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, target_count, target_datatype)?;
    win.accumulate(origin_addr, target, op)
}

pub(crate) fn raccumulate(
    origin_addr: SendBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    op: &Op,
    win: &Window,
    request: NewRequest,
) -> Result<()> {
    accumulate(
        origin_addr,
        target_rank,
        target_disp,
        target_count,
        target_datatype,
        op,
        win,
    )?;
    request.set(win.local_completion(target_rank))
}

#[inline(always)]
pub(crate) fn get_accumulate(
    origin_addr: Buffer,
    result_addr: RecvBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, target_count, target_datatype)?;
    let from = is_needed_by(op).then(|| origin_addr.send()).transpose()?;
    win.get_accumulate(from, result_addr, target, op)
}

pub(crate) fn rget_accumulate(
    origin_addr: Buffer,
    result_addr: RecvBuffer<'static>,
    target_rank: i32,
    target_disp: isize,
    target_count: usize,
    target_datatype: MPI_Datatype,
    op: &Op,
    win: &Window,
    request: NewRequest,
) -> Result<()> {
    get_accumulate(
        origin_addr,
        result_addr,
        target_rank,
        target_disp,
        target_count,
        target_datatype,
        op,
        win,
    )?;
    request.set(win.local_completion(target_rank))
}

/// The number of elements in each buffer of an atomic call. With no target they may be null.
#[inline(always)]
fn elements_for(rank: i32) -> usize {
    (rank != muster::PROC_NULL).into()
}

/// # Safety
/// Each buffer that the call needs is one element of `datatype`, until the operation is complete.
pub(crate) unsafe fn fetch_and_op(
    origin_addr: *const c_void,
    result_addr: *mut c_void,
    datatype: MPI_Datatype,
    target_rank: i32,
    target_disp: isize,
    op: &Op,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, 1, datatype)?;
    let (count, datatype) = (elements_for(target_rank), || target.datatype.clone());
    // SAFETY: by this function's contract.
    let (from, result) = unsafe {
        let from = || SendBuffer::from_raw(origin_addr.cast(), count, datatype());
        (
            is_needed_by(op).then(from).transpose()?,
            RecvBuffer::from_raw(result_addr.cast(), count, datatype())?,
        )
    };
    win.get_accumulate(from, result, target, op)
}

/// # Safety
/// Each buffer is one element of `datatype`, until the operation is complete.
pub(crate) unsafe fn compare_and_swap(
    origin_addr: *const c_void,
    compare_addr: *const c_void,
    result_addr: *mut c_void,
    datatype: MPI_Datatype,
    target_rank: i32,
    target_disp: isize,
    win: &Window,
) -> Result<()> {
    let target = target(target_rank, target_disp, 1, datatype)?;
    let (count, datatype) = (elements_for(target_rank), || target.datatype.clone());
    // SAFETY: by this function's contract.
    let (from, expected, result) = unsafe {
        (
            SendBuffer::from_raw(origin_addr.cast(), count, datatype())?,
            SendBuffer::from_raw(compare_addr.cast(), count, datatype())?,
            RecvBuffer::from_raw(result_addr.cast(), count, datatype())?,
        )
    };
    win.compare_and_swap(from, &expected, result, target)
}
