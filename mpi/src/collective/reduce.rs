//! Reductions and scans within one group, all in the order of the binomial tree.
//!
//! That tree joins aligned blocks of ranks: first pairs, then fours, and so on. Short data follows
//! it step by step. Long data is cut into a slice for each rank, which gets that slice from all
//! and goes through the tree by itself.

use std::mem;
use std::ops::Range;

use super::compressed::Plan;
use super::exchange::{allgather, doublings};
use super::link::Link;
use super::packed::zeroed;
use super::reducer::Reducer;
use super::rooted::{bcast, bcast_root, send_part};
use super::wire::Wire;
use super::{Operands, Parts};
use crate::{RecvBuffer, Result, SendBuffer};

/// Data is sliced if each rank's slice has at least this length.
pub(super) const SHORTEST_SLICE: usize = 4 << 10;
/// A rank takes in about this much of the others' slices before it reduces them, in the L2 cache.
pub(super) const PASS_LEN: usize = 512 << 10;

fn uses_slices(ranks: usize, data: &SendBuffer<'_>) -> bool {
    ranks > 1 && data.count() >= ranks && data.len() / ranks >= SHORTEST_SLICE
}

fn even_slices(count: usize, ranks: usize) -> Vec<Range<usize>> {
    let start = |rank: usize| rank * (count / ranks) + rank.min(count % ranks);
    (0..ranks)
        .map(|rank| start(rank)..start(rank + 1))
        .collect()
}

/// The ranges that follow each other with these lengths.
pub(super) fn slices_of(counts: &[usize]) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |count: &usize| {
        end += count;
        end - count..end
    };
    counts.iter().map(next).collect()
}

/// How the slices of the operands and of the result are compressed, if they are.
fn plans(link: &Link<'_, impl Wire>, data: &SendBuffer<'_>) -> Option<Box<[Plan; 2]>> {
    link.plan?.reducing(data.len(), link.size).map(Box::new)
}

/// The links for those two steps.
fn steps<'a, W: Wire>(link: &Link<'a, W>, plans: &'a Option<Box<[Plan; 2]>>) -> [Link<'a, W>; 2] {
    [0, 1].map(|step| link.with(plans.as_ref().map(|both| &both[step]).or(link.plan)))
}

/// Only the root gives `recv`.
pub(super) async fn reduce(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    recv: Option<&mut RecvBuffer<'_>>,
    reducer: &mut Reducer,
    root: usize,
) -> Result<()> {
    if !uses_slices(link.size, send) {
        let result = reduce_up_tree(link, send, reducer, root).await?;
        if let Some(recv) = recv {
            recv.unpack(0, &result);
        }
        return Ok(());
    }
    let slices = even_slices(send.count(), link.size);
    let plans = plans(link, send);
    let [for_operands, link] = &steps(link, &plans);
    let mine = reduce_own_slice(for_operands, send, reducer, &slices).await?;
    let Some(recv) = recv else {
        send_part(link, &SendBuffer::from_bytes(&mine), root).await;
        return Ok(());
    };
    // The result may be wanted as plain bytes, so it is cut by bytes and not by `send`'s elements.
    let per_element = recv.count() / send.count();
    let scaled = move |slice: Range<usize>| slice.start * per_element..slice.end * per_element;
    let parts = Parts::ranges(recv, slices.into_iter().map(scaled));
    parts.part(root).unpack(0, &mine);
    link.exchange(None, Some(&parts)).await;
    Ok(())
}

pub(super) async fn allreduce(link: &Link<'_, impl Wire>, data: &mut Operands<'_>) -> Result<()> {
    let Operands {
        send,
        recv,
        reducer,
    } = data;
    if !uses_slices(link.size, send) {
        let result = allreduce_whole(link, send, reducer).await?;
        recv.unpack(0, &result);
        return Ok(());
    }
    let slices = even_slices(send.count(), link.size);
    let plans = plans(link, send);
    let [for_operands, link] = &steps(link, &plans);
    let mine = reduce_own_slice(for_operands, send, reducer, &slices).await?;
    let parts = Parts::ranges(recv, slices.into_iter());
    allgather(link, Some(&SendBuffer::from_bytes(&mine)), &parts).await
}

