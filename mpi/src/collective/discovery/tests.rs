//! The ways of letters, on random patterns and placements, with no process.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use super::super::node_aware::Steps;
use super::super::nodes::Nodes;
use super::router::LONGEST_RELAYED_LETTER;
use super::*;

/// A source, a destination and the data.
type Part = (usize, usize, Vec<u8>);

/// The node of each rank, and parts that may be empty, repeated, or for their own sender.
fn cases() -> impl Strategy<Value = (Vec<u8>, Vec<Part>)> {
    vec(0..5u8, 1..14).prop_flat_map(|labels| {
        let part = (0..labels.len(), 0..labels.len(), vec(any::<u8>(), 0..6));
        (Just(labels), vec(part, 0..60))
    })
}

/// Checks that every rank gets its parts in order, and gives the messages that crossed.
fn deliver(labels: &[u8], parts: &[Part], mode: impl Fn(usize) -> Mode) -> Vec<(usize, usize)> {
    let nodes = Nodes::new(labels.iter());
    let mut held = Vec::from_iter(labels.iter().map(|_| Vec::new()));
    for (ordinal, (source, destination, data)) in parts.iter().enumerate() {
        let data = SendBuffer::from_bytes(data);
        held[*source].push(Letter::new(*source, *destination, ordinal, data));
    }
    let mut crossings = Vec::new();
    for leg in [Leg::Gather, Leg::Cross, Leg::Scatter] {
        let mut bundles = Vec::new();
        for (rank, letters) in held.iter_mut().enumerate() {
            let router = Router::new(&nodes, rank, mode(rank));
            for (to, bundle) in letter::bundle_up(letters, rank, |it| router.hop(leg, it)).unwrap()
            {
                assert_eq!(labels[rank] != labels[to], matches!(leg, Leg::Cross));
                crossings.extend(matches!(leg, Leg::Cross).then_some((rank, to)));
                bundles.push((to, bundle));
            }
        }
        for (to, bundle) in bundles {
            letter::open(bundle, &mut held[to]).unwrap();
        }
    }
    for (rank, letters) in held.iter_mut().enumerate() {
        letters.sort_unstable_by_key(Letter::order);
        let found = letters
            .iter()
            .map(|it| (it.source(), rank, it.data().to_vec().unwrap()));
        let mut expected = Vec::from_iter(parts.iter().filter(|part| part.1 == rank).cloned());
        expected.sort_by_key(|part| part.0);
        assert_eq!(Vec::from_iter(found), expected);
    }
    crossings
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(7, 200))]

    #[test]
    fn each_mode_sends_one_message_for_each_of_its_pairs((labels, parts) in cases()) {
        for mode in Mode::ALL {
            let pair = |&(from, to, _): &Part| match mode {
                Mode::Off => (from, to),
                Mode::Forced(Steps::Two) => (from, labels[to].into()),
                Mode::Forced(Steps::Three) | Mode::Auto => (labels[from].into(), labels[to].into()),
            };
            let crossing = parts.iter().filter(|part| labels[part.0] != labels[part.1]);
            let pairs = BTreeSet::from_iter(crossing.map(pair));
            prop_assert_eq!(deliver(&labels, &parts, |_| mode).len(), pairs.len());
        }
    }

    #[test]
    fn ranks_need_not_agree_on_a_mode((labels, parts) in cases(), modes in vec(0..4usize, 14)) {
        deliver(&labels, &parts, |rank| Mode::ALL[modes[rank]]);
    }
}

#[test]
fn auto_sends_a_long_part_directly_and_keeps_it_in_order() {
    let long = vec![1; LONGEST_RELAYED_LETTER + 1];
    let parts = [(0, 2, vec![0]), (0, 2, long), (0, 2, vec![2])];
    assert_eq!(
        deliver(&[0, 0, 1, 1], &parts, |_| Mode::Auto),
        [(0, 2), (1, 3)]
    );
}
