//! One blocking or nonblocking exchange, on a relay that earlier ones have used.
//!
//! Its lengths are known only now, so a parcel ends with the [`Note`]s of its parts. A part for
//! which the parcel has no room leaves only the note, and goes directly. So do all parts within the
//! node, which need no note.

use super::edges::{Edge, Edges, Exchange};
use super::packing::{Note, Packing, parts_in};
use super::transfers::{Transfers, set_aside};
use super::{Parcel, Relay, Steps, Wishes, opening};
use crate::Result;
use crate::collective::link::Link;
use crate::collective::schedule::OwnGroup;
use crate::collective::wire::Wire;

/// A rank's parcels share this much room, and as much again is spread over all nodes as spare.
const ROOM: usize = 4 << 20;
/// Any parcel can grow by this much, however many nodes there are.
const LEAST_SPARE: usize = 1 << 10;

/// The first call's lengths say who carries what, but each parcel gets all the room that it may ever
/// have. Bundles are filled from their start, so the rest costs only address space.
pub(super) async fn open<W: Wire>(
    group: &OwnGroup<'_, W>,
    exchange: &Exchange<'_>,
    edges: &Edges,
    (steps, longest): (Steps, usize),
) -> Result<Option<Relay<W>>> {
    let share = ROOM / edges.outgoing.groups().count().max(1);
    let extra = (ROOM / group.levels().nodes.count()).max(LEAST_SPARE);
    let parcel = |target: &[Edge]| {
        let lens = target.iter().map(|&edge| exchange.outgoing(edge).len());
        let bytes = lens.filter(|&len| len <= longest).sum::<usize>().min(share);
        let room = target.len().saturating_mul(longest).min(share + extra);
        Parcel {
            node: target[0].node(),
            len: target.len() * Note::BYTES + bytes,
            spare: room - bytes,
            label: Vec::new(),
        }
    };
    let wishes = Wishes {
        parcels: edges.outgoing.groups().map(parcel).collect(),
        sources: edges.sources(),
    };
    let opened = opening::open(group, steps, true, wishes).await?;
    Ok(opened.map(|(relay, _)| relay))
}

/// Drops `turn` as soon as the relay is free again. The link gets any failure.
pub(super) async fn run<W: Wire, R: AsMut<Relay<W>>>(
    link: &Link<'_, W>,
    exchange: &Exchange<'_>,
    (edges, longest): (&Edges, usize),
    mut turn: R,
) {
    let relay = turn.as_mut();
    let [near_out, near_in] = edges.near.each_ref().map(|it| it.iter().copied());
    let is_sent = |edge: &Edge| exchange.counts(exchange.outgoing(*edge).len());
    let is_expected = |edge: &Edge| exchange.counts(exchange.recv.view(edge.part()).len());
    let mut packing = Packing::default();
    packing.direct.extend(near_out.filter(is_sent));
    let add_parcel = |(parcel, target): (usize, &[Edge])| {
        let room = relay.room(parcel) - target.len() * Note::BYTES;
        packing.add_parcel(exchange, target, longest, room)
            + packing.notes(parcel).len() * Note::BYTES
    };
    let lens: Vec<_> = edges
        .outgoing
        .groups()
        .enumerate()
        .map(add_parcel)
        .collect();

    let copies = set_aside(link, exchange, &packing.direct);
    let expected = near_in.filter(is_expected);
    let mut transfers = Transfers::start(link, exchange, (&packing.direct, &copies), expected);
    let pack = |parcel: usize, into: &mut [u8]| {
        let (places, _) = packing.pack(exchange, parcel, into).as_chunks_mut();
        for (place, note) in places.iter_mut().zip(packing.notes(parcel)) {
            *place = note.0.to_le_bytes();
        }
    };
    let unpack = |source: usize, parcel: &[u8]| {
        let Some(mut parts) = link.note(parts_in(edges.position, parcel)) else {
            return;
        };
        for &edge in edges.incoming.group(source) {
            match parts.next().unwrap_or(Some(Ok(&[]))) {
                Some(part) => drop(link.note(part.and_then(|it| exchange.store(edge, it)))),
                None => transfers.expect(edge),
            }
        }
    };
    link.note(relay.run_elastic(&lens, pack, unpack).await);
    drop(turn);
    transfers.finish().await;
}