pub(super) async fn reduce_scatter(
    link: &Link<'_, impl Wire>,
    data: &mut Operands<'_>,
    counts: &[usize],
) -> Result<()> {
    let Operands {
        send,
        recv,
        reducer,
    } = data;
    let slices = slices_of(counts);
    if send.len() <= 4 * SHORTEST_SLICE {
        let result = allreduce_whole(link, send, reducer).await?;
        let start = slices[link.rank].start * send.datatype().size();
        recv.unpack(0, &result[start..start + recv.len()]);
    } else {
        recv.unpack(0, &reduce_own_slice(link, send, reducer, &slices).await?);
    }
    Ok(())
}

/// Gives the result at `root`. A block's result is kept by the root if it is inside, else by the
/// block's first rank.
async fn reduce_up_tree(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
    root: usize,
) -> Result<Vec<u8>> {
    let (mut mine, mut theirs) = (send.to_vec()?, Vec::new());
    for width in doublings(link.size) {
        let other_half = (link.rank ^ width) & !(width - 1);
        if other_half >= link.size {
            continue;
        }
        let has_root = root & !(width - 1) == other_half;
        let peer = if has_root { root } else { other_half };
        if has_root || (peer < link.rank && link.rank != root) {
            link.send_bytes(&mine, peer).await;
            break;
        }
        if theirs.is_empty() {
            theirs = zeroed(mine.len())?;
        }
        link.recv_bytes(&mut theirs, peer).await;
        join(reducer, &mut mine, &mut theirs, peer < link.rank);
    }
    Ok(mine)
}

/// Leaves in `mine` the result of two neighbouring blocks.
fn join(reducer: &Reducer, mine: &mut Vec<u8>, theirs: &mut Vec<u8>, theirs_is_left: bool) {
    if !theirs_is_left {
        mem::swap(mine, theirs);
    }
    reducer.combine(theirs, None, mine);
}

async fn allreduce_whole(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
) -> Result<Vec<u8>> {
    if (3..=4).contains(&link.size) && send.len() / link.size < SHORTEST_SLICE {
        return allreduce_in_one_step(link, send, reducer).await;
    }
    if !link.size.is_power_of_two() {
        // Recursive doubling would have to fold the extra ranks in first, which changes the order.
        let mut result = reduce_up_tree(link, send, reducer, 0).await?;
        // Rank 0 keeps its result, so the others must get just that.
        let link = &link.with(None);
        match link.rank {
            0 => bcast_root(link, &SendBuffer::from_bytes(&result)).await?,
            _ => bcast(link, &mut RecvBuffer::from_bytes(&mut result), 0).await?,
        }
        return Ok(result);
    }
    let (mut mine, mut theirs) = (send.to_vec()?, zeroed(send.len())?);
    for width in doublings(link.size) {
        let peer = link.rank ^ width;
        link.swap_bytes(&mine, peer, &mut theirs, peer).await;
        join(reducer, &mut mine, &mut theirs, peer < link.rank);
    }
    Ok(mine)
}

/// Three or four ranks save a step if each gets all operands, and goes through the tree by itself.
async fn allreduce_in_one_step(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
) -> Result<Vec<u8>> {
    let len = send.len();
    let mut all = zeroed(link.size * len)?;
    send.pack(0, &mut all[link.rank * len..][..len]);
    // Even empty operands are sent, so that ranks whose counts differ get an error and do not hang.
    let tell = |distance| link.start_send(send.clone(), link.after(distance));
    let sends: Vec<_> = (1..link.size).map(tell).collect();
    for peer in (1..link.size).map(|distance| link.before(distance)) {
        link.recv_bytes(&mut all[peer * len..][..len], peer).await;
    }
    for transfer in sends {
        link.note(transfer.await);
    }
    // A block's result is left in the place of its last rank.
    for width in doublings(link.size) {
        for middle in (width..link.size).step_by(2 * width) {
            let last = link.size.min(middle + width) - 1;
            let (before, right) = all[..(last + 1) * len].split_at_mut(last * len);
            reducer.combine(&before[(middle - 1) * len..][..len], None, right);
        }
    }
    all.drain(..all.len() - len);
    Ok(all)
}

