//! The constructors that need no parent, only a session (MPI-5.0 sections 7.4.2 and 7.6.2).

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Communicator, Shape};
use crate::{ContextId, ErrorHandler, Group, Result, Session, error};

/// The longest tag of a new communicator in bytes, which fits C's `MPI_MAX_STRINGTAG_LEN`.
const MAX_TAG_LEN: usize = 1023;

impl Session {
    /// Makes a communicator of `group`, whose members alone call this, all with the same `tag`.
    pub fn communicator(
        &self,
        group: &Group,
        tag: impl AsRef<OsStr>,
        handler: ErrorHandler,
    ) -> Result<Communicator> {
        handler.check_for::<Communicator>()?;
        self.rank_in(group)?;
        let context = self.meet(group, &program_tag(tag.as_ref())?)?;
        Communicator::open(self, Shape::of(context, group.clone()), handler)
    }

    /// Makes an intercommunicator. The members of both groups call this, all with the same `tag`.
    pub fn intercommunicator(
        &self,
        local: &Group,
        remote: &Group,
        tag: impl AsRef<OsStr>,
        handler: ErrorHandler,
    ) -> Result<Communicator> {
        handler.check_for::<Communicator>()?;
        self.rank_in(local)?;
        if remote.size() == 0 {
            return Err(error!(Group, "the remote group is empty"));
        }
        let tag = program_tag(tag.as_ref())?;
        let shape = Shape::between(local, remote, |both| self.meet(both, &tag))?;
        Communicator::open(self, shape, handler)
    }

    fn meet(&self, group: &Group, tag: &str) -> Result<ContextId> {
        self.runtime()?.meet(group, tag)
    }
}

/// A program's tag as text that no other tag gives, and none of Muster's own.
fn program_tag(tag: &OsStr) -> Result<String> {
    let (len, limit) = (tag.len(), MAX_TAG_LEN);
    if len > limit {
        return Err(error!(
            Arg,
            "the string tag has {len} bytes, and the limit is {limit}"
        ));
    }
    Ok(format!("user-{}", tag.as_bytes().escape_ascii()))
}
