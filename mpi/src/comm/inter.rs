//! Joining two groups in an intercommunicator, and merging them (MPI-5.0 section 7.6.2).

use super::create::check_tag;
use super::exchange::{Link, Purpose, decode_group, encode_group};
use super::introduce::to_words;
use super::{Communicator, Shape};
use crate::{ContextId, Group, Result, error};

impl Shape {
    /// An intercommunicator between two groups that have no process in common. `meet` gets them in
    /// the order that the other side finds too, and returns the context.
    pub(crate) fn between(
        local: &Group,
        remote: &Group,
        meet: impl FnOnce(&Group) -> Result<ContextId>,
    ) -> Result<Self> {
        let both = if goes_first(local, remote) {
            local.union(remote)
        } else {
            remote.union(local)
        };
        if both.size() < local.size() + remote.size() {
            return Err(error!(
                Group,
                "the two groups of an intercommunicator must not overlap"
            ));
        }
        Ok(Self {
            context: meet(&both)?,
            local: local.clone(),
            remote: Some(remote.clone()),
            reachable: both,
            topology: None,
        })
    }
}

impl Communicator {
    /// `MPI_Intercomm_create`. Only rank `leader` calls `bridge`, which gives a communicator and
    /// the other group's leader's rank in it.
    pub fn join(
        &self,
        leader: i32,
        tag: i32,
        bridge: impl FnOnce() -> Result<(Self, i32)>,
    ) -> Result<Self> {
        self.require_intra()?;
        let (leader, mut link) = (self.group().check_rank(leader)?, None);
        let reply = self.lead(leader, || {
            let link = link.insert(self.link(bridge()?, tag)?);
            let proposal = ContextId::unique().to_bits().to_le_bytes();
            let ours: Vec<_> = std::iter::once(proposal)
                .chain(encode_group(self.group()))
                .collect();
            let mut reply = link.swap(&ours)?;
            reply[0] = reply[0].min(proposal);

            let known = decode_group(&reply[1..]).is_subset_of(&self.0.shape.reachable);
            let known = u64::from(known).to_le_bytes();
            reply.insert(1, link.swap(&[known])?[0].min(known));
            Ok(reply)
        })?;
        let [id, acquainted] = [reply[0], reply[1]].map(u64::from_le_bytes);
        let remote = decode_group(&reply[2..]);
        if acquainted == 0 && self.group().union(&remote).spans_worlds() {
            return self.introduce(leader, |ours| {
                let link = link.as_ref().expect("only the leader swaps");
                Ok(link.swap(&to_words(ours))?.into_flattened())
            });
        }
        // In a session the two groups may have had only their leaders in a common communicator.
        self.open_child(Shape::between(self.group(), &remote, |both| {
            if acquainted == 0 {
                (self.session().runtime()?).meet_once(both, &format!("muster-join-{id:x}"))
            } else {
                Ok(ContextId::from_bits(id))
            }
        })?)
    }

    fn link(&self, (bridge, peer): (Self, i32), tag: i32) -> Result<Link> {
        check_tag(tag)?;
        let peers = bridge.channel().peers();
        if self
            .group()
            .contains(peers.process(peers.check_rank(peer)?))
        {
            return Err(error!(
                Rank,
                "the remote leader, rank {peer}, is in the local group; the groups must not overlap"
            ));
        }
        let channel = bridge.private_channel(Purpose::Bridge)?;
        Ok(Link { channel, peer, tag })
    }

    /// `MPI_Intercomm_merge`: both groups in one, with the side that passes `high` last.
    pub fn merge(&self, high: bool) -> Result<Self> {
        let (local, remote) = (self.group(), self.require_inter()?);
        let context = self.next_context();
        // Rank 0 speaks for its side, so that all agree on an order even if they disagree on `high`.
        let order = self.lead(0, || {
            let ours = u64::from(high).to_le_bytes();
            let theirs = self.link_between_sides()?.swap(&[ours])?[0];
            Ok(vec![ours, theirs])
        })?;
        let both = if order[0] < order[1] || order[0] == order[1] && goes_first(local, remote) {
            local.union(remote)
        } else {
            remote.union(local)
        };
        self.open_child(self.subset(context, both, None))
    }
}

/// Breaks a tie between two groups that are not empty, in a way that both sides can work out.
fn goes_first(group: &Group, other: &Group) -> bool {
    group.process(0) < other.process(0)
}