/// Gives this rank's slice of the result. `slices` has the elements of each rank.
async fn reduce_own_slice(
    link: &Link<'_, impl Wire>,
    send: &SendBuffer<'_>,
    reducer: &mut Reducer,
    slices: &[Range<usize>],
) -> Result<Vec<u8>> {
    let (ranks, element_len) = (link.size, send.datatype().size());
    let own_count = slices[link.rank].len();
    let longest = slices.iter().map(Range::len).max().unwrap_or(0);
    let pass_count = SHORTEST_SLICE.max(PASS_LEN / ranks).div_ceil(element_len);
    let mut result = zeroed(own_count * element_len)?;
    let mut space = zeroed(ranks * own_count.min(pass_count) * element_len)?;
    for done in (0..longest).step_by(pass_count) {
        let in_pass = move |slice: &Range<usize>| {
            let start = slice.end.min(slice.start + done);
            start..slice.end.min(start + pass_count)
        };
        let outgoing = Parts::ranges(send, slices.iter().map(in_pass));
        let len = outgoing.part(link.rank).len();
        let operands = &mut space[..ranks * len];
        let incoming = Parts::split(RecvBuffer::from_bytes(operands), ranks);
        incoming
            .part(link.rank)
            .copy_from(&outgoing.part(link.rank))?;
        link.exchange(Some(&outgoing), Some(&incoming)).await;
        drop(incoming);
        if len > 0 {
            result[done * element_len..][..len].copy_from_slice(fold(reducer, operands, len));
        }
    }
    Ok(result)
}

/// Reduces operands of `len` bytes in place. The result of a block replaces its last operand.
fn fold<'a>(reducer: &Reducer, operands: &'a mut [u8], len: usize) -> &'a [u8] {
    for width in doublings(operands.len() / len) {
        for block in operands.chunks_mut(2 * width * len) {
            if block.len() > width * len {
                let (others, last) = block.split_at_mut(block.len() - len);
                reducer.combine(&others[(width - 1) * len..][..len], None, last);
            }
        }
    }
    &operands[operands.len() - len..]
}

/// Recursive doubling. A rank's prefix gains each block that lies to its left, the smallest first,
/// which is how the binomial tree over that prefix joins them.
pub(super) async fn scan(
    link: &Link<'_, impl Wire>,
    data: &mut Operands<'_>,
    is_inclusive: bool,
) -> Result<()> {
    let Operands {
        send,
        recv,
        reducer,
    } = data;
    let (mut block, mut theirs) = (send.to_vec()?, zeroed(send.len())?);
    let mut prefix = is_inclusive.then(|| send.to_vec()).transpose()?;
    for width in doublings(link.size) {
        // A block whose partner is missing stays incomplete, but it is never left of another.
        let peer = link.rank ^ width;
        if peer >= link.size {
            continue;
        }
        link.swap_bytes(&block, peer, &mut theirs, peer).await;
        if peer < link.rank {
            match &mut prefix {
                Some(prefix) => reducer.combine(&theirs, None, prefix),
                None => prefix = Some(SendBuffer::from_bytes(&theirs).to_vec()?),
            }
        }
        if 2 * width < link.size {
            join(reducer, &mut block, &mut theirs, peer < link.rank);
        }
    }
    if let Some(prefix) = prefix {
        recv.unpack(0, &prefix);
    }
    Ok(())
}
