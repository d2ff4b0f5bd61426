//! Files and their properties (MPI-5.0 sections 14.2, 14.3, 14.6 and 14.7).

pub(crate) mod access;
pub(crate) mod datarep;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use muster::file::{File, Whence};
use muster::{Communicator, Datatype, ErrorHandler, Result, error};

use super::errhandler::{custom, raised_by_program};
use crate::args::{Out, OutCount, OutString};
use crate::c::{
    self, MPI_Datatype, MPI_Errhandler, MPI_File, MPI_File_errhandler_function, MPI_Group, MPI_Info,
};
use crate::failure::{self, Failure};
use crate::kinds::{SessionGroup, SharedInfo};

pub(crate) fn file_open(
    comm: &Communicator,
    filename: &OsStr,
    amode: i32,
    info: Option<&SharedInfo>,
    fh: Out<MPI_File>,
) -> Result<()> {
    fh.set(MPI_File::NULL);
    comm.checked("MPI_File_open")?;
    fh.create(File::open(comm, filename, amode, &SharedInfo::hints(info))?)
}

pub(crate) fn file_close(fh: Out<MPI_File>) -> Result<(), Failure> {
    let closed = fh.get().object()?.close();
    // The file's own handler must hear of a failure before the handle ends.
    let closed = closed.map_err(|error| failure::raise_early("MPI_File_close", fh.get(), error));
    fh.free()?;
    closed
}

pub(crate) fn file_delete(filename: &OsStr) -> Result<()> {
    File::delete(filename)
}

pub(crate) fn file_set_size(fh: &File, size: i64) -> Result<()> {
    fh.set_size(size)
}

pub(crate) fn file_preallocate(fh: &File, size: i64) -> Result<()> {
    fh.preallocate(size)
}

pub(crate) fn file_get_size(fh: &File, size: OutCount) -> Result<()> {
    size.set(fh.size()?)
}

pub(crate) fn file_get_group(fh: &File, group: Out<MPI_Group>) -> Result<()> {
    let comm = fh.communicator();
    group.create(SessionGroup::new(comm.group().clone(), comm.session()))
}

pub(crate) fn file_get_amode(fh: &File, amode: Out<i32>) -> Result<()> {
    amode.set(fh.mode().bits());
    Ok(())
}

pub(crate) fn file_set_info(fh: &File, info: Option<&SharedInfo>) -> Result<()> {
    fh.set_info(&SharedInfo::hints(info))
}

pub(crate) fn file_get_info(fh: &File, info_used: Out<MPI_Info>) -> Result<()> {
    info_used.create(SharedInfo::new(fh.info()))
}

pub(crate) fn file_set_view(
    fh: &File,
    disp: i64,
    etype: MPI_Datatype,
    filetype: MPI_Datatype,
    datarep: &OsStr,
    info: Option<&SharedInfo>,
) -> Result<()> {
    let displacement = Some(disp).filter(|&disp| disp != c::MPI_DISPLACEMENT_CURRENT);
    let types = etype
        .object()
        .and_then(|etype| Ok([etype, filetype.object()?]));
    fh.set_view(displacement, types, datarep, &SharedInfo::hints(info))
}

pub(crate) fn file_get_view(
    fh: &File,
    disp: Out<i64>,
    etype: Out<MPI_Datatype>,
    filetype: Out<MPI_Datatype>,
    datarep: OutString,
) -> Result<()> {
    let view = fh.view();
    datarep.set(view.datarep().name().as_bytes(), c::MPI_MAX_DATAREP_STRING)?;
    disp.set(view.displacement());
    etype.create(view.etype().clone())?;
    filetype.create(view.filetype().clone())
}

pub(crate) fn file_get_type_extent(fh: &File, datatype: &Datatype, extent: OutCount) -> Result<()> {
    extent.set(fh.extent_of(datatype)?)
}

fn whence_of(whence: i32) -> Result<Whence> {
    match whence {
        c::MPI_SEEK_SET => Ok(Whence::Start),
        c::MPI_SEEK_CUR => Ok(Whence::Current),
        c::MPI_SEEK_END => Ok(Whence::End),
        _ => Err(error!(
            Arg,
            "`whence` is {whence}, not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END"
        )),
    }
}

pub(crate) fn file_seek(fh: &File, offset: i64, whence: i32) -> Result<()> {
    fh.seek(offset, whence_of(whence)?)
}

pub(crate) fn file_seek_shared(fh: &File, offset: i64, whence: i32) -> Result<()> {
    fh.seek_shared(offset, whence_of(whence))
}

pub(crate) fn file_get_position(fh: &File, offset: OutCount) -> Result<()> {
    offset.set(fh.position()?)
}

pub(crate) fn file_get_position_shared(fh: &File, offset: OutCount) -> Result<()> {
    offset.set(fh.shared_position()?)
}

pub(crate) fn file_get_byte_offset(fh: &File, offset: i64, disp: OutCount) -> Result<()> {
    disp.set(fh.byte_offset(offset)?)
}

pub(crate) fn file_set_atomicity(fh: &File, flag: bool) -> Result<()> {
    fh.set_atomic(flag)
}

pub(crate) fn file_get_atomicity(fh: &File, flag: Out<i32>) -> Result<()> {
    flag.set(fh.is_atomic());
    Ok(())
}

pub(crate) fn file_sync(fh: &File) -> Result<()> {
    fh.sync()
}

pub(crate) fn file_create_errhandler(
    file_errhandler_fn: MPI_File_errhandler_function,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(custom(file_errhandler_fn))
}

pub(crate) fn file_set_errhandler(file: Option<&File>, errhandler: &ErrorHandler) -> Result<()> {
    File::set_error_handler(file, errhandler.clone())
}

pub(crate) fn file_get_errhandler(
    file: Option<&File>,
    errhandler: Out<MPI_Errhandler>,
) -> Result<()> {
    errhandler.create(File::error_handler(file))
}

pub(crate) fn file_call_errhandler(fh: Option<&File>, errorcode: i32) -> Result<()> {
    File::raise(
        fh,
        "MPI_File_call_errhandler",
        &raised_by_program(errorcode),
    );
    Ok(())
}
