//! Making a team's board. Rank 0 makes the segment and the others open it. If any cannot, as from
//! another PID namespace, all keep to messages.

use std::sync::atomic::{AtomicUsize, Ordering};

use muster_shm::board::{Board, Shape, Waiter};
use muster_shm::{Address, Bell, Segment};

use crate::collective::poster::Poster;
use crate::collective::{Collective, Operands, Reducer, Team};
use crate::engine::Subject;
use crate::{ContextId, Op, RecvBuffer, Result, SendBuffer, compression, job, progress};

/// Bounds the mappings and staging memory of a program with thousands of communicators.
const MOST_BOARDS: usize = 256;

static OPEN_BOARDS: AtomicUsize = AtomicUsize::new(0);

pub(super) struct OpenBoard(pub Board, pub Poster);

impl Drop for OpenBoard {
    fn drop(&mut self) {
        OPEN_BOARDS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Gives a board to every rank or to none.
#[cold]
pub(super) fn open_board(team: &Team) -> Result<Option<Box<OpenBoard>>> {
    let (rank, ranks) = (team.rank(), team.peers());
    // Only messages can be compressed.
    let has_room =
        OPEN_BOARDS.load(Ordering::Relaxed) < MOST_BOARDS && !compression::reaches_own_node();
    let create = || Segment::create(Board::segment_len(ranks)).ok();
    let mut segment = (rank == 0 && has_room).then(create).flatten();

    // The address, whether there is one, and whether rank 0 finds the node crowded.
    let mut offer = [0; Address::BYTES + 2];
    if let Some(segment) = &segment {
        offer[..Address::BYTES].copy_from_slice(&segment.address().to_bytes());
        offer[Address::BYTES..].copy_from_slice(&[1, job::is_oversubscribed().into()]);
    }
    team.run_with_messages(team.bcast_of(&mut offer, 0))?;
    let [address @ .., exists, crowded] = offer;
    if rank != 0 && has_room && exists != 0 {
        segment = Segment::open(&Address::from_bytes(address)).ok();
    }

    let crowded = crowded != 0;
    let board = segment.and_then(|segment| {
        let waiter = Box::new(Progress {
            team: team.id(),
            is_alone: job::has_cpus_to_share(ranks),
        });
        // SAFETY: rank 0 has just made the segment for this team, whose ranks call collectives in
        // the same order.
        unsafe { Board::new(segment, Shape { ranks, crowded }, rank, waiter) }
    });
    let (has_it, mut all_have_it) = ([board.is_some().into()], [0]);
    let send = SendBuffer::from_bytes(&has_it);
    team.run_with_messages(Collective::Allreduce(Operands {
        reducer: Reducer::new(&Op::BAND, &send)?,
        send,
        recv: RecvBuffer::from_bytes(&mut all_have_it),
    }))?;
    Ok(board.filter(|_| all_have_it == [1]).map(|mut board| {
        board.segment_mut().close_descriptor();
        OPEN_BOARDS.fetch_add(1, Ordering::Relaxed);
        Box::new(OpenBoard(board, Poster::new(crowded)))
    }))
}

/// Waits as the rest of the library does, so that messages keep moving.
struct Progress {
    team: ContextId,
    is_alone: bool,
}

impl Waiter for Progress {
    fn wait(
        &self,
        seat: usize,
        ready: &mut dyn FnMut() -> bool,
        before_sleep: &mut dyn FnMut(Bell),
    ) {
        progress::wait_for_flag(|| Subject::Member(self.team, seat), ready, before_sleep);
    }

    fn is_alone(&self) -> bool {
        self.is_alone && !crate::is_multithreaded()
    }

    fn ring(&self, bell: Bell) {
        job::ring(bell);
    }
}
