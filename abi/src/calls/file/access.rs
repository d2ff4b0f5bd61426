//! Reading and writing (MPI-5.0 section 14.4).
//!
//! Collective calls take a `Buffer`, so that a rank with a bad one still takes part.

use std::ffi::c_void;

use muster::file::{Data, File, Place, Split};
use muster::{RecvBuffer, Result, SendBuffer};

use crate::args::{Buffer, OutStatus};
use crate::request::NewRequest;

fn reading(place: Place) -> Split {
    let is_write = false;
    Split { is_write, place }
}

fn writing(place: Place) -> Split {
    let is_write = true;
    Split { is_write, place }
}

pub(crate) fn file_read_at(
    fh: &File,
    offset: i64,
    buf: RecvBuffer,
    status: OutStatus,
) -> Result<()> {
    status.set(fh.access(Place::At(offset), Data::Read(buf))?)
}

pub(crate) fn file_iread_at(
    fh: &File,
    offset: i64,
    buf: RecvBuffer<'static>,
    request: NewRequest,
) -> Result<()> {
    request.set_on(fh, fh.start(Place::At(offset), Data::Read(buf))?)
}

pub(crate) fn file_read_at_all(
    fh: &File,
    offset: i64,
    buf: Buffer,
    status: OutStatus,
) -> Result<()> {
    status.set(fh.access_all(reading(Place::At(offset)), buf.recv().map(Data::Read))?)
}

pub(crate) fn file_iread_at_all(
    fh: &File,
    offset: i64,
    buf: Buffer,
    request: NewRequest,
) -> Result<()> {
    request.set_on(
        fh,
        fh.start_all(reading(Place::At(offset)), buf.recv().map(Data::Read))?,
    )
}

pub(crate) fn file_read_at_all_begin(fh: &File, offset: i64, buf: Buffer) -> Result<()> {
    fh.begin(reading(Place::At(offset)), buf.recv().map(Data::Read))
}

pub(crate) fn file_read_at_all_end(fh: &File, _buf: *mut c_void, status: OutStatus) -> Result<()> {
    status.set(fh.end(reading(Place::At(0)))?)
}

pub(crate) fn file_write_at(
    fh: &File,
    offset: i64,
    buf: SendBuffer,
    status: OutStatus,
) -> Result<()> {
    status.set(fh.access(Place::At(offset), Data::Write(buf))?)
}

pub(crate) fn file_iwrite_at(
    fh: &File,
    offset: i64,
    buf: SendBuffer<'static>,
    request: NewRequest,
) -> Result<()> {
    request.set_on(fh, fh.start(Place::At(offset), Data::Write(buf))?)
}

pub(crate) fn file_write_at_all(
    fh: &File,
    offset: i64,
    buf: Buffer,
    status: OutStatus,
) -> Result<()> {
    status.set(fh.access_all(writing(Place::At(offset)), buf.send().map(Data::Write))?)
}

pub(crate) fn file_iwrite_at_all(
    fh: &File,
    offset: i64,
    buf: Buffer,
    request: NewRequest,
) -> Result<()> {
    request.set_on(
        fh,
        fh.start_all(writing(Place::At(offset)), buf.send().map(Data::Write))?,
    )
}

pub(crate) fn file_write_at_all_begin(fh: &File, offset: i64, buf: Buffer) -> Result<()> {
    fh.begin(writing(Place::At(offset)), buf.send().map(Data::Write))
}

pub(crate) fn file_write_at_all_end(fh: &File, status: OutStatus) -> Result<()> {
    status.set(fh.end(writing(Place::At(0)))?)
}

pub(crate) fn file_read(fh: &File, buf: RecvBuffer, status: OutStatus) -> Result<()> {
    status.set(fh.access(Place::Own, Data::Read(buf))?)
}

pub(crate) fn file_iread(fh: &File, buf: RecvBuffer<'static>, request: NewRequest) -> Result<()> {
    request.set_on(fh, fh.start(Place::Own, Data::Read(buf))?)
}

