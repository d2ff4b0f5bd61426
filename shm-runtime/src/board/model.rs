//! The protocol under loom, which reports a post that is read while it is written, and a rank that
//! sleeps for ever. Seats hold two posts here and nodes have two children, so that few rounds and
//! ranks reach every path.

use super::fixture::{InPlace, Sleepy, pattern, reduced};
use super::layout::{NOTE_LEN, Table};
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

fn allreduce(board: &mut Board, rank: usize, turn: usize, len: usize) {
    let mut data = InPlace {
        bytes: pattern(turn + rank, len),
        element_len: 1,
        is_packed: rank == 0,
    };
    board.allreduce(len, &mut data).unwrap();
    assert_eq!(data.bytes, reduced(turn..turn + board.shape.ranks, len));
}

#[test]
fn loom_two_ranks_reuse_their_notes_without_a_barrier() {
    check(2, 2, |board, rank| {
        (0..3).for_each(|turn| allreduce(board, rank, turn, 8));
    });
}

#[test]
fn loom_a_root_waits_for_its_slowest_reader() {
    check(2, 2, |board, rank| {
        for turn in 0..3 {
            let sent = pattern(turn, NOTE_LEN + 1);
            if rank == 0 {
                board.broadcast(sent.len(), |_, post| post.copy_from_slice(&sent));
            } else {
                let check = |_, got: &[u8]| assert_eq!(got, sent);
                board.receive_broadcast(0, sent.len(), check).unwrap();
            }
        }
    });
}

#[test]
fn loom_slices_are_posted_while_the_operands_are_read() {
    check(2, 2, |board, rank| allreduce(board, rank, 0, 100));
}

#[test]
fn loom_the_last_to_arrive_carries_the_result_up_the_tree() {
    check(3, 1, |board, rank| {
        (0..2).for_each(|turn| allreduce(board, rank, turn, 8));
    });
}
