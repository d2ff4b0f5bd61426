//! Ending a job in which a message could not be delivered to a process that may be waiting for it.
//!
//! The send fails, but a program that waits for an answer first never looks at that request, and
//! neither does a collective. From here, a peer behind a firewall looks like one that has exited.
//! So the job ends only if this process then goes on asking, and nothing comes.

use super::peers::{Link, Peer};
use super::{Engine, OperationId, PeerId};
use crate::{Error, Status, job};

/// So many roll calls in a row, which take 3 s.
const PATIENCE: u32 = 12;

#[derive(Default)]
pub(super) struct Stranding {
    quiet_roll_calls: u32,
    intake: u32,
}

impl Engine {
    /// Ends an operation with the error of its peer's broken link.
    #[cold]
    pub(super) fn fail_with_link(&mut self, peer: PeerId, id: OperationId) {
        let peer = &mut self.peers[peer];
        if let Link::Broken(error) = &peer.link {
            peer.has_missed_message = true;
            (self.operations).complete(id, Status::of_failure(error.clone()));
        }
    }

    /// Why a message has not reached a process that is not known to have ended.
    pub(super) fn undelivered(&self) -> Option<&Error> {
        let may_wait = |peer: &&Peer| {
            let world = peer.process.world;
            (peer.has_missed_message && !peer.has_ended)
                && (world == self.job.me().world || self.is_tied_to(world))
        };
        (self.peers.iter().filter(may_wait)).find_map(|peer| match &peer.link {
            Link::Broken(error) => Some(error),
            _ => None,
        })
    }

    /// Call it at each roll call.
    pub(super) fn end_job_if_stranded(&mut self) {
        let (intake, before) = (self.intake(), &self.chores.stranding);
        let quiet_roll_calls = match self.undelivered().filter(|_| intake == before.intake) {
            Some(error) if before.quiet_roll_calls == PATIENCE => job::abort(
                error.code(),
                &format!("a message is lost, and nothing has come since: {error}"),
            ),
            Some(_) => before.quiet_roll_calls + 1,
            None => 0,
        };
        self.chores.stranding = Stranding {
            quiet_roll_calls,
            intake,
        };
    }
}
