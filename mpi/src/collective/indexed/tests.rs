//! Parcels against the direct exchange, on random patterns and placements, with no process.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::super::Parts;
use super::*;
use crate::datatype::Constructor;
use crate::{Datatype, ErrorClass, RecvBuffer};

/// What a buffer holds where nothing may be written.
const GAP: u8 = 0xee;

/// A source, a destination and the indices.
type Edge = (usize, usize, Vec<i64>);

/// The node of each rank, and edges that may be empty, repeated, or loops.
fn cases() -> impl Strategy<Value = (Vec<usize>, Vec<Edge>)> {
    vec(0..4usize, 1..10).prop_flat_map(|nodes| {
        let run = (-3..9i64, 0..5i64).prop_map(|(first, len)| first..first + len);
        let indices = vec(run, 0..4).prop_map(|runs| runs.into_iter().flatten().collect());
        let edges = vec((0..nodes.len(), 0..nodes.len(), indices), 0..40);
        (Just(nodes), edges)
    })
}

fn pattern(edges: &[Edge], rank: usize, element_size: usize) -> IndexedPattern {
    let side = |ends: fn(&Edge) -> (usize, usize)| {
        let own = edges.iter().filter(|edge| ends(edge).0 == rank);
        let edges = own.map(|edge| IndexedEdge {
            rank: Some(ends(edge).1),
            indices: edge.2.clone(),
        });
        IndexedSide {
            edges: edges.collect(),
            element_size,
        }
    };
    IndexedPattern {
        send: side(|edge| (edge.0, edge.1)),
        recv: side(|edge| (edge.1, edge.0)),
        is_cartesian: false,
    }
}

/// A part's bytes, which on odd ranks alternate with gaps.
fn lay_out(rank: usize, bytes: impl Iterator<Item = u8>) -> Vec<u8> {
    let spaced = bytes.flat_map(|byte| [byte, GAP].into_iter().take(1 + rank % 2));
    spaced.collect()
}

fn values(source: usize, indices: &[i64], size: usize) -> impl Iterator<Item = u8> {
    let byte =
        move |index: i64, at: usize| (index as u8).wrapping_mul(17) ^ (source * 16 + at) as u8;
    (indices.iter()).flat_map(move |&index| (0..size).map(move |at| byte(index, at)))
}

fn buffer(rank: usize, memory: &mut [u8]) -> RecvBuffer<'_> {
    let stride = 1 + rank % 2;
    let datatype = Datatype::new(Constructor::Resized {
        old: Datatype::BYTE,
        lower_bound: 0,
        extent: stride as isize,
    });
    let datatype = datatype.unwrap();
    datatype.commit();
    // SAFETY: the memory holds the elements, and is borrowed.
    unsafe { RecvBuffer::from_raw(memory.as_mut_ptr(), memory.len() / stride, datatype) }.unwrap()
}

/// The offers that each rank gets, by way of their bytes.
fn delivered(patterns: &[IndexedPattern], packings: &[Vec<Packing>]) -> Vec<Vec<(usize, Offer)>> {
    let mut all = Vec::from_iter(patterns.iter().map(|_| Vec::new()));
    for (source, (pattern, packings)) in patterns.iter().zip(packings).enumerate() {
        for (rank, offer) in offers(&pattern.send, packings) {
            all[rank].push((source, Offer::from_bytes(&offer.to_bytes())));
        }
    }
    all
}

