use super::super::reduce::{SHORTEST_SLICE, slices_of};
use super::world::groups;
use super::*;

const SIDES: [[usize; 2]; 5] = [[1, 1], [1, 4], [5, 2], [3, 6], [2, 40]];

#[test]
fn a_root_deals_only_with_the_other_group() {
    for sizes in SIDES {
        let (root, even) = (sizes[0] - 1, false);
        let counts = Counts::new(sizes[1], 2, even, 1);
        groups(sizes, async |route, side, rank| {
            let run = async |mut call: Collective<'_>| route.run(&mut call).await.unwrap();
            if side == 1 {
                let (mut shared, mut mine) =
                    (Data::blank(rank, 3), Data::blank(rank, counts.each[rank]));
                run(Collective::Bcast {
                    recv: shared.recv(),
                    root,
                })
                .await;
                assert_eq!(shared.words(), words(root, 0, 3));
                run(Collective::Scatter {
                    recv: mine.recv(),
                    root,
                    even,
                })
                .await;
                assert_eq!(mine.words(), words(root, rank, counts.each[rank]));
                run(Collective::Gather {
                    send: mine.send(),
                    root,
                    even,
                })
                .await;
                let mut operand = Data::new(rank, &words(rank, 0, 3));
                run(Collective::Reduce {
                    reducer: mixing(&operand.send()),
                    send: operand.send(),
                    root,
                })
                .await;
            } else if rank == root {
                let mut shared = Data::new(rank, &words(root, 0, 3));
                let mut dealt = Data::new(rank, &counts.words(|to| (root, to)));
                let mut back = Data::blank(rank, counts.total());
                run(Collective::BcastRoot(shared.send())).await;
                run(Collective::ScatterRoot {
                    send: dealt.send_parts(&counts),
                    recv: None,
                })
                .await;
                run(Collective::GatherRoot {
                    send: None,
                    recv: back.recv_parts(&counts),
                })
                .await;
                assert_eq!(back.words(), dealt.words());
                run(Collective::ReduceRoot(operands(&mut shared, None))).await;
                assert_eq!(shared.words(), reduced(0..sizes[1], 3));
            } else {
                run(Collective::Idle).await;
            }
        });
    }
}

#[test]
fn each_group_gets_the_parts_of_the_other() {
    for sizes in SIDES {
        groups(sizes, async |route, side, rank| {
            let run = async |mut call: Collective<'_>| route.run(&mut call).await.unwrap();
            let counts = Counts::new(sizes[1 - side], 2, true, 0);
            let mut mine = Data::new(rank, &counts.words(|to| (rank, to + side)));
            let mut got = Data::blank(rank, counts.total());
            let (send, recv) = (Some(mine.send_parts(&counts)), got.recv_parts(&counts));
            run(Collective::Alltoall { send, recv }).await;
            assert_eq!(got.words(), counts.words(|from| (from, rank + 1 - side)));

            run(Collective::Barrier).await;
            let mut mine = Data::new(rank, &words(rank, side, 2));
            run(Collective::Allgather {
                send: Some(mine.send()),
                recv: got.recv_parts(&counts),
            })
            .await;
            assert_eq!(got.words(), counts.words(|from| (from, 1 - side)));
        });
    }
}

#[test]
fn each_group_gets_the_reduction_of_the_other() {
    for (sizes, count) in SIDES
        .into_iter()
        .flat_map(|sizes| [(sizes, 120), (sizes, 30 * SHORTEST_SLICE / 32)])
    {
        let expected = [1, 0].map(|other| reduced(0..sizes[other], count));
        groups(sizes, async |route, side, rank| {
            let run = async |mut call: Collective<'_>| route.run(&mut call).await.unwrap();
            let (mut mine, mut got) = (
                Data::new(rank, &words(rank, 0, count)),
                Data::blank(rank, count),
            );
            run(Collective::Allreduce(operands(&mut mine, Some(&mut got)))).await;
            assert!(got.words() == expected[side]);

            let counts = vec![count / sizes[side]; sizes[side]];
            let (mut got, slice) = (
                Data::blank(rank, counts[rank]),
                slices_of(&counts).remove(rank),
            );
            run(Collective::ReduceScatter(
                operands(&mut mine, Some(&mut got)),
                counts,
            ))
            .await;
            assert!(got.words() == expected[side][slice]);
        });
    }
}
