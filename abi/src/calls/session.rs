//! Sessions, and the communicators made straight from their groups (MPI-5.0 section 11.3).

use std::ffi::OsStr;

use muster::{ErrorHandler, Result, Session, error};

use super::comm::deliver_with_info;
use super::info::write_sized;
use crate::args::{Out, OutString};
use crate::c::{MPI_Comm, MPI_Group, MPI_Info, MPI_Session};
use crate::handle::allow_threads;
use crate::kinds::{SessionGroup, SharedInfo};
use crate::panic::end_job_on_panic;

pub(crate) fn session_init(
    info: Option<&SharedInfo>,
    errhandler: &ErrorHandler,
    session: Out<MPI_Session>,
) -> Result<()> {
    end_job_on_panic();
    // Other threads may be using other sessions, whatever this one's thread level.
    allow_threads();
    session.create(Session::with_info(
        &SharedInfo::hints(info),
        errhandler.clone(),
    )?)
}

pub(crate) fn session_finalize(session: Out<MPI_Session>) -> Result<()> {
    session.get().get()?.finalize()?;
    session.free()
}

pub(crate) fn session_get_info(session: &Session, info_used: Out<MPI_Info>) -> Result<()> {
    info_used.create(SharedInfo::new(session.info()))
}

pub(crate) fn session_get_num_psets(session: &Session, npset_names: Out<i32>) -> Result<()> {
    npset_names.set(session.process_sets()?.len() as i32);
    Ok(())
}

pub(crate) fn session_get_nth_pset(
    session: &Session,
    n: usize,
    pset_len: Out<i32>,
    pset_name: OutString,
) -> Result<()> {
    let names = session.process_sets()?;
    let (name, count) = (names.get(n), names.len());
    let name = name.ok_or_else(|| error!(Arg, "process set {n} is not in 0..{count}"))?;
    write_sized(name.as_ref(), pset_name, pset_len)
}

pub(crate) fn session_get_pset_info(
    session: &Session,
    pset_name: &OsStr,
    info: Out<MPI_Info>,
) -> Result<()> {
    info.create(SharedInfo::new(session.process_set_info(pset_name)?))
}

pub(crate) fn group_from_session_pset(
    session: &Session,
    pset_name: &OsStr,
    newgroup: Out<MPI_Group>,
) -> Result<()> {
    newgroup.create(SessionGroup::new(session.group(pset_name)?, session))
}

pub(crate) fn comm_create_from_group(
    group: &SessionGroup,
    stringtag: &OsStr,
    info: Option<&SharedInfo>,
    errhandler: &ErrorHandler,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let create =
        |session: &Session| session.communicator(&group.members, stringtag, errhandler.clone());
    let made = group.session.as_ref().map(create);
    deliver_with_info(made.transpose(), info, newcomm)
}

pub(crate) fn intercomm_create_from_groups(
    local_group: &SessionGroup,
    local_leader: i32,
    remote_group: &SessionGroup,
    remote_leader: i32,
    stringtag: &OsStr,
    info: Option<&SharedInfo>,
    errhandler: &ErrorHandler,
    newintercomm: Out<MPI_Comm>,
) -> Result<()> {
    let (local, remote) = (&local_group.members, &remote_group.members);
    let create = |session: &Session| {
        // Everyone knows both groups, so the leaders have nothing to do.
        local.check_rank(local_leader)?;
        remote.check_rank(remote_leader)?;
        session.intercommunicator(local, remote, stringtag, errhandler.clone())
    };
    let session = local_group.session.as_ref().filter(|_| remote.size() > 0);
    deliver_with_info(session.map(create).transpose(), info, newintercomm)
}