pub(crate) fn file_read_all(fh: &File, buf: Buffer, status: OutStatus) -> Result<()> {
    status.set(fh.access_all(reading(Place::Own), buf.recv().map(Data::Read))?)
}

pub(crate) fn file_iread_all(fh: &File, buf: Buffer, request: NewRequest) -> Result<()> {
    request.set_on(
        fh,
        fh.start_all(reading(Place::Own), buf.recv().map(Data::Read))?,
    )
}

pub(crate) fn file_read_all_begin(fh: &File, buf: Buffer) -> Result<()> {
    fh.begin(reading(Place::Own), buf.recv().map(Data::Read))
}

pub(crate) fn file_read_all_end(fh: &File, _buf: *mut c_void, status: OutStatus) -> Result<()> {
    status.set(fh.end(reading(Place::Own))?)
}

pub(crate) fn file_write(fh: &File, buf: SendBuffer, status: OutStatus) -> Result<()> {
    status.set(fh.access(Place::Own, Data::Write(buf))?)
}

pub(crate) fn file_iwrite(fh: &File, buf: SendBuffer<'static>, request: NewRequest) -> Result<()> {
    request.set_on(fh, fh.start(Place::Own, Data::Write(buf))?)
}

pub(crate) fn file_write_all(fh: &File, buf: Buffer, status: OutStatus) -> Result<()> {
    status.set(fh.access_all(writing(Place::Own), buf.send().map(Data::Write))?)
}

pub(crate) fn file_iwrite_all(fh: &File, buf: Buffer, request: NewRequest) -> Result<()> {
    request.set_on(
        fh,
        fh.start_all(writing(Place::Own), buf.send().map(Data::Write))?,
    )
}

pub(crate) fn file_write_all_begin(fh: &File, buf: Buffer) -> Result<()> {
    fh.begin(writing(Place::Own), buf.send().map(Data::Write))
}

pub(crate) fn file_write_all_end(fh: &File, status: OutStatus) -> Result<()> {
    status.set(fh.end(writing(Place::Own))?)
}

pub(crate) fn file_read_shared(fh: &File, buf: RecvBuffer, status: OutStatus) -> Result<()> {
    status.set(fh.access(Place::Shared, Data::Read(buf))?)
}

pub(crate) fn file_iread_shared(
    fh: &File,
    buf: RecvBuffer<'static>,
    request: NewRequest,
) -> Result<()> {
    request.set_on(fh, fh.start(Place::Shared, Data::Read(buf))?)
}

pub(crate) fn file_read_ordered(fh: &File, buf: Buffer, status: OutStatus) -> Result<()> {
    status.set(fh.access_all(reading(Place::Shared), buf.recv().map(Data::Read))?)
}

pub(crate) fn file_read_ordered_begin(fh: &File, buf: Buffer) -> Result<()> {
    fh.begin(reading(Place::Shared), buf.recv().map(Data::Read))
}

pub(crate) fn file_read_ordered_end(fh: &File, _buf: *mut c_void, status: OutStatus) -> Result<()> {
    status.set(fh.end(reading(Place::Shared))?)
}

pub(crate) fn file_write_shared(fh: &File, buf: SendBuffer, status: OutStatus) -> Result<()> {
    status.set(fh.access(Place::Shared, Data::Write(buf))?)
}

pub(crate) fn file_iwrite_shared(
    fh: &File,
    buf: SendBuffer<'static>,
    request: NewRequest,
) -> Result<()> {
    request.set_on(fh, fh.start(Place::Shared, Data::Write(buf))?)
}

pub(crate) fn file_write_ordered(fh: &File, buf: Buffer, status: OutStatus) -> Result<()> {
    status.set(fh.access_all(writing(Place::Shared), buf.send().map(Data::Write))?)
}

pub(crate) fn file_write_ordered_begin(fh: &File, buf: Buffer) -> Result<()> {
    fh.begin(writing(Place::Shared), buf.send().map(Data::Write))
}

pub(crate) fn file_write_ordered_end(fh: &File, status: OutStatus) -> Result<()> {
    status.set(fh.end(writing(Place::Shared))?)
}
