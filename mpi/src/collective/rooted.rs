//! Broadcast, gather and scatter within one group.

use std::ops::Range;

use super::chain;
use super::link::Link;
use super::packed::{packed, zeroed};
use super::wire::Wire;
use super::{RecvParts, SendParts};
use crate::{RecvBuffer, Result, SendBuffer};

/// A long broadcast flows down a chain of the ranks in segments of this length.
pub(super) const SEGMENT_LEN: usize = 32 << 10;
/// Gather and scatter use a tree for parts up to this length. Longer ones are not worth relaying.
pub(super) const LONGEST_RELAYED_PART: usize = 512;

/// This rank's place in a binomial tree. The subtree of a rank is the ranks that follow it.
struct Tree {
    parent: usize,
    /// The number of ranks in this rank's subtree.
    size: usize,
}

impl Tree {
    fn new(link: &Link<'_, impl Wire>, root: usize) -> Self {
        let place = link.before(root);
        let span = match place {
            0 => link.size,
            _ => 1 << place.trailing_zeros(),
        };
        Self {
            parent: link.before(span),
            size: span.min(link.size - place),
        }
    }

    /// The subtree of each child as distances from this rank, the smallest first.
    fn children(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let size = self.size;
        (0..size.next_power_of_two().ilog2()).map(move |level| 1 << level..size.min(2 << level))
    }
}

/// A chain moves each byte through each rank once, but needs many segments to fill it.
fn uses_chain(ranks: usize, len: usize) -> bool {
    ranks > 2 && len / SEGMENT_LEN >= 2 * ranks
}

fn uses_tree(ranks: usize, even: bool, part_len: usize) -> bool {
    even && ranks > 4 && part_len <= LONGEST_RELAYED_PART
}

pub(super) async fn bcast_root(link: &Link<'_, impl Wire>, send: &SendBuffer<'_>) -> Result<()> {
    if !uses_chain(link.size, send.len()) {
        let plan = link.plan.filter(|_| send.len() > link.longest_plain());
        let tree = Tree::new(link, link.rank);
        let plan = plan.map(|plan| Box::new(plan.lossy().encoding_once(tree.children().count())));
        send_down(&link.with(plan.as_deref()), &tree, send).await;
    } else if let Some(plan) = link.plan {
        Box::pin(chain::feed(link, plan, packed(send)?.chunks(SEGMENT_LEN))).await;
    } else {
        for segment in packed(send)?.chunks(SEGMENT_LEN) {
            link.send_bytes(segment, link.after(1)).await;
        }
    }
    Ok(())
}

pub(super) async fn bcast(
    link: &Link<'_, impl Wire>,
    recv: &mut RecvBuffer<'_>,
    root: usize,
) -> Result<()> {
    if !uses_chain(link.size, recv.len()) {
        let tree = Tree::new(link, root);
        let plan = link.plan.filter(|_| recv.len() > link.longest_plain());
        let plan = plan.map(|plan| Box::new(plan.recording(tree.size > 1)));
        link.with(plan.as_deref())
            .recv(recv.reborrow(), tree.parent)
            .await;
        let plan = plan.map(|plan| Box::new(plan.replaying()));
        send_down(&link.with(plan.as_deref()), &tree, &recv.as_send()).await;
    } else if let Some(bytes) = recv.as_bytes_mut() {
        relay(link, bytes, root).await;
    } else {
        let mut bytes = zeroed(recv.len())?;
        relay(link, &mut bytes, root).await;
        recv.unpack(0, &bytes);
    }
    Ok(())
}

async fn send_down(link: &Link<'_, impl Wire>, tree: &Tree, data: &SendBuffer<'_>) {
    for child in tree.children().rev() {
        link.send(data.clone(), link.after(child.start)).await;
    }
}

/// Receives each segment while the one before it goes on to the next rank.
async fn relay(link: &Link<'_, impl Wire>, bytes: &mut [u8], root: usize) {
    if let Some(plan) = link.plan {
        return Box::pin(chain::relay(
            link,
            plan,
            bytes.chunks_mut(SEGMENT_LEN),
            root,
        ))
        .await;
    }
    let mut sending = None;
    for segment in bytes.chunks_mut(SEGMENT_LEN) {
        link.recv_bytes(segment, link.before(1)).await;
        if let Some(transfer) = sending.take() {
            link.note(transfer.await);
        }
        if link.after(1) != root {
            sending = Some(link.start_send(SendBuffer::from_bytes(segment), link.after(1)));
        }
    }
    if let Some(transfer) = sending {
        link.note(transfer.await);
    }
}

