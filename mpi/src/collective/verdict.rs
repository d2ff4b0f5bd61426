//! Makes the failure of one rank that of a whole team, for calls whose ranks check each other.

use super::{Collective, Operands, Reducer, Team};
use crate::error::BLANK_NOTICE;
use crate::{Datatype, Error, Op, RecvBuffer, Result};

/// Above every rank.
const NOBODY: u64 = u64::MAX;

/// Finds the lowest rank that has failed.
pub(super) struct Ballot(u64);

impl Ballot {
    pub(super) fn new(team: &Team, has_failed: bool) -> Self {
        Self(if has_failed {
            team.rank() as u64
        } else {
            NOBODY
        })
    }

    /// The collective that fills it in. Like a barrier, it ends on no rank before all have begun.
    pub(super) fn count(&mut self) -> Result<Collective<'_>> {
        // SAFETY: this is one `u64`, which stays borrowed.
        let recv =
            unsafe { RecvBuffer::from_raw((&raw mut self.0).cast(), 1, Datatype::UINT64_T) }?;
        let reducer = Reducer::new(&Op::MIN, &recv.as_send())?;
        Ok(Collective::Allreduce(Operands::in_place(recv, reducer)))
    }

    /// After the count: this rank's `outcome` if that is an error, or else the lowest rank's error.
    pub(super) fn announce<T>(self, team: &Team, outcome: Result<T>) -> Result<T> {
        if self.0 == NOBODY {
            return outcome;
        }
        let mut notice = (outcome.as_ref().err()).map_or(BLANK_NOTICE, Error::to_notice);
        team.bcast_bytes(&mut notice, self.0 as usize)?;
        outcome.and_then(|_| Err(Error::from_notice(&notice)))
    }
}

impl Team {
    /// A collective that succeeds only if `outcome` is a success on every rank.
    pub(super) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let mut ballot = Ballot::new(self, outcome.is_err());
        self.run(ballot.count()?)?;
        ballot.announce(self, outcome)
    }

    /// Names this rank in an error that others will report.
    pub(super) fn sign(&self, error: Error) -> Error {
        Error::with_code(error.code(), format!("on rank {}, {error}", self.rank()))
    }
}
