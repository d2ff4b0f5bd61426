//! Node-aware exchanges against the direct one, over random graphs and placements.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;

use super::super::node_aware::{Mode, Steps};
use super::super::team::Form;
use super::graph::{Arrow, Case, FORMS, Kind};
use crate::{ErrorClass, PROC_NULL};

const THREE_STEPS: Mode = Mode::Forced(Steps::Three);
/// So many words go directly within a node, and under `auto`.
const LONG: usize = 2100;

fn count() -> impl Strategy<Value = usize> {
    prop_oneof![4 => Just(0), 15 => 1..9_usize, 1 => Just(LONG)]
}

fn graphs() -> impl Strategy<Value = Case> {
    vec(0..4_u32, 2..11).prop_flat_map(|nodes| {
        let end = || prop_oneof![1 => Just(PROC_NULL), 12 => 0..nodes.len() as i32];
        let arrow =
            (end(), end(), count(), 0..2_isize).prop_map(|(from, to, count, slack)| Arrow {
                from,
                to,
                count,
                slack,
            });
        vec(arrow, 0..60).prop_map(move |arrows| Case {
            nodes: nodes.clone(),
            kind: Kind::Neighbours,
            arrows,
        })
    })
}

fn all_to_all(nodes: Vec<u32>, kind: Kind, count: impl Fn(usize, usize) -> usize) -> Case {
    let size = nodes.len();
    let arrow = |index: usize| Arrow {
        from: (index / size) as i32,
        to: (index % size) as i32,
        count: count(index / size, index % size),
        slack: 0,
    };
    let arrows = (0..size * size).map(arrow).collect();
    Case {
        nodes,
        kind,
        arrows,
    }
}

fn alltoalls() -> impl Strategy<Value = Case> {
    let choices = (vec(0..4_u32, 2..11), any::<[bool; 2]>(), vec(count(), 100));
    choices.prop_map(|(nodes, [even, in_place], counts)| {
        let count = |from: usize, to: usize| match (even, in_place) {
            (true, _) => counts[0],
            (_, true) => counts[10 * from.min(to) + from.max(to)],
            _ => counts[10 * from + to],
        };
        all_to_all(nodes, Kind::Alltoall { even, in_place }, count)
    })
}

fn most_alike<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> usize {
    let mut counts = HashMap::new();
    keys.for_each(|key| *counts.entry(key).or_insert(0) += 1);
    counts.into_values().max().unwrap_or(0)
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(7, 64))]

    #[test]
    fn every_mode_gives_what_the_direct_exchange_does(case in prop_oneof![graphs(), alltoalls()]) {
        for mode in Mode::ALL {
            case.repeat(mode, Form::Persistent, &[1; 3], true);
            case.repeat(mode, Form::Blocking, &[1, 2, 0, 1], true);
        }
    }

    #[test]
    fn one_message_crosses_for_each_pair(case in prop_oneof![graphs(), alltoalls()]) {
        for form in FORMS {
            let three = case.crossings(THREE_STEPS, form);
            prop_assert!(most_alike(three.iter().map(|(_, nodes)| nodes)) <= 1);
            let two = case.crossings(Mode::Forced(Steps::Two), form);
            prop_assert!(most_alike(two.iter().map(|(rank, [_, node])| (rank, node))) <= 1);
        }
    }
}

const VARIED: Kind = Kind::Alltoall {
    even: false,
    in_place: false,
};

#[test]
fn pairs_of_nodes_are_dealt_by_volume() {
    // Node 0 has two ranks, much to say to node 2, and little to the three others.
    let count = |from, to| if (from, to) == (0, 3) { 8000 } else { 1 };
    let case = all_to_all(vec![0, 0, 1, 2, 3, 4], VARIED, count);
    for form in FORMS {
        let mut sent = case.crossings(THREE_STEPS, form);
        sent.retain(|(_, [from, _])| *from == 0);
        sent.sort();
        assert_eq!(sent, [(0, [0, 2]), (1, [0, 1]), (1, [0, 3]), (1, [0, 4])]);
    }
}

#[test]
fn the_only_ranks_with_data_for_each_other_carry_it_themselves() {
    let mut case = all_to_all(vec![0, 0, 0, 1, 1, 1], Kind::Neighbours, |_, _| 1);
    case.arrows.retain(|it| it.from.abs_diff(it.to) == 1);
    for form in FORMS {
        for steps in [Steps::Two, Steps::Three] {
            let mut sent = case.crossings(Mode::Forced(steps), form);
            sent.sort();
            assert_eq!(sent, [(2, [0, 1]), (3, [1, 0])]);
        }
    }
}

