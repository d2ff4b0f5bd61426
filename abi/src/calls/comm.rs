//! Communicators (MPI-5.0 sections 7.4, 7.6 and 7.8).

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use muster::{Communicator, Info, Resource, Result, SplitType, error};

use super::group::comparison;
use crate::args::{Out, OutString};
use crate::c::{self, MPI_Comm, MPI_Group, MPI_Info};
use crate::kinds::{SessionGroup, SharedInfo};
use crate::request::NewRequest;

const RESOURCE_KEY: &str = "mpi_hw_resource_type";

/// Hands out what a constructor made. After a failure the handle is null, never left over.
pub(super) fn deliver(
    made: Result<impl Into<Option<Communicator>>>,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let delivered = made.and_then(|comm| newcomm.create_or_null(comm.into()));
    delivered.inspect_err(|_| newcomm.set(c::MPI_COMM_NULL))
}

/// As [`deliver`], for a constructor that takes hints.
pub(super) fn deliver_with_info(
    made: Result<impl Into<Option<Communicator>>>,
    info: Option<&SharedInfo>,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let made = made.map(Into::into).and_then(|made: Option<Communicator>| {
        if let (Some(comm), Some(info)) = (&made, info) {
            let applied = comm.set_info(&info.lock());
            // Its attributes have been copied already. The first failure is the one to report.
            applied.inspect_err(|_| drop(comm.retire()))?;
        }
        Ok(made)
    });
    deliver(made, newcomm)
}

pub(crate) fn comm_rank(comm: &Communicator, rank: Out<i32>) -> Result<()> {
    rank.set(comm.rank() as i32);
    Ok(())
}

pub(crate) fn comm_size(comm: &Communicator, size: Out<i32>) -> Result<()> {
    size.set(comm.size() as i32);
    Ok(())
}

pub(crate) fn comm_group(comm: &Communicator, group: Out<MPI_Group>) -> Result<()> {
    group.create(SessionGroup::new(comm.group().clone(), comm.session()))
}

pub(crate) fn comm_compare(
    comm1: &Communicator,
    comm2: &Communicator,
    result: Out<i32>,
) -> Result<()> {
    result.set(comparison(comm1.compare(comm2)));
    Ok(())
}

pub(crate) fn comm_dup(comm: &Communicator, newcomm: Out<MPI_Comm>) -> Result<()> {
    comm_dup_with_info(comm, None, newcomm)
}

pub(crate) fn comm_dup_with_info(
    comm: &Communicator,
    info: Option<&SharedInfo>,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let made = comm
        .checked("MPI_Comm_dup")
        .and_then(Communicator::duplicate);
    deliver_with_info(made, info, newcomm)
}

pub(crate) fn comm_idup(
    comm: &Communicator,
    newcomm: Out<MPI_Comm>,
    request: NewRequest,
) -> Result<()> {
    comm_idup_with_info(comm, None, newcomm, request)
}

/// Duplicating sends no message, so only the checking mode leaves the request anything to do.
pub(crate) fn comm_idup_with_info(
    comm: &Communicator,
    info: Option<&SharedInfo>,
    newcomm: Out<MPI_Comm>,
    request: NewRequest,
) -> Result<()> {
    let check = comm.start_check("MPI_Comm_idup");
    deliver_with_info(comm.duplicate(), info, newcomm)?;
    request.set(check)
}

pub(crate) fn comm_create(
    comm: &Communicator,
    group: &SessionGroup,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let comm = comm.checked("MPI_Comm_create");
    deliver(comm.and_then(|it| it.create(&group.members)), newcomm)
}

pub(crate) fn comm_create_group(
    comm: &Communicator,
    group: &SessionGroup,
    tag: i32,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    deliver(comm.create_among(&group.members, tag), newcomm)
}

pub(crate) fn comm_split(
    comm: &Communicator,
    color: i32,
    key: i32,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let colour = (color != c::MPI_UNDEFINED).then_some(color);
    let comm = comm.checked("MPI_Comm_split");
    deliver(comm.and_then(|it| it.split(colour, key)), newcomm)
}

pub(crate) fn comm_split_type(
    comm: &Communicator,
    split_type: i32,
    key: i32,
    info: Option<&SharedInfo>,
    newcomm: Out<MPI_Comm>,
) -> Result<()> {
    let hints = SharedInfo::hints(info);
    let kind = split_kind(split_type, &hints);
    let part = comm
        .checked("MPI_Comm_split_type")
        .and_then(|comm| match kind {
            Ok(Some(SplitType::SmallerHardware)) => split_unguided(comm, key, info),
            // A process with a bad type still takes part, so that the others do not wait for it.
            _ => kind
                .clone()
                .and(comm.split_by_type(kind.unwrap_or_default(), key)),
        });
    deliver_with_info(part, info, newcomm)
}

