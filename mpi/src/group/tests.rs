//! Groups against a plain vector of processes.

use proptest::prelude::*;

use super::*;
use crate::ErrorClass;

fn process(world: u64, rank: u32) -> ProcessId {
    let world = WorldId(world);
    ProcessId { world, rank }
}

/// Distinct processes of two worlds, in progressions that cut across each other.
fn members() -> impl Strategy<Value = Vec<ProcessId>> {
    prop::collection::vec((0..2_u64, 0..24_i32, -3..4_i32, 1..6_i32), 0..16).prop_map(|runs| {
        let mut members = Vec::new();
        for (world, first, stride, len) in runs {
            for rank in (0..len).filter_map(|step| u32::try_from(first + step * stride).ok()) {
                if !members.contains(&process(world, rank)) {
                    members.push(process(world, rank));
                }
            }
        }
        members
    })
}

fn group(members: &[ProcessId]) -> Group {
    Group::from_processes(members.iter().copied())
}

fn listed(group: &Group) -> Vec<ProcessId> {
    group.iter().collect()
}

proptest! {
    #![proptest_config(crate::property_tests::seeded(7, 256))]

    #[test]
    fn ranks_and_processes_map_to_each_other(members in members()) {
        let group = group(&members);
        let by_rank: Vec<_> = (0..group.size()).map(|rank| group.process(rank)).collect();
        prop_assert_eq!(&by_rank, &members);
        for sought in (0..3).flat_map(|world| (0..40).map(move |rank| process(world, rank))) {
            prop_assert_eq!(group.rank_of(sought), members.iter().position(|&it| it == sought));
        }
    }

    #[test]
    fn set_operations_keep_the_standards_order(left in members(), right in members()) {
        let (shared, only_left): (Vec<_>, Vec<_>) = left.iter().partition(|it| right.contains(it));
        let mut all = left.clone();
        all.extend(right.iter().filter(|it| !left.contains(it)));
        let (left, right) = (group(&left), group(&right));
        prop_assert_eq!(listed(&left.union(&right)), all);
        prop_assert_eq!(listed(&left.intersection(&right)), shared);
        prop_assert_eq!(listed(&left.difference(&right)), only_left);
    }

    #[test]
    fn a_range_selects_its_ranks(members in members(), first in 0..4_usize, stride in 1..4_usize) {
        prop_assume!(first < members.len());
        let last = members.len() as i32 - 1;
        let range = [RankRange { first: first as i32, last, stride: stride as i32 }];
        let chosen: Vec<_> = members[first..].iter().copied().step_by(stride).collect();
        let others: Vec<_> = members.iter().copied().filter(|it| !chosen.contains(it)).collect();
        prop_assert_eq!(listed(&group(&members).include_ranges(&range)?), chosen);
        prop_assert_eq!(listed(&group(&members).exclude_ranges(&range)?), others);
    }

    #[test]
    fn comparison_tells_order_from_membership(mut members in members()) {
        prop_assume!(members.len() > 1);
        let original = group(&members);
        prop_assert_eq!(original.compare(&group(&members)), Similarity::Identical);
        members.rotate_left(1);
        prop_assert_eq!(original.compare(&group(&members)), Similarity::Similar);
        members[0] = process(9, 0);
        prop_assert_eq!(original.compare(&group(&members)), Similarity::Unequal);
    }
}

#[test]
fn a_world_is_one_run_however_it_is_made() {
    for size in [0, 1, 2, 1000] {
        let listed = Group::from_processes((0..size).map(|rank| process(1, rank)));
        assert_eq!(listed, Group::world(WorldId(1), size as usize));
        assert!(listed.0.runs.len() <= 1);
    }
}

#[test]
fn a_bad_range_is_refused_at_once() {
    let world = Group::world(WorldId(1), 4);
    for (first, last, stride, class) in [
        (0, 3, 0, ErrorClass::Arg),
        (3, 0, 1, ErrorClass::Arg),
        (0, i32::MAX, 1, ErrorClass::Rank),
        (i32::MIN, i32::MAX, i32::MAX, ErrorClass::Rank),
    ] {
        let range = RankRange {
            first,
            last,
            stride,
        };
        let refusal = world.include_ranges(&[range]).unwrap_err();
        assert_eq!(refusal.class(), Some(class));
    }
}
