//! The collectives among threads, each with its own mapping.

use super::fixture::{InPlace, Sleepy, pattern, reduced};
use super::*;
use crate::Segment;
use crate::sync::{AtomicU64, Ordering};

fn run(shape: Shape, body: impl Fn(&mut Board, usize) + Sync) {
    let segment = Segment::create(Board::segment_len(shape.ranks)).unwrap();
    std::thread::scope(|scope| {
        for (rank, waiter) in Sleepy::team(shape.ranks).enumerate() {
            let mapping = Segment::open(&segment.address()).unwrap();
            // SAFETY: the segment is new, and every rank runs the same body.
            let mut board = unsafe { Board::new(mapping, shape, rank, waiter) }.unwrap();
            let body = &body;
            scope.spawn(move || body(&mut board, rank));
        }
    });
}

/// Shapes with no tree, one level and two, and lengths on both sides of every threshold.
fn cases() -> impl Iterator<Item = (Shape, usize)> {
    let sizes = [
        (2, 280_008),
        (3, 280_008),
        (8, 70_008),
        (11, 140_016),
        (67, 5_016),
    ];
    sizes.into_iter().flat_map(|(ranks, longest)| {
        let lengths = [0, 24, 96, 120, 504, 528, 2_400, longest];
        lengths.map(|len| {
            let crowded = ranks == 3 || ranks == 11;
            (Shape { ranks, crowded }, len)
        })
    })
}

fn operand(seed: usize, len: usize) -> InPlace {
    InPlace {
        bytes: pattern(seed, len),
        element_len: 24,
        is_packed: seed % 3 != 1,
    }
}

fn reader(bytes: &[u8]) -> impl FnMut(usize, &mut [u8]) {
    |offset, into| into.copy_from_slice(&bytes[offset..][..into.len()])
}

fn writer(bytes: &mut [u8]) -> impl FnMut(usize, &[u8]) {
    |offset, from| bytes[offset..][..from.len()].copy_from_slice(from)
}

#[test]
fn nobody_leaves_a_barrier_before_all_have_entered() {
    for ranks in [2, 5, 9, 67] {
        let (entered, crowded) = (AtomicU64::new(0), true);
        run(Shape { ranks, crowded }, |board, _| {
            for round in 1..=40 {
                entered.fetch_add(1, Ordering::Relaxed);
                board.barrier().unwrap();
                assert!(entered.load(Ordering::Relaxed) >= round * ranks as u64);
            }
        });
    }
}

#[test]
fn a_root_that_runs_ahead_overwrites_nothing_unread() {
    for (shape, len) in cases() {
        let messages = [pattern(0, len), pattern(1, len), pattern(2, len)];
        run(shape, |board, rank| {
            for (turn, message) in messages.iter().cycle().take(40).enumerate() {
                let root = turn / 20;
                if rank == root {
                    board.broadcast(len, reader(message));
                } else {
                    let mut got = vec![0; len];
                    board
                        .receive_broadcast(root, len, writer(&mut got))
                        .unwrap();
                    assert!(got == *message, "{shape:?}, {len} bytes");
                }
            }
        });
    }
}

#[test]
fn reductions_keep_the_order_of_the_binomial_tree() {
    for (shape, len) in cases() {
        let expected = reduced(0..shape.ranks, len);
        run(shape, |board, rank| {
            let mut data = operand(rank, len);
            board.allreduce(len, &mut data).unwrap();
            assert!(data.bytes == expected, "{shape:?}, {len} bytes");
            for root in [0, shape.ranks - 1] {
                let mut data = operand(rank, len);
                board.reduce(root, len, &mut data).unwrap();
                assert!(rank != root || data.bytes == expected, "{shape:?}, {len}");
            }
        });
    }
}

#[test]
fn a_swap_meets_an_allreduce() {
    let (ranks, crowded) = (2, false);
    run(Shape { ranks, crowded }, |board, rank| {
        let mut data = operand(rank, 24);
        if rank == 0 {
            let fill = |post: &mut [u8]| data.read(0, post);
            board
                .swap(24, fill, |other| assert_eq!(other, pattern(1, 24)))
                .unwrap();
        } else {
            board.allreduce(24, &mut data).unwrap();
            assert_eq!(data.bytes, reduced(0..2, 24));
        }
    });
}

#[test]
fn allgather_and_alltoall_deliver_every_block() {
    for (shape, len) in cases() {
        let ranks = shape.ranks;
        let all = pattern(7, 2 * ranks + len);
        let block = |from: usize, to: usize| &all[(from * from + to) % (2 * ranks)..][..len];
        run(shape, |board, me| {
            let mut got = vec![block(me, 0).to_vec(); ranks];
            let write = |from: usize, offset, bytes: &[u8]| writer(&mut got[from])(offset, bytes);
            board.allgather(len, reader(block(me, 0)), write).unwrap();
            assert!((0..ranks).all(|from| got[from] == block(from, 0)));

            got[me] = block(me, me).to_vec();
            let read = |to, offset, into: &mut [u8]| reader(block(me, to))(offset, into);
            let write = |from: usize, offset, bytes: &[u8]| writer(&mut got[from])(offset, bytes);
            board.alltoall(len, read, write).unwrap();
            assert!((0..ranks).all(|from| got[from] == block(from, me)));
        });
    }
}

#[test]
fn different_lengths_fail_and_leave_the_board_usable() {
    for (ranks, odd_len) in [(2, 48), (5, 240_000), (20, 48), (20, 240_000)] {
        let crowded = false;
        run(Shape { ranks, crowded }, |board, rank| {
            let len = if rank == 1 { odd_len } else { 24 };
            let mut data = operand(rank, len);
            assert_eq!(board.allreduce(len, &mut data), Err(Mismatch));
            let untouched = |_, _, _: &[u8]| panic!("wrote to the buffer");
            assert_eq!(board.allgather(len, |_, _| (), untouched), Err(Mismatch));
            assert_eq!(board.alltoall(len, |_, _, _| (), untouched), Err(Mismatch));
            if rank == 1 {
                board.broadcast(len, reader(&data.bytes));
            } else {
                let outcome = board.receive_broadcast(1, len, writer(&mut data.bytes));
                assert_eq!(outcome, Err(Mismatch));
            }
            assert!(data.bytes == pattern(rank, len));

            let mut data = operand(rank, 24);
            board.allreduce(24, &mut data).unwrap();
            assert_eq!(data.bytes, reduced(0..ranks, 24));
        });
    }
}
