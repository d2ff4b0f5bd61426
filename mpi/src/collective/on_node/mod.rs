//! Blocking collectives through the shared-memory board.
//!
//! A team gets its board once it has made a few calls that could use one, so a communicator that is
//! hardly used costs nothing.

mod exchanges;
mod opening;
mod reduction;

use muster_shm::board::{Board, Mismatch};

use super::poster::Poster;
use super::reducer::Reducer;
use super::{Collective, Operands, Team};
use crate::job::outgrows_cache;
use crate::{Error, Exclusive, RecvBuffer, Result, SendBuffer, error, progress};
use exchanges::{allgather, alltoall};
use opening::{OpenBoard, open_board};
use reduction::Data;

/// So many calls use messages before the board is made.
const CALLS_BEFORE_BOARD: u32 = 4;
/// A rank that always arrives last never waits, and yet must move its messages on now and then.
const CALLS_PER_POLL: u32 = 64;

/// A team's way to its board.
pub(super) struct OnNode(Exclusive<State>);

struct State {
    board: Option<Box<OpenBoard>>,
    /// Calls that suit a board. Without one, the count stops once the attempt has been made.
    calls: u32,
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

#[cold]
fn mismatch(_: Mismatch) -> Error {
    error!(
        Truncate,
        "the ranks gave this collective different amounts of data; \
         their counts and datatypes must match exactly"
    )
}

/// Whether the board can reduce elements of this size, which all ranks share.
#[inline]
fn fits(data: &SendBuffer<'_>) -> bool {
    data.len() <= Board::LONGEST_ELEMENT || data.datatype().size() <= Board::LONGEST_ELEMENT
}
