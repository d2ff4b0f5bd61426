//! An exchange in which only the senders know who talks to whom: `MPIX_Sparse_alltoall`.
//!
//! Each part is a `letter` that bears its own addresses. On a team with several ranks to a node it
//! travels in three legs: within its sender's node, between nodes, and within its receiver's. The
//! `router` says where it goes on each, if anywhere, and a leg ends by `consensus`. Every rank takes
//! part in every leg whatever its mode, so the ranks need not agree on one.

mod consensus;
mod letter;
mod router;
#[cfg(test)]
mod tests;

use super::Team;
use super::node_aware::Mode;
use super::team::Form;
use crate::{Info, Result, SendBuffer, error};
pub use letter::Letter;
use router::{Leg, Router};

impl Team {
    /// Sends each part to its rank, and gives the parts that were sent to this one: by source, and
    /// those of one source in the order in which it listed them.
    ///
    /// A rank whose arguments are bad passes its error as `parts`, and the call fails on all.
    pub fn discover<'a>(
        &self,
        parts: Result<Vec<(usize, SendBuffer<'a>)>>,
        info: &Info,
    ) -> Result<Vec<Letter<'a>>> {
        if self.is_inter() {
            return Err(error!(Comm, "this call cannot take an intercommunicator"));
        }
        let mode = self.mode_for(info);
        let held = (mode.clone())
            .and_then(|_| self.address(parts?))
            .map_err(|error| self.sign(error));
        let mut route = self.route(Form::Blocking)?;
        // A rank that blocked at the board would stop receiving, so the consensus must do without.
        let levels = route.levels.as_mut();
        let levels = levels.and_then(|it| Some((it.nodes.clone(), it.board.take()?)));
        let mut letters = match levels {
            None => self.carry(&route, held, |it| it.destination)?,
            Some((nodes, node)) => {
                let router = Router::new(&nodes, self.rank(), mode.unwrap_or(Mode::Off));
                let within = |leg, held| {
                    let route = node.route(Form::Blocking)?;
                    node.carry(&route, held, |it| nodes.locate(router.hop(leg, it)).1)
                };
                let held = within(Leg::Gather, held);
                let held = self.carry(&route, held, |it| router.hop(Leg::Cross, it));
                within(Leg::Scatter, held)?
            }
        };
        letters.sort_unstable_by_key(Letter::order);
        Ok(letters)
    }

    fn address<'a>(&self, parts: Vec<(usize, SendBuffer<'a>)>) -> Result<Vec<Letter<'a>>> {
        let last = self.peers() - 1;
        let letter = |(ordinal, (destination, data))| match destination <= last {
            true => Ok(Letter::new(self.rank(), destination, ordinal, data)),
            false => Err(error!(
                Rank,
                "a destination is {destination}, but the communicator's ranks are 0 to {last}"
            )),
        };
        parts.into_iter().enumerate().map(letter).collect()
    }
}