#[test]
fn auto_bundles_short_parts_and_not_long_ones() {
    let nodes = Vec::from_iter((0..12).map(|rank| rank % 3));
    for (count, messages) in [(2, 3 * 2), (LONG, 12 * 8)] {
        let case = all_to_all(nodes.clone(), VARIED, |_, _| count);
        for form in FORMS {
            assert_eq!(case.crossings(Mode::Auto, form).len(), messages);
        }
    }
}

#[test]
fn auto_chooses_for_each_even_alltoall_by_its_length() {
    let (even, in_place) = (true, false);
    let case = all_to_all(
        vec![0, 0, 0, 0, 1, 1, 1, 1],
        Kind::Alltoall { even, in_place },
        |_, _| 1,
    );
    // With one other node and a CPU for each rank, two steps are the quickest for short parts.
    for earlier in [&[1][..], &[0, 1, LONG], &[LONG, 1, 0]] {
        for (scale, messages) in [(0, 0), (1, 8), (LONG, 8 * 4)] {
            let sent = case.crossings_after(earlier, scale, Mode::Auto, Form::Blocking);
            assert_eq!(sent.len(), messages, "{scale} after {earlier:?}");
        }
    }
}

#[test]
fn auto_follows_lengths_that_change() {
    let case = all_to_all(
        Vec::from_iter((0..12).map(|rank| rank % 3)),
        VARIED,
        |_, _| 1,
    );
    for (first, later, messages) in [(0, 1, 3 * 2), (1, 0, 0)] {
        let earlier = [[first].as_slice(), &[later; 8]].concat();
        let sent = case.crossings_after(&earlier, later, Mode::Auto, Form::Blocking);
        assert_eq!(sent.len(), messages);
    }
}

#[test]
fn parts_that_outgrow_their_parcel_go_directly() {
    let count = |from, to| if from + to == 2 { 300 } else { 0 };
    for in_place in [false, true] {
        let even = false;
        let case = all_to_all(vec![0, 0, 1], Kind::Alltoall { even, in_place }, count);
        case.repeat(THREE_STEPS, Form::Blocking, &[1, 3000, 1], true);
        let sent = case.crossings_after(&[1], 3000, THREE_STEPS, Form::Blocking);
        assert_eq!(sent.len(), 2 + 2);
    }
}

#[test]
fn a_short_first_call_leaves_room_for_long_ones() {
    // Each parcel grows to 2 MiB, which is more than its spare room.
    let scale = (1 << 20) / size_of::<u64>();
    for even in [false, true] {
        let in_place = false;
        let kind = Kind::Alltoall { even, in_place };
        let case = all_to_all(vec![0, 0, 1, 2], kind, |_, _| 1);
        let sent = case.crossings_after(&[1], scale, THREE_STEPS, Form::Blocking);
        assert_eq!(sent.len(), 3 * 2);
    }
}

#[test]
fn auto_sends_varied_parts_in_place_directly() {
    let nodes = Vec::from_iter((0..12).map(|rank| rank % 3));
    let (even, in_place) = (false, true);
    let case = all_to_all(nodes, Kind::Alltoall { even, in_place }, |_, _| 2);
    for form in FORMS {
        assert_eq!(case.crossings(Mode::Auto, form).len(), 12 * 8);
        assert_eq!(case.crossings(THREE_STEPS, form).len(), 3 * 2);
    }
}

#[test]
fn a_part_that_does_not_fit_fails_its_receiver_alone() {
    for (mode, count) in Mode::ALL.into_iter().flat_map(|it| [(it, 3), (it, LONG)]) {
        for from in [0, 3] {
            let mut case = all_to_all(vec![0, 0, 1, 1, 1], Kind::Neighbours, |_, _| count);
            case.arrows[5 * from + 2].slack = -1;
            case.assert_fails(|_| mode, |rank| (rank == 2).then_some(ErrorClass::Truncate));
        }
    }
}

#[test]
fn modes_that_differ_fail_every_rank() {
    let case = all_to_all(vec![0, 0, 1, 1], VARIED, |_, _| 1);
    for odd in [Mode::Auto, Mode::Off, Mode::Forced(Steps::Two)] {
        let mode = |rank| if rank == 3 { odd } else { THREE_STEPS };
        case.assert_fails(mode, |_| Some(ErrorClass::InfoValue));
    }
}
