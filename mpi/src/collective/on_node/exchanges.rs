//! Allgather and alltoall on a board. A rank's own part does not pass through it.

use muster_shm::board::Board;

use super::mismatch;
use crate::collective::link::same_len;
use crate::collective::poster::Poster;
use crate::collective::{Parts, Team};
use crate::job::outgrows_cache;
use crate::{RecvBuffer, Result, SendBuffer};

pub(super) fn allgather(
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

pub(super) fn alltoall(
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