pub(super) async fn gather_root(
    link: &Link<'_, impl Wire>,
    send: Option<&SendBuffer<'_>>,
    recv: &RecvParts<'_>,
) -> Result<()> {
    if let Some(send) = send {
        link.note(recv.part(link.rank).copy_from(send));
    }
    let len = recv.part(link.rank).len();
    if !uses_tree(link.size, recv.is_even(), len) {
        link.exchange(None, Some(recv)).await;
        return Ok(());
    }
    let parts = collect_subtree(link, &Tree::new(link, link.rank), len).await?;
    for distance in 1..link.size {
        let part = &parts[distance * len..][..len];
        recv.part(link.after(distance)).unpack(0, part);
    }
    Ok(())
}

pub(super) async fn gather(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    root: usize,
    even: bool,
) -> Result<()> {
    if !uses_tree(link.size, even, send.len()) {
        send_part(link, send, root).await;
        return Ok(());
    }
    let tree = Tree::new(link, root);
    let mut parts = collect_subtree(link, &tree, send.len()).await?;
    send.pack(0, &mut parts[..send.len()]);
    link.send_bytes(&parts, tree.parent).await;
    Ok(())
}

/// The parts of this rank's subtree, after room for its own.
async fn collect_subtree(link: &Link<'_, impl Wire>, tree: &Tree, len: usize) -> Result<Vec<u8>> {
    let mut parts = zeroed(tree.size * len)?;
    for child in tree.children() {
        let room = &mut parts[child.start * len..child.end * len];
        link.recv_bytes(room, link.after(child.start)).await;
    }
    Ok(parts)
}

pub(super) async fn scatter_root(
    link: &Link<'_, impl Wire>,
    send: &SendParts<'_>,
    recv: Option<&mut RecvBuffer<'_>>,
) -> Result<()> {
    let len = send.part(link.rank).len();
    if uses_tree(link.size, send.is_even(), len) {
        let mut parts = zeroed(link.size * len)?;
        for distance in 1..link.size {
            let part = &mut parts[distance * len..][..len];
            send.part(link.after(distance)).pack(0, part);
        }
        deal_subtree(link, &Tree::new(link, link.rank), &parts, len).await;
    } else {
        link.exchange(Some(send), None).await;
    }
    recv.map_or(Ok(()), |recv| recv.copy_from(&send.part(link.rank)))
}

pub(super) async fn scatter(
    link: &Link<'_, impl Wire>,
    recv: &mut RecvBuffer<'_>,
    root: usize,
    even: bool,
) -> Result<()> {
    let len = recv.len();
    if !uses_tree(link.size, even, len) {
        recv_part(link, recv, root, even).await;
        return Ok(());
    }
    let tree = Tree::new(link, root);
    let mut parts = zeroed(tree.size * len)?;
    link.recv_bytes(&mut parts, tree.parent).await;
    deal_subtree(link, &tree, &parts, len).await;
    recv.unpack(0, &parts[..len]);
    Ok(())
}

async fn deal_subtree(link: &Link<'_, impl Wire>, tree: &Tree, parts: &[u8], len: usize) {
    for child in tree.children().rev() {
        let data = &parts[child.start * len..child.end * len];
        link.send_bytes(data, link.after(child.start)).await;
    }
}

/// The other end of a root's [`Link::exchange`].
pub(super) async fn send_part(link: &Link<'_, impl Wire>, send: &SendBuffer<'_>, root: usize) {
    if !send.is_empty() {
        link.send(send.clone(), root).await;
    }
}

/// The other end of a root's [`Link::exchange`].
pub(super) async fn recv_part(
    link: &Link<'_, impl Wire>,
    recv: &mut RecvBuffer<'_>,
    root: usize,
    even: bool,
) {
    if !recv.is_empty() {
        let outcome = link.start_recv(recv.reborrow(), root).await;
        link.check_arrival(outcome, recv.len(), even);
    }
}
