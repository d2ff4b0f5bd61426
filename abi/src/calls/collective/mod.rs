//! Collective communication, MPI-5.0 chapter 6 and section 8.6.
//!
//! Each function takes a [`Form`], and so serves the blocking, nonblocking and persistent call. It
//! looks only at the arguments that count on its rank, and describes them as a `Collective`.

pub(crate) mod indexed;
pub(crate) mod movement;
pub(crate) mod neighbour;
mod parts;
pub(crate) mod reduction;
pub(crate) mod sparse;

use muster::collective::Collective;
use muster::{Communicator, Error, PROC_NULL, Result, Team, error};

use crate::c::MPI_ROOT;
use crate::kinds::SharedInfo;
use crate::request::Form;

/// `name` is that of the blocking form.
#[inline(always)]
fn launch(comm: &Communicator, name: &str, call: Collective<'static>, form: Form) -> Result<()> {
    match form {
        Form::Blocking => comm.run(name, call),
        Form::Nonblocking(request) => request.set(comm.start(name, call)),
        Form::Persistent(request, info) => {
            let info = SharedInfo::hints(info.optional()?.as_deref());
            request.set(comm.prepare(name, call, &info)?)
        }
    }
}

/// What the `root` argument makes of this rank.
enum Role {
    Root,
    /// With the root's rank.
    Member(usize),
    /// In the root's group of an intercommunicator.
    Bystander,
}

impl Role {
    #[inline(always)]
    fn new(team: &Team, root: i32) -> Result<Self> {
        match usize::try_from(root) {
            Ok(root) if root == team.rank() && !team.is_inter() => Ok(Self::Root),
            Ok(root) if root < team.peers() => Ok(Self::Member(root)),
            _ if root == MPI_ROOT && team.is_inter() => Ok(Self::Root),
            _ if root == PROC_NULL && team.is_inter() => Ok(Self::Bystander),
            _ => Err(bad_root(team, root)),
        }
    }
}

#[cold]
fn bad_root(team: &Team, root: i32) -> Error {
    let last = team.peers() - 1;
    if team.is_inter() {
        error!(
            Root,
            "root {root} is not MPI_ROOT, MPI_PROC_NULL or a remote rank from 0 to {last}"
        )
    } else {
        error!(Root, "root {root} is not a rank from 0 to {last}")
    }
}

#[cold]
fn aliased() -> Error {
    error!(
        Buffer,
        "the send and receive buffers are the same memory; pass MPI_IN_PLACE instead"
    )
}
