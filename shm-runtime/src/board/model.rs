//! The protocol under loom, which reports a post that is read while it is written, and a rank that
//! sleeps for ever. Seats hold two posts here and nodes have two children, so that few rounds and
//! ranks reach every path.

use super::fixture::{InPlace, Sleepy, pattern, reduced};
use super::layout::{BRIEF_LEN, NOTE_LEN, Table};
use super::*;

fn check(ranks: usize, preemptions: usize, body: fn(&mut Board, usize)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let crowded = false;
        let run = |table: Table| {
            let mut ranks = Sleepy::team(ranks).enumerate().map(|(rank, waiter)| {
                let mut board = Board::at(table.clone(), Shape { ranks, crowded }, rank, waiter);
                move || body(&mut board, rank)
            });
            let mut first = ranks.next().unwrap();
            let others: Vec<_> = ranks.map(loom::thread::spawn).collect();
            first();
            others.into_iter().for_each(|other| other.join().unwrap());
        };
        // SAFETY: `run` joins the threads that hold copies of the table.
        unsafe { Table::modelled(ranks, run) };
    });
}

fn operand(rank: usize, turn: usize, len: usize) -> InPlace {
    InPlace {
        bytes: pattern(turn + rank, len),
        element_len: 1,
        is_packed: rank == 0,
    }
}

fn allreduce(board: &mut Board, rank: usize, turn: usize, len: usize) {
    let mut data = operand(rank, turn, len);
    board.allreduce(len, &mut data).unwrap();
    assert_eq!(data.bytes, reduced(turn..turn + board.shape.ranks, len));
}

#[test]
fn loom_two_ranks_reuse_their_notes_without_a_barrier() {
    check(2, 2, |board, rank| {
        (0..3).for_each(|turn| allreduce(board, rank, turn, 8));
    });
}

fn broadcast(board: &mut Board, rank: usize, roots: &[usize], len: usize) {
    for (turn, &root) in roots.iter().enumerate() {
        let sent = pattern(turn, len);
        if rank == root {
            board.broadcast(len, |_, post| post.copy_from_slice(&sent));
        } else {
            let check = |_, got: &[u8]| assert_eq!(got, sent);
            board.receive_broadcast(root, len, check).unwrap();
        }
    }
}

#[test]
fn loom_a_root_waits_for_its_slowest_reader() {
    check(2, 2, |board, rank| {
        broadcast(board, rank, &[0; 3], NOTE_LEN + 1)
    });
    // The first post takes the root's one shuttle.
    check(2, 2, |board, rank| {
        broadcast(board, rank, &[0; 4], BRIEF_LEN + 1)
    });
}

#[test]
fn loom_a_shuttle_is_written_by_the_rank_that_read_it_last() {
    check(2, 2, |board, rank| {
        broadcast(board, rank, &[0, 1, 0], BRIEF_LEN + 1)
    });
}

#[test]
fn loom_slices_are_posted_while_the_operands_are_read() {
    check(2, 2, |board, rank| {
        let mut data = operand(rank, 0, BRIEF_LEN + 1);
        board
            .reduce_in_slices(BRIEF_LEN + 1, true, &mut data)
            .unwrap();
        assert_eq!(data.bytes, reduced(0..2, BRIEF_LEN + 1));
    });
}

#[test]
fn loom_the_last_to_arrive_carries_the_result_up_the_tree() {
    check(3, 1, |board, rank| {
        (0..2).for_each(|turn| allreduce(board, rank, turn, 8));
    });
}
