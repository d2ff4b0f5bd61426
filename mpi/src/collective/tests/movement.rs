use std::cell::Cell;

use super::super::Neighbours;
use super::super::exchange::{LONGEST_GATHERED_PART, LONGEST_SHUFFLED_PART};
use super::super::link::WINDOW;
use super::super::rooted::{LONGEST_RELAYED_PART, SEGMENT_LEN};
use super::world::group;
use super::*;
use crate::{ErrorClass, PROC_NULL};

/// Every size, with even and uneven parts that are empty, short, and longer than `threshold`.
fn cases(threshold: usize) -> impl Iterator<Item = (usize, usize, bool)> {
    let counts = move |size| [0, 3, threshold / 4].map(|count| (size, count));
    let both = |(size, count)| [(size, count, true), (size, count, false)];
    SIZES.flat_map(counts).flat_map(both)
}

#[test]
fn nobody_leaves_a_barrier_before_all_have_entered() {
    for size in SIZES {
        let entered = Cell::new(0);
        group(size, async |route, _| {
            for round in 1..4 {
                entered.set(entered.get() + 1);
                route.run(&mut Collective::Barrier).await.unwrap();
                assert!(entered.get() >= round * size);
            }
        });
    }
}

#[test]
fn a_broadcast_reaches_all_from_any_root() {
    let short = SIZES.flat_map(|size| (0..size).map(move |root| (size, root, root % 4)));
    let long = [3, 4, 7].map(|size| (size, size / 2, size * SEGMENT_LEN / 4 + 5));
    for (size, root, count) in short.chain(long) {
        let expected = words(root, 0, count);
        group(size, async |route, rank| {
            let mut data = Data::new(rank, &words(rank, 0, count));
            let recv = data.recv();
            let mut call = match rank == root {
                true => Collective::BcastRoot(recv.into_send()),
                false => Collective::Bcast { recv, root },
            };
            route.run(&mut call).await.unwrap();
            assert!(data.words() == expected, "{size} ranks, {count} words");
        });
    }
}

#[test]
fn gather_and_scatter_put_each_part_in_its_place() {
    for (size, count, even) in cases(LONGEST_RELAYED_PART) {
        let counts = Counts::new(size, count, even, 0);
        for root in [0, size / 3, size - 1] {
            group(size, async |route, rank| {
                gather_and_scatter_back(&route, rank, root, &counts, even).await;
            });
        }
    }
}

#[test]
fn allgather_gives_every_part_to_every_rank() {
    for (size, count, even) in cases(LONGEST_GATHERED_PART) {
        let counts = Counts::new(size, count, even, 1);
        let expected = counts.words(|rank| (rank, 0));
        group(size, async |route, rank| {
            let mut mine = Data::new(rank + 1, &words(rank, 0, counts.each[rank]));
            let mut all = Data::blank(rank, counts.total());
            let (send, recv) = (Some(mine.send()), all.recv_parts(&counts));
            route
                .run(&mut Collective::Allgather { send, recv })
                .await
                .unwrap();
            assert!(all.words() == expected, "{size} ranks, {count} words");
        });
    }
}

#[test]
fn alltoall_transposes_the_parts_also_in_place() {
    for (size, count, even) in cases(LONGEST_SHUFFLED_PART) {
        group(size, async |route, rank| {
            let counts = Counts::new(size, count, even, rank);
            let (sent, expected) = (
                counts.words(|to| (rank, to)),
                counts.words(|from| (from, rank)),
            );
            let (mut mine, mut got) = (Data::new(rank, &sent), Data::blank(rank + 1, sent.len()));
            let (send, recv) = (Some(mine.send_parts(&counts)), got.recv_parts(&counts));
            route
                .run(&mut Collective::Alltoall { send, recv })
                .await
                .unwrap();
            assert!(got.words() == expected, "{size} ranks, {count} words");

            let (send, recv) = (None, got.recv_parts(&counts));
            route
                .run(&mut Collective::Alltoall { send, recv })
                .await
                .unwrap();
            assert!(got.words() == sent, "{size} ranks, {count} words");
        });
    }
}

#[test]
fn short_parts_take_few_messages_and_long_ones_a_bounded_window() {
    let alltoall = |count| {
        let counts = Counts::new(64, count, true, 0);
        group(64, async |route, _| {
            let [mut mine, mut got] = [0; 2].map(|rank| Data::blank(rank, counts.total()));
            let (send, recv) = (Some(mine.send_parts(&counts)), got.recv_parts(&counts));
            route
                .run(&mut Collective::Alltoall { send, recv })
                .await
                .unwrap();
        })
    };
    assert_eq!(alltoall(1).messages, 64 * 6);
    assert_eq!(alltoall(LONGEST_SHUFFLED_PART).most_unmatched, WINDOW);
}

#[test]
fn a_part_comes_from_the_right_side_when_both_neighbours_are_one_rank() {
    for size in 1..5 {
        group(size, async |route, rank| {
            let (below, above) = ((rank + size - 1) % size, (rank + 1) % size);
            let ranks = vec![below as i32, above as i32, PROC_NULL, PROC_NULL];
            let neighbours = Neighbours {
                sources: ranks.clone(),
                destinations: ranks,
                is_cartesian: true,
            };
            let counts = Counts::new(4, 1, true, 0);
            let mut mine = Data::new(rank, &counts.words(|side| (rank, side)));
            let mut got = Data::blank(rank, 4);
            let (send, recv) = (mine.send_parts(&counts), got.recv_parts(&counts));
            route
                .run(&mut Collective::Neighbour {
                    send,
                    recv,
                    neighbours,
                })
                .await
                .unwrap();
            assert_eq!(
                got.words(),
                [words(below, 1, 1)[0], words(above, 0, 1)[0], GAP, GAP]
            );
        });
    }
}

#[test]
fn a_wrong_length_fails_all_who_depend_on_it_and_holds_nobody_up() {
    for wrong in [2, 4] {
        group(8, async |route, rank| {
            let mut data = Data::blank(rank, if rank == 4 { wrong } else { 3 });
            let mut call = match rank {
                0 => Collective::BcastRoot(data.send()),
                _ => Collective::Bcast {
                    recv: data.recv(),
                    root: 0,
                },
            };
            let class = route
                .run(&mut call)
                .await
                .err()
                .and_then(|error| error.class());
            // Ranks 5 to 7 get the data through rank 4.
            assert_eq!(
                class,
                (4..8).contains(&rank).then_some(ErrorClass::Truncate)
            );
        });
    }
}
