//! Joining two groups in an intercommunicator, and merging them (MPI-5.0 section 7.6.2).

use super::create::check_tag;
use super::exchange::{Link, Purpose, decode_offer, encode_offer, senseless};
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
            let offer = link.swap(&encode_offer(proposal, self.group()))?;
            let (context, remote) = decode_offer(&offer)?;
            let known = u64::from(remote.is_subset_of(&self.0.shape.reachable)).to_le_bytes();
            let mut reply = encode_offer(context.min(proposal), &remote);
            reply.push(link.swap_word(known)?.min(known));
            Ok(reply)
        })?;
        let (acquainted, offer) = reply.split_last().ok_or_else(senseless)?;
        let (id, remote) = decode_offer(offer)?;
        let [id, acquainted] = [id, *acquainted].map(u64::from_le_bytes);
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
            let theirs = self.link_between_sides()?.swap_word(ours)?;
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
