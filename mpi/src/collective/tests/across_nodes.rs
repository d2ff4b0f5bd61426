//! The collectives in two levels, for every way to put a few ranks on nodes, and some larger ones.

use std::cell::Cell;

use super::super::hierarchy::LONGEST_BUNDLED_PART;
use super::super::reduce::{SHORTEST_SLICE, slices_of};
use super::world::{Traffic, on_nodes};
use super::*;
use crate::ErrorClass;

/// The node of each rank.
fn large_placements() -> [Vec<u32>; 6] {
    [
        vec![0, 0, 0, 1, 1, 1],
        vec![7, 7, 7, 7, 7, 7, 3, 5, 5],
        vec![2, 0, 1, 2, 0, 1, 2, 0],
        (0..12).map(|rank| rank / 2).collect(),
        (0..15).map(|rank| rank % 5).collect(),
        vec![4, 1, 1, 0, 4, 2, 3, 3, 1, 5, 1, 1, 1],
    ]
}

/// With a count of words: `short` everywhere, and nothing or `long` on the large placements.
fn cases(short: usize, long: usize) -> Vec<(Vec<u32>, usize)> {
    let mut small = vec![vec![0]];
    let mut cases = Vec::new();
    for _ in 1..5 {
        let longer = |nodes: &Vec<u32>| {
            let choices = 0..=nodes.iter().max().unwrap() + 1;
            Vec::from_iter(choices.map(|node| [&nodes[..], &[node]].concat()))
        };
        small = small.iter().flat_map(longer).collect();
        cases.extend(small.iter().map(|nodes| (nodes.clone(), short)));
    }
    assert_eq!(cases.len(), 2 + 5 + 15 + 52);
    for nodes in large_placements() {
        cases.extend([0, short, long].map(|count| (nodes.clone(), count)));
    }
    cases
}

/// All of them, unless the data is long.
fn roots(nodes: &[u32], count: usize) -> impl Iterator<Item = usize> {
    (0..nodes.len()).step_by(if count > 9 { 5 } else { 1 })
}

/// The ranks of each node, the nodes in the order of their lowest ranks.
fn members(nodes: &[u32]) -> Vec<Vec<usize>> {
    let fellows = |node| Vec::from_iter((0..nodes.len()).filter(|&rank| nodes[rank] == node));
    let mut members: Vec<_> = nodes.iter().copied().map(fellows).collect();
    members.sort();
    members.dedup();
    members
}

#[track_caller]
fn assert_only_roots_crossed(nodes: &[u32], traffic: &Traffic) {
    let is_root = |rank: usize| !nodes[..rank].contains(&nodes[rank]);
    for &(from, to) in &traffic.pairs {
        let is_allowed = nodes[from] == nodes[to] || is_root(from) && is_root(to);
        assert!(is_allowed, "{from} sent to {to} on {nodes:?}");
    }
}

#[test]
fn nobody_leaves_a_barrier_before_all_have_entered() {
    for (nodes, _) in cases(0, 0) {
        for late in 0..nodes.len() {
            let has_entered = Cell::new(false);
            let traffic = on_nodes(&nodes, async |route, rank| {
                if rank == late {
                    route.local.0.wait_until_others_are_stuck().await;
                    has_entered.set(true);
                }
                run(&route, Collective::Barrier).await;
                assert!(has_entered.get(), "{rank} left before {late} on {nodes:?}");
            });
            assert_only_roots_crossed(&nodes, &traffic);
        }
    }
}

#[test]
fn a_broadcast_from_any_root_enters_each_node_once() {
    for (nodes, count) in cases(3, 1000) {
        for root in roots(&nodes, count) {
            let traffic = on_nodes(&nodes, async |route, rank| {
                let mut data = Data::new(rank, &words(rank, 0, count));
                run(&route, Collective::bcast(data.recv(), rank, root)).await;
                assert!(data.words() == words(root, 0, count), "{nodes:?}, {root}");
            });
            assert_only_roots_crossed(&nodes, &traffic);
            assert_eq!(traffic.messages, nodes.len() - 1);
        }
    }
}

#[test]
fn short_parts_are_gathered_and_scattered_through_the_roots() {
    for (nodes, count) in cases(3, LONGEST_BUNDLED_PART / 8 + 1) {
        for (root, even) in roots(&nodes, count).flat_map(|root| [(root, true), (root, false)]) {
            let counts = Counts::new(nodes.len(), count, even, 0);
            let traffic = on_nodes(&nodes, async |route, rank| {
                gather_and_scatter_back(&route, rank, root, &counts, even).await;
            });
            if even && count * 8 <= LONGEST_BUNDLED_PART {
                assert_only_roots_crossed(&nodes, &traffic);
            } else {
                let is_direct = |&(from, to): &(usize, usize)| from == root || to == root;
                assert!(traffic.pairs.iter().all(is_direct));
            }
        }
    }
}

