//! The fields of a status (MPI-5.0 sections 3.2.5 and 13.3). Its count is with the datatypes.

use muster::Result;

use crate::args::Out;
use crate::c::MPI_Status;

pub(crate) fn status_get_source(status: &MPI_Status, source: Out<i32>) -> Result<()> {
    source.set(status.MPI_SOURCE);
    Ok(())
}

pub(crate) fn status_get_tag(status: &MPI_Status, tag: Out<i32>) -> Result<()> {
    tag.set(status.MPI_TAG);
    Ok(())
}

pub(crate) fn status_get_error(status: &MPI_Status, error: Out<i32>) -> Result<()> {
    error.set(status.MPI_ERROR);
    Ok(())
}

pub(crate) fn test_cancelled(status: &MPI_Status, flag: Out<i32>) -> Result<()> {
    flag.set(status.is_cancelled());
    Ok(())
}

pub(crate) fn status_set_source(status: Out<MPI_Status>, source: i32) -> Result<()> {
    status.update(|status| status.MPI_SOURCE = source);
    Ok(())
}

pub(crate) fn status_set_tag(status: Out<MPI_Status>, tag: i32) -> Result<()> {
    status.update(|status| status.MPI_TAG = tag);
    Ok(())
}

pub(crate) fn status_set_error(status: Out<MPI_Status>, error: i32) -> Result<()> {
    status.update(|status| status.MPI_ERROR = error);
    Ok(())
}

pub(crate) fn status_set_cancelled(status: Out<MPI_Status>, flag: bool) -> Result<()> {
    status.update(|status| status.set_private(status.bytes(), flag));
    Ok(())
}
