//! Compares settings where one rank compresses for others: a node's root for its node, and a leader
//! for its group. The engine compares only the two ends of a message, which those others are not.
//!
//! Before long data, the spokesman tells them its setting. It does so even if that is `off`, since
//! no rank knows what the others have. Short data is never compressed, and costs nothing here.

use super::link::Link;
use super::nodes::Nodes;
use super::wire::Wire;
use super::{Collective, rooted};
use crate::compression::{self, Compression, LONGEST_UNCOMPRESSED};
use crate::{RecvBuffer, Result, SendBuffer};

/// A codec's number, and its parameter.
type Notice = [u8; 9];

fn notice_of(setting: Compression) -> Notice {
    let (codec, parameter) = setting.to_wire();
    let mut notice = [codec; _];
    notice[1..].copy_from_slice(&parameter.to_le_bytes());
    notice
}

/// Fails `link` unless the notice of rank `spokesman` names this rank's `setting`.
fn compare(link: &Link<'_, impl Wire>, notice: Notice, spokesman: usize, setting: Compression) {
    let [codec, parameter @ ..] = notice;
    let theirs = Compression::from_wire(codec, u64::from_le_bytes(parameter));
    if theirs != Some(setting) {
        link.note::<()>(Err(compression::overruled(setting, spokesman, theirs)));
    }
}

/// Whether the call is a broadcast or a reduction that is long enough to be compressed.
#[inline]
pub(super) fn has_long_buffer(call: &Collective<'_>) -> bool {
    use Collective::*;
    let len = match call {
        BcastRoot(send) | Reduce { send, .. } => send.len(),
        Bcast { recv, .. } => recv.len(),
        ReduceRoot(data) | Allreduce(data) => data.send.len(),
        _ => 0,
    };
    len > LONGEST_UNCOMPRESSED
}

/// Whether the nodes' roots could compress their nodes' data, if the call goes by levels.
#[inline]
pub(super) fn speaks_for_nodes(nodes: &Nodes, call: &Collective<'_>) -> bool {
    let Collective::Allgather { recv, .. } = call else {
        return has_long_buffer(call);
    };
    let len_of = |node| nodes.members(node).map(|rank| recv.part(rank).len()).sum();
    let is_long = |len: usize| len > LONGEST_UNCOMPRESSED;
    recv.whole().is_none_or(|all| is_long(all.len())) && (0..nodes.count()).map(len_of).any(is_long)
}

/// Carries out `steps`, which go by levels and so leave `group` free. The notice travels beside
/// them, and is read only afterwards, so that no step waits for it.
pub(super) async fn check_node(
    group: &Link<'_, impl Wire>,
    nodes: &Nodes,
    setting: Compression,
    steps: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (group, home) = (group.with(None), nodes.locate(group.rank).0);
    let (root, mut notice) = (nodes.root(home), notice_of(setting));
    if group.rank == root {
        let tell = |rank| group.start_send(SendBuffer::from_bytes(&notice), rank);
        let sends: Vec<_> = nodes.members(home).skip(1).map(tell).collect();
        steps.await?;
        for transfer in sends {
            group.note(transfer.await);
        }
        return Ok(());
    }
    let hearing = group.start_recv(RecvBuffer::from_bytes(&mut notice), root);
    steps.await?;
    // The failure may be that the root's data is short, and then no notice comes.
    if !group.has_failed() {
        group.check_arrival(hearing.await, size_of::<Notice>(), true);
    } else {
        drop(hearing);
    }
    compare(&group, notice, root, setting);
    Ok(())
}

/// For one side of an intercommunicator. That may span many nodes, so the notice goes down a tree.
pub(super) async fn check_group(
    group: &Link<'_, impl Wire>,
    leader: usize,
    setting: Compression,
) -> Result<()> {
    let mut notice = notice_of(setting);
    if group.rank == leader {
        return rooted::bcast_root(group, &SendBuffer::from_bytes(&notice)).await;
    }
    rooted::bcast(group, &mut RecvBuffer::from_bytes(&mut notice), leader).await?;
    compare(group, notice, leader, setting);
    Ok(())
}