#[test]
fn allgather_puts_the_parts_in_the_order_of_the_ranks() {
    for (nodes, count) in cases(3, 600) {
        for even in [true, false] {
            let counts = Counts::new(nodes.len(), count, even, 1);
            let expected = counts.words(|rank| (rank, 0));
            let traffic = on_nodes(&nodes, async |route, rank| {
                let mut mine = Data::new(rank + 1, &words(rank, 0, counts.each[rank]));
                let mut all = Data::blank(rank, counts.total());
                let (send, recv) = (Some(mine.send()), all.recv_parts(&counts));
                run(&route, Collective::Allgather { send, recv }).await;
                assert!(all.words() == expected, "{nodes:?}, {count} words");
            });
            assert_only_roots_crossed(&nodes, &traffic);
        }
    }
}

/// The definition of the order across nodes, and whether it goes by nodes.
fn reduced_on(nodes: &[u32], count: usize, commutes: bool) -> (Vec<u64>, bool) {
    let members = members(nodes);
    if !commutes && !members.concat().is_sorted() {
        return (reduced(0..nodes.len(), count), false);
    }
    let node = |ranks: &Vec<usize>| {
        let operands = ranks.iter().map(|&rank| words(rank, 0, count));
        binomial(&operands.collect::<Vec<_>>())
    };
    (binomial(&Vec::from_iter(members.iter().map(node))), true)
}

#[test]
fn reductions_go_by_nodes_unless_that_would_reorder_what_does_not_commute() {
    for (nodes, count) in cases(5, 6 * SHORTEST_SLICE / 8 + 3) {
        for commutes in [true, false] {
            let (expected, by_nodes) = reduced_on(&nodes, count, commutes);
            // The first rank gets nothing, and the last what is left.
            let mut counts = vec![count / nodes.len(); nodes.len()];
            counts[0] = 0;
            counts[nodes.len() - 1] += count - counts.iter().sum::<usize>();
            let traffic = on_nodes(&nodes, async |route, rank| {
                let mine = || Data::new(rank, &words(rank, 0, count));
                let reducer = mixing_as(commutes, &mine().send());
                let reducer = move |data: &mut Data| reducer.another(&data.send()).unwrap();

                let mut data = mine();
                let (reducer_in_place, recv) = (reducer(&mut data), data.recv());
                let operands = Operands::in_place(recv, reducer_in_place);
                run(&route, Collective::Allreduce(operands)).await;
                assert!(data.words() == expected, "{nodes:?}, {count} words");

                for root in roots(&nodes, count) {
                    let (mut data, mut got) = (mine(), Data::blank(rank, count));
                    let (reducer, recv) = (reducer(&mut data), (rank == root).then(|| got.recv()));
                    run(&route, Collective::reduce(data.send(), recv, reducer, root)).await;
                    assert!(rank != root || got.words() == expected, "{nodes:?}, {root}");
                }

                let (mut data, mut got) = (mine(), Data::blank(rank, counts[rank]));
                let operands = Operands {
                    reducer: reducer(&mut data),
                    send: data.send(),
                    recv: got.recv(),
                };
                run(&route, Collective::ReduceScatter(operands, counts.clone())).await;
                assert!(got.words() == expected[slices_of(&counts).remove(rank)]);
            });
            if by_nodes {
                assert_only_roots_crossed(&nodes, &traffic);
            }
        }
    }
}

#[test]
fn nobody_gets_a_result_if_a_rank_or_a_whole_node_gives_too_little() {
    let nodes = [0, 0, 0, 1, 1, 2, 2];
    for short in [1..2, 3..4, 6..7, 3..5] {
        on_nodes(&nodes, async |route, rank| {
            let count = 5 - usize::from(short.contains(&rank));
            let (mut data, mut all) = (Data::blank(rank, count), Data::blank(rank, 7 * count));
            let call = &mut Collective::Allreduce(operands(&mut data, None));
            let class = route.run(call).await.unwrap_err().class();
            assert_eq!(class, Some(ErrorClass::Truncate));
            let (send, recv) = (None, Parts::split(all.recv(), 7));
            let outcome = route.run(&mut Collective::Allgather { send, recv }).await;
            assert_eq!(outcome.unwrap_err().class(), Some(ErrorClass::Truncate));
        });
    }
}
