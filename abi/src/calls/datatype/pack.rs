//! Explicit packing (MPI-5.0 sections 5.2 and 5.3). The packed form is the same for every
//! communicator, so that argument is only checked.

use std::ffi::{CStr, c_void};
use std::ptr;

use muster::datatype::Representation;
use muster::{Datatype, RecvBuffer, Result, SendBuffer, error};

use crate::args::OutCount;
use crate::c::MPI_Comm;

pub(crate) fn pack(
    inbuf: SendBuffer,
    outbuf: *mut c_void,
    outsize: usize,
    position: OutCount,
    comm: MPI_Comm,
) -> Result<()> {
    comm.get()?;
    pack_as(Representation::Native, &inbuf, outbuf, outsize, position)
}

pub(crate) fn pack_external(
    datarep: &CStr,
    inbuf: SendBuffer,
    outbuf: *mut c_void,
    outsize: usize,
    position: OutCount,
) -> Result<()> {
    pack_as(external(datarep)?, &inbuf, outbuf, outsize, position)
}

pub(crate) fn unpack(
    inbuf: *const c_void,
    insize: usize,
    position: OutCount,
    outbuf: RecvBuffer,
    comm: MPI_Comm,
) -> Result<()> {
    comm.get()?;
    unpack_as(Representation::Native, inbuf, insize, position, outbuf)
}

pub(crate) fn unpack_external(
    datarep: &CStr,
    inbuf: *const c_void,
    insize: usize,
    position: OutCount,
    outbuf: RecvBuffer,
) -> Result<()> {
    unpack_as(external(datarep)?, inbuf, insize, position, outbuf)
}

pub(crate) fn pack_size(
    incount: usize,
    datatype: &Datatype,
    size: OutCount,
    comm: MPI_Comm,
) -> Result<()> {
    comm.get()?;
    size.set_or_undefined(Representation::Native.size_of(incount, datatype)?);
    Ok(())
}

pub(crate) fn pack_external_size(
    datarep: &CStr,
    incount: usize,
    datatype: &Datatype,
    size: OutCount,
) -> Result<()> {
    size.set(external(datarep)?.size_of(incount, datatype)?)
}

fn external(datarep: &CStr) -> Result<Representation> {
    if datarep == c"external32" {
        return Ok(Representation::External32);
    }
    Err(error!(
        UnsupportedDatarep,
        "cannot pack as {datarep:?}; the only such form is \"external32\""
    ))
}

fn pack_as(
    representation: Representation,
    source: &SendBuffer,
    packed: *mut c_void,
    size: usize,
    position: OutCount,
) -> Result<()> {
    let (start, wanted) = (
        position.get()?,
        representation.size_of(source.count(), source.datatype())?,
    );
    // SAFETY: the program says that `size` bytes are there, and they are not the source's.
    let into = unsafe { &mut *window(packed, size, start, wanted)? };
    position.set(start + representation.pack(source, into)?)
}

fn unpack_as(
    representation: Representation,
    packed: *const c_void,
    size: usize,
    position: OutCount,
    mut target: RecvBuffer,
) -> Result<()> {
    let (start, wanted) = (
        position.get()?,
        representation.size_of(target.count(), target.datatype())?,
    );
    // SAFETY: the program says that `size` bytes are there, and they are not the target's.
    let from = unsafe { &*window(packed.cast_mut(), size, start, wanted)? };
    position.set(start + representation.unpack(from, &mut target)?)
}

/// Up to `wanted` bytes from `start` on, of a buffer of `size`. The result is never null.
fn window(buffer: *mut c_void, size: usize, start: usize, wanted: usize) -> Result<*mut [u8]> {
    let Some(room) = size.checked_sub(start) else {
        return Err(error!(
            Arg,
            "`position` is {start}, past the end of the {size} packed bytes"
        ));
    };
    let len = wanted.min(room);
    let first = match len {
        0 => ptr::dangling_mut(),
        _ if buffer.addr() < 4096 => {
            return Err(error!(Buffer, "the buffer of packed bytes is null"));
        }
        _ => buffer.cast::<u8>().wrapping_add(start),
    };
    Ok(ptr::slice_from_raw_parts_mut(first, len))
}
