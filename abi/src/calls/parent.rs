//! The handle of the communicator that leads to the job that spawned this one (MPI-5.0 section 11.8.2).

use std::sync::Mutex;

use muster::{Communicator, Result, lock};

use crate::args::Out;
use crate::c::{self, MPI_Comm};

/// Until the program frees or disconnects it.
static PARENT: Mutex<Option<MPI_Comm>> = Mutex::new(None);

pub(super) fn keep_parent(parent: Communicator) -> Result<()> {
    *lock(&PARENT) = Some(MPI_Comm::create(parent)?);
    Ok(())
}

/// Hears of every handle that is freed.
pub(super) fn forget_parent(freed: MPI_Comm) {
    lock(&PARENT).take_if(|parent| *parent == freed);
}

pub(crate) fn comm_get_parent(parent: Out<MPI_Comm>) -> Result<()> {
    parent.set(lock(&PARENT).unwrap_or(c::MPI_COMM_NULL));
    Ok(())
}
