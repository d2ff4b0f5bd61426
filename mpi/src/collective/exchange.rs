//! The collectives of one group in which every rank sends and receives: barrier, allgather,
//! alltoall, and the exchange with neighbours.

use super::link::{Link, same_len};
use super::packed::zeroed;
use super::wire::Wire;
use super::{Neighbours, RecvParts, SendParts};
use crate::compression::typed_copy;
use crate::{PROC_NULL, Result, SendBuffer};

/// Up to this mean length of a part, an allgather packs parts together to save steps.
pub(super) const LONGEST_GATHERED_PART: usize = 2 << 10;
/// Up to this length of a part, an alltoall relays parts to save messages.
pub(super) const LONGEST_SHUFFLED_PART: usize = 256;

/// The powers of two below `size`.
pub(super) fn doublings(size: usize) -> impl Iterator<Item = usize> {
    (0..size.next_power_of_two().ilog2()).map(|level| 1 << level)
}

/// Dissemination: in each step a rank hears, through three others, from four times as many as before.
pub(super) async fn barrier(link: &Link<'_, impl Wire>) {
    for stride in doublings(link.size).step_by(2) {
        let distances = [1, 2, 3].map(|times| Some(times * stride).filter(|it| *it < link.size));
        let tell = |distance| link.start_send(SendBuffer::from_bytes(&[]), link.after(distance));
        let sends = distances.map(|distance| distance.map(tell));
        for distance in distances.into_iter().flatten() {
            link.recv_bytes(&mut [], link.before(distance)).await;
        }
        for transfer in sends.into_iter().flatten() {
            link.note(transfer.await);
        }
    }
}

pub(super) async fn allgather(
    link: &Link<'_, impl Wire>,
    send: Option<&SendBuffer<'_>>,
    recv: &RecvParts<'_>,
) -> Result<()> {
    if let Some(send) = send {
        link.note(fill_own_part(send, recv, link.rank));
    }
    let total: usize = (0..link.size).map(|rank| recv.part(rank).len()).sum();
    if link.size > 4 && total <= LONGEST_GATHERED_PART * link.size {
        return allgather_by_doubling(link, recv, total).await;
    }
    // Each part goes straight to all, so that uneven parts hold nobody up as they would in a ring.
    let mine = SendParts::repeated(recv.part(link.rank).into_send());
    let plan = link
        .plan
        .map(|plan| Box::new(plan.lossy().sharing(link.size - 1)));
    let link = link.with(plan.as_deref());
    link.exchange(Some(&mine), Some(recv)).await;
    if let Some(plan) = link.plan {
        link.note(plan.align(&mut recv.part(link.rank)));
    }
    Ok(())
}

/// A part that falls short would be passed on as if it were whole.
pub(super) fn fill_own_part(
    send: &SendBuffer<'_>,
    recv: &RecvParts<'_>,
    rank: usize,
) -> Result<()> {
    let mut part = recv.part(rank);
    if recv.is_exact() {
        same_len(send.len(), part.len())?;
    }
    part.copy_from(send)
}

/// Bruck's algorithm: a rank holds the parts of those after it, and doubles their number each step.
async fn allgather_by_doubling(
    link: &Link<'_, impl Wire>,
    recv: &RecvParts<'_>,
    total: usize,
) -> Result<()> {
    let mut starts = vec![0];
    for distance in 0..link.size {
        starts.push(starts[distance] + recv.part(link.after(distance)).len());
    }
    let mut parts = zeroed(total)?;
    let mine = recv.part(link.rank).into_send();
    mine.pack(0, &mut parts[..starts[1]]);
    for distance in doublings(link.size) {
        let count = distance.min(link.size - distance);
        let (held, room) = parts[..starts[distance + count]].split_at_mut(starts[distance]);
        let (to, from) = (link.before(distance), link.after(distance));
        link.swap_bytes(&held[..starts[count]], to, room, from)
            .await;
    }
    for distance in 1..link.size {
        let part = &parts[starts[distance]..starts[distance + 1]];
        recv.part(link.after(distance)).unpack(0, part);
    }
    Ok(())
}