/// Checks every part that comes in a parcel, and gives the parcels' lengths by source and node.
fn exchange(
    nodes: &[usize],
    edges: &[Edge],
    size: usize,
    longest: usize,
) -> BTreeMap<(usize, usize), usize> {
    let patterns = Vec::from_iter((0..nodes.len()).map(|rank| pattern(edges, rank, size)));
    let pack = |it: &IndexedPattern| Packing::all(&it.send, |rank| nodes[rank], |_| longest);
    let packings = Vec::from_iter(patterns.iter().map(pack));
    let mut parcels = BTreeMap::new();
    for (rank, pattern) in patterns.iter().enumerate() {
        let part = |edge: &IndexedEdge| lay_out(rank, values(rank, &edge.indices, size));
        let mut data = Vec::from_iter(pattern.send.edges.iter().map(part));
        let parts = data.iter_mut().map(|it| buffer(rank, it).into_send());
        let parts = Parts::listed(parts.collect());
        for packing in &packings[rank] {
            let mut parcel = vec![GAP; packing.len];
            packing.fill(&parts, &mut parcel);
            parcels.insert((rank, packing.node), parcel);
        }
    }
    for (rank, offers) in delivered(&patterns, &packings).into_iter().enumerate() {
        let incoming = &patterns[rank].recv.edges;
        let accepted = patterns[rank].accept(rank, offers).unwrap();
        let busy = incoming.iter().filter(|edge| !edge.indices.is_empty());
        assert_eq!(accepted.len(), busy.count());
        let blank = |edge: &IndexedEdge| lay_out(rank, (0..edge.indices.len() * size).map(|_| GAP));
        let mut room = Vec::from_iter(incoming.iter().map(blank));
        let mut expected = room.clone();
        let parts = Parts::listed(room.iter_mut().map(|it| buffer(rank, it)).collect());
        for unpacking in Unpacking::all(&accepted, size) {
            unpacking.empty(&parcels[&(unpacking.source, nodes[rank])], &parts);
        }
        drop(parts);
        for edge in &accepted {
            let indices = &incoming[edge.part].indices;
            match edge.slots.is_empty() {
                true => assert!(indices.len() * size > longest),
                false => expected[edge.part] = lay_out(rank, values(edge.source, indices, size)),
            }
        }
        assert_eq!(room, expected);
    }
    (parcels.into_iter().map(|(key, it)| (key, it.len()))).collect()
}

/// The errors of all ranks, when the senders' edges are `sent` and the receivers' are `expected`.
fn refusals(sent: &[Edge], expected: &[Edge], ranks: usize) -> Vec<crate::Error> {
    let senders = Vec::from_iter((0..ranks).map(|rank| pattern(sent, rank, 8)));
    let nothing = Vec::from_iter((0..ranks).map(|_| Vec::new()));
    let offers = delivered(&senders, &nothing).into_iter().enumerate();
    let refusal = |(rank, offers)| pattern(expected, rank, 8).accept(rank, offers).err();
    offers.filter_map(refusal).collect()
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(7, 200))]

    #[test]
    fn every_value_arrives_and_is_in_its_parcel_once((nodes, edges) in cases(), size in select(&[1, 3, 4, 8, 16, 24][..])) {
        let mut distinct = BTreeMap::<_, BTreeSet<i64>>::new();
        for (source, destination, indices) in edges.iter().filter(|edge| !edge.2.is_empty()) {
            distinct.entry((*source, nodes[*destination])).or_default().extend(indices);
        }
        let lens = distinct.into_iter().map(|(key, indices)| (key, indices.len() * size));
        prop_assert_eq!(exchange(&nodes, &edges, size, usize::MAX), BTreeMap::from_iter(lens));
    }

    #[test]
    fn only_long_parts_stay_out_of_parcels((nodes, edges) in cases(), longest in 0..64usize) {
        exchange(&nodes, &edges, 8, longest);
    }

    #[test]
    fn any_disagreement_is_refused_by_one_rank((nodes, edges) in cases(), pick: usize, how in 0..4) {
        let busy = Vec::from_iter((0..edges.len()).filter(|&it| !edges[it].2.is_empty()));
        prop_assume!(!busy.is_empty());
        let (mut changed, edge) = (edges.clone(), busy[pick % busy.len()]);
        let position = pick / 64 % changed[edge].2.len();
        match how {
            0 => changed[edge].2[position] += 100,
            1 => drop(changed[edge].2.remove(position)),
            2 => changed[edge].2.push(0),
            _ => drop(changed.remove(edge)),
        }
        for errors in [refusals(&edges, &changed, nodes.len()), refusals(&changed, &edges, nodes.len())] {
            prop_assert_eq!(errors.len(), 1);
            prop_assert_eq!(errors[0].class(), Some(ErrorClass::NotSame));
        }
    }
}

#[test]
fn long_parts_share_a_parcel_only_if_that_saves_bytes() {
    let lens = |second: std::ops::Range<i64>| {
        let edges = [(0, 1, (0..100).collect()), (0, 2, second.collect())];
        Vec::from_iter(exchange(&[0, 1, 1], &edges, 8, 64).into_values())
    };
    assert_eq!(lens(50..150), [150 * 8]);
    assert_eq!(lens(90..190), []);
}

#[test]
fn a_refusal_names_the_ranks_the_place_and_both_indices() {
    let errors = refusals(&[(0, 1, vec![4, 5])], &[(0, 1, vec![4, 6])], 2);
    let start = "rank 0 sends index 5 as element 1 of its part for rank 1, which expects index 6";
    assert!(errors[0].to_string().starts_with(start), "{}", errors[0]);
}
