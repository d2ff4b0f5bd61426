use super::super::reduce::{PASS_LEN, SHORTEST_SLICE, slices_of};
use super::world::group;
use super::*;

/// Every size with counts that are reduced whole and in slices, and one that takes several passes.
fn cases() -> impl Iterator<Item = (usize, usize)> {
    let counts = |size| [0, 5, size * SHORTEST_SLICE / 8 + 3].map(|count| (size, count));
    SIZES.flat_map(counts).chain([(3, PASS_LEN / 8 + 4)])
}

#[test]
fn allreduce_has_the_same_order_at_every_size_and_length() {
    for (size, count) in cases() {
        let expected = reduced(0..size, count);
        group(size, async |route, rank| {
            let mut data = Data::new(rank, &words(rank, 0, count));
            route
                .run(&mut Collective::Allreduce(operands(&mut data, None)))
                .await
                .unwrap();
            assert!(data.words() == expected, "{size} ranks, {count} words");
        });
    }
}

#[test]
fn reduce_has_that_order_at_every_root() {
    for (size, count) in cases() {
        let expected = reduced(0..size, count);
        for root in if count > 5 {
            size / 2..size / 2 + 1
        } else {
            0..size
        } {
            group(size, async |route, rank| {
                let mut data = Data::new(rank, &words(rank, 0, count));
                let mut call = match rank == root {
                    true => Collective::ReduceRoot(operands(&mut data, None)),
                    false => Collective::Reduce {
                        reducer: mixing(&data.send()),
                        send: data.send(),
                        root,
                    },
                };
                route.run(&mut call).await.unwrap();
                drop(call);
                assert!(
                    rank != root || data.words() == expected,
                    "{size} ranks, root {root}"
                );
            });
        }
    }
}

#[test]
fn reduce_scatter_gives_each_rank_its_slice_in_that_order() {
    for (size, count) in cases() {
        let counts = Counts::new(size, count.div_ceil(size), false, 2);
        let (expected, slices) = (reduced(0..size, counts.total()), slices_of(&counts.each));
        group(size, async |route, rank| {
            let mut mine = Data::new(rank, &words(rank, 0, counts.total()));
            let mut got = Data::blank(rank, counts.each[rank]);
            let data = operands(&mut mine, Some(&mut got));
            route
                .run(&mut Collective::ReduceScatter(data, counts.each.clone()))
                .await
                .unwrap();
            assert!(
                got.words() == expected[slices[rank].clone()],
                "{size} ranks, {count} words"
            );
        });
    }
}

#[test]
fn a_scan_equals_the_reduction_of_its_prefix() {
    for size in SIZES {
        group(size, async |route, rank| {
            let mut data = Data::new(rank, &words(rank, 0, 5));
            let mut before = Data::blank(rank, 5);
            let mut call = Collective::Exscan(operands(&mut data, Some(&mut before)));
            route.run(&mut call).await.unwrap();
            drop(call);
            let expected = if rank == 0 {
                vec![GAP; 5]
            } else {
                reduced(0..rank, 5)
            };
            assert_eq!(before.words(), expected);

            route
                .run(&mut Collective::Scan(operands(&mut data, None)))
                .await
                .unwrap();
            assert_eq!(data.words(), reduced(0..rank + 1, 5));
        });
    }
}

#[test]
fn nobody_gets_a_result_if_one_operand_is_short() {
    for (size, count) in [(4, 5), (7, 5), (5, SHORTEST_SLICE)] {
        group(size, async |route, rank| {
            let mut data = Data::blank(rank, count - usize::from(rank == 2));
            let outcome = route
                .run(&mut Collective::Allreduce(operands(&mut data, None)))
                .await;
            assert_eq!(
                outcome.unwrap_err().class(),
                Some(crate::ErrorClass::Truncate)
            );
        });
    }
}