/// Whether an alltoall sends as few messages as the ranks have doublings.
pub(super) fn relays_parts(recv: &RecvParts<'_>, ranks: usize) -> bool {
    recv.is_even() && ranks > 8 && recv.view(0).len() <= LONGEST_SHUFFLED_PART
}

pub(super) async fn alltoall(
    link: &Link<'_, impl Wire>,
    send: Option<&SendParts<'_>>,
    recv: &RecvParts<'_>,
) -> Result<()> {
    if relays_parts(recv, link.size) {
        return alltoall_by_doubling(link, send, recv, recv.part(link.rank).len()).await;
    }
    let Some(send) = send else {
        return alltoall_in_place(link, recv).await;
    };
    link.exchange(Some(send), Some(recv)).await;
    recv.part(link.rank).copy_from(&send.part(link.rank))
}

/// Bruck's algorithm: a part that must go `distance` ranks makes one hop for each of its bits.
async fn alltoall_by_doubling(
    link: &Link<'_, impl Wire>,
    send: Option<&SendParts<'_>>,
    recv: &RecvParts<'_>,
    len: usize,
) -> Result<()> {
    let place = |distance: usize| distance * len..(distance + 1) * len;
    let mut parts = zeroed(link.size * len)?;
    for distance in 0..link.size {
        let to = link.after(distance);
        let part = send.map_or_else(|| recv.part(to).into_send(), |send| send.part(to));
        if link.note(same_len(part.len(), len)).is_some() {
            part.pack(0, &mut parts[place(distance)]);
        }
    }
    let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
    for hop in doublings(link.size) {
        let moving = (0..link.size).filter(move |distance| distance & hop != 0);
        leaving.clear();
        for distance in moving.clone() {
            leaving.extend_from_slice(&parts[place(distance)]);
        }
        arriving.resize(leaving.len(), 0);
        let (to, from) = (link.after(hop), link.before(hop));
        link.swap_bytes(&leaving, to, &mut arriving, from).await;
        for (index, distance) in moving.enumerate() {
            parts[place(distance)].copy_from_slice(&arriving[place(index)]);
        }
    }
    for distance in 0..link.size {
        let part = &parts[place(distance)];
        recv.part(link.before(distance)).unpack(0, part);
    }
    Ok(())
}

/// Pairs of ranks swap their parts, so that only one part is ever copied aside.
async fn alltoall_in_place(link: &Link<'_, impl Wire>, recv: &RecvParts<'_>) -> Result<()> {
    for sum in 0..link.size {
        let peer = (sum + link.size - link.rank) % link.size;
        let part = recv.part(peer);
        if peer != link.rank && !part.is_empty() {
            let copy = part.as_send().to_vec()?;
            link.swap(typed_copy(&copy, part.datatype()), peer, part, peer)
                .await;
        }
    }
    Ok(())
}

/// Ranks list their edges in any order, so all transfers must be under way at once.
pub(super) async fn with_neighbours(
    link: &Link<'_, impl Wire>,
    send: &SendParts<'_>,
    recv: &RecvParts<'_>,
    neighbours: &Neighbours,
) {
    let (mut recvs, mut sends) = (Vec::new(), Vec::new());
    for index in 0..neighbours.sources.len() {
        // In a periodic dimension of one or two ranks, both neighbours are the same. What it sends
        // first goes downwards, and so comes from above (MPI-5.0 section 8.6).
        let index = index ^ usize::from(neighbours.is_cartesian);
        let (source, room) = (neighbours.sources[index], recv.part(index));
        if source != PROC_NULL {
            recvs.push(link.start_recv(room, source as usize));
        }
    }
    for index in 0..neighbours.destinations.len() {
        let (destination, data) = (neighbours.destinations[index], send.part(index));
        if destination != PROC_NULL {
            sends.push(link.start_send(data, destination as usize));
        }
    }
    for transfer in recvs {
        link.note(transfer.await);
    }
    for transfer in sends {
        link.note(transfer.await);
    }
}