/// Tells the program which resource has been chosen (MPI-5.0 section 7.4.2).
fn split_unguided(
    comm: &Communicator,
    key: i32,
    info: Option<&SharedInfo>,
) -> Result<Option<Communicator>> {
    let (part, resource) = comm.split_by_hardware(None, key)?.unzip();
    if let (Some(resource), Some(info)) = (resource, info) {
        info.lock().set(RESOURCE_KEY, resource.name())?;
    }
    Ok(part)
}

pub(crate) fn get_hw_resource_info(hw_info: Out<MPI_Info>) -> Result<()> {
    hw_info.create(SharedInfo::new(muster::hardware_info()))
}

/// Nothing, for a process that takes no part or names a resource that Muster does not know.
fn split_kind(split_type: i32, hints: &Info) -> Result<Option<SplitType<'_>>> {
    let resource = hints.get(RESOURCE_KEY).and_then(Resource::named);
    let hardware = resource.map(SplitType::Hardware);
    Ok(match split_type {
        c::MPI_UNDEFINED => None,
        c::MPI_COMM_TYPE_SHARED => Some(SplitType::Shared),
        c::MPI_COMM_TYPE_HW_UNGUIDED => Some(SplitType::SmallerHardware),
        c::MPI_COMM_TYPE_HW_GUIDED => hardware,
        c::MPI_COMM_TYPE_RESOURCE_GUIDED => {
            hardware.or(hints.get("mpi_pset_name").map(SplitType::ProcessSet))
        }
        _ => {
            return Err(error!(
                Arg,
                "{split_type} is not an MPI_COMM_TYPE_ constant"
            ));
        }
    })
}

/// The communicator behind a handle that the program may free.
fn freeable(comm: MPI_Comm) -> Result<Communicator> {
    if matches!(comm, c::MPI_COMM_WORLD | c::MPI_COMM_SELF) {
        return Err(error!(
            Comm,
            "MPI_COMM_WORLD and MPI_COMM_SELF cannot be freed"
        ));
    }
    comm.object()
}

/// Requests and messages know their communicator only by its handle, and may outlive that.
fn end_handle(comm: Out<MPI_Comm>) -> Result<()> {
    let (handle, object) = (comm.get(), comm.get().get()?);
    crate::request::keep_origin(handle, &object);
    super::p2p::probe::keep_origin(handle, &object);
    super::parent::forget_parent(handle);
    comm.free()
}

pub(crate) fn comm_free(comm: Out<MPI_Comm>) -> Result<()> {
    freeable(comm.get())?.retire()?;
    end_handle(comm)
}

pub(crate) fn comm_disconnect(comm: Out<MPI_Comm>) -> Result<()> {
    freeable(comm.get())?
        .checked("MPI_Comm_disconnect")?
        .disconnect()?;
    end_handle(comm)
}

pub(crate) fn comm_set_info(comm: &Communicator, info: Option<&SharedInfo>) -> Result<()> {
    comm.set_info(&SharedInfo::hints(info))
}

pub(crate) fn comm_get_info(comm: &Communicator, info_used: Out<MPI_Info>) -> Result<()> {
    info_used.create(SharedInfo::new(comm.info()))
}

pub(crate) fn comm_set_name(comm: &Communicator, comm_name: &OsStr) -> Result<()> {
    comm.set_name(comm_name);
    Ok(())
}

pub(crate) fn comm_get_name(
    comm: Option<&Communicator>,
    comm_name: OutString,
    resultlen: Out<i32>,
) -> Result<()> {
    let name = comm.map_or_else(|| "MPI_COMM_NULL".into(), Communicator::name);
    resultlen.set(comm_name.set(name.as_bytes(), c::MPI_MAX_OBJECT_NAME)?);
    Ok(())
}

pub(crate) fn comm_test_inter(comm: &Communicator, flag: Out<i32>) -> Result<()> {
    flag.set(comm.remote_group().is_some());
    Ok(())
}

pub(crate) fn comm_remote_size(comm: &Communicator, size: Out<i32>) -> Result<()> {
    size.set(comm.require_inter()?.size() as i32);
    Ok(())
}

pub(crate) fn comm_remote_group(comm: &Communicator, group: Out<MPI_Group>) -> Result<()> {
    group.create(SessionGroup::new(
        comm.require_inter()?.clone(),
        comm.session(),
    ))
}

pub(crate) fn intercomm_create(
    local_comm: &Communicator,
    local_leader: i32,
    peer_comm: MPI_Comm,
    remote_leader: i32,
    tag: i32,
    newintercomm: Out<MPI_Comm>,
) -> Result<()> {
    let bridge = || Ok((peer_comm.object()?, remote_leader));
    let comm = local_comm.checked_with_root("MPI_Intercomm_create", local_leader);
    let made = comm.and_then(|it| it.join(local_leader, tag, bridge));
    deliver(made, newintercomm)
}

pub(crate) fn intercomm_merge(
    intercomm: &Communicator,
    high: bool,
    newintracomm: Out<MPI_Comm>,
) -> Result<()> {
    let comm = intercomm.checked("MPI_Intercomm_merge");
    deliver(comm.and_then(|it| it.merge(high)), newintracomm)
}
