//! Reductions and scans, MPI-5.0 sections 6.9 to 6.11.

use std::ffi::c_void;

use muster::collective::{Collective, Operands, Reducer};
use muster::{Communicator, RecvBuffer, Result, SendBuffer, Team, error};

use super::{Role, aliased, launch};
use crate::args::Integers;
use crate::c::{MPI_Datatype, MPI_IN_PLACE, MPI_Op};
use crate::request::Form;

/// What every reduction is given.
#[derive(Clone, Copy)]
struct Arguments(*const c_void, *mut c_void, MPI_Datatype, MPI_Op);

impl Arguments {
    /// For a rank that gives and gets so many elements.
    #[inline(always)]
    fn operands(self, team: &Team, given: usize, gotten: usize) -> Result<Operands<'static>> {
        let Self(sendbuf, recvbuf, datatype, op) = self;
        let datatype = datatype.object()?;
        let is_in_place = sendbuf.addr() == MPI_IN_PLACE && !team.is_inter();
        let source = if is_in_place { recvbuf } else { sendbuf };
        // SAFETY: the standard has the program provide both buffers, and operands may be the same.
        let (send, recv) = unsafe {
            let send = SendBuffer::from_raw(source.cast(), given, datatype.clone())?;
            (
                send,
                RecvBuffer::from_raw(recvbuf.cast(), gotten, datatype)?,
            )
        };
        if sendbuf == recvbuf && !send.is_empty() && !recv.is_empty() {
            return Err(aliased());
        }
        let reducer = Reducer::new(&op.object()?, &send)?;
        Ok(Operands {
            send,
            recv,
            reducer,
        })
    }
}

pub(crate) fn reduce(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    count: i64,
    datatype: MPI_Datatype,
    op: MPI_Op,
    root: i32,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let (team, arguments) = (comm.team(), Arguments(sendbuf, recvbuf, datatype, op));
    let count = || {
        usize::try_from(count)
            .map_err(|_| error!(Count, "`count` must not be negative, but is {count}"))
    };
    let call = match Role::new(team, root)? {
        Role::Root => {
            let given = if team.is_inter() { 0 } else { count()? };
            Collective::ReduceRoot(arguments.operands(team, given, count()?)?)
        }
        Role::Member(_) if sendbuf.addr() == MPI_IN_PLACE => {
            return Err(error!(Buffer, "only the root can reduce with MPI_IN_PLACE"));
        }
        Role::Member(root) => {
            let Operands { send, reducer, .. } = arguments.operands(team, count()?, 0)?;
            Collective::Reduce {
                send,
                reducer,
                root,
            }
        }
        Role::Bystander => Collective::Idle,
    };
    launch(comm, "MPI_Reduce", call, form)
}

#[inline(always)]
pub(crate) fn allreduce(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    count: usize,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    // Operands that the checking mode could be shown would not stay in registers.
    if matches!(form, Form::Blocking) && !comm.is_checked() {
        let operands = Arguments(sendbuf, recvbuf, datatype, op).operands(team, count, count)?;
        return team.run(Collective::Allreduce(operands));
    }
    let operands = Arguments(sendbuf, recvbuf, datatype, op).operands(team, count, count)?;
    launch(comm, "MPI_Allreduce", Collective::Allreduce(operands), form)
}

pub(crate) fn reduce_scatter(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    recvcounts: Integers,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let arguments = Arguments(sendbuf, recvbuf, datatype, op);
    any_reduce_scatter(
        comm,
        "MPI_Reduce_scatter",
        arguments,
        recvcounts.counts(comm.size())?,
        form,
    )
}

pub(crate) fn reduce_scatter_block(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    recvcount: usize,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let arguments = Arguments(sendbuf, recvbuf, datatype, op);
    any_reduce_scatter(
        comm,
        "MPI_Reduce_scatter_block",
        arguments,
        vec![recvcount; comm.size()],
        form,
    )
}

fn any_reduce_scatter(
    comm: &Communicator,
    name: &str,
    arguments: Arguments,
    counts: Vec<usize>,
    form: Form,
) -> Result<()> {
    let team = comm.team();
    let total = counts
        .iter()
        .try_fold(0_usize, |sum, &count| sum.checked_add(count));
    let total = total.ok_or_else(|| error!(Count, "the sum of the counts overflows"))?;
    let operands = arguments.operands(team, total, counts[team.rank()])?;
    launch(
        comm,
        name,
        Collective::ReduceScatter(operands, counts),
        form,
    )
}

pub(crate) fn scan(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    count: usize,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let team = one_group(comm)?;
    let operands = Arguments(sendbuf, recvbuf, datatype, op).operands(team, count, count)?;
    launch(comm, "MPI_Scan", Collective::Scan(operands), form)
}

pub(crate) fn exscan(
    sendbuf: *const c_void,
    recvbuf: *mut c_void,
    count: usize,
    datatype: MPI_Datatype,
    op: MPI_Op,
    comm: &Communicator,
    form: Form,
) -> Result<()> {
    let team = one_group(comm)?;
    // Rank 0 gets nothing and needs no buffer, but if it is aliased, it fails like the others.
    let gotten = if team.rank() == 0 && sendbuf != recvbuf {
        0
    } else {
        count
    };
    let operands = Arguments(sendbuf, recvbuf, datatype, op).operands(team, count, gotten)?;
    launch(comm, "MPI_Exscan", Collective::Exscan(operands), form)
}

fn one_group(comm: &Communicator) -> Result<&Team> {
    match comm.team() {
        team if team.is_inter() => Err(error!(Comm, "a scan needs an intracommunicator")),
        team => Ok(team),
    }
}
