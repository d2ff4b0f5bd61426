//! Blocking collectives through the shared-memory board.
//!
//! A team gets its board once it has made a few calls that could use one, so a communicator that is
//! hardly used costs nothing. Rank 0 makes the segment and the others open it. If any cannot, as from
//! another PID namespace, all keep to messages.

use std::sync::atomic::{AtomicUsize, Ordering};

use muster_shm::board::{Board, Mismatch, Reduction, Shape, Waiter};
use muster_shm::{Address, Bell, Segment};

use super::link::same_len;
use super::poster::Poster;
use super::reducer::Reducer;
use super::{Collective, Operands, Parts, Team};
use crate::engine::Subject;
use crate::job::outgrows_cache;
use crate::{
    ContextId, Error, Exclusive, Op, RecvBuffer, Result, SendBuffer, compression, error, job,
    progress,
};

/// So many calls use messages before the board is made.
const CALLS_BEFORE_BOARD: u32 = 4;
/// Bounds the mappings and staging memory of a program with thousands of communicators.
const MOST_BOARDS: usize = 256;
/// A rank that always arrives last never waits, and yet must move its messages on now and then.
const CALLS_PER_POLL: u32 = 64;

static OPEN_BOARDS: AtomicUsize = AtomicUsize::new(0);

/// A team's way to its board.
pub(super) struct OnNode(Exclusive<State>);

struct State {
    board: Option<Box<OpenBoard>>,
    /// Calls that suit a board. Without one, the count stops once the attempt has been made.
    calls: u32,
}

struct OpenBoard(Board, Poster);

impl Drop for OpenBoard {
    fn drop(&mut self) {
        OPEN_BOARDS.fetch_sub(1, Ordering::Relaxed);
    }
}

impl OnNode {
    pub(super) fn new(ranks: usize) -> Self {
        Self(Exclusive::new(State {
            board: None,
            calls: if ranks > 1 { 0 } else { u32::MAX },
        }))
    }

    /// A few plain numbers between two ranks, where instructions cost as much as the exchange does.
    /// After `None`, the call has not counted and `try_run` can take it.
    #[inline(always)]
    pub(super) fn try_allreduce_pair(
        &self,
        team: &Team,
        data: &mut Operands<'_>,
    ) -> Option<Result<()>> {
        let (send, recv) = (data.send.contiguous()?, data.recv.contiguous()?);
        let (kernel, len) = (data.reducer.kernel()?, data.send.len());
        if len > Board::LONGEST_SWAP || len != data.recv.len() || team.peers() != 2 {
            return None;
        }
        let is_left = team.rank() == 0;
        // SAFETY: `send` is `len` readable bytes, and so is the post, which is other memory.
        let fill =
            move |post: &mut [u8]| unsafe { send.copy_to_nonoverlapping(post.as_mut_ptr(), len) };
        let take = move |post: &[u8]| {
            let other = post.as_ptr();
            let (left, right) = if is_left {
                (send, other)
            } else {
                (other, send)
            };
            // SAFETY: all are `len` bytes of whole elements; `recv` is `send` or lies apart from it.
            unsafe { kernel.run(left, right, recv, len) }
        };
        self.0.with(
            #[inline(always)]
            move |state| {
                Some(
                    state
                        .board_for_call()?
                        .0
                        .swap(len, fill, take)
                        .map_err(mismatch),
                )
            },
        )
    }

