//! What holds for every list of hosts and every policy.

use std::collections::BTreeMap;

use muster_mapping::{Demand, Host, Hosts, JobMap, MapError, Placement, Spread};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Entries of a hostfile, as a host's number and its slots. Hosts may repeat.
fn entries() -> impl Strategy<Value = Vec<(u8, u32)>> {
    vec((0..6u8, 1..6u32), 1..8)
}

fn hosts(entries: &[(u8, u32)]) -> Hosts {
    let items: Vec<_> = entries.iter().map(|(n, s)| format!("n{n}:{s}")).collect();
    items.join(",").parse().unwrap()
}

fn placement() -> impl Strategy<Value = Placement> {
    let spread = || prop::sample::select(&[Spread::BySlot, Spread::ByNode, Spread::Span][..]);
    let parts = (spread(), option::of(spread()), 1..4u32, option::of(1..5u32));
    parts.prop_map(|(spread, rank_by, objects_per_node, per_node)| Placement {
        spread,
        rank_by,
        objects_per_node,
        per_node,
        forbid_oversubscription: false,
    })
}

fn place(hosts: &Hosts, sizes: &[u32], placement: Placement) -> Result<JobMap, MapError> {
    let demand = |&size| Demand {
        ranks: Some(size),
        hosts,
    };
    JobMap::place(&sizes.iter().map(demand).collect::<Vec<_>>(), placement)
}

fn slots(hosts: &Hosts, placement: Placement) -> BTreeMap<String, u32> {
    let slots = |host: Host| (host.name, placement.per_node.unwrap_or(host.slots));
    hosts.merged().into_iter().map(slots).collect()
}

fn loads(map: &JobMap) -> BTreeMap<String, u32> {
    let mut loads = BTreeMap::new();
    for place in &map.ranks {
        let name = &map.nodes[place.node as usize].name;
        *loads.entry(name.clone()).or_default() += 1;
    }
    loads
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_program_gets_consecutive_ranks_and_each_node_some(
        entries in entries(), sizes in vec(1..20u32, 1..4), placement in placement()
    ) {
        let map = place(&hosts(&entries), &sizes, placement).unwrap();
        let runs = map.ranks.chunk_by(|a, b| a.program == b.program);
        let runs: Vec<_> = runs.map(|run| (run[0].program, run.len() as u32)).collect();
        prop_assert_eq!(runs, (0..).zip(sizes).collect::<Vec<_>>());
        prop_assert_eq!(loads(&map).len(), map.nodes.len());
    }

    #[test]
    fn no_slot_gets_another_rank_until_all_have_as_many(
        entries in entries(), size in 1..80u32, placement in placement()
    ) {
        let hosts = hosts(&entries);
        let loads = loads(&place(&hosts, &[size], placement).unwrap());
        let slots = slots(&hosts, placement);
        let rounds = size / slots.values().sum::<u32>();
        for (name, slots) in slots {
            let load = loads.get(&name).copied().unwrap_or(0);
            prop_assert!((rounds * slots..=(rounds + 1) * slots).contains(&load));
        }
    }

    #[test]
    fn without_oversubscription_a_job_fits_exactly_if_there_are_slots(
        entries in entries(), sizes in vec(1..10u32, 1..4), placement in placement()
    ) {
        let hosts = hosts(&entries);
        let slots = slots(&hosts, placement);
        let strict = Placement { forbid_oversubscription: true, ..placement };
        let map = place(&hosts, &sizes, strict);
        prop_assert_eq!(map.is_ok(), sizes.iter().sum::<u32>() <= slots.values().sum());
        for (name, load) in map.iter().flat_map(loads) {
            prop_assert!(load <= slots[&name]);
        }
    }

    #[test]
    fn max_slots_is_never_passed_and_can_be_reached(
        limits in vec((1..4u32, 0..4u32), 1..5), sizes in vec(1..10u32, 1..3), placement in placement()
    ) {
        let line = |(n, (slots, more))| format!("n{n} slots={slots} max_slots={}\n", slots + more);
        let text: String = limits.iter().copied().enumerate().map(line).collect();
        let map = place(&Hosts::from_hostfile(&text).unwrap(), &sizes, placement);
        let room = limits.iter().map(|(slots, more)| slots + more).sum();
        prop_assert_eq!(map.is_ok(), sizes.iter().sum::<u32>() <= room);
        for map in map.iter() {
            let loads = loads(map);
            prop_assert!(map.nodes.iter().all(|host| Some(loads[&host.name]) <= host.max_slots));
        }
    }

    #[test]
    fn a_shared_list_is_dealt_as_copies_of_it_would_be(
        entries in entries(), most in 6..30u32, sizes in vec(option::of(1..9u32), 1..6), placement in placement()
    ) {
        let line = |(n, slots): &(u8, u32)| format!("n{n} slots={slots} max_slots={most}\n");
        let hosts = Hosts::from_hostfile(&entries.iter().map(line).collect::<String>()).unwrap();
        let copies = vec![hosts.clone(); sizes.len()];
        let shared = Vec::from_iter(sizes.iter().map(|&ranks| Demand { ranks, hosts: &hosts }));
        let apart = Vec::from_iter(sizes.iter().zip(&copies).map(|(&ranks, hosts)| Demand { ranks, hosts }));
        prop_assert_eq!(JobMap::place(&shared, placement), JobMap::place(&apart, placement));
    }

    #[test]
    fn numbering_moves_no_rank_to_another_node(
        entries in entries(), sizes in vec(1..20u32, 1..4), placement in placement()
    ) {
        let loads = |placement| loads(&place(&hosts(&entries), &sizes, placement).unwrap());
        prop_assert_eq!(loads(placement), loads(Placement { rank_by: None, ..placement }));
    }

    #[test]
    fn every_dialect_of_one_list_gives_the_same_map(
        entries in entries(), dialects in vec(0..4u8, 8), size in 1..40u32, placement in placement()
    ) {
        let line = |(&(n, slots), dialect): (&(u8, u32), u8)| match dialect {
            0 => format!("n{n}:{slots}\n"),
            1 => format!("\tn{n}  slots = {slots} # Open MPI\r\n\n"),
            2 => format!("/* a range */ n[{n}-{n}] cpu={slots}\n"),
            _ => format!("n{n}\n").repeat(slots as usize),
        };
        let file = Hosts::from_hostfile(&entries.iter().zip(dialects).map(line).collect::<String>());
        let [from_file, from_list] = [file.unwrap(), hosts(&entries)].map(|hosts| {
            let map = place(&hosts, &[size], placement).unwrap();
            let name = |node: u32| map.nodes[node as usize].name.clone();
            map.ranks.iter().map(|place| name(place.node)).collect::<Vec<_>>()
        });
        prop_assert_eq!(from_file, from_list);
    }

    #[test]
    fn no_text_panics_or_gives_a_name_that_a_shell_would_read(
        pieces in vec(prop::sample::select(&[
            "n", "1", "09", "-", "[", "]", "[1-3]", ",", ":", "::1", "%", "@", " ", "\n", "é", "$", "=",
            "slots=", "/*", "*/", "#",
        ][..]), 0..7)
    ) {
        let text = pieces.concat();
        let read = [text.parse().ok(), Hosts::from_hostfile(&text).ok()];
        for host in read.iter().flatten().flat_map(Hosts::iter) {
            prop_assert!(!host.name.is_empty() && !host.name.starts_with('-'));
            prop_assert!(host.name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:%".contains(c)));
        }
    }
}