    /// Carries out the call, or gives `None`, as all ranks then do, if it needs messages.
    #[inline]
    pub(super) fn try_run(&self, team: &Team, call: &mut Collective<'_>) -> Option<Result<()>> {
        use Collective::*;
        match call {
            Barrier => self.with_board(team, |board, _| board.barrier().map_err(mismatch)),
            BcastRoot(send) => self.with_board(team, |board, poster| {
                board.broadcast(send.len(), |offset, into| poster.pack(send, offset, into));
                Ok(())
            }),
            Bcast { recv, root } => self.with_board(team, |board, _| {
                let (len, is_cold) = (recv.len(), outgrows_cache(recv.len()));
                let write = |offset, from: &[u8]| recv.store(offset, from, is_cold);
                board.receive_broadcast(*root, len, write).map_err(mismatch)
            }),
            Allreduce(Operands {
                send,
                recv,
                reducer,
            }) if fits(send) => self.with_board(team, |board, poster| {
                let mut data = Data::new(send, Some(recv), reducer, poster);
                board.allreduce(send.len(), &mut data).map_err(mismatch)
            }),
            ReduceRoot(Operands {
                send,
                recv,
                reducer,
            }) if fits(send) => self.reduce(team, (send, Some(recv)), reducer, team.rank()),
            Reduce {
                send,
                reducer,
                root,
            } if fits(send) => self.reduce(team, (send, None), reducer, *root),
            Allgather { send, recv } => {
                let (mut all, mut mine) = (recv.whole()?, recv.part(team.rank()));
                self.with_board(team, |board, poster| {
                    allgather((board, poster), send.as_ref(), &mut mine, &mut all)
                })
            }
            // In place, a block could be overwritten before it is posted.
            Alltoall { send, recv } => {
                let (send, mut recv) = (send.as_ref()?.whole()?, recv.whole()?);
                self.with_board(team, |board, poster| {
                    alltoall((board, poster), team, &send, &mut recv)
                })
            }
            _ => None,
        }
    }

    fn reduce(
        &self,
        team: &Team,
        (send, recv): (&SendBuffer<'_>, Option<&mut RecvBuffer<'_>>),
        reducer: &Reducer,
        root: usize,
    ) -> Option<Result<()>> {
        self.with_board(team, |board, poster| {
            let mut data = Data::new(send, recv, reducer, poster);
            board.reduce(root, send.len(), &mut data).map_err(mismatch)
        })
    }

    #[inline(always)]
    fn with_board(
        &self,
        team: &Team,
        body: impl FnOnce(&mut Board, &Poster) -> Result<()>,
    ) -> Option<Result<()>> {
        self.0.with(|state| {
            if state.board.is_none()
                && let Err(error) = state.count_towards_board(team)
            {
                return Some(Err(error));
            }
            state.board_for_call().map(|it| body(&mut it.0, &it.1))
        })
    }
}

impl State {
    #[inline(always)]
    fn board_for_call(&mut self) -> Option<&mut OpenBoard> {
        let board = self.board.as_mut()?;
        self.calls = self.calls.wrapping_add(1);
        if self.calls.is_multiple_of(CALLS_PER_POLL) {
            progress::poll();
        }
        Some(board)
    }

    #[inline(never)]
    fn count_towards_board(&mut self, team: &Team) -> Result<()> {
        self.calls = self.calls.saturating_add(1);
        if self.calls == CALLS_BEFORE_BOARD + 1 {
            self.board = open_board(team)?;
        }
        Ok(())
    }
}

/// Gives a board to every rank or to none.
#[cold]
fn open_board(team: &Team) -> Result<Option<Box<OpenBoard>>> {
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

#[cold]
fn mismatch(_: Mismatch) -> Error {
    error!(
        Truncate,
        "the ranks gave this collective different amounts of data; \
         their counts and datatypes must match exactly"
    )
}

fn allgather(
    (board, poster): (&mut Board, &Poster),
    send: Option<&SendBuffer<'_>>,
    mine: &mut RecvBuffer<'_>,
    all: &mut RecvBuffer<'_>,
) -> Result<()> {
    let len = mine.len();
    let source = send.cloned().unwrap_or_else(|| mine.as_send());
    // A rank whose own arguments disagree still takes part, so that the others do not wait for it.
    let own_check = same_len(source.len(), len);
    let read = |offset, into: &mut [u8]| poster.pack(&source, offset, into);
    let is_cold = outgrows_cache(all.len());
    let write = |rank, offset, from: &[u8]| all.store(rank * len + offset, from, is_cold);
    let outcome = board.allgather(len.min(source.len()), read, write);
    own_check.and(outcome.map_err(mismatch))?;
    send.map_or(Ok(()), |send| keep_own_part(send, mine, is_cold))
}

#[inline]
fn keep_own_part(from: &SendBuffer<'_>, into: &mut RecvBuffer<'_>, is_cold: bool) -> Result<()> {
    match from.as_bytes().filter(|bytes| bytes.len() <= into.len()) {
        Some(bytes) => into.store(0, bytes, is_cold),
        None => into.copy_from(from)?,
    }
    Ok(())
}

fn alltoall(
    (board, poster): (&mut Board, &Poster),
    team: &Team,
    send: &SendBuffer<'_>,
    recv: &mut RecvBuffer<'_>,
) -> Result<()> {
    let (me, ranks) = (team.rank(), team.peers());
    let (sent, room) = (send.len() / ranks, recv.len() / ranks);
    let is_cold = outgrows_cache(send.len() + recv.len());
    let read = |rank, offset, into: &mut [u8]| poster.pack(send, rank * sent + offset, into);
    let write = |rank, offset, from: &[u8]| recv.store(rank * room + offset, from, is_cold);
    let outcome = board.alltoall(sent.min(room), read, write);
    same_len(sent, room).and(outcome.map_err(mismatch))?;
    if let Some(bytes) = send.as_bytes() {
        recv.store(me * room, &bytes[me * sent..][..sent], is_cold);
        return Ok(());
    }
    let mine = Parts::split(send.clone(), ranks).part(me);
    (Parts::split(recv.reborrow(), ranks).part(me)).copy_from(&mine)
}

/// Whether the board can reduce elements of this size, which all ranks share.
#[inline]
fn fits(data: &SendBuffer<'_>) -> bool {
    data.len() <= Board::LONGEST_ELEMENT || data.datatype().size() <= Board::LONGEST_ELEMENT
}

struct Data<'a, 'b> {
    send: &'a SendBuffer<'a>,
    recv: Option<&'a mut RecvBuffer<'b>>,
    reducer: &'a Reducer,
    poster: &'a Poster,
}

impl<'a, 'b> Data<'a, 'b> {
    #[inline]
    fn new(
        send: &'a SendBuffer<'a>,
        recv: Option<&'a mut RecvBuffer<'b>>,
        reducer: &'a Reducer,
        poster: &'a Poster,
    ) -> Self {
        Self {
            send,
            recv,
            reducer,
            poster,
        }
    }
}

impl Reduction for Data<'_, '_> {
    #[inline]
    fn element_len(&self) -> usize {
        self.send.datatype().size()
    }

    #[inline]
    fn operand(&self) -> Option<&[u8]> {
        self.send.as_bytes()
    }

    #[inline]
    fn read(&self, offset: usize, into: &mut [u8]) {
        self.poster.pack(self.send, offset, into);
    }

    #[inline]
    fn pass_on(&self, from: &[u8], post: &mut [u8]) {
        self.poster.copy(from, post);
    }

    #[inline]
    fn write(&mut self, offset: usize, from: &[u8]) {
        if let Some(recv) = &mut self.recv {
            recv.store(offset, from, outgrows_cache(2 * recv.len()));
        }
    }

    #[inline]
    fn join(&mut self, offset: usize, other: &[u8], is_other_left: bool) -> bool {
        let recv = self
            .recv
            .as_ref()
            .filter(|recv| recv.len() == self.send.len());
        let places = self
            .send
            .contiguous()
            .zip(recv.and_then(|it| it.contiguous()));
        let Some((kernel, (send, recv))) = self.reducer.kernel().zip(places) else {
            return false;
        };
        assert!(offset + other.len() <= self.send.len());
        // SAFETY: all are that many bytes of whole elements; `recv` is `send` or lies apart from it.
        unsafe {
            let (own, theirs) = (send.add(offset), other.as_ptr());
            let [left, right] = if is_other_left {
                [theirs, own]
            } else {
                [own, theirs]
            };
            kernel.run(left, right, recv.add(offset), other.len());
        }
        true
    }

    #[inline]
    fn combine(&self, left: &[u8], right: Option<&[u8]>, result: &mut [u8]) {
        self.reducer.combine(left, right, result);
    }
}
